"""One run: its parts joined on one clock, and cut to the frames wanted."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from MDAnalysis.lib.distances import minimize_vectors
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.trajectory.clock import Clock, same_time
from smapflow.trajectory.reading import RawFrame
from smapflow.units import picoseconds

SAME_POSITION = 0.02  # Å: the rounding of two xtc files


@dataclass(frozen=True)
class Window:
    """The frames to keep of each run. `start` and `stop` are times, or frame numbers."""

    start: str | int | None = None
    stop: str | int | None = None
    stride: int = 1
    timestep: str | None = None

    def holds(self, number: int, time: float) -> bool:
        def is_before(limit: str | int, margin: float) -> bool:
            return number < limit if isinstance(limit, int) else time < picoseconds(limit) + margin

        early = self.start is not None and is_before(self.start, -same_time(time))
        return not early and (self.stop is None or is_before(self.stop, same_time(time)))


class Place(NamedTuple):
    """Where a kept frame stands in its run: see `Frames`."""

    time: float
    stamp: float
    epoch: int
    number_read: int
    number_joined: int


class Run:
    def __init__(
        self, name: str, window: Window, has_clock: bool, note: Callable[[str], None]
    ) -> None:
        self.places: list[Place] = []
        self.read = 0
        self._name, self._window, self._note = name, window, note
        self._clock = Clock()
        self._stamped = has_clock and not window.timestep
        self._timestep = picoseconds(window.timestep) if window.timestep else math.nan
        if not has_clock and not window.timestep:
            if isinstance(window.start, str) or isinstance(window.stop, str):
                raise InputError(
                    f"{name} has no time stamps. Set `timestep`, or give `start` and `stop` as"
                    " frame numbers."
                )
            note(
                f"{name} has no time stamps, so times are counted in frames. Set `timestep` to give"
                " them."
            )

    @property
    def joined(self) -> int:
        return len(self._clock.times)

    def kept(self, frames: Iterable[RawFrame]) -> Iterator[tuple[int, RawFrame]]:
        """The frames to keep, with their rows. An overlap goes back to an earlier row."""
        previous = None
        for frame in frames:
            number = self._number(frame, previous)
            previous, self.read = frame, self.read + 1
            if number is None:
                continue
            while self.places and self.places[-1].number_joined >= number:
                self.places.pop()
            time = self._clock.times[number] if self._stamped else number * self._timestep
            on_stride = (
                not self.places
                or (number - self.places[0].number_joined) % self._window.stride == 0
            )
            if on_stride and self._window.holds(number, time):
                stamp = frame.stamp if self._stamped else math.nan
                self.places.append(Place(time, stamp, self._clock.epoch, self.read - 1, number))
                yield len(self.places) - 1, frame
        self._report()

    def _number(self, frame: RawFrame, previous: RawFrame | None) -> int | None:
        """The frame's number in the joined run, or None if it repeats the one before."""
        stands_still = repeats = False
        if previous is not None and (frame.number == 0 or frame.stamp <= previous.stamp):
            stands_still = frame.number > 0 and frame.stamp == previous.stamp
            repeats = _same(frame, previous)
        if not self._stamped:
            if repeats and frame.number == 0:
                self._clock.repeated += 1
                return None
            return self._clock.place(self.joined, repeats_last=False)
        if math.isnan(frame.stamp) or (stands_still and not repeats):
            raise InputError(
                f"{frame.path}: the time stamps stop at frame {frame.number}. Set `timestep` to"
                " replace them."
            )
        return self._clock.place(frame.stamp, repeats)

    def _report(self) -> None:
        if not self.places:
            raise InputError(
                f"`start` and `stop` leave none of the {self.joined} frames of {self._name}. Widen"
                " them."
            )
        clock = self._clock
        if clock.epoch or clock.repeated or clock.replaced:
            self._note(
                f"The run that starts with {self._name} was joined: {clock.epoch} clock restarts,"
                f" {clock.repeated} repeated frames dropped, {clock.replaced} overlapping frames"
                " replaced by later ones."
            )
        steps = np.diff([place.time for place in self.places])
        if len(steps) and np.ptp(steps) > 0.01 * np.median(steps) + 2 * same_time(
            self.places[-1].time
        ):
            self._note(
                f"The frames of {self._name} are unevenly spaced, {steps.min():g} to"
                f" {steps.max():g} ps apart."
            )


def has_clock(first_frames: list[RawFrame]) -> bool:
    """Whether time passes between a file's first two frames, or before its only one."""
    stamps = [0.0] + [frame.stamp for frame in first_frames]
    return stamps[-1] > stamps[-2]


def _same(frame: RawFrame, other: RawFrame) -> bool:
    moves: NDArray[np.float32] = frame.positions - other.positions
    return bool(
        np.abs(moves if frame.box is None else minimize_vectors(moves, frame.box)).max()
        < SAME_POSITION
    )

"""Time-lagged pairs of frames, which never span two runs or a gap."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError, Skipped
from smapflow.evidence.split import Split
from smapflow.frames import Frames
from smapflow.units import picoseconds

NONE = -1
GAP = 1.5  # usual intervals


@dataclass(frozen=True)
class Timeline:
    """Times are in ps, or in frames where a run has no clock. A `stretch` has no gap."""

    times: NDArray[np.float64]
    stretches: NDArray[np.int64]
    interval: float  # between frames; the longest, if runs differ
    unit: str

    @staticmethod
    def of(frames: Frames) -> "Timeline":
        has_clock = bool(np.isfinite(frames.times).all())
        times = frames.times if has_clock else np.arange(len(frames), dtype=np.float64)
        steps, breaks, intervals = np.diff(times), np.diff(frames.runs) != 0, []
        for run in np.unique(frames.runs[1:][~breaks]):
            inside = (frames.runs[1:] == run) & (frames.runs[:-1] == run)
            intervals.append(float(np.median(steps[inside])))
            breaks |= inside & (steps > GAP * intervals[-1])
        if not intervals:
            raise Skipped("No run has two frames, so nothing is known of time.")
        return Timeline(
            times,
            np.concatenate([[0], np.cumsum(breaks)]),
            max(intervals),
            "ps" if has_clock else "frames",
        )

    def lag(self, wish: str | int) -> float:
        """The whole number of intervals that a time, or a count of frames, stands for."""
        if isinstance(wish, int):
            return wish * self.interval
        if self.unit != "ps":
            raise InputError(
                f"The lag is {wish}, but a run has no time stamps. Set `timestep`, or give the lag"
                " as a number of frames."
            )
        intervals = picoseconds(wish) / self.interval
        if intervals < 0.99 or abs(intervals - round(intervals)) > 0.05 * intervals:
            raise InputError(
                f"The lag is {wish}, but frames are {self.interval:g} ps apart. Give a multiple of"
                " that."
            )
        return round(intervals) * self.interval

    def pairs(self, lag: float) -> "Pairs":
        """All pairs at a lag in this timeline's unit, with none held out."""
        successors = np.full(len(self.times), NONE)
        for stretch in np.split(
            np.arange(len(self.times)), np.flatnonzero(np.diff(self.stretches)) + 1
        ):
            times = self.times[stretch]
            nearest = np.searchsorted((times[1:] + times[:-1]) / 2, times + lag)
            found = np.abs(times[nearest] - times - lag) < min(0.05 * lag, 0.5 * self.interval)
            successors[stretch[found]] = stretch[nearest[found]]
        starts = np.flatnonzero(successors != NONE)
        return Pairs(successors, starts, starts[:0], self.stretches, lag, self.unit, "none")


@dataclass(frozen=True)
class Pairs:
    """The frame one lag after each, and the first frames of the fitted and held-out pairs."""

    successors: NDArray[np.int64]  # NONE where the stretch ends sooner
    fitted: NDArray[np.int64]
    held_out: NDArray[np.int64]
    stretches: NDArray[np.int64]
    lag: float
    unit: str
    description: str

    @property
    def starts(self) -> NDArray[np.int64]:
        """The first frames of all pairs."""
        return np.flatnonzero(self.successors != NONE)

    @property
    def duration(self) -> float:
        """The time that all stretches with a pair last together."""
        starts = self.starts
        return self.lag * len(starts) / float(np.mean(self.successors[starts] - starts))

    def divided(self, split: Split) -> "Pairs":
        """Each side gets the pairs that lie wholly on it."""
        fitted, held_out = (
            frames[np.isin(self.successors[frames], frames)]
            for frames in (split.fitted, split.held_out)
        )
        return dataclasses.replace(
            self, fitted=fitted, held_out=held_out, description=split.description
        )

    def undivided(self) -> "Pairs":
        starts = self.starts
        return dataclasses.replace(self, fitted=starts, held_out=starts[:0], description="none")

    def doubled(self) -> "Pairs":
        """All pairs at twice the lag."""
        successors = np.where(self.successors == NONE, NONE, self.successors[self.successors])
        return dataclasses.replace(self, successors=successors, lag=2 * self.lag).undivided()

    def timescales(self, eigenvalues: NDArray[np.float64]) -> NDArray[np.float64]:
        """0 for a process that is over at once, and at most the `duration`."""
        rates = -np.log(np.clip(eigenvalues, 1e-300, 1))
        return np.where(eigenvalues > 0, self.lag / np.maximum(rates, self.lag / self.duration), 0)

"""Time-lagged pairs of frames, which never span two runs, a gap, or the two sides of a split."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError, Skipped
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

    def successors(self, lag: float, sides: NDArray[np.int64]) -> NDArray[np.int64]:
        """The frame one lag after each, or NONE. A change of side ends a stretch as a gap does."""
        starts = np.flatnonzero(np.diff(self.stretches) | np.diff(sides)) + 1
        successors = np.full(len(self.times), NONE)
        for stretch in np.split(np.arange(len(self.times)), starts):
            times = self.times[stretch]
            nearest = np.searchsorted((times[1:] + times[:-1]) / 2, times + lag)
            found = np.abs(times[nearest] - times - lag) < min(0.05 * lag, 0.5 * self.interval)
            successors[stretch[found]] = stretch[nearest[found]]
        return successors


@dataclass(frozen=True)
class Pairs:
    """The frame one lag after each, and the first frames of the fitted and held-out pairs."""

    successors: NDArray[np.int64]
    fitted: NDArray[np.int64]
    held_out: NDArray[np.int64]
    lag: float
    unit: str
    description: str

    def timescales(self, eigenvalues: NDArray[np.float64]) -> NDArray[np.float64]:
        """NaN for a process that is over within the lag, or never relaxes in the data."""
        return -self.lag / np.log(
            np.where((eigenvalues > 0) & (eigenvalues < 1), eigenvalues, np.nan)
        )

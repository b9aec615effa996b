"""Splitting the frames for the landscape, and choosing the lag by the slowest process."""

import dataclasses
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError, Skipped
from smapflow.evidence.correlation import structural_inefficiency
from smapflow.evidence.split import Split, split_by_runs, split_frames
from smapflow.frames import Frames
from smapflow.landscape.kinetics import MOST_DOUBLINGS, implied_timescales, is_level
from smapflow.landscape.markov import microstates
from smapflow.landscape.pairs import NONE, Pairs, Timeline
from smapflow.landscape.tica import slow_coordinates

# A score is always held out, even where the mapping search uses every frame.
SHARE_WITHOUT_HOLDOUT = 0.25
FEWEST_PAIRS = 8
SCANNED_PROCESSES = 16
LAGS_PER_STRETCH = 10
LAGS_PER_TIMESCALE = 4  # a longer lag would blur the slowest process itself


@dataclass(frozen=True)
class LagScan:
    lags: NDArray[np.float64]  # each twice the one before
    timescales: NDArray[np.float64]  # (lags, processes)

    def suggestion(self) -> float:
        """The first lag at which the slowest timescale is level, or else the most nearly level."""
        slowest = self.timescales[:, 0]
        usable = np.logical_and.accumulate(slowest[:-1] > LAGS_PER_TIMESCALE * self.lags[:-1])
        if not usable.any():
            return float(self.lags[0])
        before, after = slowest[:-1][usable], slowest[1:][usable]
        return float(self.lags[np.where(is_level(before, after), 0, after / before).argmin()])

    def columns(self, processes: int) -> dict[str, NDArray[np.float64]]:
        shown = np.where(self.timescales > 0, self.timescales, np.nan).T[:processes]
        return {"lag": self.lags, **{f"timescale_{n}": each for n, each in enumerate(shown, 1)}}


def held_out_frames(
    coordinates: NDArray[np.float32], frames: Frames, share: float, runs: list[int] | None
) -> Split:
    """`runs` count from 1, and take the place of the `share`."""
    if not runs:
        return split_frames(
            frames.runs, share or SHARE_WITHOUT_HOLDOUT, structural_inefficiency(coordinates)
        )
    count = frames.runs.max() + 1
    if max(runs) > count or len(runs) == count:
        raise InputError(
            f"`holdout_runs` is {runs}, of {count} runs. Count from 1, and leave some to fit."
        )
    return split_by_runs(frames.runs, np.array(runs) - 1)


def held_out_of_both(
    coordinates: NDArray[np.float32], frames: Frames, share: float, boundary: int
) -> Split:
    """From each of two systems that meet at the frame `boundary`, so that both are fitted."""
    first, second = (
        split_frames(runs - runs[0], share or SHARE_WITHOUT_HOLDOUT, structural_inefficiency(part))
        for part, runs in zip(
            np.split(coordinates, [boundary]), np.split(frames.runs, [boundary]), strict=True
        )
    )
    return Split(
        np.concatenate([first.fitted, boundary + second.fitted]),
        np.concatenate([first.held_out, boundary + second.held_out]),
        f"of the first system {first.description}, and of the second {second.description}",
    )


def plan_pairs(
    coordinates: NDArray[np.float32],
    atoms: Atoms,
    frames: Frames,
    split: Split | None = None,
    lag: str | int | None = None,
) -> tuple[Pairs, LagScan]:
    """The scan runs on the fitted frames, given a lag or not. Without a split, all are fitted."""
    timeline = Timeline.of(frames)

    def pairs_at(lag: float) -> Pairs:
        return timeline.pairs(lag).divided(split) if split else timeline.pairs(lag)

    def suffice(pairs: Pairs) -> bool:
        return (
            min(len(pairs.fitted), len(pairs.held_out if split else pairs.fitted)) >= FEWEST_PAIRS
        )

    given = pairs_at(timeline.lag(lag)) if lag else None
    if given and not suffice(given):
        raise InputError(
            f"A lag of {given.lag:g} {given.unit} leaves {len(given.fitted)} pairs of frames to fit"
            f" and {len(given.held_out)} to score: the runs are too short for it. Give a shorter"
            " `lag` or longer runs, or set `landscape: false`."
        )
    if not suffice(shortest := pairs_at(timeline.interval)):
        raise Skipped(
            f"{len(frames)} frames are too few to find slow motions and test them, so the"
            " landscape resolves nothing."
        )
    longest = max(int(np.bincount(timeline.stretches).max()) // LAGS_PER_STRETCH, 1)
    lags = timeline.interval * 2.0 ** np.arange(min(longest.bit_length(), MOST_DOUBLINGS))
    labels, fitted = np.zeros(len(frames), np.int64), split.fitted if split else slice(None)
    labels[fitted] = microstates(slow_coordinates(coordinates, atoms, shortest)[fitted], seed=0)
    scanned = takewhile(suffice, map(pairs_at, lags))
    rows = [implied_timescales(labels, _fitted_alone(each), SCANNED_PROCESSES) for each in scanned]
    scan = LagScan(lags[: len(rows)], np.array(rows))
    return given or pairs_at(scan.suggestion()), scan


def _fitted_alone(pairs: Pairs) -> Pairs:
    successors = np.full_like(pairs.successors, NONE)
    successors[pairs.fitted] = pairs.successors[pairs.fitted]
    return dataclasses.replace(pairs, successors=successors)

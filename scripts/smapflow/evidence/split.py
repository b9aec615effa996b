"""Setting frames aside, so that a result can be checked on data it never saw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MOST_BLOCKS = 5
LEAST_BLOCK_IN_CORRELATION_TIMES = 5
WIDEST_GAP = 0.04  # of the frames, at each end of all blocks together
# Whole runs are held out if their share of the frames is within this factor of the wish.
SHARE_TOLERANCE = 1.6


@dataclass(frozen=True)
class Split:
    fitted: NDArray[np.int64]
    held_out: NDArray[np.int64]
    description: str


def split_by_runs(runs: NDArray[np.int64], held_out_runs: NDArray[np.int64]) -> Split:
    is_held_out = np.isin(runs, held_out_runs)
    names = ", ".join(map(str, held_out_runs + 1))
    description = f"run{'s' * (len(held_out_runs) > 1)} {names} of {runs.max() + 1}"
    return Split(np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out), description)


def split_frames(runs: NDArray[np.int64], share: float, correlation_frames: float) -> Split:
    """Hold out about `share` of the frames: whole runs if they allow it, or else time blocks."""
    frames, run_count = len(runs), runs.max() + 1
    if share == 0:
        return Split(np.arange(frames), np.empty(0, np.int64), "none")
    count = min(round(share * run_count), run_count - 1)
    if count:
        split = split_by_runs(runs, np.arange(1, count + 1) * run_count // count - 1)
        if 1 / SHARE_TOLERANCE < len(split.held_out) / (share * frames) < SHARE_TOLERANCE:
            return split

    affordable = share * frames / (LEAST_BLOCK_IN_CORRELATION_TIMES * correlation_frames)
    blocks = int(np.clip(affordable, 1, MOST_BLOCKS))
    period = frames / blocks
    gap = int(min(correlation_frames - 1, WIDEST_GAP * period))
    block, phase = np.divmod(np.arange(frames), period)
    start = (1 - share) * period
    fitted = (phase < start - gap) & ((phase >= gap) | (block == 0))
    description = f"{blocks} time block{'s' * (blocks > 1)}, {gap} frames clear of the others"
    return Split(np.flatnonzero(fitted), np.flatnonzero(phase >= start), description)


def halves(runs: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Two independent halves: alternate runs if they allow it, or else alternate sixths."""
    is_odd = runs % 2 == 1
    if not 0.5 / SHARE_TOLERANCE < is_odd.mean() < 1 - 0.5 / SHARE_TOLERANCE:
        is_odd = np.arange(len(runs)) * 6 // len(runs) % 2 == 1
    return ~is_odd, is_odd

"""The best alignment of two sequences, with affine gaps that are free at the ends (Gotoh)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAME, OTHER, GAP_OPENING, GAP_STEP = 5, -1, 10, 1


@dataclass(frozen=True)
class Alignment:
    pairs: NDArray[np.int64]  # (pairs, 2): places in the two sequences
    identical: int
    score: int


def align(first: tuple[str, ...], second: tuple[str, ...]) -> Alignment:
    is_same = np.array(first)[:, None] == np.array(second)
    gains = np.where(is_same, SAME, OTHER)
    best = _best_scores(gains)
    ends = [(len(first), int(best[-1].argmax())), (int(best[:, -1].argmax()), len(second))]
    row, column = end = max(ends, key=lambda cell: best[cell])
    path = []
    while row and column:
        score = best[row, column]
        if score == best[row - 1, column - 1] + gains[row - 1, column - 1]:
            row, column = row - 1, column - 1
            path.append((row, column))
        elif len(starts := _gap_starts(best[:row, column], score)):
            row = starts[-1]
        else:
            column = _gap_starts(best[row, :column], score)[-1]
    pairs = np.array(path[::-1], np.int64).reshape(-1, 2)
    return Alignment(pairs, int(is_same[*pairs.T].sum()), int(best[end]))


def _best_scores(gains: NDArray[np.int64]) -> NDArray[np.int64]:
    """The score of the best alignment of each two beginnings of the sequences."""
    best = np.zeros(np.add(gains.shape, 1), np.int64)
    slope, after_gap = GAP_STEP * np.arange(len(best[0])), best[0, 1:] - GAP_OPENING
    for above, row, gain in zip(best[:-1], best[1:], gains, strict=True):
        after_gap = np.maximum(after_gap, above[1:] - GAP_OPENING) - GAP_STEP
        row[1:] = np.maximum(above[:-1] + gain, after_gap)
        row[:] = np.maximum(row, np.maximum.accumulate(row + slope) - slope - GAP_OPENING)
    return best


def _gap_starts(before: NDArray[np.int64], score: int) -> NDArray[np.int64]:
    lengths = np.arange(len(before), 0, -1)
    return np.flatnonzero(before - GAP_OPENING - GAP_STEP * lengths == score)

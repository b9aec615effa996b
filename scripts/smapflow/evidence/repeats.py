"""Frames that occur twice, as in a copy of a run. Held out, they would vouch for themselves."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from smapflow.errors import InputError
from smapflow.evidence.correlation import random_distances

DISTANCES = 48
# Å. A copy in another format differs by its rounding. Frames 10 fs apart differ by more.
SAME_DISTANCE = 0.025
COPIED_SHARE = 0.5  # of a run's frames


def originals(coordinates: NDArray[np.float32]) -> NDArray[np.int64]:
    """For each frame, the first one of the same shape, however it was turned: mostly itself."""
    shapes = random_distances(coordinates, np.arange(len(coordinates)), DISTANCES)
    # Where the molecule barely moves, as with few or rigid atoms, only closer frames are the same.
    steps = np.abs(np.diff(shapes, axis=0)).max(axis=1)
    tolerance = min(SAME_DISTANCE, np.quantile(steps, 0.75) / 4) if len(steps) else 0
    pairs = KDTree(shapes).query_pairs(tolerance, np.inf, output_type="ndarray")
    firsts = np.arange(len(shapes))
    np.minimum.at(firsts, pairs[:, 1], pairs[:, 0])
    return firsts


def refuse_copied_runs(firsts: NDArray[np.int64], runs: NDArray[np.int64]) -> None:
    is_copied = runs[firsts] != runs
    shares = np.bincount(runs, is_copied) / np.bincount(runs)
    for run in np.flatnonzero((shares > COPIED_SHARE) & (np.bincount(runs) > 1)):
        source = np.bincount(runs[firsts[is_copied & (runs == run)]]).argmax()
        raise InputError(
            f"Run {run + 1} is a copy of run {source + 1}: {shares[run]:.0%} of its frames repeat"
            " earlier ones. A copy is no independent evidence. List the run once, or, if the two"
            " are parts of one run, list them together as [[first, second]]."
        )

"""Frames that occur twice, as in a copy of a run. Held out, they would vouch for themselves."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from smapflow.errors import InputError
from smapflow.evidence.correlation import random_distances
from smapflow.frames import evenly_spaced

DISTANCES = 48
# Å. A copy in another format differs by its rounding. Frames 10 fs apart differ by more.
SAME_DISTANCE = 0.025
COPIED_SHARE = 0.5  # of a run's frames
PROBES_PER_RUN = 100
MOST_COPIES = 8  # of one frame, that are looked for


class Repeats:
    """Knows frames by distances between atoms, so it does not matter how a copy was turned."""

    def __init__(self, coordinates: NDArray[np.float32]) -> None:
        self._shapes = random_distances(coordinates, np.arange(len(coordinates)), DISTANCES)
        # Where the molecule barely moves, as with few or rigid atoms, only closer frames are alike.
        steps = np.abs(np.diff(self._shapes, axis=0)).max(axis=1)
        self._tolerance = min(SAME_DISTANCE, np.quantile(steps, 0.75) / 4) if len(steps) else 0
        self._tree = KDTree(self._shapes, balanced_tree=False)

    def of(self, frames: NDArray[np.int64]) -> NDArray[np.int64]:
        """(frames, `MOST_COPIES`): frames of the same shape, filled up with the frame itself."""
        distances, alike = self._tree.query(
            self._shapes[frames], MOST_COPIES, p=np.inf, distance_upper_bound=self._tolerance
        )
        return np.where(np.isfinite(distances), alike, frames[:, None])

    def refuse_copied_runs(self, runs: NDArray[np.int64]) -> None:
        for run in np.flatnonzero(np.bincount(runs) > 1)[::-1]:
            sources = runs[self.of(evenly_spaced(np.flatnonzero(runs == run), PROBES_PER_RUN))]
            if (share := (sources != run).any(axis=1).mean()) > COPIED_SHARE:
                source = np.bincount(sources[sources != run]).argmax()
                raise InputError(
                    f"Run {run + 1} is a copy of run {source + 1}: {share:.0%} of its frames stand"
                    " in another run too. A copy is no independent evidence. List the run once,"
                    " or, if the two are parts of one run, list them together as [[first, second]]."
                )

"""A value for each frame, and the two ways in which evidence about it is put to the test.

Clusters do not depend on the values, so one clustering serves all of the following.

- *Shifts* rotate the values in time against the structures. That keeps the slow drift of both, and
  breaks only their connection. Frames that are independent of each other are shuffled instead.
- The *jackknife* leaves out one stretch of time after another. The spread of the results is the
  error that comes from having only this much simulation.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.losses import Loss
from smapflow.frames import evenly_spaced

BLOCKS = 10
MOST_SHUFFLED_FRAMES = 2000  # beyond it there are shifts enough, and they need no memory


@dataclass(frozen=True)
class Losses:
    """A row for each mapping, and a last one for all frames in a single cluster."""

    shifted: NDArray[np.float64]  # (rows, shifts); the first column has the true values
    jackknife: NDArray[np.float64]  # (rows, blocks)


def jackknife_error(estimates: NDArray[np.float64]) -> NDArray[np.float64]:
    """The standard error, from the estimates along the last axis."""
    return np.asarray(estimates.std(axis=-1) * np.sqrt(estimates.shape[-1] - 1))


def explained(losses: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of a single cluster's loss, the last row, that each mapping's clusters remove."""
    return np.asarray(1 - losses[:-1] / np.where(losses[-1] > 0, losses[-1], np.nan))


class Series:
    """`values` belong to the sorted `frames`. Frames where they are NaN are passed over."""

    def __init__(
        self,
        frames: NDArray[np.int64],
        values: NDArray[np.float64],
        shifts: int,
        are_independent: bool = False,
    ) -> None:
        known = np.isfinite(values).reshape(len(values), -1).all(axis=1)
        self.frames, self.values = frames[known], values[known]
        places = np.arange(len(self.frames))
        self._shifts, self._shuffles = evenly_spaced(places, shifts), None
        if are_independent and len(places) <= MOST_SHUFFLED_FRAMES:
            others = np.random.default_rng(0).permuted(np.tile(places, (shifts - 1, 1)), axis=1)
            self._shuffles = np.vstack([places, others]).T
        self.shifts = len(self._shifts) if self._shuffles is None else shifts
        self.blocks = min(BLOCKS, len(places))
        self._block_of = places * self.blocks // max(len(places), 1)

    def losses(self, loss: Loss, labels: NDArray[np.int32], frames: NDArray[np.int64]) -> Losses:
        """`labels` is (mappings, cuts, frames). The losses are means over the cuts."""
        is_known = np.isin(frames, self.frames)
        places = np.searchsorted(self.frames, frames[is_known])
        labels = np.concatenate([labels, np.zeros_like(labels[:1])]).compress(is_known, axis=2)

        def of(labels: NDArray[np.int32], sources: NDArray[np.int64]) -> NDArray[np.float64]:
            each = loss.of_series(labels.reshape(-1, labels.shape[2]), self.values[sources])
            return np.asarray(each.reshape(*labels.shape[:2], -1).mean(axis=1))

        remainders = (self._block_of[places] != block for block in range(self.blocks))
        jackknife = [of(labels.compress(kept, axis=2), places[kept, None]) for kept in remainders]
        return Losses(of(labels, self._sources(places)), np.hstack(jackknife))

    def _sources(self, places: NDArray[np.int64]) -> NDArray[np.int64]:
        """(places, shifts): whose value each frame is given."""
        if self._shuffles is not None:
            return np.asarray(self._shuffles[places])
        return np.asarray((places[:, None] - self._shifts) % len(self.frames))

"""Many Monte Carlo walks over mappings, moved together so that one batch serves them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.mappings import MappingSpace, masks_of
from smapflow.search.interface import swap

Predictor: TypeAlias = Callable[[NDArray[np.int64]], NDArray[np.float64]]


@dataclass
class Walkers:
    """A row per walker. `kept` has the forced atoms first, and `dropped` the other candidates."""

    kept: NDArray[np.int64]
    dropped: NDArray[np.int64]
    forced: int
    values: NDArray[np.float64]

    @staticmethod
    def at(mappings: NDArray[np.int64], space: MappingSpace, predict: Predictor) -> "Walkers":
        optional = space.optional
        is_kept = masks_of(mappings, max(mappings.max(), optional.max()) + 1)[:, optional]
        order = optional[np.argsort(~is_kept, axis=1, kind="stable")]
        kept = np.hstack([np.tile(space.forced, (len(mappings), 1)), order[:, : space.free_sites]])
        return Walkers(kept, order[:, space.free_sites :].copy(), len(space.forced), predict(kept))

    def sweep(
        self,
        predict: Predictor,
        accepts: Callable[[NDArray[np.float64]], NDArray[np.bool_]],
        rng: np.random.Generator,
    ) -> None:
        """Each walker proposes one swap. `accepts` judges the proposals by their values."""
        rows = np.arange(len(self.kept))
        leaving = rng.integers(self.forced, self.kept.shape[1], len(rows))
        joining = rng.integers(self.dropped.shape[1], size=len(rows))
        swap(self.kept, self.dropped, (rows, leaving), (rows, joining))
        values = predict(self.kept)
        moves = accepts(values)
        back = np.flatnonzero(~moves)
        swap(self.kept, self.dropped, (back, leaving[back]), (back, joining[back]))
        self.values[moves] = values[moves]

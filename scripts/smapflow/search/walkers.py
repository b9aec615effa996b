"""Many Monte Carlo walks over mappings, moved together so that one batch serves them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.mappings import MappingSpace, masks_of
from smapflow.search.interface import swap

Predictor: TypeAlias = Callable[[NDArray[np.int64]], NDArray[np.float64]]


class Tracker(Protocol):
    """Gives the values of walkers as they move. Each `propose` is followed by one `accept`."""

    def propose(
        self, mappings: NDArray[np.int64], left: NDArray[np.int64], joined: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """The values of `mappings`, in each of which one atom has `left` and one has `joined`."""

    def accept(self, moves: NDArray[np.bool_]) -> None:
        """The other walkers go back."""


@dataclass(frozen=True)
class Afresh:
    """A tracker that remembers nothing."""

    predict: Predictor

    def propose(
        self, mappings: NDArray[np.int64], left: NDArray[np.int64], joined: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        return self.predict(mappings)

    def accept(self, moves: NDArray[np.bool_]) -> None:
        pass


def tracker_of(predict: Predictor, mappings: NDArray[np.int64]) -> Tracker:
    """If a predictor has a method `tracker`, that knows a quicker way than starting afresh."""
    tracker: Callable[[NDArray[np.int64]], Tracker] | None = getattr(predict, "tracker", None)
    return tracker(mappings) if tracker else Afresh(predict)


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
        tracker: Tracker,
        accepts: Callable[[NDArray[np.float64]], NDArray[np.bool_]],
        rng: np.random.Generator,
    ) -> None:
        """Each walker proposes one swap. `accepts` judges the proposals by their values."""
        rows = np.arange(len(self.kept))
        leaving = rng.integers(self.forced, self.kept.shape[1], len(rows))
        joining = rng.integers(self.dropped.shape[1], size=len(rows))
        swap(self.kept, self.dropped, (rows, leaving), (rows, joining))
        values = tracker.propose(self.kept, self.dropped[rows, joining], self.kept[rows, leaving])
        moves = accepts(values)
        tracker.accept(moves)
        back = np.flatnonzero(~moves)
        swap(self.kept, self.dropped, (back, leaving[back]), (back, joining[back]))
        self.values[moves] = values[moves]

"""What every search has in common: an objective, a space and a budget in, and mappings out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.files.storage import FilePath
from smapflow.mappings import MappingSpace
from smapflow.search.budget import walk_bytes

# From one mapping to the number to minimise. If it has a method `many`, that serves batches.
Objective: TypeAlias = Callable[[NDArray[np.int64]], float]
# From a mapping and another, a few swaps away, to the objective's value for the second.
AfterSwap: TypeAlias = Callable[[NDArray[np.int64], NDArray[np.int64]], float]


@dataclass(frozen=True)
class Budget:
    """Each of the `runs` gives one mapping. Its number decides its random draws."""

    runs: range
    evaluations: int  # of the objective, by all runs together
    seed: int = 0
    checkpoint: FilePath | None = None
    blocks: bool = False  # whether annealing may swap several atoms of a large mapping at once


@dataclass(frozen=True)
class Found:
    """A row for each run. A method that walks also tells where it went on the way."""

    mappings: NDArray[np.int64]  # (runs, sites); none if the method saw no way to improve
    values: NDArray[np.float64]
    evaluations: int
    traces: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))  # (runs, steps)
    snapshots: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 0, 0), np.int64))


Method: TypeAlias = Callable[[Objective, MappingSpace, Budget], Found]


def values_of(objective: Objective, mappings: NDArray[np.int64]) -> NDArray[np.float64]:
    many = getattr(objective, "many", None)
    return np.asarray(many(mappings) if many else [objective(each) for each in mappings], float)


def shortcut_of(objective: Any, space: MappingSpace) -> AfterSwap | None:
    """The objective's faster way to its value after a swap, where it has one that pays."""
    needed = hasattr(objective, "for_swaps") and walk_bytes(objective.frames, space.sites)
    pool = np.union1d(space.candidates, space.forced)
    return objective.for_swaps(pool, space.sites, needed) if needed else None


def swap(kept: NDArray[np.int64], dropped: NDArray[np.int64], leaving: Any, joining: Any) -> None:
    """The move of every search: kept atoms trade places with dropped ones. Twice undoes it."""
    kept[leaving], dropped[joining] = dropped[joining], kept[leaving]

"""The frames that S_map works on, and what each of them weighs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.frames import Frames


@dataclass(frozen=True)
class Sample:
    """Indices of prepared frames: those searched, and those held out of every search and choice."""

    searched: NDArray[np.int64]
    held_out: NDArray[np.int64]
    clusters: list[int]  # empty with a cut at a distance
    cut_distance: float  # Å; 0 with `clusters`
    prepared_frames: int
    independent_frames: float  # among all prepared ones, by the structure's correlation time
    description: str

    @property
    def used(self) -> NDArray[np.int64]:
        return np.concatenate([self.searched, self.held_out])


@dataclass(frozen=True)
class Energies:
    """One value for each of a sample's `used` frames: kJ/mol, or else probabilities."""

    values: NDArray[np.float64]
    source: str
    own_forcefield: bool = False
    are_probabilities: bool = False

    def columns(self, sample: Sample, frames: Frames) -> dict[str, NDArray[Any]]:
        order = np.argsort(sample.used)
        return {
            **{name: column[sample.used[order]] for name, column in frames.columns().items()},
            "use": np.where(order < len(sample.searched), "searched", "held out"),
            "probability" if self.are_probabilities else "energy_kj_per_mol": self.values[order],
        }

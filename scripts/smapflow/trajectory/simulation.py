"""A prepared simulation, as far as its energies need it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.frames import Frames


@dataclass(frozen=True)
class Simulation:
    """`heavy` and `hydrogens` are (prepared frames, atoms, 3) in Å, and may be memory-mapped."""

    topology: str  # a path, or a mere label if the input was in memory
    atoms: Atoms  # with hydrogens
    frames: Frames
    heavy: NDArray[np.float32]
    hydrogens: NDArray[np.float32]

    def positions(self, frames: NDArray[np.int64]) -> NDArray[np.float64]:
        """(frames, atoms, 3) in Å, with hydrogens in their places."""
        positions, is_heavy = np.empty((len(frames), len(self.atoms), 3)), self.atoms.is_heavy
        positions[:, is_heavy], positions[:, ~is_heavy] = self.heavy[frames], self.hydrogens[frames]
        return positions

"""Mappings as vectors: how much two of them overlap in space, on one structure or on many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from smapflow.errors import InputError
from smapflow.mappings import checked_mappings

ATOM_WIDTH = 1.9  # Å
ATOMS_AT_ONCE = 256

Mappings: TypeAlias = Sequence[ArrayLike] | NDArray[np.int64]  # which may differ in size


@dataclass(frozen=True)
class Overlaps:
    """Scalar products, (frames, mappings, mappings), and what follows from them in each frame."""

    products: NDArray[np.float64]

    @property
    def norms(self) -> NDArray[np.float64]:
        """(frames, mappings)."""
        return np.sqrt(self.products.diagonal(axis1=1, axis2=2))

    @property
    def cosines(self) -> NDArray[np.float64]:
        return self.products / (self.norms[:, :, None] * self.norms[:, None])

    @property
    def distances(self) -> NDArray[np.float64]:
        squares = self.products.diagonal(axis1=1, axis2=2)
        return np.sqrt(np.maximum(squares[:, :, None] + squares[:, None] - 2 * self.products, 0))


class MappingGeometry:
    """The scalar product <a, b> = aᵀ J b / z of mappings, with J_ij = exp(-r_ij² / 4σ²).

    `positions` is (atoms, 3) in Å. The `coordination` z is the mean of J's row sums there.
    """

    def __init__(self, positions: ArrayLike) -> None:
        self._positions = np.asarray(positions, np.float64)
        if self._positions.shape[1:] != (3,):
            raise InputError(
                f"The positions have shape {self._positions.shape}. Give one structure, as"
                " (atoms, 3), and a trajectory to `along`."
            )
        everything = np.ones((len(self._positions), 1))
        self.coordination = _coupled(self._positions, everything).item() / len(everything)

    def along(self, coordinates: ArrayLike, mappings: Mappings) -> Overlaps:
        """In each frame of (frames, atoms, 3). z stays this structure's, so that frames compare."""
        frames, atoms = np.asarray(coordinates), len(self._positions)
        if frames.shape[1:] != (atoms, 3):
            raise InputError(
                f"The coordinates have shape {frames.shape}. Give (frames, {atoms}, 3)."
            )
        vectors = np.zeros((atoms, len(mappings)))
        for vector, mapping in zip(vectors.T, mappings, strict=True):
            vector[checked_mappings(mapping, atoms)] = 1
        kept = vectors.any(axis=1)
        sums = np.array([_coupled(frame[kept], vectors[kept]) for frame in frames])
        return Overlaps((sums + sums.mT) / (2 * self.coordination))

    def products(self, mappings: Mappings) -> NDArray[np.float64]:
        """The scalar product of every two mappings."""
        return np.asarray(self._here(mappings).products[0])

    def norm(self, atoms: ArrayLike) -> float:
        return float(self._here([atoms]).norms[0, 0])

    def cosines(self, mappings: Mappings) -> NDArray[np.float64]:
        return np.asarray(self._here(mappings).cosines[0])

    def distances(self, mappings: Mappings) -> NDArray[np.float64]:
        return np.asarray(self._here(mappings).distances[0])

    def _here(self, mappings: Mappings) -> Overlaps:
        return self.along(self._positions[None], mappings)


def _coupled(positions: NDArray[np.floating], vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Vᵀ J V for the columns of V, with a few rows of J in memory at a time."""
    sums = np.zeros((vectors.shape[1],) * 2)
    for first in range(0, len(positions), ATOMS_AT_ONCE):
        rows = slice(first, first + ATOMS_AT_ONCE)
        couplings = np.exp(cdist(positions[rows], positions, "sqeuclidean") / (-4 * ATOM_WIDTH**2))
        sums += vectors[rows].T @ (couplings @ vectors)
    return sums

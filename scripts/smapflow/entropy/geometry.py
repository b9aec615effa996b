"""Mappings as vectors: how much two of them overlap in space, on one structure."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from smapflow.mappings import checked_mappings

ATOM_WIDTH = 1.9  # Å
REACH = 12 * ATOM_WIDTH  # beyond it the overlap is below float64's rounding


class MappingGeometry:
    """The scalar product <a, b> = aᵀ J b / z of mappings, with J_ij = exp(-r_ij² / 4σ²).

    `positions` is (atoms, 3) in Å. The `coordination` z is the mean of J's row sums.
    """

    def __init__(self, positions: ArrayLike) -> None:
        tree = KDTree(np.asarray(positions, np.float64))
        overlaps = tree.sparse_distance_matrix(tree, REACH, output_type="coo_matrix")
        overlaps.data = np.exp(-(overlaps.data**2) / (4 * ATOM_WIDTH**2))
        self._atoms = tree.n
        self._overlaps = overlaps.tocsr()
        self.coordination = float(overlaps.data.sum()) / tree.n

    def products(self, mappings: list[ArrayLike] | NDArray[np.int64]) -> NDArray[np.float64]:
        """The scalar product of every two mappings, which may differ in size."""
        vectors = np.zeros((len(mappings), self._atoms))
        for vector, atoms in zip(vectors, mappings, strict=True):
            vector[checked_mappings(atoms, self._atoms)] = 1
        products = vectors @ (self._overlaps @ vectors.T)
        return (products + products.T) / (2 * self.coordination)

    def norm(self, atoms: ArrayLike) -> float:
        return float(np.sqrt(self.products([atoms])[0, 0]))

    def cosines(self, mappings: list[ArrayLike] | NDArray[np.int64]) -> NDArray[np.float64]:
        products = self.products(mappings)
        norms = np.sqrt(products.diagonal())
        return products / np.outer(norms, norms)

    def distances(self, mappings: list[ArrayLike] | NDArray[np.int64]) -> NDArray[np.float64]:
        products = self.products(mappings)
        squared_norms = products.diagonal()
        return np.sqrt(np.maximum(np.add.outer(squared_norms, squared_norms) - 2 * products, 0))

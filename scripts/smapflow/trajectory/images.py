"""Choosing the periodic image of each chain of a complex."""

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from MDAnalysis.lib.distances import minimize_vectors
from MDAnalysis.lib.mdamath import triclinic_vectors
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import cdist

# Cα atoms of two chains this close are in contact, and so in the same image.
CHAIN_CONTACT = 10.0
_NEIGHBOURING_CELLS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


class Contact(NamedTuple):
    molecule: int
    atom: int
    partner: int  # an atom of a molecule that is placed before


class _Link(NamedTuple):
    cost: float
    molecules: tuple[int, int]
    atoms: tuple[int, int]


def image_shifts(vectors: NDArray[np.floating], box: NDArray[np.float32]) -> NDArray[np.float64]:
    """The box vectors that make each of the `vectors` shortest."""
    exact = vectors.astype(np.float64)
    return np.asarray(minimize_vectors(exact, box.astype(np.float64)) - exact)


def closest_contacts(
    anchors: list[NDArray[np.int64]], positions: NDArray[np.float32], box: NDArray[np.float32]
) -> list[Contact]:
    """The shortest links that tie all molecules to the first, among each one's `anchors`."""
    links = list(_spanning_links(anchors, positions, box))
    contacts, placed = [], [0]
    for molecule in placed:  # which grows
        for link, (near, far) in itertools.product(links, ((0, 1), (1, 0))):
            if link.molecules[near] == molecule and link.molecules[far] not in placed:
                placed.append(link.molecules[far])
                contacts.append(Contact(placed[-1], link.atoms[far], link.atoms[near]))
    return contacts


def _spanning_links(
    anchors: list[NDArray[np.int64]], positions: NDArray[np.float32], box: NDArray[np.float32]
) -> Iterator[_Link]:
    """Kruskal's algorithm. Two molecules are measured only once their bound could be the best."""
    points = [positions[atoms].astype(np.float64) for atoms in anchors]
    groups = DisjointSet(range(len(anchors)))
    measured: list[_Link] = []
    for bound, first, second, shift in _images_by_bound(points, box):
        while measured and measured[0].cost <= bound:
            link = heapq.heappop(measured)
            if groups.merge(*link.molecules):
                yield link
        if groups.n_subsets == 1:
            return
        if not groups.connected(first, second):
            distances = cdist(points[first], points[second] + shift)
            row, column = divmod(int(distances.argmin()), distances.shape[1])
            atoms = int(anchors[first][row]), int(anchors[second][column])
            cost = float(_cost(distances[row, column], shift))
            heapq.heappush(measured, _Link(cost, (first, second), atoms))
    yield from (link for link in sorted(measured) if groups.merge(*link.molecules))


def _images_by_bound(
    points: list[NDArray[np.float64]], box: NDArray[np.float32]
) -> Iterator[tuple[float, int, int, NDArray[np.float64]]]:
    """Two molecules and a shift of the second, by the cost of the gap between their spheres."""
    centres = np.array([each.mean(axis=0) for each in points])
    radii = np.array([np.linalg.norm(each - each.mean(axis=0), axis=1).max() for each in points])
    firsts, seconds = np.triu_indices(len(points), 1)
    between = centres[seconds] - centres[firsts]
    nearby = image_shifts(between, box)[:, None] + _NEIGHBOURING_CELLS @ triclinic_vectors(box)
    shifts = np.concatenate([np.zeros((len(between), 1, 3)), nearby], axis=1)
    reach = radii[firsts] + radii[seconds]
    bounds = _cost(np.linalg.norm(between[:, None] + shifts, axis=2) - reach[:, None], shifts)
    for index in np.argsort(bounds, axis=None):
        pair, image = divmod(index, bounds.shape[1])
        yield bounds[pair, image], int(firsts[pair]), int(seconds[pair]), shifts[pair, image]


def _cost(distances: NDArray[np.float64], shifts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Chains that touch as they stand stay so, even if a crystal neighbour is closer still."""
    return distances - CHAIN_CONTACT * ((distances < CHAIN_CONTACT) & ~shifts.any(axis=-1))

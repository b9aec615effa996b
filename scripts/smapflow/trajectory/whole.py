"""Making the solute whole across the periodic box, and checking that it is."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from smapflow.atoms import Atoms
from smapflow.trajectory.chemistry import ideal_lengths
from smapflow.trajectory.images import CHAIN_CONTACT, Contact, closest_contacts, image_shifts

# Å by which a bond may differ from the sum of its radii. Heat and a model's strain stay within it.
LENGTH_TOLERANCE = 0.6
LONGEST_BEAD_BOND = 8.0  # Å


def _graph(nodes: int, edges: NDArray[np.int64]) -> sparse.coo_array:
    return sparse.coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(nodes, nodes))


def connected_groups(nodes: int, edges: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(
        csgraph.connected_components(_graph(nodes, edges), directed=False)[1], np.int64
    )


class Unwrapper:
    """Moves atoms by box vectors until no bond crosses the box and all molecules share an image.

    `strays` collects an atom of each molecule that was ever out of contact with the rest.
    """

    def __init__(self, protein: Atoms) -> None:
        self._bonds = protein.bonds.T.copy()
        ideal = ideal_lengths(protein.elements, protein.bonds).astype(np.float32)
        self._shortest = np.nan_to_num(ideal - LENGTH_TOLERANCE, nan=-1)
        self._longest = np.nan_to_num(ideal + LENGTH_TOLERANCE, nan=LONGEST_BEAD_BOND)
        self._walk, self._parents, self._ends = _depth_first(len(protein), protein.bonds)
        self._rank = np.argsort(self._walk)
        self._molecules = connected_groups(len(protein), protein.bonds)
        # Paired strands touch by their bases, far from the trace.
        is_anchor = protein.is_trace | protein.is_nucleotide & (protein.names == "N1")
        is_anchor |= ~np.isin(self._molecules, self._molecules[is_anchor])
        self._anchors = [
            np.flatnonzero(is_anchor & (self._molecules == each))
            for each in range(self._molecules.max() + 1)
        ]
        self._contacts: list[Contact] = []
        self.strays: set[int] = set()

    def __call__(
        self, positions: NDArray[np.float32], box: NDArray[np.float32] | None
    ) -> NDArray[np.float32]:
        if box is None:
            return positions
        steps = positions.take(self._walk, axis=0) - positions.take(self._parents, axis=0)
        crossing = np.flatnonzero(np.einsum("ij,ij->i", steps, steps) > (box[:3].min() / 3) ** 2)
        if len(crossing):
            # A crossing bond shifts its whole branch, which is one stretch of the depth-first walk.
            jumps = image_shifts(steps[crossing], box)
            shifts = np.zeros((len(positions) + 1, 3))
            shifts[crossing] = jumps
            np.subtract.at(shifts, self._ends[crossing], jumps)
            positions = (positions + shifts.cumsum(axis=0).take(self._rank, axis=0)).astype(
                np.float32
            )
        if len(self._anchors) > 1:
            positions = self._gather(positions, box)
        return positions

    def wrong_bonds(
        self, positions: NDArray[np.float32]
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """The bonds whose length is impossible, and those lengths."""
        vectors = positions.take(self._bonds[0], axis=0) - positions.take(self._bonds[1], axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        wrong = np.flatnonzero(~((self._shortest < lengths) & (lengths < self._longest)))
        return self._bonds.T[wrong], lengths[wrong]

    def _gather(
        self, positions: NDArray[np.float32], box: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Contacts last from frame to frame, so new ones are only sought when one breaks."""
        self._contacts = self._contacts or closest_contacts(self._anchors, positions, box)
        shifts, gaps = self._joining(positions, box)
        if gaps.max() > CHAIN_CONTACT:
            self._contacts = closest_contacts(self._anchors, positions, box)
            shifts, gaps = self._joining(positions, box)
            far = np.flatnonzero(gaps > CHAIN_CONTACT)
            self.strays |= {int(self._anchors[self._contacts[each].molecule][0]) for each in far}
        return (positions + shifts.take(self._molecules, axis=0)).astype(np.float32)

    def _joining(
        self, positions: NDArray[np.float32], box: NDArray[np.float32]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The shift of each molecule that closes the contacts, and their lengths then."""
        molecules, atoms, partners = np.array(self._contacts).T
        vectors = positions[atoms] - positions[partners]
        jumps, shifts = image_shifts(vectors, box), np.zeros((len(self._anchors), 3))
        for molecule, parent, jump in zip(molecules, self._molecules[partners], jumps, strict=True):
            shifts[molecule] = shifts[parent] + jump
        return shifts, np.linalg.norm(vectors + jumps, axis=1)


def _depth_first(
    atoms: int, bonds: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Atoms in depth-first order, the parent of each (a root's is itself), and its branch's end."""
    _, roots = np.unique(connected_groups(atoms, bonds), return_index=True)
    to_roots = np.column_stack([np.full(len(roots), atoms), roots])
    graph = _graph(atoms + 1, np.concatenate([bonds, to_roots]))
    order, parents = csgraph.depth_first_order(graph, atoms, directed=False)
    walk = order[1:].astype(np.int64)
    sizes = np.ones(atoms + 1, np.int64)
    for atom in walk[::-1]:
        sizes[parents[atom]] += sizes[atom]
    parents[roots] = roots
    return walk, parents[walk].astype(np.int64), np.arange(atoms) + sizes[walk]

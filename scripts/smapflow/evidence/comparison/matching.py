"""The atoms that two systems share, whatever their order and numbering."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import BACKBONE, Atoms
from smapflow.errors import InputError
from smapflow.evidence.comparison.residues import pair_residues, residues_of
from smapflow.evidence.comparison.symmetry import forks, twin_groups

FEWEST_ATOMS = 3
LEAST_VOLUME = 1.5  # Å³, spanned by three bonds. A tetrahedral carbon has 2.5, and a planar one 0.


@dataclass(frozen=True)
class Matching:
    atoms: NDArray[np.int64]  # (2, matched): in each system, in the order of the first

    def shared(self, first: Atoms, second: Atoms) -> Atoms:
        """The matched atoms under the first system's names, with the bonds that both have."""
        ours, theirs = first.subset(self.atoms[0]), second.subset(self.atoms[1])
        return dataclasses.replace(
            ours,
            residues=np.unique(ours.residues, return_inverse=True)[1],
            bonds=np.array(sorted(_bonds(ours) & _bonds(theirs)), np.int64).reshape(-1, 2),
        )


def match(first: Atoms, second: Atoms) -> Matching:
    if not (first.has_names and second.has_names):
        return _by_order(first, second)
    pairs = [
        (atom, theirs.atoms[name])
        for ours, theirs in pair_residues(residues_of(first), residues_of(second))
        for name, atom in ours.atoms.items()
        if name in theirs.atoms
    ]
    atoms = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
    atoms = atoms[:, _are_bonded_alike(first.subset(atoms[0]), second.subset(atoms[1]))]
    atoms = atoms[:, _have_their_twins(first, atoms[0]) & _have_their_twins(second, atoms[1])]
    if atoms.shape[1] < FEWEST_ATOMS:
        raise InputError(
            f"The two systems have {atoms.shape[1]} atoms in common: their sequences do not align,"
            " or their atoms have other names. Compare two forms of one molecule, at the same"
            " resolution, and check each one's `solute`."
        )
    return Matching(_with_like_hands(first, second, atoms))


def _by_order(first: Atoms, second: Atoms) -> Matching:
    if len(first) != len(second):
        raise InputError(
            f"A system without atom names is matched by order, but one has {len(first)} heavy"
            f" atoms and the other {len(second)}. Give both a topology, or the same atoms."
        )
    return Matching(np.tile(np.arange(len(first)), (2, 1)))


def _bonds(atoms: Atoms) -> set[tuple[int, int]]:
    return set(map(tuple, np.sort(atoms.bonds, axis=1).tolist()))


def _are_bonded_alike(first: Atoms, second: Atoms) -> NDArray[np.bool_]:
    """Two ligands, or a residue and its mutant, may use one name for different atoms."""
    disputed = [
        atom
        for bond in _bonds(first) ^ _bonds(second)
        if first.residues[bond[0]] == first.residues[bond[1]]
        for atom in bond
    ]
    return ~np.isin(np.arange(len(first)), disputed) | np.isin(first.names, BACKBONE)


def _with_like_hands(first: Atoms, second: Atoms, matched: NDArray[np.int64]) -> NDArray[np.int64]:
    """Programs disagree on which methyl of a valine or a leucine is the first. Geometry decides."""
    found, volumes = forks(Matching(matched).shared(first, second)), []
    for atoms, rows in zip((first, second), matched, strict=True):
        corners = atoms.positions[rows[found]]
        volumes.append(np.linalg.det(corners[:, 1:] - corners[:, :1]))
    mirrored = found[volumes[0] * volumes[1] < -(LEAST_VOLUME**2), 2:]
    swapped = matched.copy()
    swapped[1, mirrored] = matched[1, mirrored[:, ::-1]]
    return swapped


def _have_their_twins(atoms: Atoms, matched: NDArray[np.int64]) -> NDArray[np.bool_]:
    """An aspartate's OD1 is either of two oxygens, so it is no partner for an asparagine's."""
    groups = twin_groups(atoms)
    return ~np.isin(groups[matched], np.delete(groups, matched))

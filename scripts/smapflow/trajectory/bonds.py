"""Which atoms are bonded: what the topology states or suggests, and what the frames bear out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from MDAnalysis.lib.distances import calc_bonds, self_capped_distance
from numpy.typing import NDArray

from smapflow.atoms import UNKNOWN_ELEMENT, Atoms
from smapflow.trajectory.beads import Sample, bead_bonds
from smapflow.trajectory.chemistry import COVALENT_RADII, can_bond, ideal_lengths
from smapflow.trajectory.whole import connected_groups

Bonds = NDArray[np.int64]
Box = NDArray[np.float32] | None

# Å beyond the sum of the radii. Atoms two bonds apart are 0.7 Å or more beyond it.
BOND_SLACK = 0.45
# The same for a stated link between residues, which a model may strain before minimisation.
LINK_SLACK = 1.0
_BEAD_BONDS_KEPT = 0.95  # at least, if the frames are of these beads


def are_beads(atoms: Atoms) -> bool:
    return bool(2 * (atoms.elements == UNKNOWN_ELEMENT).sum() > len(atoms))


def bonds_of_structure(atoms: Atoms, box: Box) -> Bonds:
    """The bonds that distances suggest, and the links between residues that the file states."""
    if are_beads(atoms):
        return bead_bonds(atoms, [(atoms.positions, box)])
    stated = atoms.bonds
    is_link = _joins_residues(atoms, stated) & atoms.is_heavy[stated].all(axis=1)
    # CONECT records outlive a renumbering of the atoms, and old ones list salt bridges too.
    is_near = _stretch(atoms, stated, [(atoms.positions, box)]) < LINK_SLACK
    links = stated[is_link & (is_near | _is_disulphide(atoms, stated))]
    return _union(_bonds_from_distances(atoms, box), links)


def bonds_borne_out(atoms: Atoms, samples: Sequence[Sample], has_all_bonds: bool) -> Bonds:
    """The bonds that most of the sampled frames have.

    That undoes a starting structure's clashes and strain, and a force field's restraints. Frames
    that differ by more than this belong to other atoms: the bonds then stay, to refuse them.
    """
    if are_beads(atoms):
        seen = bead_bonds(atoms, samples)
        return seen if len(seen) > _BEAD_BONDS_KEPT * len(atoms.bonds) else atoms.bonds
    candidates = atoms.bonds
    if not has_all_bonds:
        positions, box = samples[-1]
        seen = _bonds_from_distances(replace(atoms, positions=np.nan_to_num(positions)), box)
        candidates = _union(candidates, seen)
    lasts = _stretch(atoms, candidates, samples) < BOND_SLACK
    if has_all_bonds:
        lasts |= _is_disulphide(atoms, candidates)
    return candidates[lasts] if _is_same_molecule(atoms, candidates[lasts]) else atoms.bonds


def skeleton(atoms: Atoms) -> Bonds:
    """The bonds within residues and along the backbone."""
    return atoms.bonds[_is_skeleton(atoms, atoms.bonds)]


def fits_names(solute: Atoms) -> bool:
    """Whether every residue is in one piece, and most Cα atoms are bonded to their N and C."""
    atoms = solute.subset(can_bond(solute.elements))
    inner = atoms.bonds[~_joins_residues(atoms, atoms.bonds)]
    pieces = connected_groups(len(atoms), inner).max() + 1
    names = np.sort(atoms.names[inner], axis=1)
    backbone = (names == ["CA", "N"]).all(axis=1).sum() + (names == ["C", "CA"]).all(axis=1).sum()
    alphas = (atoms.is_protein & (atoms.names == "CA") & ~atoms.is_bead).sum()
    return bool(pieces == len(np.unique(atoms.residues)) and (backbone > alphas or not alphas))


def missing_from(others: Bonds, bonds: Bonds) -> Bonds:
    """Those of the `bonds` that are not among the `others`."""
    as_number = np.array([1 << 32, 1])
    return bonds[~np.isin(bonds @ as_number, others @ as_number)]


def _is_same_molecule(atoms: Atoms, bonds: Bonds) -> bool:
    """Whether no residue or chain falls apart with these `bonds`, and no atom swaps partners."""
    before, after = skeleton(atoms), skeleton(replace(atoms, bonds=bonds))
    lost, gained = missing_from(after, before), missing_from(before, after)
    first, second = connected_groups(len(atoms), after)[lost].T
    return bool((first == second).all()) and not np.isin(lost, gained).any()


def _bonds_from_distances(atoms: Atoms, box: Box) -> Bonds:
    """Each hydrogen is tied to one heavy atom: the nearest, in its own residue if it can be."""
    elements, positions = atoms.elements, atoms.positions
    reach = (
        2 * max(COVALENT_RADII.get(element, 0) for element in set(elements.tolist())) + BOND_SLACK
    )
    pairs, lengths = self_capped_distance(positions, reach, box=box)
    pairs = np.sort(pairs, axis=1).astype(np.int64)
    first, second = pairs.T
    is_hydrogen = elements[pairs] == "H"
    bonded = (lengths < ideal_lengths(elements, pairs) + BOND_SLACK) & ~is_hydrogen.all(axis=1)

    # A box may be a mere bounding box, so across it only the bonds that a chain must have count.
    across_box = np.linalg.norm(positions[first] - positions[second], axis=1) > lengths + 0.1
    bonded &= ~across_box | _is_skeleton(atoms, pairs) | _is_disulphide(atoms, pairs)

    to_hydrogen = np.flatnonzero(bonded & is_hydrogen.any(axis=1))
    best_first = to_hydrogen[
        np.lexsort((lengths[to_hydrogen], _joins_residues(atoms, pairs[to_hydrogen])))
    ]
    _, best = np.unique(pairs[best_first][is_hydrogen[best_first]], return_index=True)
    return _union(pairs[bonded & ~is_hydrogen.any(axis=1)], pairs[best_first[best]])


def _stretch(atoms: Atoms, bonds: Bonds, samples: Sequence[Sample]) -> NDArray[np.float64]:
    """By how many Å each bond's median length exceeds the sum of its radii."""
    lengths = [calc_bonds(*positions[bonds.T], box=box) for positions, box in samples]
    return np.asarray(np.median(lengths, axis=0) - ideal_lengths(atoms.elements, bonds))


def _union(bonds: Bonds, others: Bonds) -> Bonds:
    return np.unique(np.concatenate([bonds, others]), axis=0)


def _joins_residues(atoms: Atoms, bonds: Bonds) -> NDArray[np.bool_]:
    return np.asarray(atoms.residues[bonds[:, 0]] != atoms.residues[bonds[:, 1]])


def _is_disulphide(atoms: Atoms, bonds: Bonds) -> NDArray[np.bool_]:
    return np.asarray((atoms.elements[bonds] == "S").all(axis=1))


def _is_skeleton(atoms: Atoms, bonds: Bonds) -> NDArray[np.bool_]:
    first, second = bonds.T
    is_peptide = np.isin(atoms.names[first], ("C", "CH3")) & (atoms.names[second] == "N")
    is_phosphate = np.isin(atoms.names[first], ("O3'", "O3*")) & (atoms.names[second] == "P")
    is_next = atoms.residues[second] == atoms.residues[first] + 1
    return np.asarray(is_next & (is_peptide | is_phosphate) | ~_joins_residues(atoms, bonds))

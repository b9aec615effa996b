"""Residues, chains and water, told by chemistry as far as it goes."""

import itertools
import string
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import UNKNOWN_ELEMENT, Atoms
from smapflow.trajectory.chemistry import VIRTUAL
from smapflow.trajectory.whole import connected_groups

_WATER_BEADS = ("W", "WF", "WN", "PW", "SW", "TW")  # Martini's residues
_CHAIN_LETTERS = np.array(list(string.ascii_uppercase + string.ascii_lowercase + string.digits))


def residues_of(
    labels: list[NDArray[Any]], names: NDArray[np.str_], locations: NDArray[np.str_]
) -> NDArray[np.int64]:
    """Each atom's residue, from 0. A new one starts where any of the `labels` changes.

    Neighbours may share all their labels: a gro drops insertion codes, and numbers overflow. They
    are told apart by their atoms' names, which start over.
    """
    starts = np.r_[True, np.any([label[1:] != label[:-1] for label in labels], axis=0)]
    atoms = list(zip(names.tolist(), locations.tolist(), strict=True))
    for start, end in itertools.pairwise([*np.flatnonzero(starts).tolist(), len(names)]):
        if len(set(atoms[start:end])) < end - start:
            starts[start + np.cumsum([0, *_sizes_of_residues(atoms[start:end])[:-1]])] = True
    return np.cumsum(starts) - 1


def _sizes_of_residues(atoms: list[tuple[str, str]]) -> list[int]:
    """Amino acids and copies of one molecule are split, but not a ligand with atoms all named C."""
    residues: list[set[tuple[str, str]]] = [set()]
    for atom in atoms:
        if atom in residues[-1]:
            residues.append(set())
        residues[-1].add(atom)
    are_copies = all(residue == residues[0] for residue in residues)
    are_amino_acids = all(any(name == "CA" for name, _ in residue) for residue in residues)
    return [len(residue) for residue in residues] if are_copies or are_amino_acids else [len(atoms)]


def is_water(system: Atoms) -> NDArray[np.bool_]:
    heavy = np.bincount(system.residues, ~np.isin(system.elements, ("H", VIRTUAL)))
    oxygens = np.bincount(system.residues, system.elements == "O")
    is_bead = (system.elements == UNKNOWN_ELEMENT) & np.isin(system.residue_names, _WATER_BEADS)
    is_hydroxyl = system.residue_names == "ROH"  # with which GLYCAM ends a sugar
    return np.asarray(((heavy == 1) & (oxygens == 1))[system.residues] & ~is_hydroxyl | is_bead)


def heavy_owners(atoms: Atoms) -> NDArray[np.int64]:
    """For a hydrogen the atom that it is bonded to, and for any other atom itself."""
    owners, is_heavy = np.arange(len(atoms)), atoms.is_heavy
    for hydrogen, heavy in (atoms.bonds.T, atoms.bonds.T[::-1]):
        owners[hydrogen[~is_heavy[hydrogen]]] = heavy[~is_heavy[hydrogen]]
    return owners


def numbered(protein: Atoms) -> Atoms:
    """Residues counted from 0, each hydrogen in its heavy atom's, and one letter per chain."""
    # Alternate locations and late hydrogens split a residue into several stretches of the file.
    heavy = protein.subset(protein.is_heavy)
    labels: list[NDArray[Any]] = [
        heavy.chains,
        heavy.residue_names,
        heavy.residue_numbers,
        heavy.insertion_codes,
    ]
    residues = np.zeros(len(protein), np.int64)
    residues[protein.is_heavy] = residues_of(labels, heavy.names, np.full(len(heavy), ""))
    counted = replace(protein, residues=residues[heavy_owners(protein)])
    return replace(counted, chains=_chain_letters(counted))


def _chain_letters(solute: Atoms) -> NDArray[np.str_]:
    """The file's, if all chains have one. A ligand without one gets a letter that is free."""
    is_kept = np.char.str_len(solute.chains) == 1
    is_kept &= is_kept[solute.is_polymer].all()
    if is_kept.all():
        return solute.chains
    # Chains that a disulphide joins stay apart.
    may_link = np.isin(solute.elements, ("C", "N", UNKNOWN_ELEMENT)) | ~solute.is_protein
    links = solute.residues[solute.bonds[may_link[solute.bonds].all(axis=1)]]
    groups = connected_groups(solute.residues.max() + 1, links[np.abs(np.diff(links)[:, 0]) == 1])
    _, unnamed = np.unique(groups[solute.residues[~is_kept]], return_inverse=True)
    free_first = np.argsort(np.isin(_CHAIN_LETTERS, solute.chains[is_kept]), kind="stable")
    letters = solute.chains.astype("U1")
    letters[~is_kept] = _CHAIN_LETTERS[free_first[unnamed % len(_CHAIN_LETTERS)]]
    return letters

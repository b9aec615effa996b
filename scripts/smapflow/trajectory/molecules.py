"""Telling protein from water and the rest, by chemistry and not by residue names."""

import itertools
import string
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.trajectory.chemistry import VIRTUAL
from smapflow.trajectory.whole import connected_groups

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
    return np.asarray(((heavy == 1) & (oxygens == 1))[system.residues])


def is_protein(solute: Atoms) -> NDArray[np.bool_]:
    """Molecules of two or more residues with an amino acid among them, caps and all."""
    amino_acids = set.intersection(
        *(set(solute.residues[solute.names == name]) for name in ("N", "CA", "C"))
    )
    if not amino_acids:
        return np.zeros(len(solute), bool)
    molecules = connected_groups(solute.residues.max() + 1, solute.residues[solute.bonds])
    peptides = np.intersect1d(
        molecules[list(amino_acids)], np.flatnonzero(np.bincount(molecules) > 1)
    )
    return np.isin(molecules[solute.residues], peptides)


def numbered(protein: Atoms) -> Atoms:
    """Residues counted from 0, each hydrogen in its heavy atom's, and one letter per chain."""
    owners = np.arange(len(protein))
    for hydrogen, heavy in (protein.bonds.T, protein.bonds.T[::-1]):
        owners[hydrogen[~protein.is_heavy[hydrogen]]] = heavy[~protein.is_heavy[hydrogen]]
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
    residues = residues[owners]

    chains = protein.chains
    if not (np.char.str_len(chains) == 1).all():
        is_backbone_bond = np.isin(protein.elements[protein.bonds], ("C", "N")).all(axis=1)
        links = residues[protein.bonds[is_backbone_bond]]
        groups = connected_groups(residues.max() + 1, links[np.abs(np.diff(links)[:, 0]) == 1])
        chains = _CHAIN_LETTERS[groups[residues] % len(_CHAIN_LETTERS)]
    return replace(protein, residues=residues, chains=chains)

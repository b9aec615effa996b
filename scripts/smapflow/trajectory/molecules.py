"""Telling protein from water and the rest, by chemistry and not by residue names."""

import string
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.trajectory.chemistry import VIRTUAL
from smapflow.trajectory.whole import connected_groups

_CHAIN_LETTERS = np.array(list(string.ascii_uppercase + string.ascii_lowercase + string.digits))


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
    keys = np.array(
        [protein.residue_label(atom) for atom in np.flatnonzero(protein.is_heavy).tolist()]
    )
    residues = np.zeros(len(protein), np.int64)
    residues[protein.is_heavy] = np.concatenate([[0], np.cumsum(keys[1:] != keys[:-1])])
    residues = residues[owners]

    chains = protein.chains
    if not (np.char.str_len(chains) == 1).all():
        is_backbone_bond = np.isin(protein.elements[protein.bonds], ("C", "N")).all(axis=1)
        links = residues[protein.bonds[is_backbone_bond]]
        groups = connected_groups(residues.max() + 1, links[np.abs(np.diff(links)[:, 0]) == 1])
        chains = _CHAIN_LETTERS[groups[residues] % len(_CHAIN_LETTERS)]
    return replace(protein, residues=residues, chains=chains)

"""Molecules as the page's viewer takes them. templates/molecule.js draws what is described here."""

import dataclasses
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.atoms import Atoms
from smapflow.frames import evenly_spaced
from smapflow.report.names import atom_names, base_of, first_atoms, residue_names
from smapflow.superposing import superposed

MOST_ATOMS_AS_STICKS = 400  # beyond it, side chains would hide the fold
MOST_LABELS, LANDMARKS = 10, 8
MOST_CHAINS_LABELLED = 8


def lying_flat(positions: NDArray[np.floating]) -> NDArray[np.float64]:
    """Turned so that the longest axis is x, and the shortest faces the viewer."""
    centred = positions - positions.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    return np.asarray(centred @ axes * np.linalg.det(axes)).round(2)


def molecule_view(
    atoms: Atoms, structures: NDArray[np.floating], named: Sequence[int] = ()
) -> dict[str, Any]:
    """`structures` is (structures, atoms, 3), and each is superposed on the first one's backbone.

    The `named` atoms have their residues labelled and drawn in full, the first with priority.
    """
    fitted = np.flatnonzero(atoms.is_backbone | ~atoms.is_backbone.any())
    placed = superposed(structures, lying_flat(structures[0]), fitted)
    shown = _for_cartoon(atoms)
    return {
        "structures": [shown.pdb(each) for each in placed],
        "bonds": atoms.bonds,
        "names": atom_names(atoms),
        "parts": _parts(atoms, named),
        "labels": _labels(atoms, named),
    }


def coloured_view(
    atoms: Atoms,
    of_atoms: ArrayLike,
    of_residues: ArrayLike,
    leading_atoms: Sequence[int],
    leading_residues: Sequence[int],
) -> dict[str, Any]:
    """The molecule coloured by signed values: its cartoon by residue, and all else by atom."""
    values = np.array([of_atoms, np.asarray(of_residues)[atoms.residues]], float)
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    named = [*leading_atoms, *(_anchors(atoms)[leading_residues] if atoms.has_names else [])]
    return molecule_view(atoms, atoms.positions[None], named) | {
        "atomValues": values[0].round(4),
        "residueValues": values[1].round(4),
        "limit": float(f"{largest:.2g}") or 1.0,
        "spheres": {"significant": list(leading_atoms), "none": []},
    }


def _anchors(atoms: Atoms) -> NDArray[np.int64]:
    """The atom at which each residue's label points."""
    chosen, trace = first_atoms(atoms), np.flatnonzero(atoms.is_trace)
    chosen[atoms.residues[trace]] = trace
    return chosen


def _for_cartoon(atoms: Atoms) -> Atoms:
    """The viewer wants standard names, consecutive residues, and one letter for a chain."""
    letters = np.array(list(string.ascii_letters))
    bases = np.array([base_of(name) or "A" for name in atoms.residue_names])
    return dataclasses.replace(
        atoms,
        names=np.where(np.isin(atoms.names, ("OC1", "OT1")), "O", atoms.names),
        residue_names=np.where(atoms.is_nucleotide, bases, "ALA"),
        residue_numbers=atoms.residues + 1,
        insertion_codes=np.full(len(atoms), ""),
        chains=letters[np.unique(atoms.chains, return_inverse=True)[1] % len(letters)],
    )


def _parts(atoms: Atoms, named: Sequence[int]) -> dict[str, NDArray[np.int64]]:
    """The atoms that are drawn in each way."""
    in_chain, is_bonded = atoms.is_amino_acid | atoms.is_nucleotide, np.zeros(len(atoms), bool)
    is_bonded[atoms.bonds] = True
    in_full = np.isin(atoms.residues, atoms.residues[list(named)])
    in_full |= len(atoms) <= MOST_ATOMS_AS_STICKS
    under_ribbon = atoms.is_amino_acid & atoms.is_backbone & ~atoms.is_trace
    under_ribbon[atoms.bonds[~atoms.is_backbone[atoms.bonds].all(axis=1)]] = False  # as proline's N
    under_ribbon[list(named)] = False
    masks = {
        "cartoon": in_chain & ~atoms.is_bead,
        "tube": atoms.is_bead & atoms.is_backbone,
        "sticks": is_bonded & (in_full & ~under_ribbon | ~in_chain),
        "balls": ~is_bonded,
    }
    return {name: np.flatnonzero(mask) for name, mask in masks.items()}


def _labels(atoms: Atoms, named: Sequence[int]) -> list[dict[str, Any]]:
    """The named residues, the chains' ends, and a few residues to find one's way by."""
    if not atoms.has_names:
        texts = atom_names(atoms)
        return [{"atom": atom, "text": texts[atom], "named": True} for atom in named[:MOST_LABELS]]
    names, anchor = residue_names(atoms), _anchors(atoms)
    labels: dict[int, dict[str, Any]] = {}
    for atom in named:
        if len(labels) < MOST_LABELS:
            residue = atoms.residues[atom]
            labels.setdefault(residue, {"atom": atom, "text": names[residue], "named": True})
    ends = _chain_ends(atoms)
    spaced = evenly_spaced(np.arange(len(names)), 0 if labels else LANDMARKS)
    for residue in (*ends, *spaced):
        label = labels.setdefault(residue, {"atom": anchor[residue], "named": False})
        label["text"] = names[residue] + (f" ({ends[residue]})" if residue in ends else "")
    return list(labels.values())


def _chain_ends(atoms: Atoms) -> dict[int, str]:
    """By residue."""
    ends, is_trace, is_nucleotide = dict[int, str](), atoms.is_trace, atoms.is_nucleotide
    for chain in list(dict.fromkeys(atoms.chains[is_trace]))[:MOST_CHAINS_LABELLED]:
        trace = np.flatnonzero(is_trace & (atoms.chains == chain))
        words = ("5′ end", "3′ end") if is_nucleotide[trace[0]] else ("N-term.", "C-term.")
        ends |= dict(zip(atoms.residues[trace[[0, -1]]].tolist(), words, strict=True))
    return ends

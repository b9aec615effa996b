"""The atoms that carry each residue's place and direction, found by bonds."""

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError

# Columns of the table. An atom that a residue lacks is stood in for by its Cα.
CA, N, C, OXYGEN, PREVIOUS_CA, NEXT_CA, PREVIOUS_C, NEXT_N = range(8)


def backbone_atoms(protein: Atoms) -> NDArray[np.int64]:
    """(amino acids, 8) atom indices. A cap has no row, but is its residue's neighbour."""
    named = {
        (residue, name): atom
        for atom, (residue, name) in enumerate(
            zip(protein.residues.tolist(), protein.names.tolist(), strict=True)
        )
    }
    partners: list[list[int]] = [[] for _ in range(len(protein))]
    for first, second in protein.bonds.tolist():
        partners[first].append(second)
        partners[second].append(first)

    def across(atom: int, otherwise: int) -> int:
        return next(
            (
                other
                for other in partners[atom]
                if protein.residues[other] != protein.residues[atom]
            ),
            otherwise,
        )

    rows = []
    for residue in np.unique(protein.residues).tolist():
        if all((residue, name) in named for name in ("CA", "N", "C")):
            ca, n, c = (named[residue, name] for name in ("CA", "N", "C"))
            # The two oxygens of a terminus trade places, which would pass for a slow motion.
            oxygens = [atom for atom in partners[c] if protein.elements[atom] == "O"]
            linked = across(n, ca), across(c, ca)
            neighbours = [named.get((protein.residues[atom], "CA"), atom) for atom in linked]
            rows.append([ca, n, c, oxygens[0] if len(oxygens) == 1 else ca, *neighbours, *linked])
    if not rows:
        raise InputError(
            "The landscape needs residues with atoms N, CA and C. Set `landscape: false`."
        )
    return np.array(rows, np.int64)


def torsion_atoms(backbone: NDArray[np.int64]) -> NDArray[np.int64]:
    """(torsions, 4): every φ and ψ that exists."""
    phi = backbone[backbone[:, PREVIOUS_C] != backbone[:, CA]][:, [PREVIOUS_C, N, CA, C]]
    psi = backbone[backbone[:, NEXT_N] != backbone[:, CA]][:, [N, CA, C, NEXT_N]]
    return np.concatenate([phi, psi])

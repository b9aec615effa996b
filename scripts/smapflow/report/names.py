"""Residues, atoms and mappings under the names that people call them by."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms

_MAPPINGS = {
    "optimised": "those found by a search",
    "random": "random ones",
    "calpha": "the Cα atoms",
    "trace": "the backbone's trace",
    "backbone": "the backbone",
    "mobile": "the most mobile atoms",
    "charged": "the charged groups",
}
# Force fields mark the ends of a chain in the residue's name, as in NASP and RC5.
_AMINO_ACID = re.compile(r"[NC]?([A-Z]{3})")
_NUCLEOTIDE = re.compile(r"[RD]?([ACGUT])[35N]?|(A)DE|(C)YT|(G)UA|(U)RA|(T)HY")


def mapping_name(name: str) -> str:
    """Of a row in a table of mappings, to stand inside a sentence."""
    return _MAPPINGS.get(name, f"“{name}”")


def first_atoms(atoms: Atoms) -> NDArray[np.int64]:
    """Of each residue."""
    return np.unique(atoms.residues, return_index=True)[1]


def base_of(residue_name: str) -> str | None:
    """The letter of a standard nucleotide."""
    match = _NUCLEOTIDE.fullmatch(residue_name)
    return "".join(match.groups("")) if match else None


def residue_names(atoms: Atoms) -> list[str]:
    """As in Arg16, G12 or LIG 301. The chain comes first if there are several, as in B:Arg16."""
    is_amino_acid, is_nucleotide = atoms.is_amino_acid, atoms.is_nucleotide
    has_chains = len(set(atoms.chains)) > 1

    def name(atom: int) -> str:
        given = str(atoms.residue_names[atom])
        kind = f"{given} "
        if is_amino_acid[atom] and (match := _AMINO_ACID.fullmatch(given)):
            kind = match[1].capitalize()
        elif is_nucleotide[atom]:
            kind = base_of(given) or kind
        chain = f"{atoms.chains[atom]}:" if has_chains else ""
        return f"{chain}{kind}{atoms.residue_numbers[atom]}{atoms.insertion_codes[atom]}"

    return [name(atom) for atom in first_atoms(atoms)]


def atom_names(atoms: Atoms) -> list[str]:
    """As in Arg16 NH1. Bare coordinates go by their index."""
    if not atoms.has_names:
        return [f"atom {atom}" for atom in range(len(atoms))]
    residues = residue_names(atoms)
    return [
        f"{residues[residue]} {name}"
        for residue, name in zip(atoms.residues, atoms.names, strict=True)
    ]


def label_rewriter(atoms: Atoms) -> Callable[[str], str]:
    """A function that turns each A:ARG16 or A:ARG16:NH1 in a table's text into the page's name."""
    names = dict(
        zip(map(atoms.residue_label, first_atoms(atoms)), residue_names(atoms), strict=True)
    )

    def rewritten(label: re.Match[str]) -> str:
        return names[label[1]] + " " * bool(label[2]) if label[1] in names else label[0]

    return lambda text: re.sub(r"([^\s:–]*:[^\s:–]+)(:?)", rewritten, text)


def atom_noun(atoms: Atoms) -> str:
    return "bead" if atoms.is_bead.all() else "atom"

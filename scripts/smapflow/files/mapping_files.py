"""Mappings in text files: heavy-atom indices from 0, or a GROMACS index group."""

import re
import textwrap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import BACKBONE, Atoms
from smapflow.errors import InputError
from smapflow.files.storage import FilePath
from smapflow.files.text_tables import read_index_rows, read_text
from smapflow.mappings import checked_mappings

_GROUP_NAME = re.compile(r"^\s*\[([^],\n]*)]", re.MULTILINE)
_RECORDED_ATOM = re.compile(r"^; atom (\d+) is (.*\S)", re.MULTILINE)
_ROW_NUMBER_HEADER = re.compile(r'"?(id|row|index)?"?[,;\t] *"?([a-z]|0\b)', re.IGNORECASE)
_TERMINAL_OXYGENS = ("OXT", "OC1", "OC2", "OT1", "OT2", "O1", "O2")
# The atom names in the groups that GROMACS makes.
_STANDARD_GROUPS = {
    "c-alpha": ("CA",),
    "backbone": BACKBONE,
    "mainchain": (*BACKBONE, *_TERMINAL_OXYGENS),
    "mainchain+cb": (*BACKBONE, *_TERMINAL_OXYGENS, "CB"),
}


def read_mappings(path: FilePath, protein: Atoms) -> NDArray[np.int64]:
    """(mappings, sites). A file holds one mapping per line, or one mapping down a column."""
    text = read_text(path)
    # A Python list has brackets too, but no letters in them.
    if ".ndx" in Path(str(path).lower()).suffixes[-2:] or any(
        re.search("[a-df-zA-Z]", name) for name in _GROUP_NAME.findall(text)
    ):
        rows = [_index_group_atoms(path, text, protein)]
    else:
        rows = _listed_atoms(path, text, protein)
    try:
        return checked_mappings(rows, len(protein))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def index_list(atoms: NDArray[np.int64]) -> str:
    return "".join(f"{atom}\n" for atom in atoms)


def index_group(atoms: NDArray[np.int64], protein: Atoms) -> str:
    """Numbered from 1 among all atoms of the topology, under comments that name the atoms."""
    numbers, labels = protein.topology_indices[atoms] + 1, _labels(protein.subset(atoms).pdb())
    record = "".join(
        f"; atom {number} is {label}\n" for number, label in zip(numbers, labels, strict=True)
    )
    return f"{record}[ mapping ]\n{textwrap.fill(' '.join(map(str, numbers)))}\n"


def _listed_atoms(path: FilePath, text: str, protein: Atoms) -> list[list[int]]:
    rows = read_index_rows(path)
    if _ROW_NUMBER_HEADER.match(text) and [row[0] for row in rows[:2]] in ([0, 1], [1, 2]):
        raise InputError(f"{path}: the first column numbers the rows. Save the table without it.")
    if all(len(row) == 1 for row in rows):
        atoms = [row[0] for row in rows]
        if not _verify_by_structure(path, atoms, protein):
            _refuse_heading(path, atoms)
        return [atoms]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"{path}: mapping {number} has {len(row)} atoms, and the first has {len(rows[0])}. "
                "Give one mapping per line, all of one size."
            )
    _refuse_counters(path, rows)
    return rows


def _refuse_heading(path: FilePath, column: list[int]) -> None:
    """The top of a column may be a count, a year, or the 0 that pandas calls a column."""
    first, *rest = column
    is_count = first == len(rest) > 1
    is_out_of_order = len(rest) > 2 and rest == sorted(rest) and first > rest[-1]
    is_default_name = first == 0 and {".csv", ".tsv"} & {*Path(str(path).lower()).suffixes}
    if is_count or is_out_of_order or is_default_name:
        raise InputError(
            f"{path}: the first number, {first}, could be a header or an atom. Start a header with"
            " #, or write the mapping on one line."
        )


def _refuse_counters(path: FilePath, rows: list[list[int]]) -> None:
    """A first row or column that counts, where the second does not, may only number the others."""
    columns = list(zip(*rows, strict=True))
    for kind, lines, fewest in (("row", rows, 2), ("column", columns, 3)):
        if len(lines) < 2 or len(lines[0]) < fewest:
            continue
        first_counts, second_counts = (np.diff(lines[:2]) == 1).all(axis=1)
        if lines[0][0] in (0, 1) and first_counts and not second_counts:
            raise InputError(
                f"{path}: the first {kind} counts up from {lines[0][0]}, so it could be a header."
                " Remove it or, if it holds atoms, put the mappings in another order."
            )


def _index_group_atoms(path: FilePath, text: str, protein: Atoms) -> list[int]:
    """The heavy atoms that an index group names, checked against all that is known of it."""
    before, *groups = _GROUP_NAME.split(re.sub("[;#].*", "", text))
    if len(groups) != 2 or re.search(r"^\s*\d", before, re.MULTILINE):
        raise InputError(
            f"{path} must hold exactly one index group. Copy the one you mean to its own file."
        )
    name, numbers = groups[0].strip(), groups[1].replace(",", " ").split()
    heavy_index = {str(index + 1): atom for atom, index in enumerate(protein.topology_indices)}
    if unknown := [number for number in numbers if number not in heavy_index]:
        raise InputError(
            f"{path}: {unknown[0]!r} is the number of no heavy atom of the solute. Remove it or,"
            " if the group was written for another topology, make it again from this one."
        )
    atoms = [heavy_index[number] for number in numbers]
    recorded, labels = dict(_RECORDED_ATOM.findall(text)), _labels(protein.pdb())
    names = _STANDARD_GROUPS.get(name.lower()) if protein.has_names else None
    for number, atom in zip(numbers, atoms, strict=True):
        if recorded.get(number, labels[atom]) != labels[atom]:
            raise _other_topology(path, labels[atom], recorded[number])
        if names and protein.names[atom] not in names:
            raise _other_topology(path, labels[atom], f"a {name} atom")
    if not recorded:
        _verify_by_structure(path, atoms, protein)
    return atoms


def _verify_by_structure(path: FilePath, atoms: list[int], protein: Atoms) -> bool:
    """Compare best.txt with the best.pdb beside it. False if there is no such structure."""
    structure = Path(path).with_suffix(".pdb")
    shown = _labels(read_text(structure)) if structure.is_file() else []
    if len(shown) != len(atoms):
        return False
    labels = dict(enumerate(_labels(protein.pdb())))
    for atom in atoms:
        if atom in labels and labels[atom] not in shown:
            raise _other_topology(path, labels[atom], f"an atom of {structure.name}")
    return True


def _labels(pdb: str) -> list[str]:
    """Such as GLY1:CA. Chains are left out, since a gro has none."""
    atoms = [line for line in pdb.splitlines() if line.startswith("ATOM")]
    return [f"{line[17:21]}{line[22:27]}:{line[12:16]}".replace(" ", "") for line in atoms]


def _other_topology(path: FilePath, found: str, meant: str) -> InputError:
    return InputError(
        f"{path} was written for another topology: it names {found} in this one, and not {meant}."
        " Use its own topology, or list the atoms again from prepared/atoms.tsv in a new file."
    )

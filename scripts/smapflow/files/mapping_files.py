"""Mappings in text files: heavy-atom indices from 0, or a GROMACS index group."""

import textwrap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.files.storage import FilePath
from smapflow.files.text_tables import read_index_rows, read_text
from smapflow.mappings import checked_mappings


def read_mappings(path: FilePath, protein: Atoms) -> NDArray[np.int64]:
    """(mappings, sites). A file holds one mapping per line, or one mapping down a column."""
    if Path(path).suffix == ".ndx":
        rows = [_read_index_group(path, protein)]
    else:
        rows = read_index_rows(path)
    if all(len(row) == 1 for row in rows):
        rows = [[row[0] for row in rows]]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"{path}: mapping {number} has {len(row)} atoms, and the first has {len(rows[0])}. "
                "Give one mapping per line, all of one size."
            )
    try:
        return checked_mappings(rows, len(protein))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_index_group(path: FilePath, protein: Atoms) -> list[int]:
    if read_text(path).count("[") != 1:
        raise InputError(
            f"{path} must hold exactly one index group. Copy the one you mean to its own file."
        )
    heavy_index = {int(index) + 1: atom for atom, index in enumerate(protein.topology_indices)}
    try:
        return [heavy_index[number] for row in read_index_rows(path) for number in row]
    except KeyError as error:
        raise InputError(
            f"{path}: atom {error} of the topology is no heavy atom of the protein. Remove it."
        ) from None


def index_list(atoms: NDArray[np.int64]) -> str:
    return "".join(f"{atom}\n" for atom in atoms)


def index_group(atoms: NDArray[np.int64], protein: Atoms) -> str:
    """Numbered from 1 among all atoms of the topology, as GROMACS tools expect."""
    numbers = " ".join(map(str, protein.topology_indices[atoms] + 1))
    return f"[ mapping ]\n{textwrap.fill(numbers)}\n"

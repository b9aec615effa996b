"""Cutting a gro or a pdb into frames, for MDAnalysis to read one at a time.

By itself it reads a gro's first frame only, and a pdb's others only after MODEL records.
"""

import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from MDAnalysis.coordinates.GRO import GROReader
from MDAnalysis.coordinates.PDB import PDBReader
from MDAnalysis.lib.util import NamedStream

_GRO_TITLE = {
    "time": re.compile(rb"\bt= *(-?\d+\.?\d*(?:e[-+]?\d+)?)"),
    "step": re.compile(rb"\bstep= *(\d+)"),
}
_END_OF_PDB_COORDINATES = 54


def gro_frames(path: Path) -> Iterator[list[bytes]]:
    with path.open("rb") as file:
        file.readline()
        lines_per_frame = int(file.readline()) + 3
        file.seek(0)
        while lines := list(itertools.islice(file, lines_per_frame)):
            if any(map(bytes.strip, lines)):
                yield lines


def gro_timesteps(path: Path) -> Iterator[Any]:
    """Up to the first frame that is not whole."""
    box_width = 0
    for lines in gro_frames(path):
        is_cut_in_box = not lines[-1].endswith(b"\n") and len(lines[-1]) < box_width
        if len(lines) < 3 or len(lines) != int(lines[1]) + 3 or is_cut_in_box:
            return
        box_width = len(lines[-1].rstrip())
        timestep = GROReader(_as_file([b"\n", *lines[1:]])).ts
        for key, pattern in _GRO_TITLE.items():
            if found := pattern.search(lines[0]):
                timestep.data[key] = float(found[1])
        yield timestep


def pdb_frames(path: Path) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """The latest CRYST1 record, if any, and the atoms' records. A cut-off frame may have none."""
    cell: list[bytes] = []
    atoms: list[bytes] = []
    is_open = False
    with path.open("rb") as file:
        for line in file:
            if line.startswith((b"ATOM", b"HETATM")):
                atoms.append(line)
            elif line.startswith((b"END", b"MODEL")):
                if atoms:
                    yield cell, atoms
                atoms, is_open = [], line.startswith(b"MODEL")
            elif line.startswith(b"CRYST1"):
                cell = [line]
    if atoms or is_open:
        yield cell, atoms


def pdb_timesteps(path: Path) -> Iterator[Any]:
    """Up to the first frame that is not whole."""
    count = 0
    for cell, atoms in pdb_frames(path):
        count = count or len(atoms)
        if not atoms or len(atoms) != count or len(atoms[-1]) < _END_OF_PDB_COORDINATES:
            return
        yield PDBReader(_as_file(cell + atoms), n_atoms=count).ts


def _as_file(lines: list[bytes]) -> Any:
    return NamedStream(io.StringIO(b"".join(lines).decode()), "frame")

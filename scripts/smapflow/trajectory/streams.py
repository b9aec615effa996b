"""The frames of a trajectory file, from whichever library can read it."""

import io
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from MDAnalysis.coordinates.core import get_reader_for
from MDAnalysis.coordinates.GRO import GROReader
from MDAnalysis.coordinates.H5MD import H5MDReader
from MDAnalysis.coordinates.PDB import PDBReader
from MDAnalysis.lib.util import NamedStream
from numpy.typing import NDArray

from smapflow.trajectory.formats import refusing, unpacked
from smapflow.trajectory.universes import open_universe
from smapflow.units import NM_PER_ANGSTROM

_GRO_TIME = re.compile(rb"\bt= *(-?\d+\.?\d*(?:e[-+]?\d+)?)")
_GRO_STEP = re.compile(rb"\bstep= *(\d+)")
_PDB_ATOM = (b"ATOM  ", b"HETATM")
_HDF5_FRAMES_AT_ONCE = 16


class Snapshot(NamedTuple):
    """A frame as it is stored. Its arrays may be overwritten by the next."""

    positions: NDArray[np.float32] | None  # Å; a trr may hold frames of velocities alone
    box: NDArray[np.float32] | None
    stamp: float = math.nan  # ps
    step: float = math.nan  # of the integrator


class Stream(NamedTuple):
    length: int
    snapshots: Iterable[Snapshot]
    has_leftover: Callable[[], bool] = lambda: False  # after the frames that `length` counts


@contextmanager
def open_stream(path: str, topology_atoms: int) -> Iterator[Stream]:
    cure = (
        "It may be empty or cut off. Give a complete xtc, trr, dcd, nc, mdcrd, h5, h5md, gro, pdb,"
        " cif or xyz file, with that ending."
    )
    with ExitStack() as stack:
        with refusing(path, "trajectory", cure):
            plain = stack.enter_context(unpacked(path))
            stream = stack.enter_context(_opened(plain, topology_atoms))
            if not stream.length:
                raise EOFError("it has no whole frame")
        yield stream


def snapshot_of(timestep: Any, reader: Any) -> Snapshot:
    """From MDAnalysis, whose steps in a dcd count frames."""
    return Snapshot(
        timestep.positions if timestep.has_positions else None,
        timestep.dimensions,
        float(timestep.data.get("time", math.nan)),
        float(timestep.data.get("step", math.nan)) * getattr(reader, "skip_timestep", 1),
    )


def mdtraj_snapshots(trajectory: Any) -> Iterator[Snapshot]:
    # Where a file has no times, mdtraj puts frame numbers, which are integers.
    has_times = np.issubdtype(trajectory.time.dtype, np.floating)
    lengths, angles = trajectory.unitcell_lengths, trajectory.unitcell_angles
    boxes = None if lengths is None else np.hstack([lengths / NM_PER_ANGSTROM, angles])
    for frame, positions in enumerate(trajectory.xyz):
        yield Snapshot(
            positions * np.float32(1 / NM_PER_ANGSTROM),
            None if boxes is None else boxes[frame],
            float(trajectory.time[frame]) if has_times else math.nan,
        )


def _opened(path: Path, topology_atoms: int) -> AbstractContextManager[Stream]:
    match path.suffix:
        case ".gro":
            return nullcontext(Stream(sum(1 for _ in _gro_frames(path)), _gro_snapshots(path)))
        case ".pdb":
            return nullcontext(Stream(sum(1 for _ in _pdb_frames(path)), _pdb_snapshots(path)))
        case ".cif":
            return _mdanalysis(open_universe(path).trajectory)
        case ".h5":
            return _hdf5(path)
    kind = get_reader_for(str(path))
    if "MDCRD" in kind.format:
        return _amber_text(kind(str(path), n_atoms=topology_atoms))
    return _mdanalysis(kind(str(path)))


@contextmanager
def _mdanalysis(reader: Any) -> Iterator[Stream]:
    with reader:
        snapshots = (snapshot_of(timestep, reader) for timestep in reader)
        yield Stream(len(reader), snapshots, lambda: _has_leftover(reader))


def _has_leftover(reader: Any) -> bool:
    if reader.format in ("XTC", "TRR"):
        reader[len(reader) - 1]
        return bool(reader._xdr._bytes_tell() < Path(reader.filename).stat().st_size)
    if reader.format == "DCD":
        file, size = reader._file, Path(reader.filename).stat().st_size
        return bool((size - file._header_size - file._firstframesize) % file._framesize)
    if reader.format == "XYZ":
        reader[len(reader) - 1]
        return bool(reader.xyzfile.read().strip())
    return False


@contextmanager
def _amber_text(reader: Any) -> Iterator[Stream]:
    """Every frame has the same width, so the size tells of a cut, even inside the last number."""
    path = Path(reader.filename)
    with path.open("rb") as file:
        start = len(file.readline())
        lines = list(itertools.islice(file, reader.lines_per_frame + reader.periodic))
        width, last_newline = sum(map(len, lines)), len(lines[-1]) - len(lines[-1].rstrip())
        length = (path.stat().st_size + last_newline - start) // width
        file.seek(start + length * width)
        has_leftover = bool(file.read().strip())
    with _mdanalysis(reader) as stream:
        yield Stream(length, itertools.islice(stream.snapshots, length), lambda: has_leftover)


@contextmanager
def _hdf5(path: Path) -> Iterator[Stream]:
    """Both H5MD and mdtraj's own format go by this ending."""
    import h5py

    with h5py.File(path) as file:
        is_h5md = "h5md" in file
    if is_h5md:
        with _mdanalysis(H5MDReader(str(path))) as stream:
            yield stream
        return

    from mdtraj.formats import HDF5TrajectoryFile

    with HDF5TrajectoryFile(str(path)) as file:
        yield Stream(len(file), _hdf5_snapshots(file))


def _hdf5_snapshots(file: Any) -> Iterator[Snapshot]:
    import mdtraj

    while block := file.read(_HDF5_FRAMES_AT_ONCE):
        yield from mdtraj_snapshots(
            mdtraj.Trajectory(
                block.coordinates, None, block.time, block.cell_lengths, block.cell_angles
            )
        )


# MDAnalysis reads a gro's first frame only, and a pdb's others only after MODEL records. So these
# files are cut into frames here, and it reads each.


def _gro_frames(path: Path) -> Iterator[list[bytes]]:
    with path.open("rb") as file:
        file.readline()
        lines_per_frame = int(file.readline()) + 3
        file.seek(0)
        while lines := list(itertools.islice(file, lines_per_frame)):
            if any(map(bytes.strip, lines)):
                yield lines


def _gro_snapshots(path: Path) -> Iterator[Snapshot]:
    box_width = 0
    for lines in _gro_frames(path):
        is_cut_in_box = not lines[-1].endswith(b"\n") and len(lines[-1]) < box_width
        if len(lines) < 3 or len(lines) != int(lines[1]) + 3 or is_cut_in_box:
            return
        box_width = len(lines[-1].rstrip())
        timestep = GROReader(_as_file(lines[1:], title="\n")).ts
        stamp, step = (
            float(found[1]) if (found := pattern.search(lines[0])) else math.nan
            for pattern in (_GRO_TIME, _GRO_STEP)
        )
        yield Snapshot(timestep.positions, timestep.dimensions, stamp, step)


def _pdb_frames(path: Path) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """The latest CRYST1 record, if any, and the atoms' records. A cut-off frame may have none."""
    cell: list[bytes] = []
    atoms: list[bytes] = []
    is_open = False
    with path.open("rb") as file:
        for line in file:
            if line.startswith(_PDB_ATOM):
                atoms.append(line)
            elif line.startswith((b"END", b"MODEL")):
                if atoms:
                    yield cell, atoms
                atoms, is_open = [], line.startswith(b"MODEL")
            elif line.startswith(b"CRYST1"):
                cell = [line]
    if atoms or is_open:
        yield cell, atoms


def _pdb_snapshots(path: Path) -> Iterator[Snapshot]:
    count, end_of_coordinates = 0, 54
    for cell, atoms in _pdb_frames(path):
        count = count or len(atoms)
        if not atoms or len(atoms) != count or len(atoms[-1]) < end_of_coordinates:
            return
        timestep = PDBReader(_as_file(cell + atoms), n_atoms=count).ts
        yield Snapshot(timestep.positions, timestep.dimensions)


def _as_file(lines: list[bytes], title: str = "") -> Any:
    return NamedStream(io.StringIO(title + b"".join(lines).decode()), "frame")

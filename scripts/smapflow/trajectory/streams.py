"""The frames of a trajectory file, from whichever library can read it."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from MDAnalysis.coordinates.core import get_reader_for
from MDAnalysis.coordinates.H5MD import H5MDReader
from numpy.typing import NDArray

from smapflow.trajectory.formats import refusing, unpacked
from smapflow.trajectory.text_frames import gro_frames, gro_timesteps, pdb_frames, pdb_timesteps
from smapflow.trajectory.universes import from_openmm
from smapflow.units import NM_PER_ANGSTROM

_AMBER_NUMBERS_PER_LINE = 10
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


class Hints(NamedTuple):
    """What Amber's text format leaves to the topology."""

    most_atoms: int
    box_angles: Callable[[], Sequence[float]] = lambda: (90, 90, 90)


@contextmanager
def open_stream(path: str, hints: Hints) -> Iterator[Stream]:
    cure = (
        "It may be empty or cut off. Give a complete xtc, trr, dcd, nc, mdcrd, h5, h5md, gro, pdb,"
        " cif or xyz file, with that ending."
    )
    with ExitStack() as stack:
        with refusing(path, "trajectory", cure):
            plain = stack.enter_context(unpacked(path))
            stream = stack.enter_context(_opened(plain, hints))
            if not stream.length:
                raise EOFError("it has no whole frame")
        yield stream


def snapshot_of(timestep: Any, reader: Any = None) -> Snapshot:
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


def _opened(path: Path, hints: Hints) -> AbstractContextManager[Stream]:
    match path.suffix:
        case ".gro":
            return _text(gro_frames(path), gro_timesteps(path))
        case ".pdb":
            return _text(pdb_frames(path), pdb_timesteps(path))
        case ".mdcrd" | ".trj" | ".crdbox":
            return _amber_text(path, hints)
        case ".cif":
            return _mdanalysis(from_openmm("PDBxFile", path).trajectory)
        case ".h5":
            return _hdf5(path)
    return _mdanalysis(get_reader_for(str(path))(str(path)))


def _text(frames: Iterator[Any], timesteps: Iterator[Any]) -> AbstractContextManager[Stream]:
    return nullcontext(Stream(sum(1 for _ in frames), map(snapshot_of, timesteps)))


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
def _amber_text(path: Path, hints: Hints) -> Iterator[Stream]:
    """Every frame has the same width, so the size tells of a cut, even inside the last number."""
    from mdtraj.formats import MDCRDTrajectoryFile

    atoms, has_box = _amber_contents(path, hints.most_atoms)
    angles = hints.box_angles() if has_box else ()
    with MDCRDTrajectoryFile(str(path), atoms, has_box=has_box) as file:
        start = file._fh.tell()
        file.read(1)
        width = file._fh.tell() - start
        file.seek(0)
        # The last newline may be missing, and blank lines may follow it.
        length = (path.stat().st_size + 1 - start) // width
        with path.open("rb") as text:
            text.seek(start + length * width)
            has_leftover = bool(text.read().strip())
        snapshots = (
            Snapshot(frames[0], np.array([*sides[0], *angles], np.float32) if has_box else None)
            for frames, sides in (file.read(1) for _ in range(length))
        )
        yield Stream(length, snapshots, lambda: has_leftover)


def _amber_contents(path: Path, most_atoms: int) -> tuple[int, bool]:
    """The number of atoms and whether a box follows them, which only short lines betray."""
    numbers = 0
    with path.open("rb") as file:
        for line in itertools.islice(file, 1, None):
            numbers += line.count(b".")
            if numbers >= 3 * most_atoms or line.count(b".") < _AMBER_NUMBERS_PER_LINE:
                break
        return min(numbers // 3, most_atoms), file.readline().count(b".") == 3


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

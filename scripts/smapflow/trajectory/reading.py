"""Streaming the frames of one trajectory file."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from MDAnalysis.coordinates.core import get_reader_for
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.trajectory.topology import first_line, periodic_box

# NetCDF fills missing values with about 1e37.
LONGEST_TIME = 1e30
_MDANALYSIS_ENDINGS = {".netcdf": ".nc", ".ncrst": ".nc", ".cdf": ".nc"}


class RawFrame(NamedTuple):
    """`stamp` is in ps, NaN if there is none."""

    path: str
    number: int
    positions: NDArray[np.float32]
    box: NDArray[np.float32] | None
    stamp: float


def read_frames(
    path: str,
    topology_atoms: int,
    note: Callable[[str], None],
    atoms: NDArray[np.int64] | None = None,
) -> Iterator[RawFrame]:
    """The frames of the file, with the given `atoms` or all."""
    with _opened(path, topology_atoms) as reader:
        read = 0
        for step in _steps(reader):
            if step.has_positions:  # a trr may hold frames of velocities alone
                positions = (
                    step.positions.copy() if atoms is None else step.positions.take(atoms, axis=0)
                )
                stamp = float(step.data.get("time", np.nan))
                yield RawFrame(
                    path,
                    read,
                    positions,
                    periodic_box(step.dimensions),
                    stamp if abs(stamp) < LONGEST_TIME else np.nan,
                )
            read += 1
        if read < max(len(reader) - 1, 1):
            raise InputError(
                f"{path} is damaged at frame {read} of {len(reader)}. Copy it again, or cut it"
                " before that frame."
            )
        if read < len(reader) or _has_leftover(reader):
            note(f"{path} ends in a cut-off frame, which was left out after {read} whole ones.")


def count_frames(path: str, topology_atoms: int) -> int:
    with _opened(path, topology_atoms) as reader:
        return len(reader)


@contextmanager
def _opened(path: str, topology_atoms: int) -> Iterator[Any]:
    # Through a link, because readers write offset and lock files beside the path they are given.
    with tempfile.TemporaryDirectory() as folder:
        ending = "".join(
            Path(path).suffixes[-2 if path.endswith((".gz", ".bz2")) else -1 :]
        ).lower()
        link = Path(folder) / f"frames{_MDANALYSIS_ENDINGS.get(ending, ending)}"
        link.symlink_to(Path(path).resolve())
        try:
            kind = get_reader_for(str(link))
            # Amber's text format alone does not say how many atoms it holds.
            reader = kind(
                str(link), **({"n_atoms": topology_atoms} if "MDCRD" in kind.format else {})
            )
        except Exception as error:  # the readers raise every kind
            raise InputError(
                f"{path} cannot be read as a trajectory"
                f" ({first_line(error).replace(str(link), path)}). It may be empty or cut off. Give"
                " a complete xtc, trr, dcd, nc, pdb or xyz file, with that ending."
            ) from None
        with reader:
            yield reader


def _steps(reader: Any) -> Iterator[Any]:
    """Frames until the end or the first that is broken. The caller counts them."""
    try:
        yield from reader
    except (OSError, EOFError, ValueError, IndexError):
        return


def _has_leftover(reader: Any) -> bool:
    """Whether the file goes on after the last frame that the reader counted."""
    path = Path(reader.filename)
    size = path.stat().st_size
    if reader.format in ("XTC", "TRR"):
        reader[len(reader) - 1]
        return bool(reader._xdr._bytes_tell() < size)
    if reader.format == "DCD":
        file = reader._file
        return bool((size - file._header_size - file._firstframesize) % file._framesize)
    if reader.format == "XYZ" and path.suffix == ".xyz":
        reader[len(reader) - 1]
        return bool(reader.xyzfile.read().strip())
    return False

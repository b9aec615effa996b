"""Streaming the frames of one trajectory, and telling whether they are all there."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.trajectory.clock import same_time
from smapflow.trajectory.streams import Hints, Snapshot, Stream, open_stream
from smapflow.trajectory.structure import periodic_box

# NetCDF fills missing values with about 1e37.
LONGEST_TIME = 1e30
# CHARMM's unit of time in ps, in which a dcd gives its step.
AKMA_TIME = 0.04888821


class Source(NamedTuple):
    """A trajectory file, or frames in memory, which can be read more than once."""

    name: str
    open: Callable[[], AbstractContextManager[Stream]]


class RawFrame(NamedTuple):
    """`stamp` is in ps, NaN if there is none."""

    path: str
    number: int
    positions: NDArray[np.float32]
    box: NDArray[np.float32] | None
    stamp: float
    step: float


def file_source(path: str, hints: Hints) -> Source:
    return Source(str(path), partial(open_stream, path, hints))


def count_frames(path: str, topology_atoms: int) -> int:
    with open_stream(path, Hints(topology_atoms)) as stream:
        return stream.length


def first_frames(source: Source, most: int) -> tuple[list[RawFrame], int]:
    """Up to `most` frames with all their atoms, and the number that the source holds."""
    with source.open() as stream:
        frames = _frames(source.name, stream, lambda _: None, None)
        return list(itertools.islice(frames, most)), stream.length


def read_frames(
    source: Source, note: Callable[[str], None], atoms: NDArray[np.int64]
) -> Iterator[RawFrame]:
    with source.open() as stream:
        yield from _frames(source.name, stream, note, atoms)


def has_made_up_stamps(frames: list[RawFrame]) -> bool:
    """Whether a source's first stamps are what a writer puts when it knows no time.

    That is one unit of time per step, which is far more than an integrator can take.
    """
    if len(frames) < 2:
        return False
    first, second = frames[:2]
    interval, steps = second.stamp - first.stamp, second.step - first.step
    if math.isnan(steps):
        # Only its start tells a count of frames from a run that saves one every ps.
        return (first.stamp, interval) == (0, 1) or math.isclose(interval, AKMA_TIME, rel_tol=1e-4)
    error = min(abs(interval - max(steps, 1) * unit) for unit in (1, AKMA_TIME))
    return error < same_time(second.stamp) / 10


def _frames(
    name: str, stream: Stream, note: Callable[[str], None], atoms: NDArray[np.int64] | None
) -> Iterator[RawFrame]:
    read = placed = 0
    for positions, box, stamp, step in _until_broken(stream):
        if positions is not None:
            yield RawFrame(
                name,
                read,
                positions.copy() if atoms is None else positions.take(atoms, axis=0),
                periodic_box(box),
                stamp if abs(stamp) < LONGEST_TIME else math.nan,
                step,
            )
            placed += 1
        read += 1
    if read < max(stream.length - 1, 1):
        raise InputError(
            f"{name} is damaged at frame {read} of {stream.length}. Copy it again, or cut it"
            " before that frame."
        )
    if not placed:
        raise InputError(f"{name} holds no coordinates. Give a trajectory that does.")
    if read < stream.length or stream.has_leftover():
        note(f"{name} ends in a cut-off frame, which was left out after {read} whole ones.")


def _until_broken(stream: Stream) -> Iterator[Snapshot]:
    """Frames until the end or the first that is broken. The caller counts them."""
    try:
        yield from stream.snapshots
    except (OSError, EOFError, ValueError, IndexError):
        return

"""The square matrix of RMSDs, written a tile of `LANES` by `LANES` pairs at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import borrowing
from smapflow.entropy.kernel.simd import (
    LANES,
    Mask,
    Vector,
    aligned_zeros,
    any_lane,
    interleave,
    lane_numbers,
    load,
    prefetch,
    sqrt,
    store,
    where,
)

# A float32 squared deviation is kept if its estimated error is within this many roundings of it.
MOST_ROUNDINGS = 64
# Below this many products of sites, waking a thread costs more than it saves.
LEAST_THREADED_WORK = 5_000_000
TRANSPOSE_PASSES = LANES.bit_length() - 1

Share: TypeAlias = tuple[int, int, int]  # the range of panels that one thread takes


@borrowing
def pairs_of(row: int, first_column: int, frames: int) -> Mask:
    """The lanes that are neither on the diagonal nor in the padding."""
    columns = lane_numbers() + first_column
    return (columns != row) & (columns < frames)


@borrowing
def needs_float64(pairs: Mask, squared: Vector, error: Vector) -> bool:
    return bool(any_lane(pairs & (error > MOST_ROUNDINGS * squared)))


@borrowing
def distances_of(pairs: Mask, mean_square: Vector) -> Vector:
    return where(pairs, sqrt(max(mean_square, 0)), np.inf)


@borrowing
def prefetch_line(rmsd: NDArray[np.float32], first_row: int, first_column: int, lane: int) -> None:
    """Ask for one line of a tile and of its mirror image, which lie a page from the next."""
    stride = rmsd.shape[1]
    prefetch(rmsd, (first_row + lane) * stride + first_column)
    prefetch(rmsd, (first_column + lane) * stride + first_row)


@borrowing
def _copy_tile(tile: NDArray[np.float32], rmsd: NDArray[np.float32], row: int, column: int) -> None:
    for lane in range(LANES):
        store(rmsd, (row + lane) * rmsd.shape[1] + column, load(tile, lane * LANES))


@borrowing
def _shuffle_rows(tile: NDArray[np.float32], shuffled: NDArray[np.float32]) -> None:
    """A perfect shuffle. `TRANSPOSE_PASSES` of them transpose the tile."""
    for row in range(LANES // 2):
        low, high = interleave(load(tile, row * LANES), load(tile, (row + LANES // 2) * LANES))
        store(shuffled, 2 * row * LANES, low)
        store(shuffled, (2 * row + 1) * LANES, high)


@borrowing
def store_tile(
    rmsd: NDArray[np.float32],
    first_row: int,
    first_column: int,
    tile: NDArray[np.float32],
    spare: NDArray[np.float32],
) -> None:
    """Write a tile on or above the diagonal, and its mirror image. Overwrites both tiles."""
    _copy_tile(tile, rmsd, first_row, first_column)
    if first_column > first_row:
        for _ in range(TRANSPOSE_PASSES):
            _shuffle_rows(tile, spare)
            tile, spare = spare, tile
        _copy_tile(tile, rmsd, first_column, first_row)


class RmsdMatrix:
    """One reused buffer, and the threads that fill it."""

    def __init__(self, frames: int, threads: int) -> None:
        self.frames, self.panels = frames, -(-frames // LANES)
        # An odd number of vectors per row spreads a column over all the cache's sets.
        self.values = aligned_zeros((self.panels * LANES, (self.panels | 1) * LANES), np.float32)
        self._threads, self._pool = threads, ThreadPoolExecutor(threads)

    def share(self, sites: int, work: Callable[..., None], *arguments: object) -> None:
        """Deal the panels out in turn. No value depends on which thread computed it."""
        threads = self._threads if self.frames**2 * sites >= LEAST_THREADED_WORK else 1
        others = [
            self._pool.submit(work, *arguments, (first, self.panels, threads))
            for first in range(1, threads)
        ]
        work(*arguments, (0, self.panels, threads))
        for other in others:
            other.result()

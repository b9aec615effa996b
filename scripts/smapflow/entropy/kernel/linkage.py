"""Average linkage (UPGMA) by the nearest-neighbour chain, and cuts of its tree.

A cluster lives in the row of one of its frames, which holds the *sums* of distances to the other
clusters. Merging adds two rows. It should add two columns too, but a column is a cache miss per
row, so each row instead replays the merges it has missed when it is next read.
"""

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import borrowing, kernel
from smapflow.entropy.kernel.simd import (
    LANES,
    lane_numbers,
    least_lane,
    like,
    load,
    store,
    touch,
    where,
)

STALE_AFTER_MERGES = 40


@borrowing
def _replay(row: NDArray[np.float32], merges: NDArray[np.uint32], start: int, stop: int) -> None:
    if stop - start > STALE_AFTER_MERGES:
        # The replay jumps about. Reading the row in order first fetches it at full bandwidth.
        for column in range(0, len(row), LANES):
            touch(row, column)
    for merge in range(np.uint64(start), np.uint64(stop)):
        row[merges[merge, 0]] += row[merges[merge, 1]]


@borrowing
def _nearest(row: NDArray[np.float32], inverse_sizes: NDArray[np.float32]) -> tuple[int, float]:
    """The column with the least sum per frame, and that sum. NaN marks merged-away columns."""
    least = like(row[0], np.inf)
    columns = found = lane_numbers()
    for start in range(0, len(inverse_sizes), LANES):
        distances = load(row, start) * load(inverse_sizes, start)
        found = where(distances < least, columns, found)
        least = min(distances, least)
        columns += LANES
    distance = least_lane(least)
    return int(least_lane(where(least > distance, np.inf, found))), distance


@kernel
def average_linkage(
    sums: NDArray[np.float32], frames: int, inverse_sizes: NDArray[np.float32]
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Merges as (kept row, absorbed row), children before parents, and their heights.

    `sums` starts as the distances, with infinity on the diagonal, and is overwritten.
    `inverse_sizes` is scratch space for one row.
    """
    merges = np.empty((frames - 1, 2), np.uint32)
    heights = np.empty(frames - 1, np.float32)
    sizes = np.empty(frames, np.int32)
    replayed = np.empty(frames, np.int32)
    chain = np.empty(frames, np.int32)
    in_chain = np.empty(frames, np.bool_)
    links = np.empty(frames, np.float32)  # the distance from each chain entry to the one before
    for column in range(len(inverse_sizes)):
        inverse_sizes[column] = 1 if column < frames else np.nan
    for frame in range(frames):
        sizes[frame], replayed[frame], in_chain[frame] = 1, 0, False

    length = merged = 0
    while merged < frames - 1:
        if length == 0:
            chain[0], links[0], length = 0, np.inf, 1  # row 0 is never absorbed
        tip = chain[length - 1]
        _replay(sums[tip], merges, replayed[tip], merged)
        replayed[tip] = merged
        neighbour, distance = _nearest(sums[tip], inverse_sizes)
        distance *= inverse_sizes[tip]
        # Nothing down the chain is nearer than the last link, but rounding can make it seem so.
        if distance < links[length - 1] and not in_chain[neighbour]:
            in_chain[tip] = True
            chain[length], links[length] = neighbour, distance
            length += 1
            continue

        previous = chain[length - 2]
        _replay(sums[previous], merges, replayed[previous], merged)
        kept, absorbed = min(tip, previous), max(tip, previous)
        kept_row, absorbed_row = sums[kept], sums[absorbed]
        for start in range(0, len(inverse_sizes), LANES):
            store(kept_row, start, load(kept_row, start) + load(absorbed_row, start))
        merges[merged, 0], merges[merged, 1], heights[merged] = kept, absorbed, links[length - 1]
        merged += 1
        replayed[kept] = merged
        sizes[kept] += sizes[absorbed]
        in_chain[kept] = False
        inverse_sizes[kept], inverse_sizes[absorbed] = 1 / sizes[kept], np.nan
        length -= 2
    return merges, heights


@kernel
def cut(
    merges: NDArray[np.uint32], by_height: NDArray[np.int64], clusters: NDArray[np.int64]
) -> NDArray[np.int32]:
    """Each frame's cluster, (cuts, frames), with the highest `clusters[cut] - 1` merges undone."""
    frames = len(merges) + 1
    ranks = np.empty(frames - 1, np.int32)
    for rank in range(frames - 1):
        ranks[by_height[rank]] = rank
    labels = np.empty((len(clusters), frames), np.int32)
    for index in range(len(clusters)):
        label, found = labels[index], 1
        label[0] = 0
        for merge in range(frames - 2, -1, -1):
            if ranks[merge] < frames - clusters[index]:
                label[merges[merge, 1]] = label[merges[merge, 0]]
            else:
                label[merges[merge, 1]] = found
                found += 1
    return labels

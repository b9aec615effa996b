"""The RMSD of every pair of frames, in one fused pass.

One frame meets a panel of `LANES` others at a time. Their nine covariance sums stay in registers,
and go straight into the root finder. All of it runs in float32; a vector in which rounding could
matter for any pair is done again, by the same code, in float64.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import inlined, kernel
from smapflow.entropy.kernel.displacements import (
    NORM,
    STIFFNESS,
    TERMS,
    TORQUE,
    displace,
    load_site,
    mean_structure,
)
from smapflow.entropy.kernel.simd import (
    LANES,
    Vector,
    aligned_zeros,
    any_lane,
    interleave,
    lane_numbers,
    like,
    load,
    prefetch,
    sqrt,
    store,
    where,
)
from smapflow.entropy.kernel.superposition import (
    FLOAT32_ROUNDING,
    FLOAT64_ROUNDING,
    add_outer,
    best_gain,
    stiffness_of,
    torque_of,
    trace,
    zero_matrix,
)

# A float32 squared deviation is kept if its estimated error is within this many roundings of it.
MOST_ROUNDINGS = 64
# Below this many products of sites, waking a thread costs more than it saves.
LEAST_THREADED_WORK = 5_000_000
TRANSPOSE_PASSES = LANES.bit_length() - 1


@inlined
def _squared_deviations(
    frame: NDArray[np.float32],
    frame_terms: NDArray[np.floating],
    panel: NDArray[np.float32],
    panel_terms: NDArray[np.floating],
    rounding: float,
) -> tuple[Vector, Vector]:
    """Σ |R xᵢ - xⱼ|² with each frame of a panel, in the terms' precision, and its likely error."""
    precision = frame_terms[0]
    covariance = zero_matrix(precision)
    for site in range(len(frame)):
        displacement = frame[site, 0], frame[site, 1], frame[site, 2]
        covariance = add_outer(covariance, displacement, load_site(panel, site, precision))

    def both(term: int) -> Vector:
        return load(panel_terms, term * LANES) + frame_terms[term]

    def difference(term: int) -> Vector:
        return load(panel_terms, term * LANES) - frame_terms[term]

    b, a = stiffness_of(covariance), torque_of(covariance)
    stiffness = (
        b[0] + both(STIFFNESS),
        b[1] + both(STIFFNESS + 1),
        b[2] + both(STIFFNESS + 2),
        b[3] + both(STIFFNESS + 3),
        b[4] + both(STIFFNESS + 4),
        b[5] + both(STIFFNESS + 5),
    )
    torque = a[0] + difference(TORQUE), a[1] + difference(TORQUE + 1), a[2] + difference(TORQUE + 2)
    norms = both(NORM)
    half_unturned = 0.5 * norms - trace(covariance)
    gain, gain_error = best_gain(stiffness, torque, half_unturned, rounding)
    return 2 * (half_unturned - gain), norms + 2 * gain_error


@inlined
def _transposed(tile: NDArray[np.float32], spare: NDArray[np.float32]) -> NDArray[np.float32]:
    """Transpose a square tile by repeated perfect shuffles. Overwrites both arrays."""
    for _ in range(TRANSPOSE_PASSES):
        for row in range(LANES // 2):
            low, high = interleave(load(tile, row * LANES), load(tile, (row + LANES // 2) * LANES))
            store(spare, 2 * row * LANES, low)
            store(spare, (2 * row + 1) * LANES, high)
        tile, spare = spare, tile
    return tile


@kernel
def _fill(
    displacements: NDArray[np.float32],
    terms: NDArray[np.float64],
    single_terms: NDArray[np.float32],
    frames: int,
    to_mean_square: float,
    rmsd: NDArray[np.float32],
    first_panel: int,
    panel_step: int,
) -> None:
    """Fill the square matrix `rmsd`, with infinity on the diagonal and in the padding."""
    panels, sites = displacements.shape[:2]
    stride = rmsd.shape[1]
    rows = np.empty((LANES, sites, 3), np.float32)
    row_terms = np.empty((LANES, TERMS), np.float64)
    single_row_terms = np.empty((LANES, TERMS), np.float32)
    tile, spare = np.empty(LANES * LANES, np.float32), np.empty(LANES * LANES, np.float32)
    for row_panel in range(first_panel, panels, panel_step):
        first_row = row_panel * LANES
        for lane in range(LANES):
            for site in range(sites):
                for axis in range(3):
                    rows[lane, site, axis] = displacements[row_panel, site, axis, lane]
            for term in range(TERMS):
                row_terms[lane, term] = single_row_terms[lane, term] = terms[row_panel, term, lane]

        for column_panel in range(row_panel, panels):
            first_column = column_panel * LANES
            columns = lane_numbers() + first_column
            panel = displacements[column_panel]
            for lane in range(min(LANES, frames - first_row)):
                row = first_row + lane
                prefetch(rmsd, row * stride + first_column)
                prefetch(rmsd, (first_column + lane) * stride + first_row)
                wanted = (columns != row) & (columns < frames)
                squared, error = _squared_deviations(
                    rows[lane],
                    single_row_terms[lane],
                    panel,
                    single_terms[column_panel],
                    FLOAT32_ROUNDING,
                )
                if any_lane(wanted & (error > MOST_ROUNDINGS * squared)):
                    exact, _ = _squared_deviations(
                        rows[lane], row_terms[lane], panel, terms[column_panel], FLOAT64_ROUNDING
                    )
                    squared = like(squared, exact)
                distances = where(wanted, sqrt(max(squared * to_mean_square, 0)), np.inf)
                store(rmsd, row * stride + first_column, distances)
                store(tile, lane * LANES, distances)

            if column_panel > row_panel:
                mirrored = _transposed(tile, spare)
                for lane in range(LANES):
                    store(
                        rmsd,
                        (first_column + lane) * stride + first_row,
                        load(mirrored, lane * LANES),
                    )


class PairwiseRmsd:
    """The RMSD matrix of any subset of atoms, written into one reused buffer."""

    def __init__(self, coordinates: NDArray[np.floating], threads: int = 1) -> None:
        self._coordinates = coordinates
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads)
        self._panels = -(-len(coordinates) // LANES)
        # An odd number of vectors per row spreads a column over all the cache's sets.
        self._rmsd = aligned_zeros((self._panels * LANES, (self._panels | 1) * LANES), np.float32)
        self._terms = aligned_zeros((self._panels, TERMS, LANES), np.float64)
        self._single_terms = aligned_zeros(self._terms.shape, np.float32)
        self._displacements = np.empty((self._panels, 0, 3, LANES), np.float32)

    def __call__(self, atoms: NDArray[np.int64]) -> NDArray[np.float32]:
        """RMSDs in Å at [:frames, :frames], with infinity on the diagonal."""
        frames, sites = len(self._coordinates), len(atoms)
        if self._displacements.shape[1] != sites:
            self._displacements = aligned_zeros((self._panels, sites, 3, LANES), np.float32)
        threads = self._threads if frames * frames * sites >= LEAST_THREADED_WORK else 1
        mean, scale = mean_structure(self._coordinates, atoms)
        self._share(
            threads,
            displace,
            self._coordinates,
            atoms,
            scale,
            mean,
            self._displacements,
            self._terms,
        )
        self._single_terms[:] = self._terms
        self._share(
            threads,
            _fill,
            self._displacements,
            self._terms,
            self._single_terms,
            frames,
            1 / (sites * scale**2),
            self._rmsd,
        )
        return self._rmsd

    def _share(self, threads: int, work: Callable[..., None], *arguments: object) -> None:
        """Deal the panels out in turn. No value depends on which thread computed it."""
        others = [
            self._pool.submit(work, *arguments, first, threads) for first in range(1, threads)
        ]
        work(*arguments, 0, threads)
        for other in others:
            other.result()

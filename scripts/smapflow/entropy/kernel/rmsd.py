"""The RMSD of every pair of frames, in one fused pass.

One frame meets a panel of `LANES` others at a time. Their nine covariance sums stay in registers,
and go straight into the root finder. All of it runs in float32; a vector in which rounding could
matter for any pair is done again, by the same code, in float64.
"""

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import borrowing, kernel
from smapflow.entropy.kernel.displacements import (
    NORM,
    STIFFNESS,
    TERMS,
    TORQUE,
    displace,
    load_site,
    mean_structure,
)
from smapflow.entropy.kernel.matrix import (
    RmsdMatrix,
    Share,
    distances_of,
    needs_float64,
    pairs_of,
    prefetch_line,
    store_tile,
)
from smapflow.entropy.kernel.simd import LANES, Vector, aligned_zeros, like, load, store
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


@borrowing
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


@kernel
def _fill(
    displacements: NDArray[np.float32],
    terms: NDArray[np.float64],
    single_terms: NDArray[np.float32],
    frames: int,
    to_mean_square: float,
    rmsd: NDArray[np.float32],
    share: Share,
) -> None:
    """Fill the square matrix `rmsd`, with infinity on the diagonal and in the padding."""
    panels, sites = displacements.shape[:2]
    rows = np.empty((LANES, sites, 3), np.float32)
    row_terms = np.empty((LANES, TERMS), np.float64)
    single_row_terms = np.empty((LANES, TERMS), np.float32)
    tile, spare = np.empty(LANES * LANES, np.float32), np.empty(LANES * LANES, np.float32)
    for row_panel in range(*share):
        first_row = row_panel * LANES
        for lane in range(LANES):
            for site in range(sites):
                for axis in range(3):
                    rows[lane, site, axis] = displacements[row_panel, site, axis, lane]
            for term in range(TERMS):
                row_terms[lane, term] = single_row_terms[lane, term] = terms[row_panel, term, lane]

        for column_panel in range(row_panel, panels):
            first_column = column_panel * LANES
            panel = displacements[column_panel]
            for lane in range(min(LANES, frames - first_row)):
                prefetch_line(rmsd, first_row, first_column, lane)
                pairs = pairs_of(first_row + lane, first_column, frames)
                squared, error = _squared_deviations(
                    rows[lane],
                    single_row_terms[lane],
                    panel,
                    single_terms[column_panel],
                    FLOAT32_ROUNDING,
                )
                if needs_float64(pairs, squared, error):
                    exact, _ = _squared_deviations(
                        rows[lane], row_terms[lane], panel, terms[column_panel], FLOAT64_ROUNDING
                    )
                    squared = like(squared, exact)
                store(tile, lane * LANES, distances_of(pairs, squared * to_mean_square))
            store_tile(rmsd, first_row, first_column, tile, spare)


class PairwiseRmsd:
    """The RMSD matrix of any subset of atoms, written into one reused buffer."""

    def __init__(self, coordinates: NDArray[np.floating], matrix: RmsdMatrix) -> None:
        self._coordinates, self._matrix = coordinates, matrix
        self._terms = aligned_zeros((matrix.panels, TERMS, LANES), np.float64)
        self._single_terms = aligned_zeros(self._terms.shape, np.float32)
        self._displacements = np.empty((matrix.panels, 0, 3, LANES), np.float32)

    def __call__(self, atoms: NDArray[np.int64]) -> NDArray[np.float32]:
        """RMSDs in Å at [:frames, :frames], with infinity on the diagonal."""
        matrix, sites = self._matrix, len(atoms)
        if self._displacements.shape[1] != sites:
            self._displacements = aligned_zeros((matrix.panels, sites, 3, LANES), np.float32)
        mean, scale = mean_structure(self._coordinates, atoms)
        matrix.share(
            sites, displace, self._coordinates, atoms, scale, mean, self._displacements, self._terms
        )
        self._single_terms[:] = self._terms
        matrix.share(
            sites,
            _fill,
            self._displacements,
            self._terms,
            self._single_terms,
            matrix.frames,
            1 / (sites * scale**2),
            matrix.values,
        )
        return matrix.values

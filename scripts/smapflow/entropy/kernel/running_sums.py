"""The RMSD of every pair of frames after a swap, in a time that does not grow with the sites.

The nine sums Σ xᵢ xⱼᵀ of every pair are kept, and a swap subtracts one atom's products and adds
another's. Positions lie on a grid at which the sums just fit in float64's 53 bits. So the sums are
never rounded, and depend on the mapping alone, not on the way to it.

Each frame keeps one pose throughout, so that an atom leaves with the position it came with. The
best rotation of each pair is still found afresh, and the centroid is subtracted as one more site.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import borrowing, kernel
from smapflow.entropy.kernel.displacements import load_site, poses_of, store_site
from smapflow.entropy.kernel.matrix import (
    RmsdMatrix,
    Share,
    distances_of,
    needs_float64,
    pairs_of,
    prefetch_line,
    store_tile,
)
from smapflow.entropy.kernel.simd import LANES, Vector, aligned_zeros, like, load, prefetch, store
from smapflow.entropy.kernel.superposition import (
    FLOAT32_ROUNDING,
    FLOAT64_ROUNDING,
    Matrix,
    Triple,
    add_scaled,
    best_gain,
    stiffness_of,
    torque_of,
    trace,
)

Panels: TypeAlias = NDArray[np.float64]  # (panels, sites, 3, LANES)
Tile: TypeAlias = tuple[int, int]  # the panels of its rows and of its columns

# Products of positions are multiples of 2⁻⁵², and float64 holds every such number up to 2.
GRID = 2.0**-26
LARGEST_SUM = 1.99
# A tile's sums are laid out as a panel with three sites, a covariance's rows, for each of its rows.
TILE_SUMS = (3 * LANES, 3, LANES)
FUSED_SITES = 3


class _Sites(NamedTuple):
    """Sites whose products are added to the sums with a weight: -1 to take them away."""

    positions: Panels
    weights: NDArray[np.float64]

    def moments(self) -> NDArray[np.float64]:
        """What they add to each frame's Σ x and Σ x²."""
        x, w = self
        return np.array([np.einsum("psal,s->pal", x, w), np.einsum("psal,psal,s->pal", x, x, w)])


class _Step(NamedTuple):
    lasting: _Sites  # written into the sums
    # The move, for this pass alone. Most moves are one swap, so a fixed three sites are fused with
    # the root finder: the last two of the move, and the centroid.
    early: _Sites
    fused: _Sites
    half_norms: NDArray[np.float64]  # (panels, LANES): ½ Σ x² about the centroid
    to_mean_square: float
    frames: int
    rmsd: NDArray[np.float32]


class _Scratch(NamedTuple):
    """Room for one tile."""

    sums: Panels
    rmsd: NDArray[np.float32]
    spare: NDArray[np.float32]


@borrowing
def _row_with(sums: Panels, sites: _Sites, count: int, tile: Tile, lane: int, axis: int) -> Triple:
    """One row of one frame's covariances with a panel, after adding `count` sites."""
    rows, columns = sites.positions[tile[0]], sites.positions[tile[1]]
    total = load_site(sums, 3 * lane + axis, 0.0)
    for site in range(count):
        factor = sites.weights[site] * rows[site, axis, lane]
        total = add_scaled(total, factor, load_site(columns, site, 0.0))
    return total


@borrowing
def _add_sites(sums: Panels, sites: _Sites, tile: Tile, result: Panels) -> None:
    for lane in range(LANES):
        for axis in range(3):
            total = _row_with(sums, sites, len(sites.weights), tile, lane, axis)
            store_site(result, 3 * lane + axis, total)


@borrowing
def _squared_deviations(
    covariance: Matrix, half_norms: Vector, precision: float | np.float32, rounding: float
) -> tuple[Vector, Vector]:
    """Σ |R xᵢ - xⱼ|² and its likely error. What cancels does so in float64, before rounding."""

    def rounded(v: Triple) -> Triple:
        return like(precision, v[0]), like(precision, v[1]), like(precision, v[2])

    b = stiffness_of(covariance)
    half_unturned = like(precision, half_norms - trace(covariance))
    gain, gain_error = best_gain(
        rounded(b[:3]) + rounded(b[3:]), rounded(torque_of(covariance)), half_unturned, rounding
    )
    return 2 * (half_unturned - gain), 2 * (half_unturned + gain_error)


@borrowing
def _fill_tile(kept: Panels, step: _Step, tile: Tile, scratch: _Scratch) -> None:
    """Bring a tile's sums up to date, and write its RMSDs after the move."""
    sums = kept
    if len(step.lasting.weights):
        _add_sites(kept, step.lasting, tile, kept)
    if len(step.early.weights):
        sums = scratch.sums
        _add_sites(kept, step.early, tile, sums)

    first_row, first_column = tile[0] * LANES, tile[1] * LANES
    for lane in range(min(LANES, step.frames - first_row)):
        prefetch_line(step.rmsd, first_row, first_column, lane)
        for entry in range(9):  # of the next tile, which arrives while the roots are found
            prefetch(kept, (9 * (LANES + lane) + entry) * LANES)
        pairs = pairs_of(first_row + lane, first_column, step.frames)
        covariance = (
            _row_with(sums, step.fused, FUSED_SITES, tile, lane, 0),
            _row_with(sums, step.fused, FUSED_SITES, tile, lane, 1),
            _row_with(sums, step.fused, FUSED_SITES, tile, lane, 2),
        )
        norms = load(step.half_norms, first_column) + step.half_norms[tile[0], lane]
        squared, error = _squared_deviations(covariance, norms, np.float32(0), FLOAT32_ROUNDING)
        if needs_float64(pairs, squared, error):
            exact, _ = _squared_deviations(covariance, norms, 0.0, FLOAT64_ROUNDING)
            squared = like(squared, exact)
        store(scratch.rmsd, lane * LANES, distances_of(pairs, squared * step.to_mean_square))
    store_tile(step.rmsd, first_row, first_column, scratch.rmsd, scratch.spare)


@borrowing
def _fill_row(kept: NDArray[np.float64], step: _Step, row_panel: int, scratch: _Scratch) -> None:
    """`kept` has each tile from the diagonal on, row after row, or one of zeros for them all."""
    panels = len(step.half_norms)
    before = row_panel * (2 * panels - row_panel - 1) // 2
    for column_panel in range(row_panel, panels):
        sums = kept[min(before + column_panel, len(kept) - 1)]
        _fill_tile(sums, step, (row_panel, column_panel), scratch)


@kernel
def _fill(kept: NDArray[np.float64], step: _Step, share: Share) -> None:
    tiles = np.empty((2, LANES * LANES), np.float32)
    scratch = _Scratch(np.empty(TILE_SUMS), tiles[0], tiles[1])
    for row_panel in range(*share):
        _fill_row(kept, step, row_panel, scratch)


@kernel
def _place(
    coordinates: NDArray[np.floating], poses: Panels, atoms: NDArray[np.int64], scale: float
) -> Panels:
    """The atoms in each frame's pose, scaled and rounded to the grid."""
    positions = np.empty((len(poses), len(atoms), 3, LANES))
    for index, pose in enumerate(poses):
        for lane in range(LANES):
            frame = coordinates[min(index * LANES + lane, len(coordinates) - 1)]
            for site, atom in enumerate(atoms):
                for axis in range(3):
                    x = 0.0
                    for other in range(3):
                        centred = frame[atom, other] + pose[3, other, lane]
                        x += pose[axis, other, lane] * centred
                    positions[index, site, axis, lane] = np.rint(x * scale / GRID) * GRID
    return positions


class RunningRmsd:
    """The RMSD matrix of mappings of `sites` atoms out of `pool`, along a walk by swaps.

    Without `keep`, every call adds up its sums anew: that is slow, but changes no bit.
    """

    def __init__(
        self,
        coordinates: NDArray[np.floating],
        matrix: RmsdMatrix,
        pool: NDArray[np.int64],
        sites: int,
        keep: bool = True,
    ) -> None:
        self._coordinates, self._matrix, self._sites = coordinates, matrix, sites
        self._poses, reach = poses_of(coordinates, pool)
        self._scale = math.sqrt(LARGEST_SUM / sites) / (reach or 1.0)
        tiles = matrix.panels * (matrix.panels + 1) // 2 if keep else 1
        self._keep, self._sums = keep, aligned_zeros((tiles, *TILE_SUMS), np.float64)
        self._held = np.zeros(coordinates.shape[1], bool)
        self._moments = np.zeros((2, matrix.panels, 3, LANES))  # each frame's Σ x and Σ x²

    def __call__(
        self, current: NDArray[np.int64], proposed: NDArray[np.int64]
    ) -> NDArray[np.float32]:
        """RMSDs in Å over `proposed`, which is one swap or more from `current`.

        The sums are left at `current`. So a rejected move is never undone, and an accepted one is
        written during the next call's pass.
        """
        held, tried = np.zeros((2, len(self._held)), bool)
        held[current], tried[proposed] = self._keep, True
        atoms, weights = _changes(held, tried)
        if len(atoms) < 2 or not len(current) == len(proposed) == self._sites:
            raise ValueError(f"Give two different mappings of {self._sites} sites.")
        lasting = self._placed(*_changes(self._held, held))
        early, last = self._placed(atoms[:-2], weights[:-2]), self._placed(atoms[-2:], weights[-2:])
        self._held, self._moments = held, self._moments + lasting.moments()

        total, squares = self._moments + early.moments() + last.moments()
        step = _Step(
            lasting,
            early,
            fused=_Sites(
                np.concatenate([last.positions, total[:, None]], axis=1),
                np.append(last.weights, -1 / self._sites),
            ),
            half_norms=0.5 * (squares - total**2 / self._sites).sum(axis=1),
            to_mean_square=1 / (self._sites * self._scale**2),
            frames=self._matrix.frames,
            rmsd=self._matrix.values,
        )
        self._matrix.share(self._sites, _fill, self._sums, step)
        return step.rmsd

    def _placed(self, atoms: NDArray[np.int64], weights: NDArray[np.float64]) -> _Sites:
        return _Sites(_place(self._coordinates, self._poses, atoms, self._scale), weights)


def _changes(
    old: NDArray[np.bool_], new: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Atoms and weights. Those that leave come first, so no partial sum has too many sites."""
    leaving, joining = np.flatnonzero(old > new), np.flatnonzero(new > old)
    return np.concatenate([leaving, joining]), np.repeat([-1.0, 1.0], [len(leaving), len(joining)])

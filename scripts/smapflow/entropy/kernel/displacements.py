"""Frames as small displacements from a mean structure, laid out for the RMSD kernel.

Products of whole coordinates lose the RMSD in float32, since it is a small difference of large
sums. With x = m + d, only Σ dᵢ dⱼᵀ depends on the pair of frames. The rest of their covariance is
a sum of two *terms*, one per frame, which are computed here in float64.

Frames are grouped in *panels* of `LANES`, with the frame as the last axis.
"""

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import borrowing, kernel
from smapflow.entropy.kernel.matrix import Share
from smapflow.entropy.kernel.simd import LANES, like, load, store
from smapflow.entropy.kernel.superposition import (
    Triple,
    add_outer,
    add_scaled,
    best_rotation,
    dot,
    stiffness_of,
    torque_of,
    zero_matrix,
)

# The terms of a frame: six of stiffness, three of torque, and Σ d².
STIFFNESS, TORQUE, NORM, TERMS = 0, 6, 9, 10


@borrowing
def load_site(panel: NDArray[np.floating], site: int, precision: float) -> Triple:
    start = 3 * LANES * site
    return (
        like(precision, load(panel, start)),
        like(precision, load(panel, start + LANES)),
        like(precision, load(panel, start + 2 * LANES)),
    )


@borrowing
def store_site(panel: NDArray[np.floating], site: int, position: Triple) -> None:
    for axis in range(3):
        store(panel, (3 * site + axis) * LANES, position[axis])


@borrowing
def _reference_site(reference: NDArray[np.float64], site: int) -> Triple:
    x, y, z = reference[site, 0], reference[site, 1], reference[site, 2]
    return like(x, x), like(y, y), like(z, z)


@kernel
def superpose_panel(
    coordinates: NDArray[np.floating],
    frames: NDArray[np.int64],
    atoms: NDArray[np.int64],
    scale: float,
    reference: NDArray[np.float64],
    panel: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Fill `panel` (sites, 3, LANES) with `frames`, scaled, centred and turned onto `reference`.

    Returns their *pose* (4, 3, LANES): the rotation's rows, and the shift that comes before it.
    """
    sites = len(atoms)
    for lane in range(LANES):
        frame = coordinates[frames[lane]]
        for site in range(sites):
            atom = np.uint64(atoms[site])
            for axis in range(3):
                panel[site, axis, lane] = frame[atom, axis]

    covariance = zero_matrix(0.0)
    total, size = covariance[0], like(0.0, 0)
    for site in range(sites):
        total = add_scaled(total, scale, load_site(panel, site, 0.0))
    to_centre = add_scaled(covariance[0], -1 / sites, total)
    for site in range(sites):
        position = add_scaled(to_centre, scale, load_site(panel, site, 0.0))
        store_site(panel, site, position)
        target = _reference_site(reference, site)
        covariance = add_outer(covariance, position, target)
        size += 0.5 * (dot(position, position) + dot(target, target))

    x, y, z = best_rotation(covariance, size)
    for site in range(sites):
        position = load_site(panel, site, 0.0)
        store_site(panel, site, (dot(x, position), dot(y, position), dot(z, position)))
    pose = np.empty((4, 3, LANES))
    for row, triple in enumerate((x, y, z, to_centre)):
        store_site(pose, row, triple)
    return pose


@kernel
def displace(
    coordinates: NDArray[np.floating],
    atoms: NDArray[np.int64],
    scale: float,
    mean: NDArray[np.float64],
    displacements: NDArray[np.float32],
    terms: NDArray[np.float64],
    share: Share,
) -> None:
    """Fill `displacements` (panels, sites, 3, LANES) and `terms` (panels, TERMS, LANES)."""
    superposed = np.empty((len(atoms), 3, LANES))
    frames = np.empty(LANES, np.int64)
    for index in range(*share):
        for lane in range(LANES):
            frames[lane] = min(index * LANES + lane, len(coordinates) - 1)
        superpose_panel(coordinates, frames, atoms, scale, mean, superposed)

        panel, moment, norm = displacements[index], zero_matrix(0.0), like(0.0, 0)
        for site in range(len(atoms)):
            centre = _reference_site(mean, site)
            store_site(panel, site, add_scaled(load_site(superposed, site, 0.0), -1, centre))
            # Read back as rounded, so that the terms describe exactly what is stored.
            displacement = load_site(panel, site, 0.0)
            moment = add_outer(moment, centre, add_scaled(displacement, 0.5, centre))
            norm += dot(displacement, displacement)

        for term, value in enumerate(stiffness_of(moment) + torque_of(moment) + (norm,)):
            store(terms[index], term * LANES, value)


def mean_structure(
    coordinates: NDArray[np.floating], atoms: NDArray[np.int64]
) -> tuple[NDArray[np.float64], float]:
    """The mean of a few evenly spaced frames, and the scale at which their Σ x² is near 1."""
    frames = np.arange(LANES) * len(coordinates) // LANES
    first = coordinates[0, atoms].astype(np.float64)
    panel = np.empty((len(atoms), 3, LANES))
    superpose_panel(coordinates, frames, atoms, 1.0, first - first.sum(axis=0) / len(atoms), panel)
    scale = float(np.square(panel).sum() / LANES or 1.0) ** -0.5
    return panel.sum(axis=2) * (scale / LANES), scale


def poses_of(
    coordinates: NDArray[np.floating], atoms: NDArray[np.int64]
) -> tuple[NDArray[np.float64], float]:
    """Each panel's pose on the mean of `atoms`, and the largest coordinate they then have, in Å."""
    mean, scale = mean_structure(coordinates, atoms)
    reference, panel = mean / scale, np.empty((len(atoms), 3, LANES))
    poses, reach = [], 0.0
    for first in range(0, len(coordinates), LANES):
        frames = np.minimum(first + np.arange(LANES), len(coordinates) - 1)
        poses.append(superpose_panel(coordinates, frames, atoms, 1.0, reference, panel))
        reach = max(reach, float(np.abs(panel).max()))
    return np.array(poses), reach

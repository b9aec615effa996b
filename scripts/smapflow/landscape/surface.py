"""Free-energy surfaces over two coordinates."""

import numpy as np
from numpy.typing import NDArray

from smapflow.units import GAS_CONSTANT

FEWEST_BINS, MOST_BINS = 10, 70


def free_energy_grid(
    points: NDArray[np.float64], temperature: float
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Bin centres along each axis, and -RT ln p in kJ/mol: 0 at the least, NaN where unvisited."""
    bins = int(np.clip(len(points) ** 0.5 / 1.5, FEWEST_BINS, MOST_BINS))
    counts, x, y = np.histogram2d(points[:, 0], points[:, min(1, points.shape[1] - 1)], bins)
    energies = GAS_CONSTANT * temperature * np.log(counts.max() / np.where(counts, counts, np.nan))
    return (x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2, energies


def surface_table(
    points: NDArray[np.float64], temperature: float, is_meaningful: bool
) -> dict[str, NDArray[np.float64]]:
    """The visited bins, or none where the coordinates mean nothing."""
    x, y, energies = free_energy_grid(points, temperature)
    rows, columns = np.nonzero(np.isfinite(energies) & is_meaningful)
    return {
        "learned_1": x[rows],
        "learned_2": y[columns],
        "free_energy_kj_per_mol": energies[rows, columns],
    }

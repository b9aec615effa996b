"""How many frames a trajectory needs to forget where it was."""

import numpy as np
from numpy.typing import NDArray

from smapflow.frames import evenly_spaced

MOST_FRAMES = 20_000
DISTANCES = 200
MODES = 3


def statistical_inefficiency(series: NDArray[np.floating]) -> float:
    """Frames per independent sample: 1 + 2 Σ of the autocorrelation, up to its first zero."""
    spectrum = np.fft.rfft(series - series.mean(), 2 * len(series))
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[: len(series)]
    if covariance[0] <= 0:
        return 1.0
    first_zero = np.argmax(covariance <= 0)
    return 1 + 2 * float(covariance[1:first_zero].sum() / covariance[0])


def random_distances(
    coordinates: NDArray[np.float32], frames: NDArray[np.int64], count: int
) -> NDArray[np.float32]:
    """(frames, count): distances between a fixed random choice of atoms."""
    first, second = np.random.default_rng(0).integers(coordinates.shape[1], size=(2, count))
    chunks = np.array_split(frames[:, None], len(frames) // MOST_FRAMES + 1)
    vectors = (coordinates[chunk, first] - coordinates[chunk, second] for chunk in chunks)
    return np.concatenate([np.linalg.norm(each, axis=2) for each in vectors])


def structural_inefficiency(coordinates: NDArray[np.float32]) -> float:
    """The same for the slowest of the largest motions, seen in distances between atoms."""
    frames = evenly_spaced(np.arange(len(coordinates)), MOST_FRAMES)
    distances = random_distances(coordinates, frames, DISTANCES).astype(np.float64)
    distances -= distances.mean(axis=0)
    largest = np.linalg.eigh(distances.T @ distances).eigenvectors[:, -MODES:]
    return (
        max(map(statistical_inefficiency, (distances @ largest).T)) * len(coordinates) / len(frames)
    )

"""TICA on streamed features: the slowest linear coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.frames import evenly_spaced
from smapflow.landscape.features import Features, InternalCoordinates
from smapflow.landscape.pairs import Pairs

# States are sought among at least this many coordinates, so that their number does not follow
# the number that is shown.
STATE_DIMENSIONS = 10
CHUNK_BYTES, MOST_CHUNK_FRAMES = 4_000_000, 4000
MOST_PAIRS, SAMPLED_FRAMES = 100_000, 2000
# With more components than the pairs can support, noise would pass for slow motion.
PAIRS_PER_COMPONENT, MOST_COMPONENTS = 30, 200
LEAST_VARIANCE, LEAST_RELATIVE_VARIANCE = 1e-8, 1e-9


@dataclass(frozen=True)
class Projection:
    """Slow coordinates, each scaled by its eigenvalue so that distances are kinetic."""

    features: Features
    mean: NDArray[np.floating]
    vectors: NDArray[np.floating]
    eigenvalues: NDArray[np.float64]

    def __call__(self, data: NDArray[np.floating]) -> NDArray[np.float64]:
        chunks = (self.features(data[rows]) for rows in _chunks(len(data), data))
        return np.concatenate([(each - self.mean) @ self.vectors for each in chunks], dtype=float)


def slow_coordinates(
    coordinates: NDArray[np.float32], atoms: Atoms, pairs: Pairs, dimensions: int = STATE_DIMENSIONS
) -> NDArray[np.float64]:
    """(frames, dimensions), slowest first: TICA on torsions and distances of the fitted pairs."""
    return fit_tica(coordinates, pairs, dimensions, InternalCoordinates.of(atoms))(coordinates)


def slow_modes(
    data: NDArray[np.floating], pairs: Pairs, dimensions: int, features: Features = np.asarray
) -> NDArray[np.float64]:
    """Of every frame: the `dimensions` that are shown, and any more that states are sought in."""
    return fit_tica(data, pairs, max(dimensions, STATE_DIMENSIONS), features)(data)


def fit_tica(
    data: NDArray[np.floating], pairs: Pairs, dimensions: int, features: Features = np.asarray
) -> Projection:
    """On the fitted pairs. Constant and dependent features drop out, and so may dimensions."""
    starts = evenly_spaced(pairs.fitted, MOST_PAIRS)
    sampled = evenly_spaced(starts, SAMPLED_FRAMES)
    sample = np.concatenate([features(data[sampled[rows]]) for rows in _chunks(len(sampled), data)])
    supported = min(len(starts) // PAIRS_PER_COMPONENT, MOST_COMPONENTS)
    origin = sample.mean(axis=0, dtype=np.float64).astype(sample.dtype)
    axes = _principal_axes(sample - origin, max(supported, dimensions))

    sums, (instant, lagged) = np.zeros(axes.shape[1]), np.zeros((2, axes.shape[1], axes.shape[1]))
    for rows in _chunks(len(starts), data):
        frames, places = np.unique(
            [starts[rows], pairs.successors[starts[rows]]], return_inverse=True
        )
        now, later = ((features(data[frames]) - origin) @ axes).astype(np.float64)[places]
        sums += now.sum(axis=0) + later.sum(axis=0)
        instant += now.T @ now + later.T @ later
        lagged += now.T @ later
    count = 2 * len(starts)
    offset = np.outer(sums, sums) / count**2
    whitened = whitening(instant / count - offset)
    if not whitened.size:
        raise InputError(
            "The molecule does not move, so it has no landscape. Set `landscape: false`."
        )
    values, vectors = np.linalg.eigh(whitened.T @ ((lagged + lagged.T) / count - offset) @ whitened)
    values, vectors = values[::-1][:dimensions], vectors[:, ::-1][:, :dimensions]
    modes = (axes @ whitened @ vectors * values).astype(sample.dtype)
    return Projection(features, (origin + axes @ sums / count).astype(sample.dtype), modes, values)


def whitening(covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    """W with Wᵀ C W = 1, without the directions in which nothing moves."""
    variances, axes = np.linalg.eigh(covariance)
    moves = variances > max(LEAST_VARIANCE, LEAST_RELATIVE_VARIANCE * variances[-1])
    return np.asarray(axes[:, moves] / np.sqrt(variances[moves]))


def _principal_axes(centred: NDArray[np.floating], most: int) -> NDArray[np.floating]:
    """(features, at most `most`): a span of the largest motions, by subspace iteration."""
    if centred.shape[1] <= most:
        return np.eye(centred.shape[1], dtype=centred.dtype)
    axes = np.random.default_rng(0).normal(size=(centred.shape[1], most)).astype(centred.dtype)
    for _ in range(3):
        axes = np.linalg.qr(centred.T @ (centred @ axes)).Q
    return axes


def _chunks(count: int, data: NDArray[np.floating]) -> Iterator[slice]:
    size = int(np.clip(CHUNK_BYTES // data[0].nbytes, 1, MOST_CHUNK_FRAMES))
    return (slice(start, start + size) for start in range(0, count, size))

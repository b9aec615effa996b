"""TICA on streamed features, and the held-out VAMP-2 score by which all models are compared."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from deeptime.decomposition import TICA
from deeptime.numeric import ZeroRankError, spd_inv_split
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.landscape.features import Features
from smapflow.landscape.pairs import Pairs

CHUNK_BYTES = 50_000_000
MOST_CHUNK_FRAMES = 20_000


@dataclass(frozen=True)
class Projection:
    """Slow coordinates, each scaled by its eigenvalue so that distances are kinetic."""

    mean: NDArray[np.float64]
    vectors: NDArray[np.float64]
    eigenvalues: NDArray[np.float64]

    def __call__(self, features: NDArray[np.floating]) -> NDArray[np.float64]:
        return (features - self.mean) @ self.vectors


def _chunks(rows: NDArray[np.int64], data: NDArray[np.floating]) -> Iterator[NDArray[np.int64]]:
    size = int(np.clip(CHUNK_BYTES // data[0].nbytes, 1, MOST_CHUNK_FRAMES))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def of_every_frame(features: Features, data: NDArray[np.floating]) -> NDArray[np.floating]:
    # Slices, which read from disk only what the features touch.
    slices = (data[rows[0] : rows[-1] + 1] for rows in _chunks(np.arange(len(data)), data))
    return np.concatenate([features(frames) for frames in slices])


def fit_tica(
    data: NDArray[np.floating], pairs: Pairs, dimensions: int, features: Features = np.asarray
) -> Projection:
    """On the fitted pairs. Constant and dependent features drop out, and so may dimensions."""
    estimator = TICA(lagtime=1, scaling="kinetic_map")  # the pairs carry the real lag
    for starts in _chunks(pairs.fitted, data):
        frames, places = np.unique([starts, pairs.successors[starts]], return_inverse=True)
        now, later = features(data[frames]).astype(np.float64)[places]
        estimator.partial_fit((now, later))
    try:
        model = estimator.fetch_model()
    except ZeroRankError:
        raise InputError(
            "The protein does not move, so it has no landscape. Set `landscape: false`."
        ) from None
    slowest = np.argsort(-model.singular_values)[:dimensions]
    return Projection(
        model.mean_0, model.instantaneous_coefficients[:, slowest], model.singular_values[slowest]
    )


def slow_coordinates(
    data: NDArray[np.floating], pairs: Pairs, dimensions: int, features: Features = np.asarray
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """TICA coordinates of every frame, and their timescales."""
    projection = fit_tica(data, pairs, dimensions, features)
    coordinates = of_every_frame(lambda frames: projection(features(frames)), data)
    return np.asarray(coordinates, np.float64), pairs.timescales(projection.eigenvalues)


def held_out_vamp2(coordinates: NDArray[np.float64], pairs: Pairs) -> float:
    """1 + ‖C00^-½ C01 C11^-½‖² on the held-out pairs. The 1 is the constant function's."""
    now, later = coordinates[pairs.held_out], coordinates[pairs.successors[pairs.held_out]]
    try:
        now, later = (_whitened(each - each.mean(axis=0)) for each in (now, later))
    except ZeroRankError:
        return 1.0
    return 1 + float(np.square(now.T @ later / len(now)).sum())


def _whitened(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(centred @ spd_inv_split(centred.T @ centred / len(centred), epsilon=1e-10))

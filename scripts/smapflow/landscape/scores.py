"""How a model does on the held-out pairs. Every model and every mapping is scored here."""

import numpy as np
from numpy.typing import NDArray

from smapflow.frames import evenly_spaced
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.tica import fit_tica, whitening
from smapflow.summaries.landscape import SlowModel

# A correlation across the lag counts if it is this many standard errors of independent frames.
SIGNIFICANCE, LEAST_CORRELATION = 4.0, 0.1
CORRELATED_FRAMES = 2000


def held_out_vamp2(coordinates: NDArray[np.float64], pairs: Pairs) -> float:
    """1 + ‖C00^-½ C01 C11^-½‖² on the held-out pairs. The 1 is the constant function's."""
    now, later = (_whitened(each) for each in _held_out(coordinates, pairs))
    return 1 + float(np.square(now.T @ later / len(now)).sum())


def confirmed_dimensions(coordinates: NDArray[np.float64], pairs: Pairs) -> int:
    """Up to the last coordinate that held-out frames still remember after one lag.

    The origin stays that of the fitted frames, so a run that never leaves its state counts too.
    """
    now, later = _held_out(coordinates, pairs)
    least = max(SIGNIFICANCE / np.sqrt(len(now)), LEAST_CORRELATION)
    sizes = np.linalg.norm(now, axis=0) * np.linalg.norm(later, axis=0)
    return int(np.flatnonzero((now * later).sum(axis=0) > least * sizes).max(initial=-1)) + 1


def scored(coordinates: NDArray[np.float64], pairs: Pairs, dimensions: int) -> SlowModel:
    """`coordinates` are a model's slowest, which it learned from the fitted pairs alone."""
    confirmed = confirmed_dimensions(coordinates, pairs)
    # Over all pairs, since a rare process may lie mostly on either side of the split.
    eigenvalues = fit_tica(coordinates, pairs.undivided(), coordinates.shape[1]).eigenvalues
    timescales = pairs.timescales(eigenvalues[:dimensions]).tolist()
    return SlowModel(
        vamp2=held_out_vamp2(coordinates[:, :dimensions], pairs),
        timescales=[
            time if process < confirmed and 0 < time < 0.99 * pairs.duration else None
            for process, time in enumerate(timescales)
        ],
        confirmed=confirmed,
    )


def held_out_cosine_correlation(
    embedding: NDArray[np.floating], tica: NDArray[np.floating], pairs: Pairs
) -> float:
    """Pearson's r between the two spaces' cosine similarities, over couples of held-out frames."""
    frames = evenly_spaced(pairs.held_out, CORRELATED_FRAMES)
    upper = np.triu_indices(len(frames), 1)
    directions = (
        points / np.linalg.norm(points, axis=1, keepdims=True)
        for points in (embedding[frames], tica[frames])
    )
    return float(np.corrcoef([(each @ each.T)[upper] for each in directions])[0, 1])


def _held_out(coordinates: NDArray[np.float64], pairs: Pairs) -> NDArray[np.float64]:
    return coordinates[np.stack([pairs.held_out, pairs.successors[pairs.held_out]])]


def _whitened(points: NDArray[np.float64]) -> NDArray[np.float64]:
    centred = points - points.mean(axis=0)
    return np.asarray(centred @ whitening(centred.T @ centred / len(centred)))

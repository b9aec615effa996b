"""A reversible Markov model on k-means microstates."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq

from smapflow.frames import evenly_spaced
from smapflow.landscape.pairs import Pairs

FEWEST_MICROSTATES, MOST_MICROSTATES, FRAMES_PER_MICROSTATE = 12, 100, 30
MOST_CLUSTERED = 20_000
# Counts shared among all transitions, which join runs that never met.
PRIOR_COUNTS = 1e-3


def microstates(coordinates: NDArray[np.float64], seed: int, fewest: int = 0) -> NDArray[np.int64]:
    """Each frame's cluster. None is empty."""
    sample = np.unique(evenly_spaced(coordinates, MOST_CLUSTERED), axis=0)
    wanted = max(len(coordinates) // FRAMES_PER_MICROSTATE, FEWEST_MICROSTATES, fewest)
    with warnings.catch_warnings(action="ignore"):  # of empty clusters, which are dropped below
        centres, _ = kmeans2(
            sample, min(wanted, MOST_MICROSTATES, len(sample)), minit="++", rng=seed
        )
    return np.unique(vq(coordinates, centres)[0], return_inverse=True)[1]


@dataclass(frozen=True)
class MarkovModel:
    """Processes are sorted, the slowest first, and the stationary one is left out."""

    transitions: NDArray[np.float64]  # (microstates, microstates), with rows that sum to 1
    weights: NDArray[np.float64]  # the stationary distribution
    eigenvalues: NDArray[np.float64]
    processes: NDArray[np.float64]  # (microstates, processes), of mean 0 and variance 1

    @staticmethod
    def of(labels: NDArray[np.int64], pairs: Pairs) -> "MarkovModel":
        """From symmetrised counts over all pairs."""
        size, starts = labels.max() + 1, pairs.starts
        steps = labels[starts] * size + labels[pairs.successors[starts]]
        counts = np.bincount(steps, minlength=size**2).reshape(size, size) + PRIOR_COUNTS / size**2
        joint = (counts + counts.T) / (2 * counts.sum())
        weights = joint.sum(axis=1)
        values, vectors = np.linalg.eigh(joint / np.sqrt(np.outer(weights, weights)))
        processes = vectors[:, -2::-1] / np.sqrt(weights)[:, None]
        return MarkovModel(joint / weights[:, None], weights, values[-2::-1], processes)

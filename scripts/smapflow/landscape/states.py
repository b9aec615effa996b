"""Metastable states: k-means microstates, lumped by PCCA+ on their transitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from deeptime.clustering import KMeans
from deeptime.markov import pcca
from numpy.typing import NDArray

from smapflow.evidence.correlation import statistical_inefficiency
from smapflow.frames import evenly_spaced
from smapflow.landscape.pairs import NONE, Pairs
from smapflow.units import GAS_CONSTANT

MOST_MICROSTATES, FRAMES_PER_MICROSTATE, MOST_CLUSTERED = 100, 30, 50_000
# Counts shared among all transitions, which join runs that never met.
PRIOR_COUNTS = 0.01


@dataclass(frozen=True)
class States:
    """States count from 0 here, the most populated first."""

    labels: NDArray[np.int64]  # of each frame
    representatives: NDArray[np.int64]  # a frame per state
    timescales: NDArray[np.float64]  # of the microstates' Markov model

    def frames_of(self, state: int, most: int) -> NDArray[np.int64]:
        return evenly_spaced(np.flatnonzero(self.labels == state), most)

    def columns(self, temperature: float) -> dict[str, NDArray[Any]]:
        """A population's standard error allows for the time it takes to leave and return."""
        inside = self.labels == np.arange(len(self.representatives))[:, None]
        populations = inside.mean(axis=1)
        independent = len(self.labels) / np.array(
            [statistical_inefficiency(row.astype(np.float64)) for row in inside]
        )
        return {
            "state": np.arange(len(populations)) + 1,
            "population": populations,
            "population_error": np.sqrt(populations * (1 - populations) / independent),
            "free_energy_kj_per_mol": (
                GAS_CONSTANT * temperature * np.log(populations[0] / populations)
            ),
        }


def find_states(
    coordinates: NDArray[np.float64], pairs: Pairs, count: int | None, seed: int
) -> States:
    """By default, one state more than there are processes slower than the lag, and at least two."""
    clustered = np.unique(evenly_spaced(coordinates, MOST_CLUSTERED), axis=0)
    microstates = min(
        max(len(coordinates) // FRAMES_PER_MICROSTATE, 2 * (count or 3)),
        MOST_MICROSTATES,
        len(clustered),
    )
    model = KMeans(microstates, max_iter=50, fixed_seed=seed + 1, n_jobs=1).fit_fetch(clustered)
    occupied, micro = np.unique(model.transform(coordinates), return_inverse=True)

    starts = np.flatnonzero(pairs.successors != NONE)
    counts = np.full((len(occupied), len(occupied)), PRIOR_COUNTS / len(occupied) ** 2)
    np.add.at(counts, (micro[starts], micro[pairs.successors[starts]]), 1)
    counts += counts.T
    weights = counts.sum(axis=1)
    eigenvalues = np.linalg.eigvalsh(counts / np.sqrt(np.outer(weights, weights)))[-2::-1]
    timescales = pairs.timescales(eigenvalues[: coordinates.shape[1]])
    wanted = min(count or max(1 + int((timescales > pairs.lag).sum()), 2), len(occupied))
    lumps = pcca(counts / weights[:, None], wanted, weights / weights.sum()).assignments[micro]

    by_size = np.argsort(-np.bincount(lumps), kind="stable")[: len(set(lumps))]
    representatives = []
    for lump in by_size:
        densest = np.bincount(micro[lumps == lump]).argmax()
        frames = np.flatnonzero(micro == densest)
        representatives.append(
            frames[
                np.square(coordinates[frames] - model.cluster_centers[occupied[densest]])
                .sum(axis=1)
                .argmin()
            ]
        )
    return States((lumps[:, None] == by_size).argmax(axis=1), np.array(representatives), timescales)

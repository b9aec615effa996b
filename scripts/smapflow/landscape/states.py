"""Metastable states: groups of microstates, as many as a gap in the spectrum shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import vq
from scipy.linalg import qr

from smapflow.evidence.correlation import statistical_inefficiency
from smapflow.frames import evenly_spaced
from smapflow.landscape.markov import MarkovModel, microstates
from smapflow.landscape.pairs import Pairs
from smapflow.units import GAS_CONSTANT

MOST_STATES = 8
MICROSTATES_PER_STATE = 3  # with fewer, any division would look crisp
# Ratios of one timescale to the next: the least that is a gap, and one that leaves no doubt.
LEAST_GAP, CLEAR_GAP = 1.25, 1.5
SHORTEST_LIFE = 2.0  # lags
# The share of each slow process's variance that must lie between the states. Cutting one harmonic
# well in two gives 0.64, and cutting a flat one 0.81, though both have a gap.
LEAST_CRISPNESS = 0.83
CORE_MEMBERSHIP = 0.75
REFINEMENTS = 20


@dataclass(frozen=True)
class States:
    """States count from 0 here, the most populated first."""

    labels: NDArray[np.int64]  # of each frame
    microstates: NDArray[np.int64]  # of each frame
    representatives: NDArray[np.int64]  # a frame per state
    visits: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.representatives)

    @property
    def excursions(self) -> NDArray[np.bool_]:
        return (self.visits <= 1) & (len(self) > 1)

    def frames_of(self, state: int, most: int) -> NDArray[np.int64]:
        return evenly_spaced(np.flatnonzero(self.labels == state), most)

    def columns(self, temperature: float) -> dict[str, NDArray[Any]]:
        """A population's standard error allows for the time it takes to leave and return."""
        populations = np.bincount(self.labels) / len(self.labels)
        inefficiencies = np.array(
            [statistical_inefficiency(1.0 * (self.labels == state)) for state in range(len(self))]
        )
        variances = populations * (1 - populations) * inefficiencies / len(self.labels)
        return {
            "state": np.arange(len(self)) + 1,
            "population": populations,
            "population_error": np.sqrt(variances),
            "free_energy_kj_per_mol": (
                GAS_CONSTANT * temperature * np.log(populations[0] / populations)
            ),
            "visits": self.visits,
            "excursion": self.excursions,
        }


def find_states(
    coordinates: NDArray[np.float64], pairs: Pairs, count: int | None = None, seed: int = 0
) -> States:
    """From slow coordinates (frames, dimensions) and all pairs. One state is an answer."""
    micro = microstates(coordinates, seed, fewest=2 * (count or 0))
    model = MarkovModel.of(micro, pairs)
    memberships = _memberships(model, min(count or _count(model, pairs), len(model.weights)))
    lumps = memberships.argmax(axis=1)[micro]
    by_size = np.argsort(-np.bincount(lumps), kind="stable")[: len(np.unique(lumps))]
    ranks = np.zeros(memberships.shape[1], np.int64)
    ranks[by_size] = np.arange(len(by_size))
    labels = ranks[lumps]
    in_core = (memberships.max(axis=1) > CORE_MEMBERSHIP)[micro]
    typical = [_typical(coordinates, micro, labels == state) for state in range(len(by_size))]
    return States(labels, micro, np.array(typical), _visits(labels, in_core, pairs.stretches))


def _count(model: MarkovModel, pairs: Pairs) -> int:
    """At the widest gap that parts crisp states. Of several clear gaps, the last."""
    times = np.maximum(pairs.timescales(model.eigenvalues[:MOST_STATES]) / pairs.lag, 1)
    # The largest eigenvalue that independent frames give, by Wigner's semicircle, with a margin.
    noise = 2 * np.sqrt(len(model.weights) / len(pairs.starts))
    gaps = [
        (min(slow / fast, CLEAR_GAP), count)
        for count, (slow, fast) in enumerate(zip(times, [*times[1:], 1], strict=True), 2)
        if count <= min(MOST_STATES, len(model.weights) / MICROSTATES_PER_STATE)
        and slow >= max(LEAST_GAP * fast, SHORTEST_LIFE)
        and model.eigenvalues[count - 2] > noise
        and _crispness(model, count) >= LEAST_CRISPNESS
    ]
    return max(gaps, default=(0, 1))[1]


def _crispness(model: MarkovModel, count: int) -> float:
    """Of the combination of the slow processes that the states capture worst."""
    inside = np.eye(count)[_memberships(model, count).argmax(axis=1)].T * model.weights
    sums, sizes = inside @ model.processes[:, : count - 1], inside.sum(axis=1, keepdims=True)
    return float(np.linalg.eigvalsh(sums.T @ (sums / np.maximum(sizes, 1e-300)))[0])


def _memberships(model: MarkovModel, count: int) -> NDArray[np.float64]:
    """(microstates, count): each microstate as a mixture of the states' centres.

    In the slow processes, microstates fill a simplex with a state at each corner, as in PCCA+
    (Deuflhard and Weber, 2005). Weighted k-means then moves the corners to where the frames are.
    """
    points = np.column_stack([np.ones_like(model.weights), model.processes[:, : count - 1]])
    centres = points[_corners(points)]
    for _ in range(REFINEMENTS):
        inside = np.eye(count)[vq(points, centres)[0]].T * model.weights
        occupied = inside.any(axis=1)
        centres[occupied] = inside[occupied] @ points / inside[occupied].sum(axis=1, keepdims=True)
    return np.asarray(points @ np.linalg.pinv(centres))


def _corners(points: NDArray[np.float64]) -> NDArray[np.int64]:
    """The inner simplex: each time the point farthest from the span of those before it."""
    return np.asarray(qr(points.T, mode="r", pivoting=True)[1][: points.shape[1]])


def _visits(
    labels: NDArray[np.int64], in_core: NDArray[np.bool_], stretches: NDArray[np.int64]
) -> NDArray[np.int64]:
    """A visit starts with two frames in a row in a state's core, so flicker is not counted."""
    places = np.where(in_core, stretches * (count := labels.max() + 1) + labels, -1)
    settled = places[1:][(places[1:] == places[:-1]) & in_core[1:]]
    arrivals = settled[np.diff(settled, prepend=-1) != 0]
    return np.maximum(np.bincount(arrivals % count, minlength=count), 1)


def _typical(
    coordinates: NDArray[np.float64], micro: NDArray[np.int64], inside: NDArray[np.bool_]
) -> int:
    """The frame nearest the centre of the state's most populated microstate."""
    frames = np.flatnonzero(micro == np.bincount(micro[inside]).argmax())
    offsets = coordinates[frames] - coordinates[frames].mean(axis=0)
    return int(frames[np.square(offsets).sum(axis=1).argmin()])

"""What a Markov model may say of time: timescales that level off, and a test of its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.landscape.markov import MarkovModel
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.states import States
from smapflow.summaries.landscape import Timescale

LEVEL_GROWTH = 1.2  # per doubling of the lag
BLOCKS, RESAMPLINGS = 40, 1000
WIDEST_INTERVAL = 15.0  # high over low, which a handful of visits give
LEAST_RELAXATIONS = 20  # in the whole simulation
MOST_DOUBLINGS, LEAST_SHARE_OF_PAIRS = 12, 0.5
# A prediction may miss by this probability, or by this many standard errors.
TOLERANCE, STANDARD_ERRORS = 0.05, 3.0


def doublings(pairs: Pairs) -> Iterator[Pairs]:
    """These pairs, and those at twice, four times, … the lag, while the runs are long enough."""
    fewest = LEAST_SHARE_OF_PAIRS * len(pairs.starts)
    for _ in range(MOST_DOUBLINGS):
        yield pairs
        if len((pairs := pairs.doubled()).starts) < fewest:
            return


def implied_timescales(labels: NDArray[np.int64], pairs: Pairs, count: int) -> NDArray[np.float64]:
    return pairs.timescales(MarkovModel.of(labels, pairs).eigenvalues[:count])


def is_level(first: NDArray[np.float64], doubled: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (doubled < LEVEL_GROWTH * first) & (first < LEVEL_GROWTH * doubled)


def resolved_timescales(states: States, pairs: Pairs, count: int) -> list[Timescale]:
    """Of the `count` slowest processes, those that the data pin down."""
    longer = next(islice(doublings(pairs), 1, None), None)
    if longer is None:
        return []
    model = MarkovModel.of(states.microstates, pairs)
    processes = model.processes[:, :count][states.microstates]
    in_excursions = np.square(processes[states.excursions[states.labels]]).sum(axis=0)
    times = pairs.timescales(model.eigenvalues[:count])
    eigenvalues = _resampled_eigenvalues(processes, pairs)
    low, high = pairs.timescales(np.quantile(eigenvalues, [0.025, 0.975], axis=0))
    resolved = (
        is_level(times, implied_timescales(states.microstates, longer, count))
        & (low > pairs.lag)
        & (high < WIDEST_INTERVAL * low)
        & (LEAST_RELAXATIONS * times < pairs.duration)
        & (in_excursions < len(processes) / 2)  # of its variance, which is 1
    )
    return [
        Timescale(process=each + 1, value=times[each], low=low[each], high=high[each])
        for each in np.flatnonzero(resolved).tolist()
    ]


def _resampled_means(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """(resamplings, columns) from (pairs, columns): a bootstrap over blocks of time."""
    sums = np.array([block.sum(axis=0) for block in np.array_split(values, BLOCKS)])
    draws = np.random.default_rng(0).multinomial(BLOCKS, [1 / BLOCKS] * BLOCKS, RESAMPLINGS)
    return np.asarray(draws @ sums / len(values))


def _resampled_eigenvalues(processes: NDArray[np.float64], pairs: Pairs) -> NDArray[np.float64]:
    """Each process stays the same function, so another cannot take its place in a resample."""
    now, later = processes[pairs.starts], processes[pairs.successors[pairs.starts]]
    mean = _resampled_means(now + later) / 2
    variance = _resampled_means(now**2 + later**2) / 2 - mean**2
    return np.asarray((_resampled_means(now * later) - mean**2) / np.maximum(variance, 1e-12))


@dataclass(frozen=True)
class ChapmanKolmogorov:
    """The probability of being in a state again after each lag. Arrays are (lags, states)."""

    lags: NDArray[np.float64]
    predicted: NDArray[np.float64]
    observed: NDArray[np.float64]
    errors: NDArray[np.float64]

    @property
    def passed(self) -> bool | None:
        """None where there is nothing to test."""
        if min(self.observed.shape) < 2:
            return None
        allowed = np.maximum(TOLERANCE, STANDARD_ERRORS * self.errors)
        return bool((np.abs(self.predicted - self.observed) <= allowed).all())

    def columns(self) -> dict[str, NDArray[Any]]:
        lags, states = np.indices(self.observed.shape).reshape(2, -1)
        return {
            "state": states + 1,
            "lag": self.lags[lags],
            "predicted": self.predicted.ravel(),
            "observed": self.observed.ravel(),
            "observed_error": self.errors.ravel(),
        }


UNTESTED = ChapmanKolmogorov(np.empty(0), *np.empty((3, 0, 0)))


def chapman_kolmogorov(states: States, pairs: Pairs) -> ChapmanKolmogorov:
    """Does the model at one lag foretell longer ones, up to twice its slowest timescale?"""
    model, inside = MarkovModel.of(states.microstates, pairs), np.eye(len(states))
    members = np.zeros((len(model.weights), len(states)))
    members[states.microstates, states.labels] = 1
    horizon = max(2 * pairs.timescales(model.eigenvalues)[0], 2 * pairs.lag)
    transitions, lags, rows = model.transitions, [], []
    for longer in doublings(pairs):
        if longer.lag > horizon:
            break
        ends = np.stack([longer.starts, longer.successors[longer.starts]])
        now, later = inside[states.labels[ends]]
        # The prediction starts from the frames that the observation starts from.
        starting = np.bincount(states.microstates[ends].ravel(), minlength=len(members))
        present = np.maximum(starting @ members, 1)
        predicted = starting @ (members * (transitions @ members)) / present
        resampled = (
            2 * _resampled_means(now * later) / np.maximum(_resampled_means(now + later), 1e-12)
        )
        rows.append([predicted, 2 * (now * later).sum(axis=0) / present, resampled.std(axis=0)])
        lags.append(longer.lag)
        transitions = transitions @ transitions
    return ChapmanKolmogorov(np.array(lags), *np.swapaxes(rows, 0, 1))

"""A permutation test on samples: would the same samples, grouped at random, differ as much?"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

MOST_GROUPINGS = 1000
# Or, where samples are so few that no grouping is this rare, the chance of a single grouping.
FALSE_ALARMS = 0.01
LEAST_ERROR = 0.02  # Å. However long the runs, smaller shifts are of no interest.
CHUNK_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Regrouped:
    scores: NDArray[np.float64]  # of each row, for the true grouping
    largest: NDArray[np.float64]  # over the rows, for each other grouping; sorted

    @property
    def score(self) -> float:
        return float(self.scores.max())

    @property
    def p_values(self) -> NDArray[np.float64]:
        """Corrected for the number of rows by their maximum, after Westfall and Young."""
        reached = len(self.largest) - np.searchsorted(self.largest, self.scores)
        return (1 + reached) / (1 + len(self.largest))

    @property
    def threshold(self) -> float:
        """A score above it is significant."""
        return float(self.largest[-max(int(FALSE_ALARMS * (1 + len(self.largest))), 1)])


def regroup(
    first: NDArray[np.float64], second: NDArray[np.float64], rows: sparse.sparray, seed: int
) -> Regrouped:
    """`first` and `second` are (samples, ...). Each of the `rows` averages a sample's numbers."""
    values = np.vstack([first, second]).reshape(len(first) + len(second), -1)
    values -= values.mean(axis=0)
    groupings = _groupings(len(first), len(second), seed)
    chunks = np.array_split(
        groupings[1:],
        min(values.shape[1] * len(groupings) // CHUNK_NUMBERS + 1, len(groupings) - 1),
    )
    largest = np.concatenate([_scores(values, chunk, rows).max(axis=0) for chunk in chunks])
    return Regrouped(_scores(values, groupings[:1], rows)[:, 0], np.sort(largest))


def _groupings(first: int, second: int, seed: int) -> NDArray[np.bool_]:
    """(groupings, samples): who is in the first group. The true grouping leads."""
    samples = np.arange(first + second)
    # Groups of one size give each grouping twice, the second time as its mirror image.
    count = math.comb(first + second, first) // (2 if first == second else 1)
    if count <= MOST_GROUPINGS:
        members = itertools.islice(itertools.combinations(samples, first), count)
        return np.array([np.isin(samples, each) for each in members])
    true = samples < first
    others = np.tile(true, (MOST_GROUPINGS - 1, 1))
    return np.vstack([true, np.random.default_rng(seed).permuted(others, axis=1)])


def _scores(
    values: NDArray[np.float64], groupings: NDArray[np.bool_], rows: sparse.sparray
) -> NDArray[np.float64]:
    """(rows, groupings): the root mean square of Welch's t."""
    means, variances = [], []
    for group in groupings.T, ~groupings.T:
        size = group[:, 0].sum()
        means.append(values.T @ (group / size))
        variances.append((np.square(values).T @ (group / size) - means[-1] ** 2) / (size - 1))
    squares = (means[0] - means[1]) ** 2 / (sum(variances) + LEAST_ERROR**2)
    return np.asarray(np.sqrt(rows @ squares).round(6))  # so that equal groupings tie

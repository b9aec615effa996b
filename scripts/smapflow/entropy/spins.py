"""The mapping entropy of a system of discrete variables, as a function of the spins kept."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.entropy.losses import KullbackLeibler
from smapflow.errors import InputError
from smapflow.mappings import checked_mappings


class SpinEntropy:
    """S_map = Σ_i p_i ln(p_i / p̄_c(i)), without a unit: call it with the spins to keep, from 0.

    States that agree on the kept spins form a cluster c, and p̄_c is the mean of p over its states.

    Args:
        states: (rows, spins) of whole numbers. Equal rows are one state, with their summed weight.
        probabilities: each row's weight. Without them, the rows are samples of equal weight.
    """

    def __init__(self, states: ArrayLike, probabilities: ArrayLike | None = None) -> None:
        rows = _checked_states(states)
        weights = _checked_weights(probabilities, len(rows))
        self.states, state_of_row = np.unique(rows, axis=0, return_inverse=True)
        self.probabilities = np.bincount(state_of_row, weights) / weights.sum()
        self.atoms = rows.shape[1]  # what a search calls the things that it chooses from
        values, codes = np.unique(self.states, return_inverse=True)
        self._codes = codes.astype(np.min_scalar_type(len(values)))

    def __call__(self, spins: ArrayLike) -> float:
        return float(KullbackLeibler()(self.clusters(spins)[None], self.probabilities)[0])

    def clusters(self, spins: ArrayLike) -> NDArray[np.int32]:
        """The cluster of each of `states`."""
        kept = checked_mappings(spins, self.atoms)
        if kept.ndim != 1:
            raise InputError("Give one mapping, as a flat list of spins.")
        seen = np.ascontiguousarray(self._codes[:, kept])
        words = seen.view(f"V{seen[0].nbytes}")[:, 0]  # a row as one item, which sorts far faster
        return np.unique(words, return_inverse=True)[1].astype(np.int32)

    @property
    def inputs(self) -> tuple[Any, ...]:
        """Everything that the values depend on."""
        return self.states, self.probabilities


def _checked_states(states: ArrayLike) -> NDArray[np.int64]:
    given = np.asarray(states)
    if given.ndim != 2 or min(given.shape) < 2 or given.dtype.kind not in "biuf":
        raise InputError(
            f"The states have shape {given.shape}. Give a row of numbers for each state and a"
            " column for each spin, with two or more of both."
        )
    is_whole = np.isfinite(given) & (given == np.floor(given, dtype=np.float64))
    if not is_whole.all():
        row, spin = np.argwhere(~is_whole)[0]
        raise InputError(
            f"Spin {spin} is {given[row, spin]:g} in row {row + 1}. Give whole numbers, such as -1"
            " and 1, and the probabilities on their own."
        )
    return given.astype(np.int64)


def _checked_weights(probabilities: ArrayLike | None, rows: int) -> NDArray[np.float64]:
    weights = np.ones(rows) if probabilities is None else np.asarray(probabilities, np.float64)
    if weights.shape != (rows,):
        raise InputError(
            f"There are {rows} rows of states, but {weights.size} probabilities. Give one per row."
        )
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError(
            "The probabilities are negative, not finite or all zero. Give weights, not their"
            " logarithms."
        )
    return weights

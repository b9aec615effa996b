"""The change in a quantity that each system measured by itself: effects, and shares of states."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from smapflow.evidence.comparison.samples import Samples

FALSE_ALARMS = 0.05  # the chance that any row is flagged when none changed


@dataclass(frozen=True)
class Estimates:
    values: NDArray[np.float64]
    errors: NDArray[np.float64]  # standard errors
    samples: int

    @staticmethod
    def from_margins(
        values: NDArray[np.float64], margins: NDArray[np.float64], samples: int
    ) -> "Estimates":
        """`margins` are half the widths of 95% intervals."""
        return Estimates(values, margins / special.stdtrit(samples - 1, 0.975), samples)


def state_shares(states: NDArray[np.int64], count: int, samples: Samples) -> Estimates:
    """`states` count from 0. The error comes from how the share varies among the samples."""
    visits = np.array([np.bincount(each, minlength=count) for each in samples.split(states)])
    shares = visits.sum(axis=0) / len(states)
    residuals = (visits - np.outer(visits.sum(axis=1), shares)) / len(states)
    variances = np.square(residuals).sum(axis=0) * len(samples) / (len(samples) - 1)
    return Estimates(shares, np.sqrt(variances), len(samples))


def change_columns(name: str, first: Estimates, second: Estimates, tests: int) -> dict[str, Any]:
    """Second less first, by Welch's t-test, with Bonferroni's correction for so many `tests`."""
    change, error = second.values - first.values, np.hypot(first.errors, second.errors)
    with np.errstate(divide="ignore", invalid="ignore"):
        inverse = sum((each.errors / error) ** 4 / (each.samples - 1) for each in (first, second))
        freedom = np.nan_to_num(1 / inverse, nan=1)
        p_values = np.minimum(2 * tests * special.stdtr(freedom, -np.abs(change) / error), 1)
    margin = special.stdtrit(freedom, 0.975) * error
    numbers = {
        f"{name}_first": first.values,
        f"{name}_first_error": first.errors,
        f"{name}_second": second.values,
        f"{name}_second_error": second.errors,
        "change": change,
        "low": change - margin,
        "high": change + margin,
        "p_value": p_values,
    }
    rounded = {key: column.round(9) for key, column in numbers.items()}
    return rounded | {"significant": p_values <= FALSE_ALARMS}

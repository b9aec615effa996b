"""Numbers and phrases as the report writes them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from smapflow.report.names import mapping_name
from smapflow.results import Results

MISSING = "–"


@dataclass(frozen=True)
class Subject:
    """The words for what the atoms are asked to tell of."""

    name: str
    spread: str  # what a share is a share of
    values: str


SUBJECTS = {
    "energy": Subject("the energy", "the energy's variance", "energies"),
    "observable": Subject("the observable", "the observable's variance", "observed values"),
    "probability": Subject(
        "the frames' probabilities", "the variation in probability", "probabilities"
    ),
}


def number(value: float | None, digits: int = 3) -> str:
    if value is None or np.isnan(value):
        return MISSING
    return np.format_float_positional(value, digits, fractional=False, trim="-").replace("-", "−")


def rounded(value: float | None, error: float | None) -> str:
    """To the error's first digit, or to its second if the first is a 1."""
    if value is None or not math.isfinite(value) or not error or not math.isfinite(error):
        return number(value)
    decimals = -math.floor(math.log10(error / 2))
    shown = round(value, decimals) + 0.0  # never −0
    return f"{shown:,.{max(decimals, 0)}f}".replace("-", "−")


def with_error(value: float | None, error: float | None) -> str:
    has_error = error and math.isfinite(error)
    return f"{rounded(value, error)} ± {rounded(error, error)}" if has_error else number(value)


def percent(share: float | None, error: float | None, shows_error: bool = False) -> str:
    """A share, as precise as its error allows."""
    if share is None or np.isnan(share):
        return MISSING
    return (with_error if shows_error else rounded)(100 * share, error and 100 * error) + "%"


def with_interval(value: float, low: float, high: float, factor: float = 1) -> tuple[str, str]:
    """A value and its 95% interval, in a unit that is `factor` times smaller."""
    error = factor * (high - low) / 4
    middle, lower, upper = (rounded(factor * each, error) for each in (value, low, high))
    return middle, f"{lower} to {upper}"


def points(value: float, low: float, high: float) -> tuple[str, str]:
    """A difference of shares in percentage points, and its 95% interval."""
    return with_interval(value, low, high, 100)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(items: Iterable[Any], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    *others, last = [str(item) for item in items] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_simulations(split: str) -> str:
    """A description of held-out frames. The page has no "runs", which may also be searches."""
    return re.sub(r"\brun(?=s? \d)", "simulation", split)


def rows_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.to_dict("records"))


def quantity(results: Results) -> str:
    """The axis label of the mappings' values."""
    if not results.mappings:
        return "Label (its own unit)"
    return f"S_map ({results.mappings.summary.unit or 'Kullback-Leibler, no unit'})"


FILTERS = {
    "share": "{:.0%}".format,
    "count": "{:,}".format,
    **{
        each.__name__: each
        for each in (
            number,
            rounded,
            with_error,
            percent,
            with_interval,
            points,
            counted,
            listing,
            sentence_case,
            mapping_name,
            as_simulations,
        )
    },
}

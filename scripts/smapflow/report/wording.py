"""Numbers and names as the report writes them."""

from typing import Any

import numpy as np
import pandas as pd

from smapflow.results import Results


def number(value: float | None, digits: int = 3) -> str:
    if value is None or np.isnan(value):
        return "–"
    return np.format_float_positional(value, digits, fractional=False, trim="-").replace("-", "−")


def rows_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.to_dict("records"))


def quantity(results: Results) -> str:
    """The axis label of the mappings' values."""
    if not results.mappings:
        return "Label (its own unit)"
    return f"S_map ({results.mappings.summary.unit or 'Kullback-Leibler, no unit'})"

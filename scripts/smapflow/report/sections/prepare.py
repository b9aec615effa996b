"""The report on what was read."""

from typing import Any

from smapflow.results import Results
from smapflow.settings import System

FIGURES = ()


def context(results: Results, settings: System) -> dict[str, Any]:
    return {}

"""The files that a config names."""

import glob
import os
import re
from pathlib import Path
from typing import Any

from smapflow.errors import InputError

_LOOKS_LIKE_A_FILE = re.compile(r"\S*/.*|.*\.[A-Za-z]{2,4}")


def existing(path: str) -> str:
    found = Path(os.path.expanduser(path))
    if not found.is_file():
        raise InputError(
            f"there is no file {path}. Paths are relative to the working directory, {Path.cwd()}."
        )
    return str(found)


def selection_or_file(text: str) -> str:
    return existing(text) if _LOOKS_LIKE_A_FILE.fullmatch(text) else text


def runs_of(entries: str | list[Any] | None) -> list[list[str]]:
    """Globs expanded: a run for each file, or for each inner list."""
    runs = []
    for entry in [entries] if isinstance(entries, str) else entries or []:
        if isinstance(entry, str):
            runs += [[path] for path in _matches(entry)]
        else:
            runs.append([path for pattern in entry for path in _matches(pattern)])
    seen = set()
    for path in (path for run in runs for path in run):
        if Path(path).resolve() in seen:
            raise InputError(f"{path} is listed twice, so its frames would be too. List it once.")
        seen.add(Path(path).resolve())
    return runs


def _matches(pattern: str) -> list[str]:
    literal = os.path.expanduser(pattern)
    found = [] if os.path.isfile(literal) else glob.glob(literal, recursive=True)
    return [existing(path) for path in sorted(found, key=_in_natural_order) or [pattern]]


def _in_natural_order(path: str) -> list[str | int]:
    """So that run2 comes before run10."""
    pieces = re.split(r"(\d+)", path)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

"""Reading the user's own variables from a table, an xvg or PLUMED's COLVAR."""

import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.files.text_tables import Table, read_text
from smapflow.frames import Frames
from smapflow.trajectory.energy_files import (
    TIME_COLUMN,
    Series,
    column_listing,
    find_column,
    read_energy_table,
)
from smapflow.trajectory.joining import values_per_frame
from smapflow.units import PS_PER

_COUNTER = re.compile(r"(n?steps?|frames?|index|time)(\s*[(\[].*)?|", re.IGNORECASE)
_FULL_TURNS = {
    re.compile(r"\bdeg(rees?)?\b|°", re.IGNORECASE): 360.0,
    re.compile(r"[(\[]rad(ians?)?[)\]]", re.IGNORECASE): 2 * np.pi,
}
_PLUMED_NUMBER = re.compile(r"([-+]?)(\d+\.?\d*(?:e[-+]?\d+)?)?\*?(pi)?(?:/(\d+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Variable:
    """One of the user's numbers per frame. A `period` makes it an angle."""

    name: str
    values: NDArray[np.float64]
    period: float | None = None


def joined_variables(
    files: list[list[str]], columns: list[str | int], frames: Frames, by_time: bool
) -> list[Variable]:
    """With a value for each prepared frame."""
    read = {path: read_variables(path, columns) for run in files for path in run}
    first_path, (first, _) = next(iter(read.items()))
    for path, (variables, _) in read.items():
        if _described(variables) != _described(first):
            raise InputError(
                f"{path} gives {_described(variables)}, but {first_path} gives {_described(first)}."
                " Give the same variables for every run, and name them in `columns`."
            )

    def series(path: str) -> Series:
        variables, stamps = read[path]
        return Series(np.column_stack([each.values for each in variables]), stamps)

    joined = values_per_frame(files, series, frames, by_time)
    return [replace(each, values=values) for each, values in zip(first, joined.T, strict=True)]


def read_variables(
    path: str, columns: list[str | int]
) -> tuple[list[Variable], NDArray[np.float64] | None]:
    """The `columns` (names, or numbers from 1) or the only one, and the rows' times in ps."""
    table, _ = read_energy_table(path)
    text = "" if path.lower().endswith(".edr") else read_text(path)
    if fields := _plumed_fields(path, text, table):
        table = replace(table, names=["time (ps)" if name == "time" else name for name in fields])
    names = table.names or [f"column {n + 1}" for n in range(table.values.shape[1])]
    chosen = [find_column(path, table, column) for column in columns] or [_only_column(path, table)]
    variables = [
        Variable(names[n], _finite(path, table, n, names[n]), _period(path, text, names[n]))
        for n in dict.fromkeys(chosen)
    ]
    for column, name in enumerate(names):
        if time := TIME_COLUMN.fullmatch(name):
            return variables, _finite(path, table, column, name) * PS_PER[time["unit"].lower()]
    return variables, None


def _described(variables: list[Variable]) -> str:
    return ", ".join(
        repr(each.name) + (f" with the period {each.period:g}" if each.period else "")
        for each in variables
    )


def _plumed_fields(path: str, text: str, table: Table) -> list[str]:
    """A restart repeats the header, and may have been given another PRINT line."""
    headers = {" ".join(line.split()) for line in re.findall(r"(?m)^\s*#!\s*FIELDS(.*)", text)}
    fields = next(iter(headers), "").split()
    if len(headers) > 1:
        raise InputError(
            f"{path} changes its FIELDS on the way ({'; '.join(sorted(headers))}). Split it there,"
            " and list the pieces as the parts of one run."
        )
    if headers and len(fields) != table.values.shape[1]:
        raise InputError(
            f"{path} names {len(fields)} FIELDS, but has {table.values.shape[1]} columns. Give the"
            " file as PLUMED wrote it."
        )
    return fields


def _only_column(path: str, table: Table) -> int:
    columns = table.measured
    if len(table.names) > 1:
        is_value = [
            not (_COUNTER.fullmatch(name) or TIME_COLUMN.fullmatch(name)) for name in table.names
        ]
        columns = [column for column in columns if is_value[column]]
    if len(columns) != 1:
        raise InputError(
            f"{path} has {len(columns)} columns of values. Its columns are"
            f" {column_listing(table)}. Name"
            " one or more in `observable: {columns: [...]}`."
        )
    return columns[0]


def _finite(path: str, table: Table, column: int, name: str) -> NDArray[np.float64]:
    values = table.column(column)
    if not np.isfinite(values).all():
        raise InputError(
            f"{path}: value {np.isfinite(values).argmin() + 1} of {name!r} is missing or not"
            " finite. Correct it, or drop that frame from this file and the trajectory."
        )
    return values


def _period(path: str, text: str, name: str) -> float | None:
    """From PLUMED's limits, or from a unit of angle in the column's name or on an xvg's axis."""
    limits = dict(re.findall(rf"(?m)^\s*#!\s*SET\s+(min|max)_{re.escape(name)}\s+(\S+)", text))
    if len(limits) == 2:
        return _plumed_number(path, limits["max"]) - _plumed_number(path, limits["min"])
    label = " ".join([name, *re.findall(r'(?m)^@\s*yaxis\s+label\s+"(.*)"', text)])
    return next((turn for unit, turn in _FULL_TURNS.items() if unit.search(label)), None)


def _plumed_number(path: str, word: str) -> float:
    """Such as -pi, 2pi or 0.5."""
    if not (parts := _PLUMED_NUMBER.fullmatch(word)):
        raise InputError(f"{path}: the limit {word!r} of a periodic variable is no number. Fix it.")
    sign, factor, pi, divisor = parts.groups("")
    return float(sign + (factor or "1")) * (np.pi if pi else 1) / int(divisor or 1)

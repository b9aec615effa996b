"""Reading energies as engines and spreadsheets write them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.files.text_tables import Table, read_numbers, read_text
from smapflow.units import KJ_PER_MOL_PER, PS_PER

TIME_COLUMN = re.compile(r"(time|t)[\s_]*[(\[/]?\s*(?P<unit>[fpnuµμm]s)\s*[)\]]?", re.IGNORECASE)
_NOT_ENERGY = re.compile(
    r"(n?steps?|ts|frames?|index|time|temp\w*|t|n|i|progress|speed|elapsed)([^a-z].*)?",
    re.IGNORECASE,
)
_POTENTIAL = re.compile(
    r"(potential([\s_]*energy)?|e_?pt?ot|pe|poteng)([\s_]*([(\[].*|kj.*|kcal.*))?", re.IGNORECASE
)
# As words of a column's name, with or without the E or U that engines put before them.
_OTHER_QUANTITY = re.compile(
    r"\b[eu]?(kin(etic)?|ktot|ke|ek|conserved|enthalpy|hamiltonian"
    r"|tot(al)?(?!.*\b[eu]?pot)|(non ?)?bond(s|ed)?|angles?|dih(ed\w*)?|torsion\w*"
    r"|impr\w*|cmap|u b|urey|ryckaert|restraints?|rest|lj|lennard|vd ?w\w*|waals|disper\w*"
    r"|coul\w*|elec\w*|eel|nb|gb|pb|surf|solvation"
    r"|temp(erature)?|pres(sure)?|volume|density)\b"
)
_LONGEST_NAME = 4  # words. A longer line above a lone column is a title.


@dataclass(frozen=True)
class Series:
    """Values in file order, with their time stamps in ps if the file has them."""

    values: NDArray[np.float64]
    stamps: NDArray[np.float64] | None
    from_openmm: bool = False  # whose trajectories do not share the clock of its logs


def read_energies(
    path: str, unit: str | None = None, columns: list[str | int] | None = None
) -> Series:
    """In kJ/mol: the sum of `columns` (names, or numbers from 1), or else the potential energy."""
    table, file_unit = read_energy_table(path)
    from_openmm = any("(kJ/mole)" in name for name in table.names)
    chosen = (
        [find_column(path, table, column) for column in columns]
        if columns
        else [_potential(path, table)]
    )
    factors = [
        KJ_PER_MOL_PER[
            _unit(path, unit, file_unit or _unit_in(table.names[column] if table.names else ""))
        ]
        for column in chosen
    ]
    energies = np.column_stack(list(map(table.column, chosen))) @ factors
    if not np.isfinite(energies).all():
        raise InputError(
            f"{path}: energy {np.isfinite(energies).argmin() + 1} of {len(energies)} is missing or"
            " NaN. Correct it, or drop that frame from this file and the trajectory."
        )
    for column, name in enumerate(table.names):
        if time := TIME_COLUMN.fullmatch(name):
            if not np.isfinite(table.column(column)).all():
                raise InputError(f"{path}: the column {name!r} has a missing time. Correct it.")
            return Series(
                energies, table.column(column) * PS_PER[time["unit"].lower()], from_openmm
            )
    return Series(energies, None, from_openmm)


def read_energy_table(path: str) -> tuple[Table, str | None]:
    """The file's columns, and the unit that its format fixes."""
    if Path(path).suffix.lower() == ".edr":
        return _edr(path), "kJ/mol"
    text = read_text(path)
    if re.search(r"^ETITLE:", text, re.MULTILINE):
        return _namd_log(path, text), "kcal/mol"
    if re.search(r"^ NSTEP =", text, re.MULTILINE):
        return _amber_mdout(text), "kcal/mol"
    if re.search(r"^@\s*(xaxis|s0|TYPE)", text, re.MULTILINE):
        return _xvg(path, text)
    return read_numbers(path), None


def _edr(path: str) -> Table:
    import pyedr

    try:
        terms = pyedr.edr_to_dict(path)
    except Exception:  # the reader raises every kind
        raise InputError(
            f"{path} cannot be read as a GROMACS energy file. Copy it again, or give an xvg."
        ) from None
    return Table(
        ["Time (ps)" if name == "Time" else name for name in terms],
        np.column_stack(list(terms.values())),
    )


def _xvg(path: str, text: str) -> tuple[Table, str | None]:
    def label(axis: str) -> str:
        return "".join(re.findall(rf'^@\s*{axis}\s+label\s+"(.*)"', text, re.MULTILINE)[:1])

    table = read_numbers(path)
    values = table.values
    names = [label("xaxis"), *re.findall(r'^@\s*s\d+\s+legend\s+"(.*)"', text, re.MULTILINE)]
    names += [f"column {column + 1}" for column in range(len(names), values.shape[1])]
    return replace(table, names=names[: values.shape[1]]), _unit_in(label("yaxis"))


def _amber_mdout(text: str) -> Table:
    # Averages and fluctuations are printed like steps, after a banner.
    steps = re.sub(
        r"(A V E R A G E S|R M S  F L U C T|DV/DL, AVERAGES).*?NSTEP =", "", text, flags=re.DOTALL
    )
    rows = [
        {
            name.strip(): _float(value)
            for name, value in re.findall(r"(\S[^=\n]*?)\s*=\s*(\S+)", block)
        }
        for block in re.findall(r"^ (NSTEP =.*?)^ -{20}", steps, re.MULTILINE | re.DOTALL)
    ]
    names = list(rows[0]) if rows else []
    return Table(
        names,
        np.array([[row.get(name, np.nan) for name in names] for row in rows]).reshape(
            len(rows), len(names)
        ),
    )


def _namd_log(path: str, text: str) -> Table:
    names = re.findall(r"^ETITLE:(.*)", text, re.MULTILINE)[0].split()
    rows = [line.split() for line in re.findall(r"^ENERGY:(.*)\n", text, re.MULTILINE)]
    values = np.array([[_float(cell) for cell in row] for row in rows if len(row) == len(names)])
    timestep = re.search(r"^Info: TIMESTEP\s+(\S+)", text, re.MULTILINE)
    if not len(values) or not timestep:
        raise InputError(f"{path} lacks NAMD's ENERGY or TIMESTEP lines. Give the complete log.")
    return Table(
        ["Time (fs)", *names], np.column_stack([values[:, 0] * float(timestep[1]), values])
    )


def _float(cell: str) -> float:
    """Fortran prints stars for a number that overflows its field."""
    try:
        return float(cell)
    except ValueError:
        return np.nan


def column_listing(table: Table) -> str:
    return ", ".join(map(repr, table.names)) or f"1 to {table.values.shape[1]}, without names"


def find_column(path: str, table: Table, column: str | int) -> int:
    if isinstance(column, int) and column <= table.values.shape[1]:
        return column - 1
    for index, name in enumerate(table.names):
        if str(column).lower() in (name.lower(), re.sub(r"\s*[(\[].*", "", name).lower()):
            return index
    raise InputError(f"{path} has no column {column!r}. Its columns are {column_listing(table)}.")


def _potential(path: str, table: Table) -> int:
    columns = table.measured
    if len(table.names) > 1:
        named = [column for column, name in enumerate(table.names) if _POTENTIAL.fullmatch(name)]
        columns = named or [
            column for column in columns if not _NOT_ENERGY.fullmatch(table.names[column])
        ]
    if len(columns) != 1:
        raise InputError(
            f"{path} does not say which column is the protein's potential energy. Its columns are "
            f"{column_listing(table)}. Name one, or several to sum, in"
            " `energies: {columns: [...]}`."
        )
    name = table.names[columns[0]] if table.names else ""
    if _names_another_quantity(name):
        raise InputError(
            f"{path} holds {name!r}, which is not the potential energy. Remove `energies` to have"
            " that recomputed, or give a file with it. If you do mean this column, set"
            f" `energies: {{columns: [{columns[0] + 1}]}}`."
        )
    return columns[0]


def _names_another_quantity(name: str) -> bool:
    bare = re.sub(r"[(\[].*|\b(in )?k(J|j|cal)\b.*", "", name)
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", bare).lower())
    return len(words) <= _LONGEST_NAME and bool(_OTHER_QUANTITY.search(" ".join(words)))


def _unit_in(label: str) -> str | None:
    return next(
        (unit for unit in KJ_PER_MOL_PER if unit.partition("/")[0].lower() in label.lower()), None
    )


def _unit(path: str, configured: str | None, in_file: str | None) -> str:
    if configured and in_file and configured != in_file:
        raise InputError(
            f"{path} is in {in_file}, but the config says {configured}. Remove `unit` or"
            " correct it."
        )
    unit = configured or in_file
    if unit is None:
        raise InputError(
            f"{path} does not state its unit. Add `unit: kJ/mol` or `unit: kcal/mol` to `energies`."
        )
    return unit

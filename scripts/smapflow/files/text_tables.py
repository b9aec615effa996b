"""Tables of numbers as people save them: from scripts, spreadsheets or by hand."""

import csv
import io
import os
import re
import unicodedata
from dataclasses import dataclass, field
from itertools import filterfalse

import numpy as np
from numpy.lib.npyio import DataSource
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.files.storage import FilePath

_SAMPLED_ROWS = 1000

_SPREADSHEET_ERROR = r"#(n/a|value!|div/0!|num!|ref!|name\?)"
_MISSING = re.compile(rf"|-+|na|n/a|nan|null|none|{_SPREADSHEET_ERROR}", re.IGNORECASE)
_NO_ROW = re.compile(rf'[\s,;|"]*+($|(?!{_SPREADSHEET_ERROR})[#@%]|//|```)', re.IGNORECASE)
_TRAILING_COMMENT = re.compile(rf"(\s+(?!{_SPREADSHEET_ERROR})#|#\s).*", re.IGNORECASE)
_SUMMARY = re.compile(r'[\s"]*(total|sum|mean|average|avg)\b', re.IGNORECASE)
_WORD = re.compile(r'[^\s,;|"\[\]]+')
_NUMBER = re.compile(r"[-+]?(\d+(e[-+]?\d+)?|inf|infinity)|\W*\d*\.\d.*", re.IGNORECASE)
_NUMBER_LIKE = re.compile(r"\W*\d(?!\d*[:/-]\d)")  # even if spoilt, but no clock or date
_COMMA_DECIMAL = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([.' ]\d{3})+),\d+([eE][-+]?\d+)?")
_POINT_DECIMAL = re.compile(r"[-+]?[\d,' ]*\.\d+([eEdD][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_THOUSANDS_MARK = re.compile(r"(?<=\d)(,(?=\d{3}\b.*\.)|[' ](?=\d{3}\b))")
_SWAPPED_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Table:
    """`values` is (rows, columns), NaN where a cell is no number. `names` needs a header."""

    names: list[str]
    values: NDArray[np.float64]
    faults: dict[int, str] = field(default_factory=dict)  # by column, its first spoilt cell

    @property
    def measured(self) -> list[int]:
        """The columns of numbers, less a first one that only counts rows or time."""
        filled = ~np.isnan(self.values)
        steps = np.diff(self.values[np.isfinite(self.values[:, 0]), 0])
        is_counter = self.values.shape[1] > 1 and filled[:, 0].any() and (steps > 0).all()
        columns = {*np.flatnonzero(filled.any(axis=0)).tolist(), *self.faults}
        return sorted(columns - {0} if is_counter else columns)

    def column(self, index: int) -> NDArray[np.float64]:
        """A column that is to be used, and so may hold no spoilt cell."""
        if index in self.faults:
            raise InputError(self.faults[index])
        return self.values[:, index]


@dataclass(frozen=True)
class _Rows:
    path: FilePath
    lines: list[str]
    numbers: list[int]  # of the lines in the file, from 1
    headers: list[str]  # the lines that may name the columns, the likeliest first

    @property
    def sample(self) -> list[str]:
        """Evenly spaced lines, from the first, by which to judge how the file is written."""
        return self.lines[:: len(self.lines) // _SAMPLED_ROWS + 1]

    def place(self, row: int | np.integer) -> str:
        return f"{self.path}, line {self.numbers[row]}"


def read_text(path: FilePath) -> str:
    """UTF-8 text, which may be packed as .gz, .bz2 or .xz."""
    try:
        with DataSource().open(os.path.abspath(path), "rb") as file:
            text = io.TextIOWrapper(file, "utf-8-sig", errors="replace").read()
    except Exception as error:  # each unpacker raises its own kinds
        raise InputError(f"{path} cannot be read ({error}). Copy it again.") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text or CSV in UTF-8.")
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("\x1a", "")


def read_numbers(path: FilePath) -> Table:
    """Columns of numbers, under any title, comments and header."""
    import pandas as pd

    rows = _read_rows(path)
    separator = _separator(rows)
    lines = rows.lines
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    _refuse_broken_rows(rows, lines, separator)
    sample = [_split(line, separator) for line in rows.sample]
    _refuse_doubtful_first_row(rows, sample)
    decimal = _decimal_mark(path, sample)
    frame = pd.read_csv(
        io.StringIO("\n".join(lines)),
        sep=separator,
        decimal=decimal,
        header=None,
        skipinitialspace=True,
        low_memory=False,
    )
    faults = {}
    for column, cells in frame.select_dtypes(exclude="number").items():
        numbers = {cell: _number(str(cell), decimal) for cell in cells.dropna().unique()}
        frame[column] = cells.map(numbers)
        spoilt = [cell for cell, number in numbers.items() if number is None]
        if spoilt and any(_NUMBER_LIKE.match(str(cell)) for cell in numbers):
            faults[column] = (
                f"{rows.place((cells == spoilt[0]).argmax())}: {spoilt[0]!r} is not a number like"
                f" -12{decimal}5. Correct it, or start the line with #."
            )
    return Table(_names(rows, separator, frame.shape[1]), frame.to_numpy(np.float64), faults)


def read_column(path: FilePath) -> NDArray[np.float64]:
    """One number per row, beside text or a row counter at most."""
    table = read_numbers(path)
    columns = [table.column(index) for index in table.measured]
    if len(columns) != 1:
        raise InputError(f"{path} has {len(columns)} columns of values. Give one value per line.")
    is_finite = np.isfinite(columns[0])
    if not is_finite.all():
        raise InputError(
            f"{path}: value {is_finite.argmin() + 1} is missing or not finite. Correct it."
        )
    return columns[0]


def read_index_rows(path: FilePath) -> list[list[int]]:
    """The whole numbers on each line, whatever separates them."""
    rows = _read_rows(path)
    words = [_WORD.findall(line) for line in rows.lines]
    for row, line in enumerate(words):
        if wrong := next(filterfalse(_is_index, line), None):
            raise InputError(
                f"{rows.place(row)}: {wrong!r} is not an atom index. Give whole numbers only, and"
                " start any other line with #."
            )
    return [[int(float(word)) for word in line] for line in words]


def _is_index(word: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+(\.\d*)?([eE]\+?\d+)?", word)) and float(word).is_integer()


def _read_rows(path: FilePath) -> _Rows:
    lines = read_text(path).split("\n")
    kept = {
        number: _TRAILING_COMMENT.sub("", line) if "#" in line else line
        for number, line in enumerate(lines, 1)
        if not _NO_ROW.match(line)
    }
    last = next(reversed(kept.values()), "")
    starts = (
        number for number, line in kept.items() if _is_row(line, kept.get(number + 1, ""), last)
    )
    start = next(starts, None)
    if start is None:
        raise InputError(f"{path} has no row of numbers. Give one row per line, numbers only.")
    titles = {kept.pop(number) for number in range(start) if number in kept}
    # Joined files repeat their header.
    numbers = [number for number, line in kept.items() if line not in titles]
    return _Rows(path, [kept[number] for number in numbers], numbers, _headers(lines[: start - 1]))


def _shape(line: str) -> str:
    """A letter for each word: n for a number, and t for text."""
    words = [word for word in _WORD.findall(line) if not _MISSING.fullmatch(word)]
    return "".join("n" if _NUMBER.fullmatch(word) else "t" for word in words)


def _is_row(line: str, below: str, last_row: str) -> bool:
    """Shaped like the last row, or mostly numbers. A row must not be skipped as a title."""
    shape, row_shape = _shape(line), _shape(last_row)
    if row_shape.count("n") > 1 and (shape.startswith(row_shape) or shape.endswith(row_shape)):
        return True
    same_marks = all((mark in line) == (mark in last_row) for mark in ",;\t")
    if "t" not in shape or ("n" in shape and shape == row_shape and same_marks):
        return True
    # "Run 3" is a title, but "run1,3" may be a row, and so may "best 3" above "5".
    is_phrase = re.search(r"[^\d,;] \d", line) and not re.search(r"[,.]\d", line)
    is_title = set(_shape(below)) == {"t"} or (is_phrase and not below.strip().isdigit())
    return shape.count("n") >= shape.count("t") + bool(is_title)


def _headers(preamble: list[str]) -> list[str]:
    """PLUMED's list of fields, the last line above the rows, and the last that is no comment."""
    lines = [line.rstrip() for line in preamble if _WORD.search(line)]
    fields = [line.removeprefix("#! FIELDS") for line in lines if line.startswith("#! FIELDS")]
    plain = [line for line in lines if not _NO_ROW.match(line)]
    return [line.lstrip("#%/ ") for line in fields[-1:] + lines[-1:] + plain[-1:]]


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        # A unit in brackets belongs to the name before it.
        cells = re.findall(r'"[^"]*"|\S+(?:\s+[(\[][^\d)\]]*[)\]])?', line)
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip('" \t') for cell in cells]


def _separator(rows: _Rows) -> str:
    """Pandas would take decimal commas for separators, so it has to be told."""
    lines = [re.sub(r'"[^"]*"', '""', line) for line in rows.sample]
    for separator in ";\t|":
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    words = " ".join(lines).split()
    if not all(_COMMA_DECIMAL.fullmatch(word) for word in words if "," in word):
        return ","
    # "12,5" is two numbers if the header names two, or the first counts the rows.
    if len(words) == len(lines) and all(re.fullmatch(r"-?\d+,\d+", word) for word in words):
        steps = np.diff([float(word.partition(",")[0]) for word in words])
        is_counter = len(steps) > 1 and steps.min() == steps.max() > 0
        if is_counter or any(re.fullmatch(r"[^,]*,[^\s,][^,]*", line) for line in rows.headers):
            return ","
    return " "


def _decimal_mark(path: FilePath, sample: list[list[str]]) -> str:
    cells = [cell for row in sample for cell in row]
    commas = list(filter(_COMMA_DECIMAL.fullmatch, cells))
    if len(commas) <= len(list(filter(_POINT_DECIMAL.fullmatch, cells))):
        return "."
    if all(map(_MAYBE_THOUSANDS.fullmatch, commas)):
        raise InputError(
            f"{path}: the comma in {commas[0]} could mark decimals or thousands. "
            "Save the file with decimal points and no thousands marks."
        )
    return ","


def _number(cell: str, decimal: str) -> float | None:
    """What pandas leaves as text: thousands marks, Fortran's exponents, or no number at all."""
    if _MISSING.fullmatch(cell.strip()):
        return np.nan
    digits = _THOUSANDS_MARK.sub("", cell.translate(_SWAPPED_MARKS) if decimal == "," else cell)
    try:
        return float(
            digits.lower().replace("d", "e") if "." in digits else digits.replace("_", "?")
        )
    except ValueError:
        return None


def _names(rows: _Rows, separator: str, width: int) -> list[str]:
    for header in rows.headers:
        names = [header.strip('",;')] if width == 1 else _split(header, separator)
        if separator != " " and len(names) > 1 and not any(names[width:]):
            names = (names + [""] * width)[:width]
        if len(names) == width:
            return names
    return []


def _refuse_broken_rows(rows: _Rows, lines: list[str], separator: str) -> None:
    """Pandas would fill a short row silently, and its values may be cut off or shifted."""
    quoted = re.compile(f'(^|[{separator}]) *("[^"]*")+')
    if stray := [
        row for row, line in enumerate(lines) if '"' in line and '"' in quoted.sub("", line)
    ]:
        raise InputError(f"{rows.place(stray[0])}: a quotation mark is out of place. Remove it.")
    if sums := [row for row in range(len(lines))[-5:] if _SUMMARY.match(lines[row])]:
        raise InputError(f"{rows.place(sums[0])} sums up the other rows. Start it with #.")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widths = np.fromiter(map(len, reader), int)
    if row := (widths != widths[0]).argmax():
        raise InputError(
            f"{rows.place(row)}: {widths[row]} values, where line {rows.numbers[0]} has"
            f" {widths[0]}. Correct the wrong line, or start it with #."
        )


def _refuse_doubtful_first_row(rows: _Rows, sample: list[list[str]]) -> None:
    """A first row that is written unlike the others may be a header, a year or a count."""
    only_counts = all(cell.isdigit() for cell in filter(_NUMBER_LIKE.match, sample[0]))
    for top, *below in zip(*sample, strict=False):
        numbers = list(filter(_NUMBER_LIKE.match, below))
        is_name = top[:1].isalpha() and "t" in _shape(top) and len(numbers) > len(below) / 2
        is_count = only_counts and sum(map(str.isdigit, numbers)) < len(numbers) / 2
        if is_name or (is_count and top.isdigit() and top not in below):
            raise InputError(
                f"{rows.place(0)}: {rows.lines[0].strip()!r} could be a header or a row of values."
                " Start a header with #, or write values as numbers with decimals, such as 0.0."
            )

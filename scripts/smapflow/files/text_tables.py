"""Tables of numbers as people save them: from scripts, spreadsheets or by hand."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.files.storage import FilePath

_COMMENT_MARKS = ("#", "@", "%", "//")
_NUMBER = re.compile(r"[-+]?(\.?\d[\d.,' ]*([eEdD][-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_NUMBER_LIKE = re.compile(r"\W*\d")
_COMMA_DECIMAL = re.compile(r"[-+]?\d[\d.' ]*(,\d+)?([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})*")
_ERROR_CELLS = ("#n/a", "#value!", "#div/0!", "#num!", "#ref!", "#name?")
_MISSING = {"", "na", "n/a", "null", "none", "-", *_ERROR_CELLS}
_SPREADSHEET_CHARACTERS = str.maketrans({"\N{MINUS SIGN}": "-", "\x1a": ""})


@dataclass(frozen=True)
class Table:
    """`values` is (rows, columns), NaN where a cell is empty. `names` is empty without a header."""

    names: list[str]
    values: NDArray[np.float64]

    @property
    def measured(self) -> list[int]:
        """The columns with numbers, less a first one that only counts rows or time."""
        filled = np.flatnonzero(~np.isnan(self.values).all(axis=0)).tolist()
        steps = np.diff(self.values[:, 0])
        is_counter = self.values.shape[1] > 1 and (steps > 0).all()
        return [column for column in filled if column or not is_counter]


def read_text(path: FilePath) -> str:
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text or CSV in UTF-8.")
    return unicodedata.normalize("NFKC", text).translate(_SPREADSHEET_CHARACTERS)


def _numbered_lines(path: FilePath) -> tuple[list[str], list[tuple[int, str]]]:
    """The lines before the first row of numbers, and the rows with their line numbers."""
    preamble: list[str] = []
    rows: list[tuple[int, str]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        content = line.strip(' \t,;|"')
        if not content:
            continue
        is_error = content.lower().startswith(_ERROR_CELLS)
        is_comment = content.startswith(_COMMENT_MARKS) and not is_error
        data = re.split(r"(?<=[\d,])\s+#|#\s", line)[0]
        if not rows and (is_comment or not _is_data(data)):
            preamble.append(line)
        elif not is_comment and line not in preamble:  # joined files repeat their header
            rows.append((number, data))
    if not rows:
        raise InputError(f"{path} has no row of numbers. Give one row per line, numbers only.")
    return preamble, rows


def _is_data(line: str) -> bool:
    """Mostly numbers. A row with a spoilt cell must not pass for a header, and be skipped."""
    cells = [cell for cell in re.split(r"[\s,;|\"\[\]]+", line) if cell.lower() not in _MISSING]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    is_count = all(map(str.isdigit, numbers))  # as in the title "Run 3"
    return not cells or 2 * len(numbers) >= len(cells) + is_count


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        # A unit in brackets belongs to the name before it.
        return [
            cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+(?:\s+[(\[][^)\]]*[)\]])?', line)
        ]
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _separator(header: str, lines: list[str]) -> str:
    for separator in ";\t|":
        if all(separator in line for line in lines):
            return separator
    has_comma = any("," in re.sub(r'"[^"]*"', "", line) for line in lines)
    cells = [cell.strip('"') for line in lines for cell in line.split()]
    if has_comma and not all(map(_COMMA_DECIMAL.fullmatch, cells)):
        return ","
    # "12,5" is one number or two. It is two if the first is a counter.
    if has_comma and len(cells) == len(lines) and all("," in cell for cell in cells):
        firsts = [float(cell.partition(",")[0].replace(".", "")) for cell in cells]
        steps = set(np.diff(firsts))
        has_two_names = len(_split(header, ",")) == 2
        if min(steps, default=1) > 0 and (has_two_names or (len(steps) == 1 and len(cells) > 2)):
            return ","
    return " "


def _decimal_mark(path: FilePath, cells: list[str]) -> str:
    with_comma = [cell for cell in cells if "," in cell]
    if not with_comma or any(cell.rfind(".") > cell.rfind(",") for cell in with_comma):
        return "."
    if all(_THOUSANDS.fullmatch(cell) for cell in with_comma):
        raise InputError(
            f"{path}: the comma in {with_comma[0]} could mark decimals or thousands. "
            "Save the file with decimal points and no thousands marks."
        )
    return ","


def _number(path: FilePath, line: int, cell: str, decimal_mark: str) -> float:
    if cell.lower() in _MISSING:
        return np.nan
    if decimal_mark == ",":
        digits = re.sub(r"\.(?=\d{3}\b.*,)|[' ]", "", cell).replace(",", ".")
    else:
        digits = re.sub(r"(?<=\d)[,' ](?=\d{3}\b)", "", cell)
    try:
        return float(digits.lower().replace("d", "e"))
    except ValueError:
        raise InputError(
            f"{path}, line {line}: {cell!r} is not a number. Correct it, or start the line with #."
        ) from None


def read_numbers(path: FilePath) -> Table:
    """Columns of numbers, under any title, comments and header. Text columns are NaN."""
    preamble, rows = _numbered_lines(path)
    header = preamble[-1].strip().lstrip("#%/ ") if preamble else ""
    separator = _separator(header, [line for _, line in rows])
    cells = [_split(line, separator) for _, line in rows]
    for (number, _), row in zip(rows, cells, strict=True):
        if len(row) != len(cells[0]):
            raise InputError(
                f"{path}, line {number}: {len(row)} values, where line {rows[0][0]} has"
                f" {len(cells[0])}. Complete the line, or start it with #."
            )
    width = len(cells[0])
    numeric = [
        column for column in range(width) if any(_NUMBER_LIKE.match(row[column]) for row in cells)
    ]
    mark = _decimal_mark(path, [row[column] for row in cells for column in numeric])
    values = np.full((len(rows), width), np.nan)
    values[:, numeric] = [
        [_number(path, number, row[column], mark) for column in numeric]
        for (number, _), row in zip(rows, cells, strict=True)
    ]
    names = [header.strip('",;')] if width == 1 and header else _split(header, separator)
    names += [""] * (width - len(names) if separator != " " and len(names) > 1 else 0)
    return Table(names if len(names) == width else [], values)


def read_column(path: FilePath) -> NDArray[np.float64]:
    """One number per row, beside text or a row counter at most."""
    table = read_numbers(path)
    values = table.values[:, table.measured]
    if values.shape[1] != 1:
        raise InputError(
            f"{path} has {values.shape[1]} columns of values. Give one value per line."
        )
    if not np.isfinite(values).all():
        raise InputError(
            f"{path}: value {np.isfinite(values).argmin() + 1} is missing or not finite."
            " Correct it."
        )
    return values[:, 0]


def read_index_rows(path: FilePath) -> list[list[int]]:
    """The whole numbers on each line, whatever separates them."""
    rows = []
    for number, line in _numbered_lines(path)[1]:
        cells = re.findall(r"[^\s,;|\"\[\]]+", line)
        wrong = [
            cell
            for cell in cells
            if not re.fullmatch(r"[-+]?\d+(\.\d*)?([eE]\+?\d+)?", cell) or float(cell) % 1
        ]
        if wrong:
            raise InputError(
                f"{path}, line {number}: {wrong[0]!r} is not an atom index. Give whole numbers."
            )
        rows.append([int(float(cell)) for cell in cells])
    return rows

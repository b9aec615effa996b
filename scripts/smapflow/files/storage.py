"""Files that smapflow writes. Each appears whole or not at all, and none holds a pickle."""

import csv
import dataclasses
import json
import math
import os
import re
import shutil
import threading
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError

FORMAT_VERSION = 2
_FORMULA = re.compile(r"'*\s*[-+=@](?!\d+[A-Za-z]?$)")  # a residue may be number -1
# NumPy parses a file's header with `ast`, which Python 3.11 cannot run in two threads at once.
_LOADING = threading.Lock()

FilePath: TypeAlias = str | os.PathLike[str]
Record = TypeVar("Record")


def check_format(path: FilePath, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a newer smapflow (format {version}). Upgrade to open it."
        )


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A temporary file or folder that becomes `path` once the block has finished."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.with_name(f".partial-{final.name}")
    _remove(partial)  # what a killed job left
    try:
        yield partial
        if final.is_dir():
            _remove(final)
        partial.replace(final)
    finally:
        _remove(partial)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def plain(value: Any) -> Any:
    """`value` in JSON's types, with None for NaN and infinity."""
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_summary(path: FilePath, summary: Any) -> None:
    fields = {"format": FORMAT_VERSION, **plain(summary)}
    write_text(path, json.dumps(fields, indent=1, ensure_ascii=False) + "\n")


def read_summary(path: FilePath) -> dict[str, Any]:
    summary: dict[str, Any] = json.loads(Path(path).read_text(encoding="utf-8"))
    check_format(path, summary.pop("format"))
    return summary


def _cells(column: Iterable[Any]) -> Iterator[Any]:
    for value in column.tolist() if isinstance(column, np.ndarray) else map(plain, column):
        if isinstance(value, list):
            yield " ".join(map(str, value))
        elif isinstance(value, str):
            yield f"'{value}" if _FORMULA.match(value) else value
        else:
            yield None if value != value else value


def unguarded(cell: str) -> str:
    """The text of a cell, without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_table(path: FilePath, columns: Mapping[str, Iterable[Any]]) -> None:
    """Tab-separated columns. An array in a cell is space-separated, and NaN is left empty."""
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*map(_cells, columns.values()), strict=True))


def write_arrays(path: FilePath, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, format=FORMAT_VERSION, allow_pickle=False, **arrays)


def read_arrays(path: FilePath) -> dict[str, Any]:
    with _LOADING, np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    check_format(path, arrays.pop("format"))
    return arrays


def open_array(path: FilePath) -> NDArray[np.float32]:
    """A .npy file, read as its rows are asked for."""
    with _LOADING:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def save(path: FilePath, record: Any) -> None:
    """Store a dataclass of arrays, numbers, strings and lists of those as .npz."""
    write_arrays(
        path, {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    )


def restore(kind: type[Record], arrays: Mapping[str, Any]) -> Record:
    """The dataclass `kind` from arrays named as its fields."""
    fields = {
        name: arrays[name] if "ndarray" in repr(hint).lower() else arrays[name].tolist()
        for name, hint in typing.get_type_hints(kind).items()
    }
    return kind(**fields)


def load(path: FilePath, kind: type[Record]) -> Record:
    return restore(kind, read_arrays(path))


class GrowingArray:
    """A float32 .npy file written a row at a time, inside a `with` block."""

    def __init__(self, path: FilePath, row_shape: tuple[int, ...]) -> None:
        self._path, self._row_shape, self._rows = path, row_shape, 0

    def __enter__(self) -> "GrowingArray":
        self._stack = ExitStack()
        self._file = self._stack.enter_context(
            self._stack.enter_context(replacing(self._path)).open("wb")
        )
        self._stack.callback(self._write_header)
        self._write_header()
        self._start = self._file.tell()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def put(self, row: int, values: NDArray[np.float32]) -> None:
        """Append, or go back to an earlier row and drop those after it."""
        if row < self._rows:
            self._file.truncate(self._file.seek(self._start + row * values.nbytes))
        self._file.write(values.tobytes())
        self._rows = row + 1

    def _write_header(self) -> None:
        # NumPy pads the header, so that it keeps its length as the first axis grows.
        self._file.seek(0)
        header = {"descr": "<f4", "fortran_order": False, "shape": (self._rows, *self._row_shape)}
        np.lib.format.write_array_header_1_0(self._file, header)

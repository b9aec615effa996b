"""Handing a user's file to a library: unpacked, and under the ending of what it holds."""

import bz2
import gzip
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from smapflow.errors import InputError, reason
from smapflow.files.storage import FilePath

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_SYNONYMS = {".ent": ".pdb", ".mmcif": ".cif", ".pdbx": ".cif", ".hdf5": ".h5"}
# Amber's and CHARMM's users give several formats the same endings: .crd, .mdcrd, .trj and .top.
_BEGINNINGS = {
    ".nc": re.compile(rb"CDF[\x01\x02]"),
    ".dcd": re.compile(rb"(?s).{4}CORD"),
    ".parm7": re.compile(rb"%VERSION"),
    ".mdcrd": re.compile(rb".*\n([ \d-]{4}\.\d{3}){10}\r?\n"),
}


@contextmanager
def unpacked(path: FilePath) -> Iterator[Path]:
    """The file in a folder of its own, since readers write offsets and locks beside it."""
    given = Path(path)
    unpack = _UNPACKERS.get(given.suffix.lower())
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / "input"
        if unpack:
            with unpack(given) as packed, plain.open("wb") as file:
                shutil.copyfileobj(packed, file)
        else:
            plain.symlink_to(given.resolve(strict=True))
        yield plain.rename(plain.with_suffix(_true_ending(plain, stated_ending(given))))


def is_packed(path: FilePath) -> bool:
    return Path(path).suffix.lower() in _UNPACKERS


def true_ending(path: FilePath) -> str:
    """The usual ending of what the file holds."""
    with unpacked(path) as plain:
        return plain.suffix


def stated_ending(path: FilePath) -> str:
    """The ending before any .gz or .bz2, in lower case."""
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in _UNPACKERS else name).suffix


def _true_ending(path: Path, stated: str) -> str:
    with path.open("rb") as file:
        beginning = file.read(256)
    found = (ending for ending, pattern in _BEGINNINGS.items() if pattern.match(beginning))
    return next(found, _SYNONYMS.get(stated, stated))


@contextmanager
def refusing(path: FilePath, kind: str, cure: str) -> Iterator[None]:
    """Turns a library's failure to read a file into a sentence."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the readers raise every kind
        stand_in = re.escape(tempfile.gettempdir()) + r"/tmp\w+/\w+\.\w+"
        cause = re.sub(stand_in, lambda _: str(path), reason(error))
        raise InputError(f"{path} cannot be read as a {kind} ({cause}). {cure}") from None

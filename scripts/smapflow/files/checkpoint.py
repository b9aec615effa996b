"""The state of a long loop, from which it resumes after a kill."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from smapflow.errors import InputError, reason
from smapflow.files.storage import FilePath, read_arrays, write_arrays

log = logging.getLogger(__name__)


def fingerprint(*inputs: Any) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, np.ndarray):
            digest.update(repr(item.shape).encode())
            digest.update(np.ascontiguousarray(item).data)
        else:
            digest.update(repr(item).encode())
    return digest.hexdigest()


class Checkpoint:
    """The state of a loop, resumed only by a loop with the same `inputs`. No path, no file."""

    def __init__(self, path: FilePath | None, *inputs: Any) -> None:
        self._path = Path(path) if path else None
        self._fingerprint = fingerprint(*inputs) if path else ""

    def load(self) -> dict[str, Any] | None:
        if not (self._path and self._path.exists()):
            return None
        try:
            state = read_arrays(self._path)
        except InputError:
            raise
        except Exception as error:  # a damaged archive raises every kind
            log.info("%s is damaged (%s): starting afresh.", self._path, reason(error))
            return None
        if state.pop("fingerprint", None) != self._fingerprint:
            log.info("%s is from other inputs or settings: starting afresh.", self._path)
            return None
        log.info("Resuming from %s.", self._path)
        return state

    def save(self, state: Mapping[str, Any]) -> None:
        if self._path:
            write_arrays(self._path, {"fingerprint": self._fingerprint, **state})

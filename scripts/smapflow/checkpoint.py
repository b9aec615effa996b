"""What every long loop needs: progress in the log, and a way to resume after a kill."""

import hashlib
import logging
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from smapflow.storage import FilePath, read_arrays, write_arrays

# On a timer, since a cluster's warning of the time limit does not always arrive.
INTERVAL_SECONDS = 20.0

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


class Progress:
    """Logs the work done and the time left, once an interval."""

    def __init__(self, unit: str, total: int, done: int = 0) -> None:
        self._unit, self.total, self._done_at_start = unit, total, done
        self._started = self._reported = time.monotonic()

    def report(self, done: int, detail: str = "") -> bool:
        """Whether an interval has passed, which makes it time for a checkpoint too."""
        now = time.monotonic()
        if now - self._reported < INTERVAL_SECONDS:
            return False
        self._reported = now
        pace = (now - self._started) / max(done - self._done_at_start, 1)
        left = pace * max(self.total - done, 0)
        log.info(
            "%d of %d %s, about %s left. %s",
            done,
            self.total,
            self._unit,
            timedelta(seconds=round(left)),
            detail,
        )
        return True


class Checkpoint:
    """The state of a loop, resumed only by a loop with the same `inputs`. No path, no file."""

    def __init__(self, path: FilePath | None, *inputs: Any) -> None:
        self._path = Path(path) if path else None
        self._fingerprint = fingerprint(*inputs) if path else ""

    def load(self) -> dict[str, Any] | None:
        if not (self._path and self._path.exists()):
            return None
        state = read_arrays(self._path)
        if state.pop("fingerprint") != self._fingerprint:
            log.info("%s is from other inputs or settings: starting afresh.", self._path)
            return None
        log.info("Resuming from %s.", self._path)
        return state

    def save(self, state: Mapping[str, Any]) -> None:
        if self._path:
            write_arrays(self._path, {"fingerprint": self._fingerprint, **state})

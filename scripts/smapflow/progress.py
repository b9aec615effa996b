"""How far a long loop has come."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

# On a timer, since a cluster's warning of the time limit does not always arrive.
INTERVAL_SECONDS = 20.0

log = logging.getLogger(__name__)


class _Relay(logging.Handler):
    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        self._show(record.getMessage())


@contextmanager
def shown_in(show: Callable[[str], object]) -> Iterator[None]:
    """Hand each report of progress to `show`."""
    relay, level = _Relay(show), log.level
    log.addHandler(relay)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(relay)
        log.setLevel(level)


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

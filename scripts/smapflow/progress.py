"""How far a long loop has come."""

import logging
import time
from datetime import timedelta

# On a timer, since a cluster's warning of the time limit does not always arrive.
INTERVAL_SECONDS = 20.0

log = logging.getLogger(__name__)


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

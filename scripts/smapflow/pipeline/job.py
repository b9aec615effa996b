"""The frame around each rule's script: a log, and errors that read as sentences."""

import errno
import logging
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from smapflow.errors import PROBLEM_MARK, InputError

log = logging.getLogger("smapflow")


@contextmanager
def logged_to(path: str) -> Iterator[None]:
    logging.basicConfig(filename=path, encoding="utf-8", format="%(asctime)s %(message)s")
    logging.captureWarnings(True)
    # A reader that failed to open fails again when it is collected, with a traceback.
    sys.unraisablehook = lambda ignored: log.debug("Ignored: %r", ignored.exc_value)
    log.setLevel(logging.INFO)
    start_up = time.process_time()
    try:
        yield
    except InputError as error:
        _stop(str(error))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _stop("The disk is full. Free some space and run again: finished work is kept.")
        log.exception("Failed.")
        raise
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    log.info(
        "Done: %.2f core-seconds, %.2f of them to start, %.0f MB at the peak.",
        time.process_time(),
        start_up,
        peak,
    )


@contextmanager
def checkpoint_beside(output: str) -> Iterator[Path]:
    """A file that outlives a failed job, as a declared output would not."""
    path = Path(f"{output}.checkpoint")
    yield path
    path.unlink(missing_ok=True)


def _stop(sentence: str) -> None:
    log.error("%s%s", PROBLEM_MARK, sentence)
    sys.exit(PROBLEM_MARK + sentence)

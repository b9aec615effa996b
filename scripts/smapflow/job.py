"""The frame around each rule's script: a log, and errors that read as sentences."""

import errno
import logging
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from smapflow.errors import PROBLEM_MARK, InputError

log = logging.getLogger("smapflow")


@contextmanager
def logged_to(path: str) -> Iterator[None]:
    logging.basicConfig(filename=path, encoding="utf-8", format="%(asctime)s %(message)s")
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    try:
        yield
    except InputError as error:
        _stop(str(error))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _stop("The disk is full. Free some space and run again: finished work is kept.")
        log.exception("Failed.")
        raise
    usage = resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    log.info(
        "Done: %.1f core-seconds, %.0f MB at the peak.", usage.ru_utime + usage.ru_stime, megabytes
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

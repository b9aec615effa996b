"""A step as Snakemake runs it: with a log, and with errors that read as sentences."""

import errno
import logging
import pkgutil
import resource
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from smapflow.errors import PROBLEM_MARK, InputError
from smapflow.files.typed import typed
from smapflow.pipeline.job import Job
from smapflow.settings import System

log = logging.getLogger("smapflow")


def run_rule(snakemake: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback
    order, folder = snakemake.params.order, Path(snakemake.log[0]).parents[1]
    with logged_to(snakemake.log[0]):
        Job(folder, typed(System, order["system"]), snakemake.threads).run(
            pkgutil.resolve_name(":".join(order["step"].rsplit(".", 1))),
            order["wildcards"],
            order["code"],
            promised=[Path(path).relative_to(folder).as_posix() for path in snakemake.output],
        )


@contextmanager
def logged_to(path: str) -> Iterator[None]:
    logging.basicConfig(filename=path, encoding="utf-8", format="%(asctime)s %(message)s")
    logging.captureWarnings(True)
    # A reader that failed to open fails again when it is collected, with a traceback.
    sys.unraisablehook = lambda ignored: log.debug("Ignored: %r", ignored.exc_value)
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
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    log.info("Done: %.2f core-seconds, %.0f MB at the peak.", time.process_time(), megabytes)


def _stop(sentence: str) -> None:
    log.error("%s%s", PROBLEM_MARK, sentence)
    sys.exit(PROBLEM_MARK + sentence)

"""How far a run has come. Snakemake's process works it out, and `smapflow run` shows it."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

WATCHED = "SMAPFLOW_SHOWS_PROGRESS"  # the variable by which `smapflow run` asks for these lines
STATUS_MARK, FOLDER_MARK = "smapflow status: ", "smapflow folder: "
SECONDS_BETWEEN = 1.0
# By file of rules. Any other goes by its own name.
TITLES = {
    "prepare": "reading",
    "scoring": "scoring",
    "search": "searching",
    "mappings": "testing atoms",
}


@dataclass(frozen=True)
class Pending:
    stage: str
    expected_seconds: Callable[[], float]  # changes once the molecule has been read
    is_finished: Callable[[], bool]


def status(jobs: Sequence[Pending], elapsed: float, cores: int) -> str:
    """The jobs done in each unfinished stage, and the time left at the pace so far."""
    seconds = [(job.expected_seconds(), job.is_finished()) for job in jobs]
    total = sum(each for each, _ in seconds) or 1.0
    done = sum(each for each, is_finished in seconds if is_finished)
    # The expected pace counts as a tenth of the run, so that the first jobs do not decide alone.
    pace = (elapsed + 0.1 * total / cores) / (done + 0.1 * total)
    stages: dict[str, list[bool]] = {}
    for job, (_, is_finished) in zip(jobs, seconds, strict=True):
        stages.setdefault(TITLES.get(job.stage, job.stage), []).append(is_finished)
    counts = (f"{name} {sum(own)}/{len(own)}" for name, own in stages.items() if not all(own))
    left = _roughly(pace * (total - done))
    return f"{100 * done / total:3.0f}%, about {left} left: {', '.join(counts) or 'finishing'}"


def watch(jobs: Sequence[Pending], cores: int) -> None:
    started = time.monotonic()
    while True:
        sys.stderr.write(f"{STATUS_MARK}{status(jobs, time.monotonic() - started, cores)}\n")
        time.sleep(SECONDS_BETWEEN)
        if all(job.is_finished() for job in jobs):
            return


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds / 5), 1) * 5} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"

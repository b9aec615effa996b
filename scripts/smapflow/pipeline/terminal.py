"""What the terminal shows of a run: its progress, and then the answer or the problem."""

import os
import shutil
import subprocess
import sys
import textwrap
from collections import deque
from pathlib import Path

from smapflow.errors import PROBLEM_MARK
from smapflow.pipeline.status import FOLDER_MARK, STATUS_MARK, WATCHED

LOG = Path(".snakemake/log/smapflow.log")
PERCENT_PER_LINE = 4  # where lines cannot be overwritten
LAST_LINES = 40


class _Screen:
    """Takes Snakemake's output a line at a time."""

    def __init__(self) -> None:
        self.folders: list[Path] = []
        self.problems: dict[str, None] = {}
        self.last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self.has_run = False
        self._shown = -PERCENT_PER_LINE

    def take(self, line: str) -> None:
        if FOLDER_MARK in line:
            self.folders.append(Path(line.partition(FOLDER_MARK)[2]))
        elif STATUS_MARK in line:
            self._show(line.partition(STATUS_MARK)[2])
        elif PROBLEM_MARK in line:
            self.problems[line[line.index(PROBLEM_MARK) :]] = None
        elif line.startswith("Creating conda environment"):
            print(line, file=sys.stderr)
        else:
            self.last_lines.append(line)

    def _show(self, status: str) -> None:
        self.has_run, percent = True, int(status.partition("%")[0])
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{status[:width]}", end="", file=sys.stderr, flush=True)
        elif percent >= self._shown + PERCENT_PER_LINE:
            self._shown = percent
            print(status, file=sys.stderr)

    def end_progress(self) -> None:
        if self.has_run and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def run_snakemake(arguments: list[str], shows_all: bool) -> int:
    """Listings, such as that of a dry run, come on standard output and pass through."""
    screen = _Screen()
    LOG.parent.mkdir(parents=True, exist_ok=True)
    with (
        subprocess.Popen(
            [sys.executable, "-m", "snakemake", *arguments],
            stderr=None if shows_all else subprocess.PIPE,
            env=os.environ if shows_all else os.environ | {WATCHED: "1"},
            text=True,
            errors="replace",
        ) as process,
        LOG.open("w", buffering=1, encoding="utf-8") as log,
    ):
        try:
            for line in process.stderr or ():
                log.write(line)
                screen.take(line.rstrip("\n"))
            process.wait()
        except KeyboardInterrupt:
            log.write(process.communicate()[1] or "")  # it has the signal too, and stops its jobs
            raise
        finally:
            screen.end_progress()
    _conclude(screen, failed=process.returncode != 0)
    return process.returncode


def _conclude(screen: _Screen, failed: bool) -> None:
    idle = [line for line in screen.last_lines if line.startswith("Nothing to be done")]
    if failed and screen.problems:
        print(*screen.problems, sep="\n", file=sys.stderr)
    elif failed and screen.has_run:
        print(*screen.last_lines, f"The full log is in {LOG}.", sep="\n", file=sys.stderr)
    elif screen.has_run or idle:
        print(*idle, sep="\n", file=sys.stderr)
        print(*map(_answer, screen.folders), sep="\n\n")
    elif screen.last_lines:
        lines = LOG.read_text(encoding="utf-8").splitlines()
        print(*(line for line in lines if FOLDER_MARK not in line), sep="\n", file=sys.stderr)


def _answer(folder: Path) -> str:
    shown = os.path.relpath(folder)
    if not (folder / "answer.txt").is_file():
        return f"The results are in {shown}. The default target adds the report."
    paragraphs = (folder / "answer.txt").read_text(encoding="utf-8").splitlines()
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    lines = (textwrap.fill(paragraph, width) for paragraph in paragraphs if paragraph)
    return "\n".join([f"{folder.name}:", *lines, f"The report is {Path(shown, 'report.html')}"])

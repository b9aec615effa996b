"""Running steps in this process, for a notebook. A step whose results are current is not redone."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from smapflow.pipeline.in_memory import InMemory
from smapflow.pipeline.job import Job, Step
from smapflow.pipeline.provenance import Provenance, job_name
from smapflow.progress import shown_in
from smapflow.settings import System

# The folder lasts no longer than the process, whose code does not change.
_CODE = "in this process"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    settings: System
    cores: int
    in_memory: InMemory
    shows_progress: bool

    def job(self, threads: int | None = None) -> Job:
        return Job(self.folder, self.settings, threads or self.cores, self.in_memory)

    def run(self, step: Step, **wildcards: str) -> None:
        self.run_each(step, [wildcards])

    def run_each(self, step: Step, jobs: Iterable[Mapping[str, str]]) -> None:
        """Side by side on the cores, since the kernels release Python's lock."""
        provenance = Provenance(self.folder, self.settings)
        waiting = [
            wildcards
            for wildcards in jobs
            if not provenance.is_current(job_name(step.__name__, wildcards.values()), _CODE)
        ]
        if not waiting:
            return
        workers = min(self.cores, len(waiting))
        title = (step.__doc__ or step.__name__).splitlines()[0].rstrip(".")
        bar = tqdm(desc=title, total=len(waiting), unit="job", disable=not self.shows_progress)

        def run(wildcards: Mapping[str, str]) -> None:
            self.job(self.cores // workers).run(step, wildcards, _CODE)
            bar.update()

        # One thread for linear algebra, as a rule has, so that sums come in the same order.
        with bar, shown_in(bar.set_postfix_str), threadpool_limits(1, "blas"):
            if workers == 1:  # on this thread, where an interrupt reaches it
                list(map(run, waiting))
            else:
                with ThreadPoolExecutor(workers) as pool:
                    list(pool.map(run, waiting))

"""The workflow's side of a run, in Snakemake's own process: the config, and what each job gets."""

import ast
import dataclasses
import functools
import os
import shutil
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake.io import ancient, local

from smapflow.errors import PROBLEM_MARK, InputError
from smapflow.pipeline.code import code_digest
from smapflow.pipeline.config import resolve
from smapflow.pipeline.config_file import gather
from smapflow.pipeline.costs import Size, prepared_size, request, work
from smapflow.pipeline.layout import PACKAGE
from smapflow.pipeline.provenance import Provenance, job_name
from smapflow.pipeline.status import FOLDER_MARK, WATCHED, Pending, watch

# Every job has this file as an input. It is newer than all results, so Snakemake reruns a job
# unless the file is marked `ancient`, which it is where the job's record still holds.
NOW = ".snakemake/smapflow_started"


class Driver:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow, self._started = workflow, time.time()
        self._is_main, self._paths = workflow.is_main_process, workflow.modifier.path_modifier
        self._is_watched = self._is_main and bool(os.environ.pop(WATCHED, None))
        self._steps: dict[Any, str] = {}  # of each rule
        given = workflow.config_settings
        try:
            # Another workflow that loads this one as a module hands it a config of its own.
            is_handed = workflow.modifier.skip_configfile
            self.config = resolve(config if is_handed else gather(given.configfiles, given.config))
        except InputError as error:
            sys.exit(f"{PROBLEM_MARK}{error}")
        if self._is_main:
            Path(NOW).parent.mkdir(exist_ok=True)
            Path(NOW).write_text(str(self._started))
        for name in self.config.systems if self._is_watched else ():
            print(f"{FOLDER_MARK}{self._folder(name).absolute()}", file=sys.stderr)
        # Without an account, SLURM takes the user's default. The plugin would first ask `sacct`
        # for one, which hangs or is missing on a cluster that keeps no accounts.
        if slurm := sys.modules.get("snakemake_executor_plugin_slurm"):
            vars(slurm)["get_account"] = lambda logger: None
        if self.may_have_gpu:
            os.environ.setdefault("CONDA_OVERRIDE_CUDA", "13.0")  # login nodes have no driver

    @property
    def may_have_gpu(self) -> bool:
        """Decided by what is installed, which login and compute nodes agree on."""
        found = shutil.which("nvidia-smi") or (self.config.cluster.gpus and shutil.which("sbatch"))
        return self.config.device == "cuda" or (self.config.device == "auto" and bool(found))

    @functools.cached_property
    def captions(self) -> dict[str, str | None]:
        """Each figure's docstring, read without importing what draws it."""
        modules = (ast.parse(path.read_bytes()) for path in PACKAGE.glob("report/sections/*.py"))
        functions = (node for module in modules for node in module.body)
        return {f.name: ast.get_docstring(f) for f in functions if isinstance(f, ast.FunctionDef)}

    def equip(self, name: str, rule: Any) -> None:
        """`name` is the rule's own, which a workflow that loads this one may have changed."""
        self._steps[rule] = step = f"smapflow.steps.{Path(rule.snakefile).stem}.{name}"
        # In the order of the paths, as a step takes them.
        keys = sorted(rule.wildcard_names - {"system"}, key=lambda k: rule.output[0].find(f"{{{k}"))
        rule.input_modifier = rule.log_modifier = rule.output_modifier  # a module's `prefix`
        rule.set_log(f"results/{{system}}/logs/{job_name(step, (f'{{{k}}}' for k in keys))}.log")

        def now(wildcards: Any) -> Any:
            job = job_name(step, map(wildcards.get, keys))
            if self._is_main and not self._provenance(wildcards.system).is_current(
                job, code_digest(step)
            ):
                return local(NOW)
            return ancient(local(NOW))

        # Snakemake keeps no track of a parameter that takes `input`. The records do that.
        def order(wildcards: Any, input: Any) -> dict[str, Any]:
            return {
                "library": str(PACKAGE.parent),
                "step": step,
                "code": code_digest(step),
                "wildcards": {key: wildcards[key] for key in keys},
                "system": dataclasses.asdict(self.config.systems[wildcards.system]),
            }

        rule.set_input(now)
        rule.set_params(order=order)
        overridden = rule.workflow.resource_settings._parsed_overwrite_resources.get(rule.name, {})
        on_gpu = bool(rule.ruleinfo.resources and rule.ruleinfo.resources[1].get("gpu"))
        rule.resources.update(self._resources(name, on_gpu))
        rule.resources.update(overridden)

    def start(self) -> None:
        if self._is_watched:
            dag = self._workflow.dag
            in_order = (job for level in dag.toposorted() for job in level if dag.needrun(job))
            jobs = [self._pending(job) for job in in_order if job.rule in self._steps]
            jobs.sort(key=lambda job: [*self._stages()].index(job.stage))
            cores = min(self._workflow.resource_settings.cores or 1, max(len(jobs) // 4, 1))
            threading.Thread(target=watch, args=(jobs, cores), daemon=True).start()

    def finish(self) -> None:
        for name in self.config.systems:
            self._provenance(name).set_aside_outdated(is_complete=False)

    def repeat_problems(self) -> None:
        """Say last what a job said first, since its sentence has scrolled away or was on a node."""
        logs = [
            log for name in self.config.systems for log in self._folder(name).glob("logs/*.log")
        ]
        texts = (log.read_text("utf-8") for log in logs if log.stat().st_mtime >= self._started)
        lines = (line for text in texts for line in text.splitlines() if PROBLEM_MARK in line)
        for problem in dict.fromkeys(line[line.index(PROBLEM_MARK) :] for line in lines):
            print(problem, file=sys.stderr)

    def _folder(self, system: str) -> Path:
        return Path(self._paths.replace_prefix(f"results/{system}"))

    def _stages(self) -> dict[str, None]:
        """The files of rules, in the order in which they were included."""
        return dict.fromkeys(step.split(".")[-2] for step in self._steps.values())

    def _pending(self, job: Any) -> Pending:
        *_, stage, name = self._steps[job.rule].split(".")
        system, folder = (
            self.config.systems[job.wildcards.system],
            self._folder(job.wildcards.system),
        )

        @functools.cache
        def seconds(size: Size) -> float:
            return work(name, system, size, job.wildcards_dict).seconds

        finished = functools.partial(self._workflow.dag.finished, job)
        return Pending(stage, lambda: seconds(prepared_size(folder)), finished)

    def _provenance(self, system: str) -> Provenance:
        return Provenance(self._folder(system), self.config.systems[system])

    def _resources(self, name: str, on_gpu: bool) -> dict[str, Any]:
        """Memory and time by the size of the job, and its place on a cluster."""
        cluster = self.config.cluster

        def amount(kind: str) -> Any:
            def of_job(wildcards: Any, attempt: int) -> int:
                system, folder = (
                    self.config.systems[wildcards.system],
                    self._folder(wildcards.system),
                )
                needed = work(name, system, prepared_size(folder), dict(wildcards.items()))
                asked = request(needed, on_gpu, attempt)
                asked["runtime"] = min(asked["runtime"], round(60 * cluster.most_hours))
                return asked[kind]

            return of_job

        place = {
            "slurm_partition": cluster.gpu_partition if on_gpu else cluster.partition,
            "slurm_account": cluster.account,
        }
        return {
            "mem_mb": amount("mem_mb"),
            "runtime": amount("runtime"),
            **{key: value for key, value in place.items() if value},
        }

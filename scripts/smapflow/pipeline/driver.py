"""The workflow's side of a run, in Snakemake's own process: the config, and what each job gets."""

import ast
import dataclasses
import functools
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from snakemake.io import ancient, local

from smapflow.errors import PROBLEM_MARK, InputError
from smapflow.pipeline.code import code_digest
from smapflow.pipeline.config import resolve
from smapflow.pipeline.config_file import gather
from smapflow.pipeline.costs import request
from smapflow.pipeline.layout import PACKAGE
from smapflow.pipeline.provenance import Provenance, job_name

# Every job has this file as an input. It is newer than all results, so Snakemake reruns a job
# unless the file is marked `ancient`, which it is where the job's record still holds.
NOW = ".snakemake/smapflow_started"


class Driver:
    def __init__(self, workflow: Any) -> None:
        self._started, self._is_main = time.time(), workflow.is_main_process
        given = workflow.config_settings
        try:
            self.config = resolve(gather(given.configfiles, given.config))
        except InputError as error:
            sys.exit(f"{PROBLEM_MARK}{error}")
        if self._is_main:
            Path(NOW).parent.mkdir(exist_ok=True)
            Path(NOW).write_text(str(self._started))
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

    def equip(self, rule: Any) -> None:
        name = rule.ruleinfo.func.__name__.removeprefix("__")
        step = f"smapflow.steps.{Path(rule.snakefile).stem}.{name}"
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
        return Path("results", system)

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
                asked = request(name, system, folder, dict(wildcards.items()), attempt)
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

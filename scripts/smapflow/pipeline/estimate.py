"""The cost of a config, before anything runs."""

import dataclasses
import warnings
from collections import defaultdict
from pathlib import Path

import psutil
from snakemake.api import SnakemakeApi
from snakemake.settings.enums import Quietness
from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

from smapflow.files.text_tables import read_numbers
from smapflow.pipeline.config import resolve
from smapflow.pipeline.config_file import read_config
from smapflow.pipeline.costs import Size, Work, work
from smapflow.pipeline.layout import SNAKEFILE
from smapflow.settings import System
from smapflow.trajectory.reading import count_frames
from smapflow.trajectory.topology import read_topology


def planned_jobs(configfile: Path) -> list[tuple[str, dict[str, str]]]:
    """The rule and the wildcards of every job of a whole run, from Snakemake's own graph."""
    with SnakemakeApi(OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)) as api:
        config = ConfigSettings(configfiles=[configfile])
        dag = api.workflow(ResourceSettings(cores=1), config, snakefile=SNAKEFILE).dag()
        workflow = dag.workflow_api._workflow  # the API prints a graph, but does not return one
        workflow._prepare_dag(forceall=True, ignore_incomplete=True, lock_warn_only=True)
        workflow._build_dag()
        jobs = [job for level in workflow.dag.toposorted() for job in level if job.rule.script]
        return [(job.rule.name, dict(job.wildcards_dict)) for job in jobs]


def size_of(system: System) -> Size:
    if system.spins:
        states, spins = read_numbers(system.spins.states).values.shape
        return Size(spins, 0, spins, states)
    with warnings.catch_warnings(action="ignore"):  # the readers' chatter belongs in job logs
        topology = read_topology(system.topology, system.solute)
        paths = (path for run in system.trajectories for path in run)
        frames = sum(count_frames(path, len(topology.system)) for path in paths)
    atoms = topology.protein
    heavy = int(atoms.is_heavy.sum())
    residues = len(set(atoms.residues)) if atoms.has_names else heavy // 8
    others = len(topology.system) - len(atoms)
    return Size(heavy, len(atoms) - heavy, residues, frames // system.stride, others)


def estimate(configfile: Path) -> dict[str, dict[str, list[Work]]]:
    """The work of each job, by system and rule."""
    systems = resolve(read_config(configfile)).systems
    sizes = {name: size_of(system) for name, system in systems.items() if not system.comparison}
    for name, system in systems.items():
        if system.comparison:
            frames = sum(sizes[each].frames for each in system.comparison)
            sizes[name] = dataclasses.replace(sizes[system.comparison[0]], frames=frames)
    jobs: dict[str, dict[str, list[Work]]] = {name: defaultdict(list) for name in systems}
    for rule, wildcards in planned_jobs(configfile):
        name = wildcards["system"]
        jobs[name][rule].append(work(rule, systems[name], sizes[name], wildcards))
    return jobs


def estimate_text(configfile: Path) -> str:
    lines, total, peak = [], 0.0, 0.0
    for name, rules in estimate(configfile).items():
        lines.append(f"{name:<26}{'jobs':>6}{'core-hours':>12}{'MB per job':>12}")
        for rule, jobs in rules.items():
            hours = sum(job.seconds for job in jobs) / 3600
            megabytes = max(job.megabytes for job in jobs)
            lines.append(f"  {rule:<24}{len(jobs):>6}{hours:>12.4f}{megabytes:>12.0f}")
            total, peak = total + hours, max(peak, megabytes)
    lines.append(
        f"Total: {total:.3g} core-hours without a GPU, and {peak:.0f} MB for the largest job."
    )
    if peak > (installed := psutil.virtual_memory().total / 1e6):
        lines.append(
            f"That job does not fit the {installed:.0f} MB of this machine. Lower `frames`, raise"
            " `stride`, or use a cluster."
        )
    return "\n".join(lines)

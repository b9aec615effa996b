"""The cost of a config, before anything runs."""

import math
import warnings
from pathlib import Path

import yaml

from smapflow.errors import InputError
from smapflow.pipeline.config import Section, resolve
from smapflow.pipeline.costs import MAIN, SHARD_SIZE, Cost, Size, cost
from smapflow.trajectory.reading import count_frames
from smapflow.trajectory.topology import first_line, read_topology


def _size(system: Section) -> Size:
    topology = read_topology(system["topology"])
    protein = topology.protein
    frames = sum(
        count_frames(path, len(topology.system))
        for parts in system["trajectories"]
        for path in parts
    )
    heavy = int(protein.is_heavy.sum())
    return Size(heavy, len(protein) - heavy, len(set(protein.residues)), frames // system["stride"])


def _jobs(system: Section) -> list[tuple[str, dict[str, str]]]:
    def once(rules: str) -> list[tuple[str, dict[str, str]]]:
        return [(rule, {}) for rule in rules.split()]

    jobs = once("make_whole write_report")
    if not system["labels"]:
        jobs += once(
            "choose_frames energies select_compared compare summarise_mappings export_best"
        )
        repeats = {
            "define_space": 1,
            "label_random": math.ceil(system["random_mappings"] / SHARD_SIZE),
            "anneal": system["annealing"]["runs"],
            "validate": 1,
        }
        for size in [MAIN, *system["scan"]]:
            jobs += [
                (rule, {"size": str(size)}) for rule, count in repeats.items() for _ in range(count)
            ]
    if system["surrogate"]:
        jobs += once("collect_labels evaluate")
        jobs += [
            ("train", {"model": model})
            for model in ["ridge", "mlp", *system["surrogate"]["networks"]]
        ]
    if system["explore"]:
        jobs += once(
            "density_of_states"
            if system["labels"]
            else "density_of_states rescore_bins guided_search"
        )
    if system["landscape"]:
        jobs += once("tica train_encoder find_states score_mappings_dynamics")
    return jobs


def estimate(system: Section) -> dict[str, list[Cost]]:
    """The cost of each job, by rule."""
    size, costs = _size(system), dict[str, list[Cost]]()
    for rule, wildcards in _jobs(system):
        costs.setdefault(rule, []).append(cost(rule, system, size, wildcards))
    return costs


def estimate_text(configfile: Path) -> str:
    try:
        config = yaml.safe_load(configfile.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(
            f"{configfile} cannot be read ({first_line(error)}). Name the config with --configfile."
        ) from None
    lines, total, peak = [], 0.0, 0.0
    for name, system in resolve(config)["systems"].items():
        lines.append(f"{name:<26}{'jobs':>6}{'core-hours':>12}{'MB per job':>12}")
        with warnings.catch_warnings(action="ignore"):  # the readers' chatter belongs in job logs
            costs = estimate(system)
        for rule, jobs in costs.items():
            hours = sum(job.seconds for job in jobs) / 3600
            megabytes = max(job.megabytes for job in jobs)
            lines.append(f"  {rule:<24}{len(jobs):>6}{hours:>12.4f}{megabytes:>12.0f}")
            total, peak = total + hours, max(peak, megabytes)
    return "\n".join(
        [
            *lines,
            f"Total: {total:.3g} core-hours without a GPU, and {peak:.0f} MB for the largest job.",
        ]
    )

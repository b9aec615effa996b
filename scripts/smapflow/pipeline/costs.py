"""The time and memory that each rule's job takes, from the size of its work.

The rates are for one recent x86 core, and `benchmarks/workflow.py` checks them against real use.
Snakemake's own process imports this, so it uses the standard library alone.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from smapflow.pipeline.config import Section

# Requests leave room for slower cores and busier file systems.
TIME_MARGIN, MEMORY_MARGIN, LEAST_MINUTES = 3.0, 1.5, 10
SHARD_SIZE = 500
MAIN = "main"  # stands for `sites`, which may only be known once the protein is read


@dataclass(frozen=True)
class Size:
    atoms: int
    hydrogens: int
    residues: int
    frames: int

    @property
    def stored(self) -> float:
        """MB of prepared coordinates. They are mapped from disk, and count as they are read."""
        return 12e-6 * self.frames * self.atoms


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(rule: str, system: Section, size: Size, wildcards: dict[str, str]) -> Cost:
    """Of one job, start-up included."""
    match rule:
        case "make_whole":
            read = sum(Path(path).stat().st_size for run in system["trajectories"] for path in run)
            return Cost(0.5 + 2e-8 * read + 4e-5 * size.frames, 200 + 2e-4 * size.frames)
        case "choose_frames" | "export_best":
            return Cost(0.4 + 1e-5 * size.frames, 150 + size.stored)
        case "write_report":
            return Cost(2 + 1e-5 * size.frames, 200 + 1e-3 * size.frames)
        case (
            "energies"
            | "label_random"
            | "anneal"
            | "validate"
            | "compare"
            | "rescore_bins"
            | "guided_search"
        ):
            return _mapping_cost(rule, system, size, wildcards.get("size", MAIN))
        case "train" | "evaluate" | "density_of_states":
            return _surrogate_cost(wildcards.get("model", rule), system, size)
        case "tica" | "train_encoder" | "find_states" | "score_mappings_dynamics":
            return _landscape_cost(rule, system, size)
    return Cost(0.4, 150 + 0.05 * size.atoms)


def _smap_seconds(frames: float, sites: int) -> float:
    return 6e-5 + frames**2 * (2e-9 + 4e-11 * sites) + 6e-9 * frames * sites


def _mapping_cost(rule: str, system: Section, size: Size, label: str) -> Cost:
    sites = (system["sites"] or size.residues) if label == MAIN else int(label)
    searched = min(system["frames"], size.frames * (1 - system["holdout"]))
    held_out = searched * system["holdout"] / (1 - system["holdout"])
    search, check = _smap_seconds(searched, sites), _smap_seconds(held_out, sites)
    runs, random = system["annealing"]["runs"], system["random_mappings"]
    used = 12e-6 * (searched + held_out) * size.atoms
    megabytes = 180 + 4e-6 * (searched**2 + held_out**2) + used + min(size.stored, 10 * used)
    match rule:
        case "energies":
            each = 2e-4 + 2e-9 * (size.atoms + size.hydrogens) ** 2
            return Cost(1 + (searched + held_out) * each, 1.5 * megabytes)
        case "label_random":
            seconds = min(random, SHARD_SIZE) * (search + check)
        case "anneal":
            seconds = system["annealing"]["steps"] * search
        case "validate":
            shifts = 1e-8 * held_out * min(held_out, 1000)
            seconds = runs * search + (runs + 200) * (check + shifts)
        case "compare":
            seconds = 200 * sum(_smap_seconds(frames, 4 * sites) for frames in (searched, held_out))
        case "rescore_bins":
            seconds = 300 * search
        case _:
            evaluations = system["explore"]["evaluations"]
            learning = 3 + evaluations * size.atoms * (8e-6 + 1e-7 * sites)
            seconds = learning + (evaluations - min(random, evaluations / 2)) * search
            megabytes += 300
    return Cost(0.5 + seconds, megabytes)


def _surrogate_cost(job: str, system: Section, size: Size) -> Cost:
    settings = system["surrogate"]
    if system["labels"]:
        rows = Path(system["labels"]["values"]).read_bytes().count(b"\n")
    else:
        rows = system["random_mappings"] + 13 * system["annealing"]["runs"]
    cells = rows * size.atoms
    match job:
        case "ridge":
            seconds = 1e-10 * cells * min(rows, size.atoms)
        case "mlp":
            seconds = settings["epochs"] * (4e-6 * rows + 2.5e-8 * cells)
        case "embedding":
            seconds = settings["epochs"] * (1e-5 * rows + 2.5e-8 * cells * settings["members"])
        case "paper":
            seconds = settings["paper_epochs"] * (2e-4 * rows + 5e-6 * cells)
        case "evaluate":
            seconds = 3e-6 * cells * ("paper" in settings["networks"])
        case _:
            explore = system["explore"]
            sweeps = min(explore["sweeps"], explore["bins"] / (200 * explore["final_ln_f"]), 10_000)
            seconds = sweeps * (5e-4 + 2.5e-6 * size.atoms * settings["members"])
    return Cost(2 + seconds, 400 + 0.15 * size.atoms + 2e-5 * cells)


def _landscape_cost(rule: str, system: Section, size: Size) -> Cost:
    settings, frames = system["landscape"], size.frames
    megabytes = 400 + size.stored + 8e-4 * frames
    match rule:
        case "tica":
            features = min(
                3 * size.atoms if settings["features"] == "heavy" else 12 * size.residues, 5000
            )
            seconds = frames * (1e-5 + 1.7e-10 * features**2) + 6e-10 * features**3
            megabytes += 1.2e-4 * features**2
        case "train_encoder":
            batch = size.residues * min(max(10_000 // size.residues, 128), 2048)
            seconds = 1e-5 * settings["steps"] * batch + 4e-6 * frames * size.residues
            megabytes += 0.025 * batch
        case "find_states":
            seconds = 2e-5 * frames
        case _:
            seconds = (system["annealing"]["runs"] + 22) * 4e-6 * frames
    return Cost(2.5 + seconds, megabytes)


def request(
    rule: str, system: Section, wildcards: dict[str, str], attempt: int, most_hours: float
) -> dict[str, int]:
    """What to ask a cluster for. Until the protein is read, a small one stands in for it."""
    path = Path("results", wildcards["system"], "prepared", "summary.json")
    size = Size(500, 500, 60, 10_000)
    if rule != "make_whole" and path.is_file():
        summary = json.loads(path.read_text(encoding="utf-8"))
        size = Size(*(summary[key] for key in ("atoms", "hydrogens", "residues", "frames")))
    seconds, megabytes = cost(rule, system, size, wildcards)
    growth = 2 ** (attempt - 1)
    minutes = math.ceil(LEAST_MINUTES + TIME_MARGIN * seconds / 60) * growth
    return {
        "mem_mb": math.ceil(MEMORY_MARGIN * megabytes) * growth,
        "runtime": min(minutes, math.ceil(60 * most_hours)),
    }

"""The time and memory that each rule's job takes, from the size of its work.

The rates are for one recent x86 core, and `benchmarks/workflow.py` checks them against real use.
Snakemake's own process imports this, so it uses the standard library alone.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from smapflow.config import Section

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


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _smap_seconds(frames: float, sites: int) -> float:
    return 6e-5 + frames**2 * (1.45e-9 + 3.7e-11 * sites) + 6e-9 * frames * sites


def cost(rule: str, system: Section, size: Size, wildcards: dict[str, str]) -> Cost:
    """Of one job, start-up included."""
    label = wildcards.get("size", MAIN)
    sites = (system["sites"] or size.residues) if label == MAIN else int(label)
    if rule in ("tica", "train_encoder", "find_states", "score_mappings_dynamics"):
        return _landscape_cost(rule, system, size)
    if rule in ("train", "evaluate", "density_of_states"):
        return _surrogate_cost(rule, system, size, wildcards.get("model", ""))

    searched = min(system["frames"], size.frames * (1 - system["holdout"]))
    held_out = searched * system["holdout"] / (1 - system["holdout"])
    search, check = _smap_seconds(searched, sites), _smap_seconds(held_out, sites)
    runs, random = system["annealing"]["runs"], system["random_mappings"]
    all_atoms = size.atoms + size.hydrogens
    stored = 12e-6 * size.frames * size.atoms  # mapped from disk, as far as it is read
    used = 12e-6 * (searched + held_out) * size.atoms
    kernel = 170 + 4e-6 * (searched**2 + held_out**2) + used + min(stored, 8 * used)
    input_megabytes = (
        sum(Path(path).stat().st_size for parts in system["trajectories"] for path in parts) / 1e6
    )
    costs = {
        "make_whole": Cost(
            1 + input_megabytes / 120 + size.frames * (4e-5 + 5e-8 * all_atoms),
            200 + 2e-4 * size.frames,
        ),
        "choose_frames": Cost(1, 200 + min(stored, 0.3 * size.atoms)),
        "energies": Cost(
            3 + (searched + held_out) * (2e-4 + 1e-9 * all_atoms**2),
            500 + 2 * min(stored, 8 * used),
        ),
        "label_random": Cost(0.8 + min(random, SHARD_SIZE) * (search + check), kernel),
        "anneal": Cost(0.8 + (50 + system["annealing"]["steps"]) * search, kernel),
        "validate": Cost(
            1
            + runs * search
            + (2 * runs + 200) * check
            + 1.5e-8 * (runs + 200) * held_out * min(held_out, 1000),
            kernel,
        ),
        "compare": Cost(
            1 + 200 * (_smap_seconds(searched, 4 * sites) + _smap_seconds(held_out, 4 * sites)),
            kernel,
        ),
        "rescore_bins": Cost(1 + 300 * search, kernel),
        "export_best": Cost(1 + 1e-5 * size.frames, 200 + stored),
        "write_report": Cost(4 + 1e-5 * size.frames, 350 + 1e-3 * size.frames),
    }
    if rule == "guided_search":
        evaluations = system["explore"]["evaluations"]
        exact = (evaluations - min(random, evaluations / 2)) * search
        return Cost(
            3 + exact + 8e-6 * evaluations * size.atoms + 3e-7 * evaluations * sites * size.atoms,
            kernel + 400 + 0.3 * size.atoms,
        )
    return costs.get(rule, Cost(0.7, 200 + 0.05 * size.atoms))


def _surrogate_cost(rule: str, system: Section, size: Size, model: str) -> Cost:
    settings, explore = system["surrogate"], system["explore"]
    if system["labels"]:
        rows = Path(system["labels"]["values"]).read_bytes().count(b"\n")
    else:
        rows = system["random_mappings"] + 13 * system["annealing"]["runs"]
    cells = rows * size.atoms
    if rule == "density_of_states":
        sweeps = min(explore["sweeps"], explore["bins"] / (256 * explore["final_ln_f"]))
        return Cost(
            3 + sweeps * (3e-4 + 2e-6 * size.atoms * settings["members"]), 500 + 0.1 * size.atoms
        )
    if rule == "evaluate":
        return Cost(4 + 1e-6 * cells, 600 + 0.15 * size.atoms)
    seconds = {
        "ridge": 1e-10 * cells * min(rows, size.atoms),
        "mlp": settings["epochs"] * (4e-6 * rows + 4e-9 * cells),
        "embedding": settings["epochs"] * (1e-5 * rows + 2e-8 * cells * settings["members"]),
        "paper": settings["paper_epochs"] * (2e-4 * rows + 3e-6 * cells),
    }
    return Cost(3 + seconds[model], 550 + 0.2 * size.atoms + 2e-5 * cells)


def _landscape_cost(rule: str, system: Section, size: Size) -> Cost:
    settings = system["landscape"]
    stored = 12e-6 * size.frames * size.atoms + 4e-4 * size.frames
    features = min(3 * size.atoms if settings["features"] == "heavy" else 12 * size.residues, 5000)
    batch_residues = size.residues * min(max(10_000 // size.residues, 128), 2048, size.frames)
    mappings = system["annealing"]["runs"] + 22
    return {
        "tica": Cost(
            4
            + size.frames * (1e-5 + 1e-7 * features + 1.2e-10 * features**2)
            + 6e-10 * features**3,
            600 + stored + 1.5e-4 * features**2,
        ),
        "train_encoder": Cost(
            5 + 1e-5 * settings["steps"] * batch_residues + 4e-6 * size.frames * size.residues,
            700 + stored + 0.03 * batch_residues,
        ),
        "find_states": Cost(4 + 4e-5 * size.frames, 500 + 1e-3 * size.frames),
        "score_mappings_dynamics": Cost(
            3 + mappings * size.frames * (1e-6 + 5e-9 * size.atoms), 550 + stored
        ),
    }[rule]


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
    return {
        "mem_mb": math.ceil(MEMORY_MARGIN * megabytes) * growth,
        "runtime": min(
            math.ceil(LEAST_MINUTES + TIME_MARGIN * seconds / 60) * growth,
            math.ceil(60 * most_hours),
        ),
    }

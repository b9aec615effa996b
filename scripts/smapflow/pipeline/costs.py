"""The time and memory that each rule's job takes, from the size of its work.

A rule's work is counted in a few kinds, and each kind has one rate. `benchmarks/workflow.py`
checks the result against real use. Snakemake's own process imports this, so it uses the standard
library alone.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from smapflow.settings import MAIN, SHARD_SIZE, System

# Seconds for one of each kind of work, on one x86 core.
PAIR = 3e-9  # of frames, in S_map: the best rotation, and the clustering
PAIR_SITE = 6e-11  # a site of a pair of frames: the covariance
COORDINATE = 3e-8  # an atom in a frame, read or written
ATOM_PAIR = 2e-9  # in an energy
MULTIPLY = 1e-10  # in a network or a matrix product
CALL = 1e-4  # a small step, which costs what Python costs

# The seconds and MB that it takes to start a job with each library.
NUMPY, READERS, TORCH, DEEPTIME = (0.4, 180), (0.8, 150), (2.0, 450), (3.0, 400)

# Requests leave room for slower cores and busier file systems.
TIME_MARGIN, MEMORY_MARGIN, LEAST_MINUTES = 3.0, 1.5, 10
# Beside the step, a cluster job holds two Snakemake processes, and perhaps CUDA's libraries.
SNAKEMAKE_MEGABYTES, CUDA_MEGABYTES = 250, 3000


@dataclass(frozen=True)
class Size:
    atoms: int
    hydrogens: int
    residues: int
    frames: int
    others: int = 0  # atoms of the solvent, and of all else that is left out


@dataclass(frozen=True)
class Work:
    start: tuple[float, float]
    working_seconds: float = 0
    numbers_held: float = 0  # in memory at once, of four bytes each

    @property
    def seconds(self) -> float:
        return self.start[0] + self.working_seconds

    @property
    def megabytes(self) -> float:
        return self.start[1] + 4e-6 * self.numbers_held


def work(rule: str, system: System, size: Size, wildcards: dict[str, str]) -> Work:
    coordinates = 3 * size.frames * size.atoms  # mapped from disk, and counted as they are read
    if rule == "make_whole":
        read = sum(Path(path).stat().st_size for run in system.trajectories for path in run)
        return Work(READERS, COORDINATE * read / 2 + CALL * size.frames, 50 * size.frames)
    if rule in ("choose_frames", "export_best", "write_report"):
        return Work(READERS, CALL * size.frames / 5, coordinates + 250 * size.frames)
    for stage in _mapping_work, _surrogate_work, _landscape_work:
        if found := stage(rule, system, size, wildcards):
            return found
    return Work(NUMPY)


def _mapping_work(rule: str, system: System, size: Size, wildcards: dict[str, str]) -> Work | None:
    label = wildcards.get("size", MAIN)
    sites = (system.sites or size.residues) if label == MAIN else int(label)
    searched = min(system.frames, size.frames * (1 - system.holdout))
    held_out = searched * system.holdout / (1 - system.holdout)

    def smap(frames: float, sites: int = sites) -> float:
        return CALL + frames**2 * (PAIR + PAIR_SITE * sites)

    held = searched**2 + held_out**2 + 3 * size.atoms * min(size.frames, 10 * searched)
    runs = system.annealing.runs if system.annealing else 0
    match rule:
        case "energies":
            each = 2 * CALL + ATOM_PAIR * (size.atoms + size.hydrogens) ** 2
            return Work(READERS, (searched + held_out) * each, 2 * held)
        case "label_random":
            seconds = min(system.random_mappings, SHARD_SIZE) * (smap(searched) + smap(held_out))
        case "anneal" if system.annealing:
            seconds = system.annealing.steps * smap(searched)
        case "validate":
            seconds = 2 * runs * smap(searched) + (2 * runs + 200) * smap(held_out)
        case "compare":
            seconds = 200 * (smap(searched, 4 * sites) + smap(held_out, 4 * sites))
        case "collect_labels":
            seconds = 13 * runs * smap(searched)
        case "rescore_bins" if system.explore:
            seconds = 6 * system.explore.bins * smap(searched)
        case "guided_search" if system.explore:
            budget = system.explore.evaluations
            exact = budget - min(system.random_mappings, budget / 2)
            learning = 1000 * MULTIPLY * budget * size.atoms * (80 + sites)
            return Work(TORCH, learning + exact * smap(searched), held)
        case _:
            return None
    return Work(NUMPY, seconds, held)


def _surrogate_work(
    rule: str, system: System, size: Size, wildcards: dict[str, str]
) -> Work | None:
    settings, explore = system.surrogate, system.explore
    if not settings or rule not in ("train", "evaluate", "density_of_states"):
        return None
    labels = system.labels
    rows = Path(labels.values).read_bytes().count(b"\n") if labels else system.random_mappings
    cells, member = rows * size.atoms, 250 * MULTIPLY  # for each atom of a mapping
    match wildcards.get("model", rule):
        case "mlp":
            seconds = settings.epochs * (CALL * rows / 25 + member * cells)
        case "embedding":
            seconds = settings.epochs * (CALL * rows / 10 + member * cells * settings.members)
        case "paper":
            seconds = settings.paper_epochs * (2 * CALL * rows + 200 * member * cells)
        case "density_of_states" if explore:
            sweeps = min(explore.sweeps, explore.bins / (200 * explore.final_ln_f), 10_000)
            seconds = sweeps * (5 * CALL + 100 * member * size.atoms * settings.members)
        case _:
            seconds = MULTIPLY * cells * min(rows, size.atoms)
    return Work(TORCH, seconds, 5 * cells + 40_000 * size.atoms)


def _landscape_work(
    rule: str, system: System, size: Size, wildcards: dict[str, str]
) -> Work | None:
    settings, held = system.landscape, size.frames * (3 * size.atoms + 200)
    match rule:
        case "tica" if settings:
            vectors = size.atoms if settings.features == "heavy" else 4 * size.residues
            features = min(3 * vectors, 5000)
            seconds = MULTIPLY * features**2 * (2 * size.frames + 6 * features)
            return Work(DEEPTIME, seconds, held + 30 * features**2)
        case "train_encoder" if settings:
            batch = max(10_000, 128 * size.residues)  # residues
            passes = settings.steps * batch + size.frames * size.residues / 3
            return Work(DEEPTIME, 1e5 * MULTIPLY * passes, held + 6000 * batch)
        case "find_states" | "score_mappings_dynamics":
            return Work(DEEPTIME, CALL * size.frames, held)
    return None


def prepared_size(folder: Path) -> Size:
    """Until the molecule has been read, a small one stands in for it."""
    try:
        summary = json.loads((folder / "prepared" / "summary.json").read_bytes())
    except FileNotFoundError:
        return Size(100, 100, 12, 2000)
    atoms, hydrogens, residues, frames = (
        summary[key] for key in ("atoms", "hydrogens", "residues", "frames")
    )
    return Size(
        atoms, hydrogens, residues, frames, 3 * sum(summary["left_out"].values())
    )  # mostly water


def request(needed: Work, on_gpu: bool, attempt: int) -> dict[str, int]:
    """What to ask a cluster for. It doubles on each retry."""
    megabytes = SNAKEMAKE_MEGABYTES + on_gpu * CUDA_MEGABYTES + MEMORY_MARGIN * needed.megabytes
    minutes = LEAST_MINUTES + TIME_MARGIN * needed.seconds / 60
    growth = 2 ** (attempt - 1)
    return {"mem_mb": math.ceil(megabytes) * growth, "runtime": math.ceil(minutes) * growth}

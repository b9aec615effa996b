"""The time and memory that each rule's job takes, from the size of its work.

A rule's work is counted in a few kinds, and each kind has one rate. `benchmarks/workflow.py`
checks the result against real use. Snakemake's own process imports this, so it uses the standard
library alone.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from smapflow.search.budget import walk_bytes
from smapflow.settings import MAIN, SHARD_SIZE, System, annealing_steps
from smapflow.surrogate.further_labels import further_count, further_shards

# Seconds for one of each kind of work, on one x86 core.
PAIR = 3.5e-9  # of frames, in S_map: the best rotation, and the clustering
PAIR_SITE = 9e-11  # a site of a pair of frames: the covariance
COORDINATE = 3e-8  # an atom in a frame, read or written
ATOM_PAIR = 1.2e-9  # in an energy
MULTIPLY = 1e-10  # in a network or a matrix product
CALL = 1e-4  # a small step, which costs what Python costs

# The seconds and MB that it takes to start a job with each library, compiling included.
NUMPY, READERS, TORCH, PLOTS = (0.6, 230), (1.0, 300), (3.0, 450), (3.0, 220)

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

    @property
    def mapped(self) -> int:
        """Coordinates are mapped from disk, and count as memory once they have been read."""
        return 3 * self.frames * self.atoms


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
    for stage in _reading_work, _mapping_work, _surrogate_work, _landscape_work:
        if found := stage(rule, system, size, wildcards):
            return found
    return Work(NUMPY, numbers_held=size.mapped)


def _reading_work(rule: str, system: System, size: Size, wildcards: dict[str, str]) -> Work | None:
    match rule:
        case "make_whole":
            read = sum(Path(path).stat().st_size for run in system.trajectories for path in run)
            parsed = Path(system.topology).stat().st_size
            seconds = COORDINATE * (read / 2 + 10 * parsed) + CALL * size.frames
            return Work(READERS, seconds, 50 * size.frames + 10 * parsed)
        case "energies":
            used, atoms = _Frames.of(system, size).used, size.atoms + size.hydrogens
            is_read = system.energies.files or system.probabilities
            computed = min(used, 200) if is_read else used  # a sample checks the user's energies
            seconds = CALL * (used + 10 * atoms) + computed * ATOM_PAIR * atoms**2
            seconds += 0 if is_read else min(5 * computed * ATOM_PAIR * atoms**2, max(seconds, 30))
            # A simulation's own force field is built for its whole box.
            return Work(READERS, seconds, 2 * size.mapped + 800 * (size.others + 5 * atoms))
        case "measure_geometry" | "summarise_search" | "summarise_mappings":
            return Work(NUMPY, 5 * CALL * size.atoms, size.mapped)
        case "choose_frames" | "observe" | "export_best":
            seconds = CALL * size.frames / 5 + COORDINATE * size.frames * size.residues
            return Work(READERS, seconds, size.mapped + 250 * size.frames)
        case "match_atoms" | "compare_ensembles":
            seconds = COORDINATE * size.mapped + 20 * CALL * size.atoms
            return Work(READERS, seconds, 2 * size.mapped + 3e7)
        case "write_report":
            return Work(PLOTS, CALL * (size.frames / 10 + 2 * size.atoms), 250 * size.frames)
    return None


@dataclass(frozen=True)
class _Frames:
    """How many frames the mapping stage uses, and how many of them one clustering holds."""

    searched: float
    held_out: float
    most: int

    @staticmethod
    def of(system: System, size: Size) -> "_Frames":
        searched = min(system.frames * system.subsets, size.frames * (1 - system.holdout))
        return _Frames(searched, searched * system.holdout / (1 - system.holdout), system.frames)

    @property
    def used(self) -> float:
        return self.searched + self.held_out

    def subset(self, frames: float) -> float:
        return frames / max(math.ceil(frames / self.most), 1)

    def smap(self, frames: float, sites: int) -> float:
        """The seconds of one S_map, averaged over the subsets of that many frames."""
        pairs = frames * self.subset(frames)
        return CALL + pairs * (PAIR + PAIR_SITE * sites) + COORDINATE * frames * sites / 2


def _mapping_work(rule: str, system: System, size: Size, wildcards: dict[str, str]) -> Work | None:
    label, frames = wildcards.get("size", MAIN), _Frames.of(system, size)
    sites = (system.sites or size.residues) if label == MAIN else int(label)
    searched, held_out = (frames.smap(each, sites) for each in (frames.searched, frames.held_out))
    subset, runs = frames.subset(frames.searched), system.annealing.runs if system.annealing else 0
    touched = frames.used * max(30 * size.atoms, 20_000)  # the system reads ahead of each frame
    held = 2 * subset * (subset + 6 * size.atoms) + min(size.mapped, touched)
    match rule:
        case "label_random":
            seconds = min(system.random_mappings, SHARD_SIZE) * (searched + held_out)
        case "effects":  # on all frames, and on each half with half as many mappings
            mappings = min(max(4 * size.atoms, 6000), 20_000)
            seconds = 2 * mappings * (frames.smap(min(frames.used, 200), sites) + 2 * CALL)
        case "anneal" if system.annealing:
            sums = walk_bytes(round(subset), sites)
            step = frames.smap(subset, 30) if sums else frames.smap(subset, sites)
            seconds, held = annealing_steps(system.annealing, sites) * step, held + sums / 4
        case "validate":
            shifts = 10_000 * MULTIPLY * frames.held_out
            seconds = 2 * runs * searched + (2 * runs + 200) * (held_out + shifts)
        case "compare":  # the backbone and the charged groups need random mappings of their sizes
            parts = frames.searched, frames.held_out
            seconds = 200 * sum(frames.smap(n, m) for n in parts for m in (4 * sites, sites // 2))
        case "label_further":
            seconds = _further_labels(system, size) / len(further_shards(system)) * searched
        case "collect_labels":
            seconds = 13 * runs * searched
        case "rescore_bins" if system.explore:
            seconds = 6 * system.explore.bins * searched
        case "guided_search" if system.explore:
            budget = system.explore.evaluations
            exact = budget - min(system.random_mappings, budget / 2)
            learning = 500 * MULTIPLY * budget * size.atoms * (80 + sites)
            return Work(TORCH, learning + exact * searched, held + 5 * budget * size.atoms)
        case _:
            return None
    return Work(NUMPY, seconds, held)


def _further_labels(system: System, size: Size) -> int:
    frames = _Frames.of(system, size)
    subsets = [frames.subset(frames.searched)] * math.ceil(frames.searched / frames.most)
    return further_count(system, subsets, system.sites or size.residues)


def _surrogate_work(
    rule: str, system: System, size: Size, wildcards: dict[str, str]
) -> Work | None:
    settings, explore = system.surrogate, system.explore
    if not settings or rule not in ("train", "density_of_states"):
        return None
    labels = system.labels
    if labels:
        rows = Path(labels.values).read_bytes().count(b"\n")
    else:
        rows = system.random_mappings + _further_labels(system, size)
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
            seconds = sweeps * (5 * CALL + 30 * member * size.atoms * settings.members)
        case _:
            seconds = MULTIPLY * cells * min(rows, size.atoms)
    return Work(TORCH, seconds, 5 * cells + 40_000 * size.atoms)


def _landscape_work(
    rule: str, system: System, size: Size, wildcards: dict[str, str]
) -> Work | None:
    settings, held = system.landscape, size.mapped + 100 * size.frames
    features = CALL * size.frames * (15 + min(size.residues, 1000)) / 100  # one pass over them
    match rule:
        case "tica":
            return Work(NUMPY, features, held + 3e7)
        case "train_encoder" if settings:
            nodes = min(size.residues, 256)
            passes = 1.25 * settings.steps * max(5120, 256 * nodes) + size.frames * nodes
            return Work(TORCH, 6e4 * MULTIPLY * passes, held + 7e7 + 3e5 * nodes)
        case "find_states" | "score_mappings_dynamics":
            return Work(READERS, 2 * features, held + 7e7)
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

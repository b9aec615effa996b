"""The default network's test R² over five splits, and the speed and error of Wang-Landau sampling.

Usage: python benchmarks/surrogate.py FOLDER [CASE ...] [enumeration] [sampling]

Labels and models are kept in FOLDER, and not computed again. Times are CPU time on one core.
"""

import itertools
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from common import reference_data
from smapflow import Study, Surrogate
from smapflow.evidence.scores import Scored
from smapflow.files import storage
from smapflow.learning.devices import choose_device
from smapflow.learning.training import Fitting
from smapflow.mappings import MappingSpace
from smapflow.search.annealing import annealing
from smapflow.search.interface import Budget
from smapflow.settings import ExploreSettings
from smapflow.surrogate.evaluation import Predictions, evaluate_models
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.graph import protein_graph
from smapflow.surrogate.labels import LabelledSet, labels_from_files, labels_from_search
from smapflow.surrogate.wang_landau import wang_landau
from smapflow.trajectory.prepare import prepare_structure

SEEDS, LABEL_SEED = range(5), 100
FEWEST_IN_BIN = (1, 10)  # mappings, for the largest error in ln g
EXAMPLE = Path(__file__).parents[1] / "config" / "example"
STRUCTURES = {
    "tamapin": "tamapin/6d93.gro",
    "adenylate_kinase": "adenylate_kinase/4ake.pdb",
    "trpcage": "trpcage_solvated/protein.gro",
}
# The presets' values.
LABELS, EPOCHS, MEMBERS = {"quick": 2000, "standard": 16_000}, {"quick": 30, "standard": 50}, 4
SAMPLING = ExploreSettings(runs=0, evaluations=0, final_ln_f=1e-5, sweeps=50_000, bins=50)


@dataclass(frozen=True)
class Case:
    """With `runs`, the labels are computed. These few short ones add the search's outliers."""

    system: str
    preset: str = "standard"
    runs: int = 0
    steps: int = 500


CASES = {
    "chignolin_quick": Case("chignolin", "quick", runs=8),
    "chignolin_standard": Case("chignolin", runs=5, steps=400),
    "trpcage_quick": Case("trpcage", "quick", runs=8),
    "trpcage_standard": Case("trpcage", runs=8),
    "tamapin": Case("tamapin"),
    "adenylate_kinase": Case("adenylate_kinase"),
}


def structure_of(system):
    is_example = system == "chignolin"
    return EXAMPLE / "chignolin.pdb" if is_example else reference_data() / STRUCTURES[system]


@cache
def heavy_atoms(system):
    protein = prepare_structure(structure_of(system)).protein
    return protein.subset(protein.is_heavy)


def published_labels(system):
    files = (reference_data() / system / f"published_{part}.txt" for part in ("mappings", "smap"))
    return labels_from_files(heavy_atoms(system), *map(str, files), optimised=[1200, 1967])


def computed_labels(case):
    structure, atoms = structure_of(case.system), heavy_atoms(case.system)
    files, kelvin = {"chignolin": ("run*.xtc", 340), "trpcage": ("protein.xtc", 310)}[case.system]
    study = Study(
        structure, str(structure.parent / files), temperature=kelvin, preset=case.preset, cores=1
    )
    exact = study._scored().searched
    space = MappingSpace(len(set(atoms.residues)), np.arange(len(atoms)))
    random = space.random(LABEL_SEED, range(LABELS[case.preset]))
    runs = [
        annealing(exact.subset(run), space, Budget(range(run, run + 1), case.steps, LABEL_SEED))
        for run in range(case.runs)
    ]
    scored = Scored(random, exact.many(random), np.full(len(random), np.nan))
    return labels_from_search(scored, runs, exact.many)


def labels_of(name, folder):
    case, path = CASES[name], folder / f"{name}.npz"
    if not path.exists():
        storage.save(path, computed_labels(case) if case.runs else published_labels(case.system))
    return storage.load(path, LabelledSet)


def accuracy(name, folder):
    case, labels = CASES[name], labels_of(name, folder)
    graph, start = protein_graph(heavy_atoms(case.system)), time.process_time()
    scores = {"embedding": [], "ridge": []}
    for seed in SEEDS:
        splits, fitting = labels.split(seed), Fitting(seed, choose_device("cpu"))
        for kind, own in scores.items():
            model, _ = train_surrogate(
                kind, graph, labels, splits, fitting, epochs=EPOCHS[case.preset], members=MEMBERS
            )
            model.save(folder / f"{name}-{kind}-{seed}.pt")
            predicted = {kind: Predictions(model.predict(labels.mappings), 0.0)}
            test = evaluate_models(predicted, labels, splits)[0].models[kind].test
            own.append([test.r2, test.random.r2, np.ptp(test.random.r2_interval) / 2])
    print(f"{name}: {(time.process_time() - start) / len(SEEDS):.0f} s a split")
    for kind, own in scores.items():
        overall, random, half_width = np.array(own).T
        print(
            f"  {kind}: R² {overall.mean():.3f}, worst {overall.min():.3f}; among random"
            f" {random.mean():.3f}, worst {random.min():.3f}, each ± {half_width.mean():.3f}",
            flush=True,
        )


def model_of(name, folder, seed):
    path = folder / f"{name}-embedding-{seed}.pt"
    if not path.exists():
        accuracy(name, folder)
    return Surrogate.load(path)


def enumeration(folder):
    """Chignolin's models, on the 42,504 mappings that have five free sites among 24 atoms."""
    space = MappingSpace(10, np.arange(5, 77, 3), np.arange(0, 75, 15))
    everything = space.complete(np.array(list(itertools.combinations(space.optional, 5))))
    bits, errors = np.zeros(77, np.int64), []
    bits[space.optional] = 1 << np.arange(len(space.optional))
    for seed in SEEDS:
        table = np.zeros(bits.sum() + 1)  # looking a value up is quicker than the network
        table[bits[everything].sum(axis=1)] = model_of("chignolin_quick", folder, seed)(everything)

        def looked_up(mappings, table=table):
            return table[bits[mappings].sum(axis=1)]

        density, _ = wang_landau(looked_up, space, everything, SAMPLING, seed)
        counts, _ = np.histogram(looked_up(everything), density.edges)
        misses = np.abs(density.ln_g - np.log(counts.clip(min=1)))
        errors.append([misses[counts >= fewest].max() for fewest in FEWEST_IN_BIN])
    for fewest, own in zip(FEWEST_IN_BIN, np.transpose(errors), strict=True):
        print(f"enumeration, bins of {fewest} or more: {own.mean():.3f}, worst {own.max():.3f}")


def sampling(folder):
    labels = labels_of("adenylate_kinase", folder)
    for seed in SEEDS:
        model, start = model_of("adenylate_kinase", folder, seed), time.process_time()
        density, _ = wang_landau(model, labels.space(), labels.mappings, SAMPLING, seed)
        misses = np.abs(density.ln_g - density.ln_g_random)[density.random_counts > 1000]
        print(
            f"sampling, seed {seed}: {time.process_time() - start:.0f} s for"
            f" {density.evaluations:,} moves with {model.network.members} members, to ln f ="
            f" {density.ln_f:.1e}; within {misses.max():.3f} of the random mappings' histogram",
            flush=True,
        )


if __name__ == "__main__":
    others = {"enumeration": enumeration, "sampling": sampling}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*CASES, *others}:
        sys.exit(f"{__doc__}The cases are {', '.join(CASES)}.")
    choose_device("cpu", threads=1)
    kept = Path(sys.argv[1])
    kept.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[2:] or [*CASES, *others]:
        others[part](kept) if part in others else accuracy(part, kept)

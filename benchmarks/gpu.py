"""Training, the encoder, Wang-Landau sampling and guided search on a GPU, beside one CPU core.

Usage: python benchmarks/gpu.py [--cpu-only]

It reads the example alone. Each task also gives a number that should be alike on both devices.
"""

import logging
import sys
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from smapflow import Study
from smapflow.learning.devices import choose_device, gpu_fault
from smapflow.learning.training import Fitting
from smapflow.mappings import MappingSpace
from smapflow.search.guided import Guided
from smapflow.search.interface import Budget
from smapflow.settings import ExploreSettings
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.graph import protein_graph
from smapflow.surrogate.labels import NO_RUN, LabelledSet
from smapflow.surrogate.wang_landau import wang_landau
from smapflow.trajectory.prepare import prepare_structure

EXAMPLE = Path(__file__).parents[1] / "config" / "example"
COPIES = 20  # of the example's peptide: about as many atoms as adenylate kinase


class Molecule:
    """Copies of the peptide on a grid, with labels from a made-up rule."""

    def __init__(self, copies):
        one = prepare_structure(EXAMPLE / "chignolin.pdb").protein
        one = one.subset(one.is_heavy)
        many = one.subset(np.tile(np.arange(len(one)), copies))
        places = np.column_stack(np.unravel_index(np.arange(len(many)) // len(one), (3, 3, 3)))
        self.graph = protein_graph(
            replace(many, positions=many.positions + np.float32(14 * places))
        )
        self.space = MappingSpace(10 * copies, np.arange(len(many)))
        self.effects = np.random.default_rng(0).normal(size=len(many)) ** 3
        self.random = self.space.random(0, range(2000))

    def value(self, mappings):
        return self.effects[mappings].sum(axis=-1)

    def trained(self, name, device, epochs, count=2000):
        rows = self.random[:count]
        labels = LabelledSet(
            rows, self.value(rows), np.full(count, "given"), np.full(count, NO_RUN)
        )
        return train_surrogate(
            name, self.graph, labels, labels.split(0), Fitting(0, device), epochs=epochs, members=4
        )


molecule = cache(Molecule)


def training(name, copies, epochs, device, count=2000):
    _, history = molecule(copies).trained(name, device, epochs, count)
    return f"loss {history[:, 1].min():.3f}"


def uncaptured(task, device):
    with patch("smapflow.learning.training.recorder_for", return_value=None):
        return task(device)


def encoder(device):
    """With reading the example, and the states. The first call also imports deeptime."""
    files = EXAMPLE / "chignolin.pdb", str(EXAMPLE / "run*.xtc")
    study = Study(
        *files, temperature=340, preset="quick", device=device.type, cores=1, progress=False
    )
    return f"{study.landscape().summary.states} states"


def sampling(device):
    large = molecule(COPIES)
    model, _ = large.trained("embedding", device, epochs=1)
    settings = ExploreSettings(runs=0, evaluations=0, final_ln_f=1e-5, sweeps=1000, bins=20)
    density, _ = wang_landau(model, large.space, large.random, settings, seed=0)
    return f"highest ln g {np.nanmax(density.ln_g):.1f}"


def guided_search(device):
    small = molecule(1)
    guided = Guided(small.graph, small.random, small.value(small.random), device)
    return f"mean {guided(small.value, small.space, Budget(range(8), 2400)).values.mean():.1f}"


TASKS = {
    "Default network, 77 atoms": partial(training, "embedding", 1, 60),
    "The same without capture": partial(uncaptured, partial(training, "embedding", 1, 60)),
    "Default network, 1,540 atoms": partial(training, "embedding", COPIES, 20),
    "The paper's network, 77 atoms": partial(training, "paper", 1, 10, count=500),
    "The landscape with its encoder": encoder,
    "Wang-Landau, 1,540 atoms": sampling,
    "Guided search, 77 atoms": guided_search,
}


def timed(task, device):
    """By the clock. Every task ends by reading from the device, which waits for it."""
    start = time.perf_counter()
    outcome = task(device)
    return f"{time.perf_counter() - start:6.1f} s, {outcome}"


if __name__ == "__main__":
    devices = [choose_device("cpu", threads=1)]
    if "--cpu-only" not in sys.argv:
        if fault := gpu_fault():
            sys.exit(f"No GPU was checked: {fault}. `--cpu-only` times the CPU alone.")
        devices.append(choose_device("cuda"))
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    logging.basicConfig(level=logging.WARNING)  # a capture that is given up says so
    molecule(COPIES)
    for device in devices:  # keeps starting the libraries out of the timings
        training("embedding", 1, 1, device)
    print(" " * 32, *(f"{device.type:<32}" for device in devices))
    for title, task in TASKS.items():
        print(f"{title:<32}", *(f"{timed(task, device):<32}" for device in devices), flush=True)

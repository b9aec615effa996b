"""The surrogate's training step on a GPU, as a CUDA graph and launched kernel by kernel.

A step is bound by launches if the GPU is busy for only a small share of it.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from torch.profiler import DeviceType, ProfilerActivity, profile

from common import best_seconds
from networks import STRUCTURES, heavy_atoms
from smapflow.learning.training import Fitting
from smapflow.mappings import MappingSpace
from smapflow.surrogate.fitting import schedule_for, train_surrogate
from smapflow.surrogate.graph import protein_graph
from smapflow.surrogate.labels import NO_RUN, LabelledSet

MAPPINGS = 5000
WARM_EPOCHS = 4
TIMED_EPOCHS = {"mlp": 100, "embedding": 100, "paper": 4}


def busy_seconds(work):
    with profile(activities=[ProfilerActivity.CUDA]) as profiled:
        work()
    kernels = [event for event in profiled.events() if event.device_type == DeviceType.CUDA]
    return sum(kernel.time_range.elapsed_us() for kernel in kernels) / 1e6


def per_step(measure, name, protein, device):
    """From a short and a long training, so that setting up and recording cancel."""
    mappings = MappingSpace(len(set(protein.residues)), np.arange(len(protein))).random(
        0, range(MAPPINGS)
    )
    labels = LabelledSet(
        mappings, mappings.mean(axis=1), np.full(MAPPINGS, "given"), np.full(MAPPINGS, NO_RUN)
    )
    splits = labels.split(0)
    train = partial(
        train_surrogate, name, protein_graph(protein), labels, splits, Fitting(0, device)
    )
    short, long = (
        measure(partial(train, epochs=WARM_EPOCHS + extra, members=8))
        for extra in (0, TIMED_EPOCHS[name])
    )
    steps_per_epoch = (splits == "train").sum() // schedule_for(name, 1).batch_size
    return (long - short) / (TIMED_EPOCHS[name] * steps_per_epoch)


def compare(structure, name, device):
    protein, wall_seconds = heavy_atoms(structure), partial(best_seconds, repeats=1)
    replayed = per_step(wall_seconds, name, protein, device)
    busy = per_step(busy_seconds, name, protein, device)
    with patch("smapflow.learning.training.has_graphs", return_value=False):
        plain = per_step(wall_seconds, name, protein, device)
    print(
        f"{structure} {name}: {replayed * 1e3:.2f} ms a step, {busy / replayed:.0%} busy;"
        f" kernel by kernel {plain * 1e3:.2f} ms, {plain / replayed:.1f}×"
    )


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU.")
    print(torch.cuda.get_device_name())
    for structure in STRUCTURES:
        for name in TIMED_EPOCHS:
            compare(structure, name, torch.device("cuda"))

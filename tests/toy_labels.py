"""Labels with a known rule, on the example's 77 heavy atoms."""

import numpy as np
import torch

from smapflow import Surrogate
from smapflow.mappings import MappingSpace, masks_of
from smapflow.search.walkers import Walkers
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.labels import NO_RUN, LabelledSet
from smapflow.surrogate.model import build_network
from smapflow.surrogate.swaps import SwapTracker

SPACE = MappingSpace(8, np.arange(77))
EFFECTS = np.random.default_rng(0).normal(0, 0.3, 77)


def truth(mappings):
    """Additive, plus a gain for keeping any atom of one side chain."""
    return EFFECTS[mappings].sum(axis=1) - 3 * masks_of(mappings, 77)[:, 9:16].any(axis=1)


def labelled(values_of, count=800):
    mappings = SPACE.random(0, range(count))
    return LabelledSet(
        mappings, values_of(mappings), np.full(count, "random"), np.full(count, NO_RUN)
    )


def briefly_trained(name, graph, fitting, epochs=6, steps=3):
    """The losses and the predictions of a training whose batches come in two sizes."""
    rows = steps * (8 if name == "paper" else 128) + 1
    labels = labelled(truth, rows + 20)
    splits = np.where(np.arange(rows + 20) < rows, "train", "validation")
    model, history = train_surrogate(name, graph, labels, splits, fitting, epochs=epochs, members=3)
    return {"history": history, "predicted": model.predict(labels.mappings)}


@torch.no_grad()
def untrained(graph, device):
    """A default network in which every weight matters."""
    torch.manual_seed(0)
    network = build_network("embedding", graph, members=2)
    for parameter in network.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    network.adapt(torch.tensor(masks_of(SPACE.random(0, range(200)), 77)).float(), labels=200)
    return Surrogate("embedding", network.to(device), graph, SPACE.sites, 5.0, 2.0)


def tracked_and_fresh_values(graph, device):
    """After walks on which half of the moves are refused."""
    model, rng = untrained(graph, device), np.random.default_rng(0)
    walkers = Walkers.at(SPACE.random(1, range(40)), SPACE, model)
    tracker = model.tracker(walkers.kept)
    assert isinstance(tracker, SwapTracker)
    for _ in range(100):
        walkers.sweep(tracker, lambda values: rng.random(len(values)) < 0.5, rng)
    return walkers.values, model.predict(walkers.kept)

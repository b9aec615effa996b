"""The networks beside their usual implementations, on one core.

Usage: python benchmarks/networks.py [surrogate] [inference] [large]
"""

import multiprocessing
import resource
import sys
import warnings
from dataclasses import replace

import numpy as np
import torch

from common import best_seconds, reference_data, trajectory_of
from per_edge import graph_copies, per_edge_forward
from smapflow.mappings import MappingSpace
from smapflow.surrogate.graph import protein_graph
from smapflow.surrogate.model import Surrogate, build_network
from smapflow.trajectory.prepare import prepare_structure

STRUCTURES = {"tamapin": "6d93.gro", "adenylate_kinase": "4ake.pdb"}


def heavy_atoms(name):
    protein = prepare_structure(reference_data() / name / STRUCTURES[name]).protein
    return protein.subset(protein.is_heavy)


def untrained(name, protein, count, members=1):
    graph, sites = protein_graph(protein), len(set(protein.residues))
    model = Surrogate(name, build_network(name, graph, members), graph, sites, 0.0, 1.0)
    return model, MappingSpace(sites, np.arange(len(protein))).random(0, range(count))


def step_seconds(network, loss, repeats):
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def step():
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()

    return best_seconds(step, repeats)


def surrogate_on(name):
    model, mappings = untrained("paper", heavy_atoms(name), 32)
    network, masks = model.network, model.masks(torch.tensor(mappings))
    copies = [graph_copies(model.graph, batch) for batch in masks.split(8)]
    ours = step_seconds(network, lambda: network(masks[:8]).abs().mean(), 20)
    usual = step_seconds(network, lambda: per_edge_forward(network, copies[0]).abs().mean(), 2)
    print(f"{name} step: {ours * 1e3:.1f} ms, per edge {usual * 1e3:.0f} ms, {usual / ours:.0f}×")
    with torch.no_grad():
        ours = best_seconds(lambda: model.predict(mappings)) / 32
        usual = best_seconds(lambda: [per_edge_forward(network, each) for each in copies], 1) / 32
    print(
        f"{name} inference: {ours * 1e3:.2f} ms, per edge {usual * 1e3:.1f} ms, {usual / ours:.0f}×"
    )


def surrogate():
    for name in STRUCTURES:
        surrogate_on(name)


def inference():
    """Each model beside the exact kernel, at the 10,000 frames of the paper's protocol."""
    from smapflow import MappingEntropy

    for name in STRUCTURES:
        protein = heavy_atoms(name)
        smap = MappingEntropy(trajectory_of(protein.positions, 10_000), np.zeros(10_000), 300)
        for kind, count in ("paper", 64), ("embedding", 2048):
            model, mappings = untrained(kind, protein, count, members=8)
            exact = best_seconds(lambda: smap(mappings[0]), 2)  # noqa: B023
            each = best_seconds(lambda: model.predict(mappings), 3) / count  # noqa: B023
            print(
                f"{name} {kind}: {each * 1e6:.0f} µs, exact {exact * 1e3:.0f} ms,"
                f" {exact / each:,.0f}×"
            )


def large():
    """Nine copies of adenylate kinase."""
    one = heavy_atoms("adenylate_kinase")
    copy = np.repeat(np.arange(9), len(one))
    many = one.subset(np.tile(np.arange(len(one)), 9))
    protein = replace(
        many, positions=many.positions + 60.0 * copy[:, None], residues=many.residues + 214 * copy
    )
    for name, batch in ("paper", 8), ("embedding", 128):
        model, mappings = untrained(name, protein, batch, members=8)
        masks = model.masks(torch.tensor(mappings))
        seconds = step_seconds(model.network, lambda: model.network(masks).abs().mean(), 1)  # noqa: B023
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{len(protein):,} atoms, {name}: {seconds:.2f} s a step, peak {peak:.1f} GB")


def on_one_core(part):
    torch.set_num_threads(1)
    with warnings.catch_warnings(action="ignore"):
        part()
    sys.stdout.flush()


if __name__ == "__main__":
    for part in surrogate, inference, large:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            # A fresh process each, since memory that one part has freed would speed up the next.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(on_one_core, [part])

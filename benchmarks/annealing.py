"""The cost of an annealing step, and what runs find in large proteins.

No long trajectory of a large protein is at hand, so the frames are made: see `planted` and
`peptides`. Results are the percentage of the energy's variance that a mapping's clusters explain,
which is 100 (1 - S_map / S_map of one cluster), on the frames searched and on new ones.
Usage: python benchmarks/annealing.py [step] [race] [convergence] [real_motion]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import functools
import itertools
import sys
import time
import timeit
from pathlib import Path

import MDAnalysis
import numpy as np
from scipy.spatial.transform import Rotation

from common import prepared, reference_data
from smapflow import MappingEntropy, anneal
from smapflow.search.annealing import TRIAL_MOVES
from smapflow.search.budget import default_steps, walk_bytes

EXAMPLE = Path(__file__).parents[1] / "config" / "example"
RESIDUES, SEGMENTS, ACTIVE = 214, 20, [3, 10, 16]
STANDARD_STEPS, SEEDS = 5000, range(3)


def places(copies, spacing):
    return spacing * np.transpose(np.unravel_index(range(copies), (3, 3, 3)))[:, None]


def planted(copies, frames, seed):
    """Adenylate kinase in 20 segments that each hop between two places. Three set the energy."""
    protein = MDAnalysis.Universe(reference_data() / "adenylate_kinase" / "4ake.pdb")
    heavy = protein.select_atoms("not name H* and not name [0-9]H*").positions
    structure = (heavy + places(copies, 50)).reshape(-1, 3).astype(np.float32)
    segment = np.arange(len(structure)) * SEGMENTS // len(structure)
    fixed, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    directions = Rotation.random(SEGMENTS, rng=fixed).apply([1, 0, 0])
    hops = np.float32(directions[segment] * fixed.uniform(0.5, 1.5, (len(structure), 1)))
    states = rng.choice([-1, 1], (frames, SEGMENTS)) + rng.normal(0, 0.5, (frames, SEGMENTS))
    noise = 0.3 * rng.standard_normal((frames, *structure.shape), np.float32)
    energies = 30 * states[:, ACTIVE].sum(axis=1) + rng.normal(0, 40, frames)
    return MappingEntropy(
        structure + np.float32(states)[:, segment, None] * hops + noise, energies, 300
    )


@functools.cache
def peptide():
    """The example's frames, superposed, and the distance between their ends."""
    *_, frames = prepared(EXAMPLE / "chignolin.pdb", sorted(EXAMPLE.glob("*.xtc")))
    frames = frames - frames.mean(axis=1, keepdims=True)
    turned = [Rotation.align_vectors(frames[0], frame)[0].apply(frame) for frame in frames]
    return np.array(turned), np.linalg.norm(frames[:, 0] - frames[:, -1], axis=1)


def peptides(copies, frames, seed):
    """Copies of the example's peptide at random times. The lengths of three set the energy."""
    coordinates, lengths = peptide()
    times = np.random.default_rng(seed).integers(len(lengths), size=(frames, copies))
    system = (coordinates[times] + places(copies, 20)).reshape(frames, -1, 3)
    return MappingEntropy(system.astype(np.float32), 10 * lengths[times[:, ACTIVE]].sum(1), 340)


def least_seconds(work, repeats=10):
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats + 1)[1:])


def explained(smap, atoms):
    in_one_cluster = smap.loss(np.zeros((1, smap.frames), np.int32), smap.values)[0]
    return 100 * (1 - smap(atoms) / in_one_cluster)


def print_runs(system, sites, protocols):
    """`system` makes frames from a seed. A protocol is a number of steps, and whether in blocks."""
    searched, *held_out = (system(seed) for seed in range(5))
    anneal(searched, sites, 1)
    rng = np.random.default_rng(0)
    random = [rng.choice(searched.atoms, sites, replace=False) for _ in range(10)]
    plain = least_seconds(lambda: searched(random[0]))
    print(
        f"\n{sites} sites, {searched.frames} frames. Random mappings explain"
        f" {np.mean([explained(held_out[0], atoms) for atoms in random]):.1f}%. The plain kernel"
        f" would take {plain * (TRIAL_MOVES + STANDARD_STEPS):.0f} s for {STANDARD_STEPS} steps."
    )
    print("| Moves | Steps | CPU seconds | Searched | Held out | Each run, held out |")
    for steps, blocks in protocols:
        start = time.process_time()
        runs = [anneal(searched, sites, steps, seed, blocks=blocks) for seed in SEEDS]
        seconds = (time.process_time() - start) / len(runs)
        held = [np.mean([explained(smap, run.atoms) for smap in held_out]) for run in runs]
        print(
            f"| {'Blocks' if blocks else 'Single'} | {steps:,} | {seconds:.1f} |"
            f" {np.mean([explained(searched, run.atoms) for run in runs]):.1f} |"
            f" {np.mean(held):.1f} | {', '.join(f'{each:.1f}' for each in held)} |",
            flush=True,
        )


def step_seconds(smap, order, sites, stride):
    """With a stride of 1 every swap is accepted, and with 0 none."""
    after_swap, firsts = smap.for_swaps(np.arange(smap.atoms), sites), itertools.count(0, stride)

    def swap():
        first = next(firsts)
        after_swap(order[first : first + sites], order[first + 1 : first + 1 + sites])

    return least_seconds(swap)


def step():
    print("| Sites | Seed | Plain, ms | Rejected | Accepted | 30 sites | Worst ratio | MB |")
    for (copies, sites), seed in itertools.product([(1, 50), (1, 214), (5, 1000)], SEEDS):
        smap = planted(copies, 2000, seed)
        order = np.random.default_rng(seed).permutation(smap.atoms)
        plain, small = (least_seconds(functools.partial(smap, order[:n]), 3) for n in (sites, 30))
        rejected, accepted = (step_seconds(smap, order, sites, stride) for stride in (0, 1))
        timings = " | ".join(f"{1e3 * each:.1f}" for each in (plain, rejected, accepted, small))
        print(
            f"| {sites} | {seed} | {timings} | {max(rejected, accepted) / small:.2f} |"
            f" {walk_bytes(smap.frames, sites) / 1e6:.0f} |"
        )


def race():
    protocols = [(STANDARD_STEPS // 10, True), (STANDARD_STEPS, False)]
    print_runs(functools.partial(planted, 1, 2000), RESIDUES, protocols)


def convergence():
    for copies in 1, 5:
        sites = copies * RESIDUES
        steps = default_steps(STANDARD_STEPS, sites)
        protocols = [(steps // 5, True), (steps, True), (STANDARD_STEPS, False)]
        print_runs(functools.partial(planted, copies, 300), sites, protocols)


def real_motion():
    protocols = [(STANDARD_STEPS // 5, True), (STANDARD_STEPS, True), (STANDARD_STEPS, False)]
    print_runs(functools.partial(peptides, 20, 300), 200, protocols)


if __name__ == "__main__":
    for part in step, race, convergence, real_motion:
        if part.__name__ in (sys.argv[1:] or ["step"]):
            part()

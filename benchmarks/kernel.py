"""One S_map beside mdtraj + fastcluster, and beside the limits of the core.

Usage: python benchmarks/kernel.py [speed] [limits] [exactness]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
import tracemalloc
from pathlib import Path

import fastcluster
import mdtraj
import numba
import numpy as np

from common import best_seconds, trajectory_of
from smapflow import MappingEntropy, anneal
from smapflow.entropy.kernel.linkage import average_linkage
from smapflow.entropy.kernel.matrix import RmsdMatrix
from smapflow.entropy.kernel.rmsd import PairwiseRmsd
from smapflow.entropy.kernel.simd import LANES, least_lane, like
from smapflow.entropy.kernel.superposition import add_outer, zero_matrix

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import oracle

RNG = np.random.default_rng(0)
FOLD = 2 * oracle.flexible_chain(1, 400, RNG)[0]
SIZES = [(100, 31), (1000, 25), (4000, 31), (4000, 214), (10_000, 31), (10_000, 214)]


def baseline(coordinates, energies, clusters):
    """The upper triangle alone, precentred, with no copy of the frames per row."""
    frames = len(coordinates)
    trajectory = mdtraj.Trajectory(coordinates / 10, None).center_coordinates()
    later, rows = trajectory[0], []
    for frame in range(frames - 1):
        later._xyz = trajectory.xyz[frame + 1 :]
        later._rmsd_traces = trajectory._rmsd_traces[frame + 1 :]
        rows.append(mdtraj.rmsd(later, trajectory, frame, precentered=True, parallel=False))
    tree = fastcluster.linkage(
        np.concatenate(rows, dtype=np.float64), "average", preserve_input=False
    )
    return oracle.smap_of_tree(tree, energies, 300, clusters)


def compare(frames, sites):
    coordinates, energies = trajectory_of(FOLD, frames), RNG.normal(0, 100, frames)
    atoms = np.sort(RNG.choice(len(FOLD), sites, replace=False))
    tracemalloc.start()
    one = MappingEntropy(coordinates, energies, 300)
    one(atoms)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    two, repeats = MappingEntropy(coordinates, energies, 300, threads=2), 20 if frames < 5000 else 4
    ours, threaded = (best_seconds(lambda smap=smap: smap(atoms), repeats) for smap in (one, two))
    theirs = best_seconds(lambda: baseline(coordinates[:, atoms], energies, one.clusters), 1)
    print(
        f"| {frames:,} | {sites} | {ours * 1e3:.3g} | {theirs * 1e3:,.0f} | {theirs / ours:.0f}× |"
        f" {ours / threaded:.2f}× | {peak / 1e6:.0f} |"
    )
    if frames == 1000:
        step = best_seconds(lambda: anneal(one, sites, 950), 1) / 1000
        print(
            f"| an annealing step | {sites} | {step * 1e3:.3g} | {theirs * 1e3:,.0f} |"
            f" {theirs / step:.0f}× | | |"
        )


def speed():
    print("| Frames | Sites | smapflow, ms | mdtraj + fastcluster, ms | Ratio | Two threads | MB |")
    MappingEntropy(trajectory_of(FOLD, 40), np.zeros(40), 300)(range(3))
    for frames, sites in SIZES:
        compare(frames, sites)


@numba.njit
def multiply_adds(rounds, values):
    """Nine independent sums that never leave the registers."""
    total = zero_matrix(values[0])
    v = like(values[0], values[0]), like(values[0], values[1]), like(values[0], values[2])
    for step in range(rounds):
        at = 3 * (step & 63)  # changing factors, or the compiler would multiply only once
        total = add_outer(total, (values[at], values[at + 1], values[at + 2]), v)
    return least_lane(
        total[0][0]
        + total[0][1]
        + total[0][2]
        + total[1][0]
        + total[1][1]
        + total[1][2]
        + total[2][0]
        + total[2][1]
        + total[2][2]
    )


def limits():
    peak = 18 * LANES * 10**7 / best_seconds(lambda: multiply_adds(10**7, np.ones(192, np.float32)))
    memory = np.ones(10**8, np.uint32)
    bandwidth = memory.nbytes / best_seconds(memory.max)
    print(
        f"The core: {peak / 1e9:.0f} GFLOP/s in float32, {bandwidth / 1e9:.0f} GB/s read from"
        " memory."
    )
    for frames, sites in SIZES[2:]:
        rmsd, timings = PairwiseRmsd(trajectory_of(FOLD, frames), RmsdMatrix(frames, 1)), []
        for _ in range(5):
            start = time.perf_counter()
            matrix = rmsd(np.arange(sites))
            filled = time.perf_counter()
            average_linkage(matrix, frames, np.empty(len(matrix), np.float32))
            timings.append((filled - start, time.perf_counter() - filled))
        filling, linking = np.min(timings, axis=0)
        print(
            f"{frames:,} frames, {sites} sites: RMSD {filling * 1e3:.0f} ms,"
            f" {9 * sites * frames**2 / filling / peak:.0%} of the peak",
            f"on covariances alone; linkage {linking * 1e3:.1f} ms,"
            f" {linking * bandwidth / (4 * frames**2):.1f} reads of the matrix.",
        )


def exactness():
    """The share of random mappings, from 3 sites to all, that equal the oracle to 1e-6."""
    kinds = {
        "folded": oracle.folded_chain(500, 60, RNG),
        "flexible": oracle.flexible_chain(500, 60, RNG),
    }
    kinds["repeated, far"] = kinds["folded"][RNG.integers(350, size=500)] + 1e4
    for name, coordinates in kinds.items():
        energies = RNG.normal(0, 100, len(coordinates))
        smap, agreed = MappingEntropy(coordinates, energies, 300), []
        for sites in np.geomspace(3, 60, 100).round().astype(int):
            atoms = RNG.choice(60, sites, replace=False)
            agreed.append(
                abs(
                    smap(atoms) / oracle.smap(coordinates[:, atoms], energies, 300, smap.clusters)
                    - 1
                )
                < 1e-6
            )
        print(f"{name}: {sum(agreed)} of {len(agreed)}")


if __name__ == "__main__":
    for part in speed, limits, exactness:
        if part.__name__ in (sys.argv[1:] or ["speed", "limits"]):
            part()

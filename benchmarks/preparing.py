"""Preparing beside a plain MDAnalysis loop with its `unwrap` transformation, on one core."""

import shutil
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import MDAnalysis
import numpy as np
from MDAnalysis.transformations import unwrap

from common import best_seconds, reference_data
from smapflow.trajectory.prepare import prepare
from smapflow.trajectory.runs import Window

PROTEIN = slice(284)


def plain_loop(topology, trajectories, folder):
    universe = MDAnalysis.Universe(topology, *trajectories)
    protein = universe.atoms[PROTEIN]
    universe.trajectory.add_transformations(unwrap(protein))
    heavy = protein.select_atoms("not element H")
    np.save(folder / "plain.npy", [heavy.positions for _ in universe.trajectory])


def compare(runs, folder):
    source = reference_data() / "trpcage_solvated"
    topology = source / "system.tpr"
    paths = [
        str(shutil.copyfile(source / f"part{run % 3 + 1}.xtc", folder / f"{run}.xtc"))
        for run in range(runs)
    ]

    def ours():
        return prepare(
            topology, [[path] for path in paths], Window(), folder / "a.npy", folder / "b.npy"
        )

    tracemalloc.start()
    frames, peak = len(ours().frames), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    fast = best_seconds(ours, 2)
    plain = best_seconds(lambda: plain_loop(topology, paths, folder), 1)
    print(
        f"{frames:,} frames in solvent: {fast:.2f} s, MDAnalysis {plain:.2f} s,"
        f" {plain / fast:.1f}×; {peak / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        for runs in 3, 30:
            compare(runs, Path(name))

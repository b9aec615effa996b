"""The landscape on splits and seeds that it was not designed on, on one core.

Usage: OMP_NUM_THREADS=1 python benchmarks/landscape.py [pentapeptide] [side_chains] [wells] [scale]
"""

import dataclasses
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from common import prepared, reference_data, trajectory_of
from smapflow import Study
from smapflow.frames import Frames
from smapflow.landscape.lag import plan_pairs
from smapflow.landscape.states import find_states
from smapflow.landscape.tica import slow_coordinates
from wells import EXAMPLE, INTERVAL, exact_timescales, peptide_in_wells

SEEDS = range(101, 106)
STANDARD_STEPS, QUICK_STEPS = 800, 100


def landscape_of(source, runs=None, seed=0, **options):
    """The landscape's results, and the CPU seconds that they took."""
    study = Study(source, runs, temperature=300, seed=seed, device="cpu", cores=1, progress=False)
    start = time.process_time()
    return study.landscape(**options), time.process_time() - start


def scores_of(landscape, seconds):
    summary = landscape.summary
    scores = {name: model.vamp2 for name, model in summary.models.items()}
    return scores | {
        "margin": scores["encoder"] - scores["vampnet_torsions"],
        "states": summary.states,
        "excursions": summary.excursions,
        "seconds": seconds,
    }


def show(rows):
    table = pd.DataFrame(rows).astype(float)
    print(pd.concat([table, table.agg(["mean", "min", "max"])]).round(3).to_string(), flush=True)


def pentapeptide():
    """Five disjoint sets of five runs are held out in turn."""
    folder, rows = reference_data() / "pentapeptide", []
    runs = [str(folder / f"run{run}.xtc") for run in range(1, 26)]
    splits = np.random.default_rng(SEEDS[0]).permutation(25).reshape(5, 5) + 1
    for seed, held_out in zip(SEEDS, np.sort(splits).tolist(), strict=True):
        options = {"lag": "0.5 ns", "holdout_runs": held_out, "steps": STANDARD_STEPS}
        landscape, seconds = landscape_of(folder / "wlall.pdb", runs, seed, **options)
        summary = landscape.summary
        print(held_out, summary.timescales[:1], flush=True)
        times = {f"t{n}": each for n, each in enumerate(summary.markov_timescales, 1)}
        rows.append(scores_of(landscape, seconds) | times | {"test": summary.chapman_kolmogorov})
    show(rows)


def side_chains():
    """Trp-cage stays folded, so that much of what moves slowly is side chains."""
    folder = reference_data() / "trpcage_solvated"
    for files in (
        (folder / "protein.gro", str(folder / "protein.xtc")),
        (EXAMPLE / "chignolin.pdb", str(EXAMPLE / "run*.xtc")),
    ):
        print(files[0])
        show([scores_of(*landscape_of(*files, seed, steps=QUICK_STEPS)) for seed in SEEDS])


def wells():
    rows = []
    for count, shuffled in (1, False), (2, False), (3, False), (3, True):
        for seed in SEEDS:
            trajectory, path = peptide_in_wells(count, 4000, seed, shuffled)
            for dimensions in 2, 4, 8:
                options = {"dimensions": dimensions, "steps": QUICK_STEPS}
                landscape, _ = landscape_of(trajectory, seed=seed, **options)
                rows.append(_judged(landscape, path, count, shuffled))
    table = pd.DataFrame(rows).set_index("case").astype(float)
    print(table.groupby("case").agg(["mean", "min", "max"]).round(3).T.to_string())


def _judged(landscape, path, count, shuffled):
    summary = landscape.summary
    row = {
        "case": "shuffled" if shuffled else f"{count} wells",
        "states": summary.states,
        "resolves nothing": summary.resolution == "nothing",
        "timescales given": len(summary.timescales),
        "test passed": summary.chapman_kolmogorov,
    }
    if shuffled or count == 1:
        return row
    row["frames right"] = pd.crosstab(landscape.frames["state"], path).max(axis=1).sum() / len(path)
    if summary.resolution == "resolved":
        found, exact = summary.timescales[0], INTERVAL * exact_timescales(count)[0]
        row |= {"slowest / exact": found.value / exact, "covered": found.low < exact < found.high}
    return row | {"resolved": summary.resolution == "resolved"}


def scale():
    """The lag, TICA and the states, on copies of the example's peptide read from disk."""
    one, _, _ = prepared(EXAMPLE / "chignolin.pdb", [EXAMPLE / "run1.xtc"])
    for copies, frames in (1, 100_000), (1, 1_000_000), (20, 20_000), (200, 5_000), (200, 10_000):
        atoms, zeros = _copies(one, copies), np.zeros(frames, np.int64)
        with tempfile.TemporaryDirectory() as folder:
            shape = frames, len(atoms), 3
            coordinates = np.lib.format.open_memmap(Path(folder, "x.npy"), "w+", np.float32, shape)
            for start in range(0, frames, 1000):
                coordinates[start : start + 1000] = trajectory_of(atoms.positions, 1000)
            clock = Frames(zeros, np.arange(frames) * INTERVAL, *[zeros] * 6)
            tracemalloc.start()
            start = time.process_time()
            pairs, _ = plan_pairs(coordinates, atoms, clock)
            find_states(slow_coordinates(coordinates, atoms, pairs), pairs)
            seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        print(f"{10 * copies} residues, {frames:,} frames: {seconds:.1f} s, {peak / 1e6:.0f} MB")


def _copies(one, count):
    copy = np.repeat(np.arange(count), len(one))
    return dataclasses.replace(
        one.subset(np.tile(np.arange(len(one)), count)),
        positions=np.tile(one.positions, (count, 1))
        + 25 * np.float32(np.unravel_index(copy, (6, 6, 6))).T,
        residues=np.tile(one.residues, count) + (one.residues.max() + 1) * copy,
        bonds=np.concatenate([one.bonds + len(one) * each for each in range(count)]),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in pentapeptide, side_chains, wells, scale:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()

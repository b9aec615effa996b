"""The landscape on splits and seeds that it was not designed on, on one core.

Usage: OMP_NUM_THREADS=1 python benchmarks/landscape.py [pentapeptide] [side_chains] [wells] [scale]
"""

import dataclasses
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from common import prepared, reference_data, trajectory_of
from smapflow import Study
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.pipeline.config import resolve
from smapflow.pipeline.job import Job
from smapflow.steps import landscape as steps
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
            for dimensions in 2, 8:
                options = {"dimensions": dimensions, "steps": 50}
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
    """Each step on copies of the example's peptide, which are read from disk."""
    one, _, _ = prepared(EXAMPLE / "chignolin.pdb", [EXAMPLE / "run1.xtc"])
    keys = {"topology": "none", "trajectories": "none", "temperature": 300}
    config = {"device": "cpu", "systems": {"p": keys | {"landscape": {"steps": 25}}}}
    settings = resolve(config, in_memory=True).systems["p"]
    for copies, frames in (20, 50_000), (1, 1_000_000), (200, 2000):
        with tempfile.TemporaryDirectory() as folder:
            _write_prepared(Path(folder, "prepared"), _copies(one, copies), frames)
            for step in steps.tica, steps.train_encoder, steps.find_states:
                start = time.process_time()
                with _peak_megabytes() as peak:
                    step(Job(Path(folder), settings))
                print(
                    f"{10 * copies} residues, {frames:,} frames, {step.__name__}:"
                    f" {time.process_time() - start:.1f} s, {max(peak):.0f} MB",
                    flush=True,
                )


@contextmanager
def _peak_megabytes():
    """Samples of the process's own memory, without the coordinates that are mapped from disk."""
    samples, done = [], threading.Event()

    def watch():
        while not samples or not done.wait(0.05):
            memory = psutil.Process().memory_info()
            samples.append((memory.rss - memory.shared) / 1e6)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield samples
        finally:
            done.set()


def _write_prepared(folder, atoms, frames):
    zeros = np.zeros(frames, np.int64)
    storage.save(folder / "protein.npz", atoms)
    storage.save(folder / "frames.npz", Frames(zeros, INTERVAL * np.arange(frames), *[zeros] * 6))
    shape, motion = (frames, len(atoms), 3), trajectory_of(atoms.positions, 1000)
    coordinates = np.lib.format.open_memmap(folder / "coordinates.npy", "w+", np.float32, shape)
    for start in range(0, frames, len(motion)):
        coordinates[start : start + len(motion)] = motion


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

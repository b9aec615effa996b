"""Simulations whose states are known: the example's peptide hopping between a few of its shapes."""

from pathlib import Path

import mdtraj
import numpy as np
from scipy.signal import lfilter

from smapflow.evidence.split import Split
from smapflow.landscape.pairs import Timeline

EXAMPLE = Path(__file__).parents[1] / "config" / "example"
INTERVAL = 10.0  # ps
TRANSITIONS = {
    1: np.ones((1, 1)),
    2: np.array([[0.99, 0.01], [0.02, 0.98]]),
    3: np.array([[0.99, 0.01, 0], [0.02, 0.95, 0.03], [0, 0.06, 0.94]]),
}


def exact_timescales(wells):
    """In frames."""
    return -1 / np.log(np.sort(np.linalg.eigvals(TRANSITIONS[wells]))[-2::-1])


def consecutive_pairs(frames, lag):
    """Of one run, whose second half is held out."""
    timeline = Timeline(np.arange(frames, dtype=float), np.zeros(frames, int), 1.0, "frames")
    return timeline.pairs(lag).divided(Split(*np.array_split(np.arange(frames), 2), "a half"))


def hopping(wells, frames, rng):
    """Each frame's well."""
    thresholds, path = TRANSITIONS[wells].cumsum(axis=1), [0]
    for draw in rng.random(frames - 1):
        path.append(int(np.searchsorted(thresholds[path[-1]], draw)))
    return np.array(path)


def harmonic(frames, timescale, rng):
    """Motion of variance 1 in one harmonic well. Its spectrum has gaps, though it has one state."""
    memory = np.exp(-1 / timescale)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=frames))


def moving(shapes, path, rng):
    """(frames, atoms, 3) in Å: each frame's shape, with a slow wobble and thermal noise."""
    mode = rng.normal(0, 0.015, shapes.shape[1:])
    wobble = harmonic(len(path), 5, rng)[:, None, None] * mode
    return (shapes[path] + wobble + rng.normal(0, 0.03, wobble.shape)).astype(np.float32)


def peptide_in_wells(wells, frames, seed, shuffled=False):
    """An mdtraj Trajectory of heavy atoms, and each frame's well."""
    rng = np.random.default_rng(seed)
    example = mdtraj.load(EXAMPLE / f"run{seed % 4 + 1}.xtc", top=EXAMPLE / "chignolin.pdb")
    shapes = example[::200].atom_slice(example.topology.select("not element H"))
    path = hopping(wells, frames, rng)
    order = rng.permutation(frames) if shuffled else np.arange(frames)
    coordinates = moving(10 * shapes.superpose(shapes).xyz, path, rng)[order]
    times = INTERVAL * np.arange(frames)
    return mdtraj.Trajectory(coordinates / 10, shapes.topology, times), path[order]

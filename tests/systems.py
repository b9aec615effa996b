"""Small simulations for tests, made from the example."""

import warnings
from pathlib import Path

import MDAnalysis
import numpy as np

from smapflow.trajectory.energies import EnergySettings, recomputed_energies
from smapflow.trajectory.prepare import prepare
from smapflow.trajectory.runs import Window

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "config" / "example"
PDB = EXAMPLE / "chignolin.pdb"


def example_universe():
    """Without a link to the trajectory files, beside which MDAnalysis would write."""
    return MDAnalysis.Universe(PDB)


def example_frames(count, run=1):
    """(frames, all atoms, 3) in Å, read by mdtraj as an independent reader."""
    import mdtraj

    return mdtraj.load(EXAMPLE / f"run{run}.xtc", top=PDB).xyz[:count] * 10


def write_frames(path, frames, times=None, box=None, universe=None):
    universe = universe or MDAnalysis.Universe.empty(frames.shape[1], trajectory=True)
    with (
        warnings.catch_warnings(action="ignore"),
        MDAnalysis.Writer(str(path), frames.shape[1], multiframe=True) as writer,
    ):
        for number, positions in enumerate(frames):
            universe.atoms.positions, universe.dimensions = positions, box
            universe.trajectory.ts.time = 10.0 * number if times is None else times[number]
            writer.write(universe.atoms)
    return path


def prepared(folder, topology, *runs, **window):
    """The result of `prepare`, and the heavy atoms' coordinates. A run is a file or a list."""
    paths = [[str(part) for part in (run if isinstance(run, list) else [run])] for run in runs]
    result = prepare(
        topology, paths, Window(**window), folder / "heavy.npy", folder / "hydrogens.npy"
    )
    return result, np.load(folder / "heavy.npy")


def centred(frames):
    return frames - frames.mean(axis=1, keepdims=True)


def energy_settings(**changes):
    defaults = {
        "files": [],
        "unit": None,
        "columns": [],
        "join": "time",
        "forcefield": [],
        "parameters": [],
        "solvent": "vacuum",
    }
    return EnergySettings(**defaults | changes)


def recomputed(folder, topology, trajectory, frames, threads=1, **settings):
    result, heavy = prepared(folder, topology, trajectory)
    hydrogens = np.load(folder / "hydrogens.npy")
    settings = energy_settings(**settings)
    return recomputed_energies(
        settings, str(topology), result.protein, heavy, hydrogens, np.array(frames), threads
    )

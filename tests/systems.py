"""Small simulations for tests, made from the example."""

import re
import warnings
from pathlib import Path

import MDAnalysis
import numpy as np

from smapflow.settings import EnergySettings
from smapflow.trajectory.energies import frame_energies
from smapflow.trajectory.prepare import prepare
from smapflow.trajectory.runs import Window
from smapflow.trajectory.simulation import Simulation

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


def prepared(folder, topology, *runs, solute=None, **window):
    """The result of `prepare`, and the heavy atoms' coordinates. A run is a file or a list."""
    paths = [[str(part) for part in (run if isinstance(run, list) else [run])] for run in runs]
    result = prepare(
        topology, paths, Window(**window), folder / "heavy.npy", folder / "hydrogens.npy", solute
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


def simulated(folder, topology, *runs, **window):
    result, heavy = prepared(folder, topology, *runs, **window)
    hydrogens = np.load(folder / "hydrogens.npy")
    return Simulation(str(topology), result.protein, result.frames, heavy, hydrogens)


def energies_of(simulation, frames=None, threads=1, **settings):
    wanted = np.arange(len(simulation.frames)) if frames is None else np.array(frames)
    return frame_energies(energy_settings(**settings), [], simulation, wanted, threads)


def recomputed(folder, topology, trajectory, frames, threads=1, **settings):
    return energies_of(simulated(folder, topology, trajectory), frames, threads, **settings)


def openmm_energies(frames, *files, forces=""):
    """Of the example's `frames`, by OpenMM alone: all forces, or those whose name matches."""
    import openmm
    from openmm import app

    system = app.ForceField(*files).createSystem(app.PDBFile(str(PDB)).topology)
    for force in system.getForces():
        force.setForceGroup(int(bool(re.search(forces, force.getName()))))
    context = openmm.Context(
        system,
        openmm.VerletIntegrator(1),
        openmm.Platform.getPlatformByName("CPU"),
        {"Threads": "1"},
    )
    energies = []
    for positions in centred(frames.astype(float)):
        context.setPositions(positions / 10)
        energies.append(context.getState(energy=True, groups={1}).getPotentialEnergy()._value)
    return np.array(energies)

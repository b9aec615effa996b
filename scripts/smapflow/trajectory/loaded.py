"""Simulations that a user has already loaded, with MDAnalysis or mdtraj."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import MDAnalysis
import numpy as np

from smapflow.errors import InputError
from smapflow.trajectory.bonds import fits_names
from smapflow.trajectory.gromacs import included_files
from smapflow.trajectory.reading import Source
from smapflow.trajectory.streams import Stream, mdtraj_snapshots, snapshot_of
from smapflow.trajectory.structure import Structure, has_frames, structure_of
from smapflow.trajectory.topology import Topology, topology_of
from smapflow.trajectory.universes import from_mdtraj, open_universe


class Simulation(NamedTuple):
    topology: Topology
    runs: list[list[Source]]
    files: list[str]


@contextmanager
def borrowed(loaded: Any, solute: str | None) -> Iterator[Simulation]:
    """A Universe, an AtomGroup or an mdtraj Trajectory, which is left as it was found."""
    if isinstance(loaded, MDAnalysis.Universe | MDAnalysis.AtomGroup):
        if not has_frames(loaded.universe):
            raise InputError("The Universe has no coordinates. Load a trajectory into it.")
        with _restoring(loaded.universe.trajectory):
            yield _from_atoms(loaded.atoms, solute)
    elif hasattr(loaded, "xyz"):
        yield _from_mdtraj(loaded, solute)
    else:
        raise InputError(
            f"A {type(loaded).__name__} cannot be the topology. Give a file, an MDAnalysis Universe"
            " or an mdtraj Trajectory."
        )


def _from_mdtraj(trajectory: Any, solute: str | None) -> Simulation:
    name = "the mdtraj Trajectory"
    if trajectory.topology is None or not len(trajectory):
        raise InputError("The mdtraj Trajectory needs a topology and at least one frame.")
    topology = _from_first_frame(structure_of(from_mdtraj(trajectory), name), name, solute)
    source = Source(
        name, lambda: nullcontext(Stream(len(trajectory), mdtraj_snapshots(trajectory)))
    )
    return Simulation(topology, [[source]], [])


def _from_atoms(atoms: Any, solute: str | None) -> Simulation:
    universe, trajectory = atoms.universe, atoms.universe.trajectory
    files = _existing(universe.filename)
    name = files[0] if files else "the Universe"
    trajectory[0]
    structure = structure_of(universe, name)
    is_given = np.isin(universe.atoms.indices, atoms.indices)
    structure = replace(structure, is_chosen=structure.is_chosen & is_given)
    if files and not structure.has_all_bonds and (start := _as_in_file(structure, name)):
        topology = topology_of(start, name, solute)
    else:
        topology = _from_first_frame(structure, name, solute)

    readers = getattr(trajectory, "readers", [trajectory])
    files += [included for file in files for included in included_files(file)]
    files += _existing(*(reader.filename for reader in readers))
    # A chain that the user has declared continuous is one run, with its overlaps already cut.
    is_one_run = getattr(trajectory, "_kwargs", {}).get("continuous")
    lengths = [len(trajectory)] if is_one_run else [len(reader) for reader in readers]
    limits = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    runs = [
        [Source(label, partial(_stretch, trajectory, reader, range(*limit)))]
        for reader, limit in zip(readers, limits, strict=False)
        for label in _existing(reader.filename) or ["the Universe"]
    ]
    return Simulation(topology, runs, files)


def _as_in_file(structure: Structure, path: str) -> Structure | None:
    """At the coordinates of the topology's file, against which the frames' order is checked."""
    with suppress(InputError):
        start = structure_of(open_universe(path), path)
        if start.has_positions and len(start.atoms) == len(structure.atoms):
            atoms = replace(structure.atoms, positions=start.atoms.positions)
            return replace(structure, atoms=atoms, box=start.box)
    return None


def _from_first_frame(structure: Structure, name: str, solute: str | None) -> Topology:
    """Bonds that were taken from a frame cannot check that frame, but the atoms' names can."""
    topology = topology_of(structure, name, solute)
    if structure.has_residues and not structure.has_all_bonds and not fits_names(topology.protein):
        raise InputError(
            f"The first frame of {name} does not fit its residues. Either the atoms are not in the"
            " order of the topology, or the molecule is split and there is no box to join it by."
            " Load it with the topology that the simulation used, or make it whole first."
        )
    return topology


def _stretch(trajectory: Any, reader: Any, frames: range) -> nullcontext[Stream]:
    # Through the whole trajectory, which applies the user's transformations.
    snapshots = (snapshot_of(trajectory[frame], reader) for frame in frames)
    return nullcontext(Stream(len(frames), snapshots))


def _existing(*names: Any) -> list[str]:
    return [str(name) for name in names if isinstance(name, str | Path) and Path(name).is_file()]


@contextmanager
def _restoring(trajectory: Any) -> Iterator[None]:
    """Back to the same frame, with any changes that the user had made to it."""
    found = trajectory.ts.copy()
    try:
        yield
    finally:
        timestep = trajectory[max(found.frame, 0)]
        if found.has_positions and not np.array_equal(timestep.positions, found.positions):
            timestep.positions = found.positions
        timestep.dimensions = found.dimensions

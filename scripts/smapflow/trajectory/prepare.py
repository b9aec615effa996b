"""Streaming a simulation into arrays of the whole solute."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.atoms import UNKNOWN_ELEMENT, Atoms, unnamed_atoms
from smapflow.errors import InputError
from smapflow.files.storage import FilePath, GrowingArray
from smapflow.frames import Frames
from smapflow.trajectory.arrays import checked_coordinates, run_lengths
from smapflow.trajectory.gromacs import included_files
from smapflow.trajectory.loaded import Simulation, borrowed
from smapflow.trajectory.matching import Trajectories
from smapflow.trajectory.reading import file_source
from smapflow.trajectory.runs import Place, Run, Window
from smapflow.trajectory.streams import Hints
from smapflow.trajectory.topology import read_topology
from smapflow.trajectory.whole import Unwrapper

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    protein: Atoms  # the solute at the first frame; with hydrogens, if every file has them
    frames: Frames
    left_out: dict[str, int]
    bound: list[str]
    notes: list[str]
    files_read: list[str]  # with those that a top includes


def prepare(
    topology: FilePath | Any,
    runs: Sequence[Sequence[str]],
    window: Window,
    heavy_path: FilePath,
    hydrogen_path: FilePath,
    solute: str | None = None,
) -> Prepared:
    """Write the whole solute's heavy atoms and hydrogens, as (frames, atoms, 3) .npy files.

    `topology` is a file, and each of the `runs` lists its parts. Or it is an MDAnalysis Universe
    or AtomGroup or an mdtraj Trajectory, which brings its own frames, and `runs` is empty.
    """
    with _simulation(topology, runs, solute) as simulation:
        notes = list(simulation.topology.notes)
        sources = [source for parts in simulation.runs for source in parts]
        trajectories = Trajectories(simulation.topology, sources, notes.append)
        protein = trajectories.topology.protein
        heavy, hydrogens = np.flatnonzero(protein.is_heavy), np.flatnonzero(~protein.is_heavy)
        places, counts, first_row = [], [], 0
        with (
            GrowingArray(heavy_path, (len(heavy), 3)) as heavy_file,
            GrowingArray(hydrogen_path, (len(hydrogens), 3)) as hydrogen_file,
        ):
            for parts in simulation.runs:
                run = Run(parts[0].name, window, trajectories.has_clock[parts[0]], notes.append)
                for row, frame in run.kept(trajectories.read(parts)):
                    positions = trajectories.whole(frame)
                    heavy_file.put(first_row + row, positions.take(heavy, axis=0))
                    hydrogen_file.put(first_row + row, positions.take(hydrogens, axis=0))
                    if first_row + row == 0:
                        protein = dataclasses.replace(protein, positions=positions)
                first_row += len(run.places)
                places.append(np.array(run.places))
                counts.append((run.read, run.joined))
                names = ", ".join(part.name for part in parts)
                log.info("Kept %d of %d frames of %s.", len(run.places), run.read, names)
    trajectories.note_strays()
    for note in notes:
        log.warning(note)
    return Prepared(
        protein=protein,
        frames=_frames(places, counts),
        left_out=trajectories.topology.left_out(),
        bound=trajectories.bound,
        notes=notes,
        files_read=list(dict.fromkeys(simulation.files)),
    )


def prepare_arrays(
    coordinates: ArrayLike, runs: ArrayLike | None, heavy_path: FilePath, hydrogen_path: FilePath
) -> Prepared:
    """As `prepare`, for bare (frames, atoms, 3) coordinates in Å. `runs` is each frame's run."""
    frames = checked_coordinates(coordinates)
    lengths = run_lengths(runs, len(frames))
    count = frames.shape[1]
    with (
        GrowingArray(heavy_path, (count, 3)) as heavy_file,
        GrowingArray(hydrogen_path, (0, 3)) as hydrogen_file,
    ):
        for row, positions in enumerate(frames):
            heavy_file.put(row, positions)
            hydrogen_file.put(row, positions[:0])
    atoms = unnamed_atoms(frames[0].copy(), np.full(count, UNKNOWN_ELEMENT), np.zeros(count, bool))
    places = [
        np.array([Place(np.nan, np.nan, 0, number, number) for number in range(length)])
        for length in lengths
    ]
    return Prepared(atoms, _frames(places, [(each, each) for each in lengths]), {}, [], [], [])


def prepare_structure(topology_path: FilePath, solute: str | None = None) -> Prepared:
    """The whole solute of a topology file that stands alone, without trajectories."""
    topology = read_topology(topology_path, solute)
    protein = topology.protein
    if not (topology.structure.has_positions and protein.has_names):
        raise InputError(
            f"{topology_path} lacks coordinates or atom names, which the graph needs. Give a pdb or"
            " gro file."
        )
    if topology.structure.has_all_bonds:  # a force field lists its restraints among them
        everything = np.ones(len(protein), bool)
        topology = topology.as_simulated(everything, [(protein.positions, topology.box)])
        protein = topology.protein
    whole = Unwrapper(protein)(protein.positions, topology.box)
    return Prepared(
        protein=dataclasses.replace(protein, positions=whole),
        frames=_frames([np.empty((0, 5))], [(0, 0)]),
        left_out=topology.left_out(),
        bound=topology.bound(),
        notes=topology.notes,
        files_read=[str(topology_path)],
    )


def _frames(places: list[NDArray[np.float64]], counts: list[tuple[int, int]]) -> Frames:
    runs = np.repeat(np.arange(len(places)), [len(run) for run in places])
    times, stamps, *numbers = np.concatenate(places).T
    return Frames(runs, times, stamps, *np.array(numbers, np.int64), *np.array(counts).T)


def _simulation(
    topology: FilePath | Any, runs: Sequence[Sequence[str]], solute: str | None
) -> AbstractContextManager[Simulation]:
    if not isinstance(topology, str | os.PathLike):
        if runs:
            raise InputError(
                f"A {type(topology).__name__} brings its own frames. Load the trajectories into it,"
                " or give the topology as a file."
            )
        return borrowed(topology, solute)
    path = os.fspath(topology)
    if not (runs and all(runs)):
        raise InputError(f"{path} comes without trajectories. Give at least one file for each run.")
    read = read_topology(path, solute)
    hints = Hints(len(read.system), cache(read.box_angles))
    sources = [[file_source(part, hints) for part in parts] for parts in runs]
    trajectories = [source.name for parts in sources for source in parts]
    return nullcontext(Simulation(read, sources, [path, *included_files(path), *trajectories]))

"""Streaming a simulation into arrays of the whole protein."""

import dataclasses
import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.files import storage
from smapflow.files.storage import FilePath, GrowingArray
from smapflow.frames import Frames
from smapflow.trajectory.reading import RawFrame, read_frames
from smapflow.trajectory.runs import Run, Window, has_clock
from smapflow.trajectory.topology import Topology, read_topology
from smapflow.trajectory.whole import Unwrapper

# Å. Wrong bonds longer than this cross the box, and shorter ones join the wrong atoms.
SPLIT_LENGTH = 15

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    protein: Atoms  # at the first frame; with hydrogens, if every file has them
    frames: Frames
    left_out: dict[str, int]
    bound: list[str]
    notes: list[str]


def prepare(
    topology_path: FilePath,
    paths: list[list[str]],
    window: Window,
    heavy_path: FilePath,
    hydrogen_path: FilePath,
) -> Prepared:
    """Write the whole protein's heavy atoms and hydrogens, as (frames, atoms, 3) .npy files."""
    notes: list[str] = []
    topology = read_topology(topology_path)
    files = _Files(topology, [path for parts in paths for path in parts], notes.append)
    protein = files.protein
    heavy, hydrogens = np.flatnonzero(protein.is_heavy), np.flatnonzero(~protein.is_heavy)
    places, counts, first_row = [], [], 0
    with (
        GrowingArray(heavy_path, (len(heavy), 3)) as heavy_file,
        GrowingArray(hydrogen_path, (len(hydrogens), 3)) as hydrogen_file,
    ):
        for parts in paths:
            run = Run(parts[0], window, files.has_clock[parts[0]], notes.append)
            for row, frame in run.kept(files.read(parts)):
                positions = files.whole(frame)
                heavy_file.put(first_row + row, positions.take(heavy, axis=0))
                hydrogen_file.put(first_row + row, positions.take(hydrogens, axis=0))
                if first_row + row == 0:
                    protein = dataclasses.replace(protein, positions=positions)
            first_row += len(run.places)
            places.append(np.array(run.places))
            counts.append((run.read, run.joined))
            log.info("Kept %d of %d frames of %s.", len(run.places), run.read, ", ".join(parts))
    for note in notes:
        log.warning(note)
    return Prepared(protein, _frames(places, counts), topology.left_out(), files.bound, notes)


def prepare_structure(topology_path: FilePath) -> Prepared:
    """The whole protein of a topology file that stands alone, without trajectories."""
    topology = read_topology(topology_path)
    protein = topology.protein
    if not (topology.has_positions and protein.has_names):
        raise InputError(
            f"{topology_path} lacks coordinates or atom names, which the graph needs. Give a pdb or"
            " gro file."
        )
    whole = dataclasses.replace(
        protein, positions=Unwrapper(protein)(protein.positions, topology.box)
    )
    return Prepared(
        whole, _frames([np.empty((0, 5))], [(0, 0)]), topology.left_out(), topology.bound(), []
    )


def write_protein(
    prepared: Prepared, record: FilePath, pdb: FilePath, table: FilePath, summary: FilePath
) -> None:
    heavy = prepared.protein.subset(prepared.protein.is_heavy)
    storage.save(record, heavy)
    storage.write_text(pdb, heavy.pdb())
    storage.write_table(table, {**heavy.columns(), "element": heavy.elements})
    storage.write_summary(
        summary,
        {
            "atoms": len(heavy),
            "hydrogens": len(prepared.protein) - len(heavy),
            "residues": len(set(heavy.residues)) if heavy.has_names else 0,
            "chains": len(set(heavy.chains)),
            "frames": len(prepared.frames),
            "frames_per_run": np.bincount(prepared.frames.runs),
            "left_out": prepared.left_out,
            "bound": prepared.bound,
            "notes": prepared.notes,
        },
    )


def _frames(places: list[NDArray[np.float64]], counts: list[tuple[int, int]]) -> Frames:
    runs = np.repeat(np.arange(len(places)), [len(run) for run in places])
    times, stamps, *numbers = np.concatenate(places).T
    return Frames(runs, times, stamps, *np.array(numbers, np.int64), *np.array(counts).T)


class _Files:
    """Trajectory files matched to a topology: by the count of atoms, then by every bond."""

    def __init__(self, topology: Topology, paths: list[str], note: Callable[[str], None]) -> None:
        self._topology, self._note = topology, note
        self.has_clock: dict[str, bool] = {}
        layouts, possible = {}, topology.layouts()
        for path in paths:
            firsts = list(
                itertools.islice(read_frames(path, len(topology.system), note=lambda _: None), 2)
            )
            layouts[path] = self._layout(possible, firsts[0])
            self.has_clock[path] = has_clock(firsts)
            if path == paths[0]:
                holds_all = len(layouts[path]) == len(topology.system)
                self.bound = (
                    topology.bound(firsts[0].positions, firsts[0].box)
                    if holds_all
                    else topology.bound()
                )
        in_all = [np.isin(topology.protein.topology_indices, layout) for layout in layouts.values()]
        self.protein = topology.protein.subset(np.all(in_all, axis=0))
        self._columns = {
            path: np.searchsorted(layout, self.protein.topology_indices)
            for path, layout in layouts.items()
        }
        self._unwrap = Unwrapper(self.protein) if self.protein.has_names else None
        if self.bound:
            note(
                "Bound to the protein, but in neither the mappings nor a recomputed energy:"
                f" {', '.join(self.bound)}."
            )

    def read(self, paths: list[str]) -> Iterator[RawFrame]:
        for path in paths:
            yield from read_frames(
                path, len(self._topology.system), self._note, self._columns[path]
            )

    def whole(self, frame: RawFrame) -> NDArray[np.float32]:
        if self._unwrap is None:
            return frame.positions
        positions = self._unwrap(frame.positions, frame.box)
        bonds, lengths = self._unwrap.wrong_bonds(positions)
        if not len(bonds):
            return positions
        if frame.box is None and lengths.min() > SPLIT_LENGTH:
            cure = (
                "The protein is split, and the file has no box to join it by. Make it whole first."
            )
        elif frame.number == 0:
            cure = (
                f"Its atoms are not in the order of {self._topology.path}. Give the topology that"
                " the simulation used."
            )
        else:
            cure = "The frame is broken. Cut the run before it with `stop`."
        first, second = map(self.protein.label, bonds[0])
        raise InputError(
            f"{frame.path}, frame {frame.number}: {len(bonds)} bonds have impossible lengths, "
            f"such as {lengths[0]:.1f} Å from {first} to {second}. {cure}"
        )

    def _layout(self, layouts: dict[str, NDArray[np.int64]], frame: RawFrame) -> NDArray[np.int64]:
        names = {len(layout): name for name, layout in reversed(layouts.items())}
        if len(frame.positions) not in names:
            sizes = ", ".join(
                f"{size} in {name}" for size, name in sorted(names.items(), reverse=True)
            )
            raise InputError(
                f"{frame.path} has {len(frame.positions)} atoms, but {self._topology.path} has"
                f" {sizes}. Give the topology that belongs to this trajectory."
            )
        return layouts[names[len(frame.positions)]]

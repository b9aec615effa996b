"""Trajectories matched to a topology: by the count of atoms, then by every bond."""

import json
import math
import re
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.progress import Progress
from smapflow.trajectory.reading import (
    RawFrame,
    Source,
    first_frames,
    has_made_up_stamps,
    read_frames,
)
from smapflow.trajectory.runs import has_clock
from smapflow.trajectory.solute import default_solute, selection_with
from smapflow.trajectory.topology import Topology
from smapflow.trajectory.whole import Unwrapper

# Å. Wrong bonds longer than this cross the box, and shorter ones join the wrong atoms.
SPLIT_LENGTH = 15
# The frames that decide the bonds. They outvote a first one that is the starting structure.
SAMPLED_FRAMES = 5


class Trajectories:
    """`topology` is the given one, with the atoms that all sources hold and the bonds they show."""

    def __init__(
        self, topology: Topology, sources: list[Source], note: Callable[[str], None]
    ) -> None:
        self.topology, self._note = topology, note
        self.has_clock: dict[Source, bool] = {}
        self._made_up_stamps: set[Source] = set()
        self._layouts: dict[Source, NDArray[np.int64]] = {}
        samples: list[tuple[Source, RawFrame]] = []
        possible, total = topology.layouts(), 0
        for source in sources:
            wanted = SAMPLED_FRAMES - len(samples)
            firsts, length = first_frames(source, max(wanted, 2))
            samples += [(source, frame) for frame in firsts[:wanted]]
            total += length
            self._layouts[source] = self._layout(possible, firsts[0])
            if has_made_up_stamps(firsts):
                self._made_up_stamps.add(source)
            self.has_clock[source] = has_clock(firsts) and source not in self._made_up_stamps
        self._refuse_missing_molecules()
        self._settle_bonds(samples)
        self.bound = self._bound(samples[0][1])
        protein = self.topology.protein
        self._unwrap = Unwrapper(protein) if protein.has_names else None
        self._samples = samples
        self._progress, self._read = Progress("frames", total), 0

    def read(self, sources: list[Source]) -> Iterator[RawFrame]:
        """The frames, with the solute's atoms alone."""
        for source in sources:
            is_made_up = source in self._made_up_stamps
            for frame in read_frames(source, self._note, self._columns(source)):
                self._read += 1
                self._progress.report(self._read)
                yield frame._replace(stamp=math.nan) if is_made_up else frame

    def whole(self, frame: RawFrame) -> NDArray[np.float32]:
        if self._unwrap is None:
            if not np.isfinite(frame.positions).all():
                raise InputError(
                    f"{frame.path}, frame {frame.number}: some coordinates are not numbers. Cut the"
                    " run before it with `stop`."
                )
            return frame.positions
        positions = self._unwrap(frame.positions, frame.box)
        bonds, lengths = self._unwrap.wrong_bonds(positions)
        if not len(bonds):
            return positions
        first, second = map(self.topology.protein.label, bonds[0])
        raise InputError(
            f"{frame.path}, frame {frame.number}: {len(bonds)} bonds have impossible lengths, "
            f"such as {lengths[0]:.1f} Å from {first} to {second}. {self._cure(frame, lengths)}"
        )

    def note_strays(self) -> None:
        """Call it after the last frame."""
        if self._unwrap and self._unwrap.strays:
            labels = [self.topology.protein.residue_label(a) for a in sorted(self._unwrap.strays)]
            self._note(
                "Out of contact with the rest of the solute in some frames, and then put in the"
                f" nearest image: the molecules of {_some(labels)}. Their wandering can outweigh"
                " all other motion. To drop them, set `solute`."
            )

    def _cure(self, frame: RawFrame, wrong_lengths: NDArray[np.float32]) -> str:
        if frame.box is None and wrong_lengths.min() > SPLIT_LENGTH:
            return (
                "The molecule is split, and the file has no box to join it by. Make it whole first."
            )
        if frame.number > 0:
            return "The frame is broken. Cut the run before it with `stop`."
        if any(self._fits(*sample) for sample in self._samples if sample[1].path == frame.path):
            return "Later frames fit, so this one may not be minimised. Skip it with `start: 1`."
        return (
            f"Its atoms are not in the order of {self.topology.path}. Give the topology that the"
            " simulation used."
        )

    def _fits(self, source: Source, frame: RawFrame) -> bool:
        unwrap = Unwrapper(self.topology.protein)
        positions = unwrap(frame.positions[self._columns(source)], frame.box)
        return not len(unwrap.wrong_bonds(positions)[0])

    def _columns(self, source: Source) -> NDArray[np.int64]:
        return np.searchsorted(self._layouts[source], self.topology.protein.topology_indices)

    def _refuse_missing_molecules(self) -> None:
        given = self.topology
        asked = (
            given.protein.is_heavy
            & ~default_solute(given.structure)[given.protein.topology_indices]
        )
        for source, layout in self._layouts.items():
            missing = np.flatnonzero(asked & ~np.isin(given.protein.topology_indices, layout))
            if len(missing):
                raise InputError(
                    f"{source.name} holds only {len(layout)} atoms of {given.path}, and lacks"
                    f" {given.protein.residue_label(missing[0])}. Give trajectories with all of"
                    " `solute`, or select less."
                )

    def _settle_bonds(self, samples: list[tuple[Source, RawFrame]]) -> None:
        given, indices = self.topology, self.topology.protein.topology_indices
        in_all = np.all([np.isin(indices, layout) for layout in self._layouts.values()], axis=0)
        frames = [
            (frame.positions[np.searchsorted(self._layouts[source], indices[in_all])], frame.box)
            for source, frame in samples
        ]
        self.topology = given.as_simulated(in_all, frames)
        if given.protein.is_bead.any():  # whose bonds are only a means to make them whole
            return
        for verdict, bonds in (
            (
                f"Bonded in the trajectory, though not in {given.path}",
                self.topology.bonds_not_in(given),
            ),
            (
                f"Not bonded in the trajectory, though so in {given.path}",
                given.bonds_not_in(self.topology),
            ),
        ):
            if bonds:
                self._note(f"{verdict}: {_some(bonds)}.")

    def _bound(self, first: RawFrame) -> list[str]:
        topology = self.topology
        holds_all = len(first.positions) == len(topology.system)
        frame = (first.positions, first.box) if holds_all else None
        if bound := topology.bound(frame):
            is_bound = topology.is_bound(frame)
            line = selection_with(topology.structure, topology.selection, is_bound)
            atoms = np.flatnonzero(is_bound)
            are_held = all(np.isin(atoms, layout).all() for layout in self._layouts.values())
            self._note(
                "Bound to the solute, but in neither the mappings nor a recomputed energy:"
                f" {_some(bound)}. To include them,"
                f" {'' if are_held else 'give trajectories that hold them, and '}set"
                f" `solute: {_as_yaml(line)}`."
            )
        return bound

    def _layout(self, layouts: dict[str, NDArray[np.int64]], frame: RawFrame) -> NDArray[np.int64]:
        names = {len(layout): name for name, layout in reversed(layouts.items())}
        if len(frame.positions) not in names:
            sizes = ", ".join(
                f"{size} in {name}" for size, name in sorted(names.items(), reverse=True)
            )
            raise InputError(
                f"{frame.path} has {len(frame.positions)} atoms, but {self.topology.path} has"
                f" {sizes}. Give the topology that belongs to this trajectory."
            )
        return layouts[names[len(frame.positions)]]


def _some(items: list[str], most: int = 5) -> str:
    more = f", and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def _as_yaml(text: str) -> str:
    return text if re.fullmatch(r"[\w ()+'-]+", text) else json.dumps(text)

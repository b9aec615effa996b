"""Two systems as one molecule: the atoms they share, and the frames of both."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.evidence.comparison.matching import Matching
from smapflow.evidence.comparison.names import residue_kind
from smapflow.evidence.comparison.samples import Samples
from smapflow.frames import Frames
from smapflow.summaries.comparison import Pairing, Side

_NAMING = ("chain", "residue", "residue_name")


@dataclass(frozen=True)
class Pair:
    names: list[str]
    systems: list[Atoms]
    matching: Matching

    @cached_property
    def shared(self) -> Atoms:
        return self.matching.shared(*self.systems)

    @property
    def residue_atoms(self) -> NDArray[np.int64]:
        """(2, shared residues): an atom of each, in each system."""
        return self.matching.atoms[:, np.unique(self.shared.residues, return_index=True)[1]]

    def summary(self, samples: list[Samples], runs: list[NDArray[np.int64]]) -> Pairing:
        sides = [
            Side(
                name=name,
                atoms=len(atoms),
                frames=len(its_runs),
                runs=int(its_runs.max()) + 1,
                samples=len(cut),
                samples_are_runs=cut.are_runs,
                independent_frames=round(cut.independent_frames, 1),
            )
            for name, atoms, cut, its_runs in zip(
                self.names, self.systems, samples, runs, strict=True
            )
        ]
        return Pairing(
            systems=sides,
            matched_atoms=len(self.shared),
            matched_residues=self.residue_atoms.shape[1],
            unmatched_atoms=[len(atoms) - len(self.shared) for atoms in self.systems],
            mutations=self._mutations(),
        )

    def _mutations(self) -> list[str]:
        first, second = self.systems
        return [
            f"{first.residue_label(ours)} → {second.residue_label(theirs)}"
            for ours, theirs in self.residue_atoms.T[first.is_polymer[self.residue_atoms[0]]]
            if residue_kind(first.residue_names[ours]) != residue_kind(second.residue_names[theirs])
        ]

    def atom_columns(self) -> dict[str, Any]:
        """`atom` counts the shared atoms. The other two indices are each system's own."""
        ours, theirs = self.matching.atoms
        partners = list(map(self.systems[1].label, theirs))
        return self.shared.columns() | {
            "partner": partners,
            "atom_first": ours,
            "atom_second": theirs,
        }

    def residue_columns(self) -> dict[str, Any]:
        (first, second), (ours, theirs) = self.systems, self.residue_atoms
        names = {name: first.columns()[name][ours] for name in _NAMING}
        return names | {"partner": list(map(second.residue_label, theirs))}

    def unmatched_table(self) -> dict[str, Any]:
        tables = []
        for name, atoms, matched in zip(self.names, self.systems, self.matching.atoms, strict=True):
            alone = np.delete(np.arange(len(atoms)), matched)
            tables.append(
                {
                    "system": np.full(len(alone), name),
                    **{key: column[alone] for key, column in atoms.columns().items()},
                    "whole_residue": ~np.isin(atoms.residues[alone], atoms.residues[matched]),
                }
            )
        return {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}


def joined_frames(first: Frames, second: Frames) -> Frames:
    """The second's runs follow the first's."""
    later = vars(second) | {"runs": second.runs + len(first.read_per_run)}
    joined: dict[str, Any] = {key: np.append(each, later[key]) for key, each in vars(first).items()}
    return Frames(**joined)


def clock_notes(names: list[str], frames: list[Frames]) -> list[str]:
    timed = [
        name for name, each in zip(names, frames, strict=True) if np.isfinite(each.times).all()
    ]
    if len(timed) != 1:
        return []
    return [
        f"Only {timed[0]} has time stamps, so the joint landscape counts time in frames, as if both"
        " had one time step. Give the other its `timestep`."
    ]

"""The frames that S_map works on."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.frames import Frames
from smapflow.trajectory.frame_values import Energies

INDEPENDENT_BELOW = 1.5  # frames for the structure to forget where it was


@dataclass(frozen=True)
class Sample:
    """Indices of prepared frames: those searched, and those held out of every search and choice."""

    searched: NDArray[np.int64]
    held_out: NDArray[np.int64]
    clusters: list[int]  # empty with a cut at a distance
    cut_distance: float  # Å; 0 with `clusters`
    most_clustered: int  # searched frames in one clustering
    prepared_frames: int
    independent_frames: float  # among all prepared ones, by the structure's correlation time
    searchable_frames: int  # of which the searched are an even choice
    split: str  # which frames are held out, in words
    notes: list[str]

    def __post_init__(self) -> None:
        parts = (part for part in (self.searched, self.held_out) if len(part))
        fewest = min((len(self.subsets(part)[-1]) for part in parts), default=0)
        if fewest <= max(self.clusters, default=2):
            raise InputError(
                f"Of {self.prepared_frames} frames, {len(self.searched)} would be searched and"
                f" {len(self.held_out)} held out: too few for {max(self.clusters, default=2)}"
                " clusters. Give more frames, fewer `clusters`, or `holdout: 0`."
            )

    @property
    def are_independent(self) -> bool:
        """Whether the order of the frames means nothing, as with models from NMR."""
        noise = 4 / self.prepared_frames**0.5  # of a correlation time from this few frames
        return bool(self.prepared_frames / self.independent_frames < INDEPENDENT_BELOW + noise)

    @property
    def used(self) -> NDArray[np.int64]:
        return np.union1d(self.searched, self.held_out)

    @property
    def description(self) -> str:
        is_thinned = len(self.searched) < self.searchable_frames
        thinned = f", thinned evenly from {self.searchable_frames:,}" if is_thinned else ""
        held = f"{len(self.held_out):,} held out ({self.split})"
        count = len(self.subsets(self.searched))
        subsets = f", in {count} subsets" if count > 1 else ""
        return (
            f"{len(self.searched):,} frames searched{thinned}{subsets};"
            f" {held if len(self.held_out) else 'none held out'}"
        )

    def subsets(self, frames: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        """As few as fit a clustering. They interleave, so each spans the whole simulation."""
        fits = len(self.searched) <= self.most_clustered
        count = 1 if fits else -(-len(frames) // self.most_clustered)
        return [frames[first::count] for first in range(count)]

    def within(self, frames: NDArray[np.int64]) -> "Sample":
        """Without the frames that are not among these."""
        searched = np.intersect1d(self.searched, frames)
        return dataclasses.replace(
            self,
            searched=searched,
            held_out=np.intersect1d(self.held_out, frames),
            searchable_frames=self.searchable_frames * len(searched) // len(self.searched),
        )

    def columns(self, frames: Frames, energies: Energies) -> dict[str, NDArray[Any]]:
        used = self.used
        subset = np.zeros(len(used), np.int64)
        for part in self.searched, self.held_out:
            for number, members in enumerate(self.subsets(part), 1):
                subset[np.searchsorted(used, members)] = number
        return {
            **{name: column[used] for name, column in frames.columns().items()},
            "use": np.where(np.isin(used, self.searched), "searched", "held out"),
            **energies.columns(),
            "subset": subset,
        }

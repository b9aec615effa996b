"""One system's S_map on its searched frames and on its held-out frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.entropy.losses import Variance
from smapflow.entropy.smap import MappingEntropy
from smapflow.evidence.sample import Sample
from smapflow.evidence.scores import Scored
from smapflow.evidence.series import Series
from smapflow.progress import Progress
from smapflow.trajectory.frame_values import Energies


@dataclass(frozen=True)
class Scorer:
    coordinates: NDArray[np.float32]  # every prepared frame
    sample: Sample
    energies: Energies
    temperature: float
    threads: int = 1

    @cached_property
    def searched(self) -> "SubsetMean":
        return SubsetMean(self, self.sample.subsets(self.sample.searched))

    @cached_property
    def held_out(self) -> "SubsetMean | None":
        frames = self.sample.held_out
        return SubsetMean(self, self.sample.subsets(frames)) if len(frames) else None

    def score(self, mappings: NDArray[np.int64]) -> Scored:
        held_out = self.held_out.many(mappings) if self.held_out else np.full(len(mappings), np.nan)
        return Scored(mappings, self.searched.many(mappings), held_out)

    def rows(self, frames: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where these prepared frames stand among the energies."""
        return np.searchsorted(self.energies.frames, frames)

    def series(self, frames: NDArray[np.int64], shifts: int, variant: str | None = None) -> Series:
        """The energies of these frames, or one of their variants."""
        energies = self.energies
        values = (
            energies.variants[energies.variant_names.index(variant)] if variant else energies.values
        )
        return Series(frames, values[self.rows(frames)], shifts, self.sample.are_independent)

    def on(self, frames: NDArray[np.int64]) -> MappingEntropy:
        """S_map from one clustering of these frames."""
        values = self.energies.values[self.rows(frames)]
        are_probabilities = self.energies.are_probabilities
        return MappingEntropy(
            self.coordinates[frames],
            None if are_probabilities else values,
            self.temperature,
            [min(count, len(frames)) for count in self.sample.clusters] or None,
            self.threads,
            cut_distance=self.sample.cut_distance or None,
            probabilities=values if are_probabilities else None,
            loss=Variance() if self.energies.is_observable else None,
        )


class SubsetMean:
    """S_map averaged over subsets of frames, with one of them in memory at a time."""

    def __init__(self, scorer: Scorer, subsets: list[NDArray[np.int64]]) -> None:
        self.subsets, self._scorer = subsets, scorer
        self._open: dict[int, MappingEntropy] = {}

    def __call__(self, atoms: ArrayLike) -> float:
        return sum(smap(atoms) for smap in self) / len(self.subsets)

    def __iter__(self) -> Iterator[MappingEntropy]:
        return map(self.subset, range(len(self.subsets)))

    def subset(self, number: int) -> MappingEntropy:
        """Numbers beyond the last subset start again at the first."""
        number %= len(self.subsets)
        if number not in self._open:
            self._open = {number: self._scorer.on(self.subsets[number])}
        return self._open[number]

    def many(self, mappings: NDArray[np.int64]) -> NDArray[np.float64]:
        total = np.zeros(len(mappings))
        progress = Progress("subsets of frames", len(self.subsets))
        for done, smap in enumerate(self if len(mappings) else (), 1):
            total += smap.many(mappings)
            progress.report(done)
        return np.asarray(total / len(self.subsets))

"""One system's S_map on its searched frames and on its held-out frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.smap import MappingEntropy
from smapflow.evidence.sample import Sample
from smapflow.evidence.scores import Scored
from smapflow.trajectory.frame_values import Energies


@dataclass(frozen=True)
class Scorer:
    coordinates: NDArray[np.float32]  # every prepared frame
    sample: Sample
    energies: Energies
    temperature: float
    threads: int = 1

    @cached_property
    def searched(self) -> MappingEntropy:
        return self._on(self.sample.searched)

    @cached_property
    def held_out(self) -> MappingEntropy | None:
        return self._on(self.sample.held_out) if len(self.sample.held_out) else None

    def score(self, mappings: NDArray[np.int64]) -> Scored:
        held_out = self.held_out.many(mappings) if self.held_out else np.full(len(mappings), np.nan)
        return Scored(mappings, self.searched.many(mappings), held_out)

    def _on(self, frames: NDArray[np.int64]) -> MappingEntropy:
        values, are_probabilities = (
            self.energies.values[np.searchsorted(self.energies.frames, frames)],
            self.energies.are_probabilities,
        )
        return MappingEntropy(
            self.coordinates[frames],
            None if are_probabilities else values,
            self.temperature,
            self.sample.clusters or None,
            self.threads,
            cut_distance=self.sample.cut_distance or None,
            probabilities=values if are_probabilities else None,
        )

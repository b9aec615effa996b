"""An ensemble cut into samples that can be taken as independent: whole runs, or long blocks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.evidence.correlation import structural_inefficiency
from smapflow.frames import Item

FEWEST_RUNS, MOST_RUN_SAMPLES = 4, 32
FEWEST_BLOCKS, MOST_BLOCKS = 5, 12
FEWEST_FRAMES = 2 * FEWEST_BLOCKS  # each block is halved
CORRELATION_TIMES_PER_BLOCK = 20
FEWEST_INDEPENDENT_FRAMES = 30


@dataclass(frozen=True)
class Samples:
    edges: NDArray[np.int64]  # the first frame of each sample, then the number of frames
    are_runs: bool
    independent_frames: float

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def are_thin(self) -> bool:
        return not self.are_runs and self.independent_frames < FEWEST_INDEPENDENT_FRAMES

    def split(self, per_frame: NDArray[Item]) -> list[NDArray[Item]]:
        return np.split(per_frame, self.edges[1:-1])


def cut_into_samples(coordinates: NDArray[np.float32], runs: NDArray[np.int64]) -> Samples:
    """Short runs share a sample, so that all samples have about the same weight."""
    frames = len(runs)
    independent = frames / structural_inefficiency(coordinates)
    run_edges = np.concatenate([[0], np.flatnonzero(np.diff(runs)) + 1, [frames]])
    wishes = np.linspace(0, frames, min(len(run_edges) - 1, MOST_RUN_SAMPLES) + 1)
    edges = np.unique(run_edges[np.abs(run_edges - wishes[:, None]).argmin(axis=1)])
    if len(edges) > FEWEST_RUNS:
        return Samples(edges, True, independent)
    blocks = int(np.clip(independent / CORRELATION_TIMES_PER_BLOCK, FEWEST_BLOCKS, MOST_BLOCKS))
    return Samples(np.unique(np.arange(blocks + 1) * frames // blocks), False, independent)

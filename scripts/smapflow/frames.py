"""Where each prepared frame came from."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item", bound=np.generic)


def evenly_spaced(items: NDArray[Item], most: int) -> NDArray[Item]:
    count = min(most, len(items))
    return items[np.arange(count) * len(items) // max(count, 1)]


@dataclass(frozen=True)
class Frames:
    """One entry per prepared frame, then two per run. Everything counts from 0."""

    runs: NDArray[np.int64]
    times: NDArray[np.float64]  # ps on the run's continuous clock; NaN if it has none
    stamps: NDArray[np.float64]  # ps as written in the file; NaN if not used
    epochs: NDArray[np.int64]  # how often the run's clock had restarted
    numbers_read: NDArray[np.int64]  # among all frames in the run's files
    numbers_joined: NDArray[np.int64]  # once repeats and overlaps are gone
    read_per_run: NDArray[np.int64]
    joined_per_run: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.runs)

    def columns(self) -> dict[str, NDArray[np.generic]]:
        """What a table for people says of each frame. Runs count from 1 there."""
        return {"frame": np.arange(len(self)), "run": self.runs + 1, "time_ps": self.times}

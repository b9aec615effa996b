"""What the encoder's batches are drawn from: frames in a row, one lag apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.landscape.pairs import Pairs

VALIDATION_BLOCKS, VALIDATION_EVERY = 1000, 10
EVEN_SHARE = 1 / 3  # of the draws, which go to all frames alike
LEAST_SHARE_KEPT = 0.8  # of the pairs, as strands grow longer


@dataclass(frozen=True)
class Strands:
    """Strands are drawn by their `odds`, and weighted by the inverse, which undoes the bias."""

    frames: NDArray[np.int64]  # (strands, length)
    odds: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: NDArray[np.int64 | np.bool_]) -> "Strands":
        return Strands(self.frames[rows], self.odds[rows])

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        return rng.choice(len(self), count, p=self.odds / self.odds.sum())

    def thinned(self, most: int) -> "Strands":
        """All of them with equal weights if they are few, or else an even draw by the odds."""
        if len(self) <= most:
            return Strands(self.frames, np.ones(len(self)))
        return self[np.searchsorted(self.odds.cumsum(), np.arange(most) / most * self.odds.sum())]


def rarity(slow: NDArray[np.floating], pairs: Pairs) -> NDArray[np.float64]:
    """Each frame's odds of being drawn. Frames far out along any slow coordinate have more.

    A state that holds one frame in a thousand would otherwise be missing from most batches, and
    with it the slowest process.
    """
    fitted = slow[pairs.fitted]
    deviations = (slow - fitted.mean(axis=0)) / (fitted.std(axis=0) + 1e-12)
    return np.asarray(
        EVEN_SHARE + (1 - EVEN_SHARE) * np.square(deviations).mean(axis=1), np.float64
    )


def strands_of(pairs: Pairs, length: int, odds: NDArray[np.float64]) -> Strands:
    """Of the fitted pairs. They are shorter than `length` where the runs are."""
    frames = pairs.fitted[:, None]
    while frames.shape[1] < length:
        goes_on = np.isin(frames[:, -1], pairs.fitted)
        if goes_on.mean() * len(frames) < LEAST_SHARE_KEPT * len(pairs.fitted):
            break
        frames = np.column_stack([frames, pairs.successors[frames[:, -1]]])[goes_on]
    return Strands(frames, odds[frames].mean(axis=1))


def for_training_and_validation(strands: Strands, pairs: Pairs) -> tuple[Strands, Strands]:
    """Validation takes blocks from all over the fitted frames, so that it meets rare states too."""
    span = int((strands.frames[:, -1] - strands.frames[:, 0]).max()) + 1
    block = max(len(pairs.fitted) // VALIDATION_BLOCKS, 4 * span)
    validates = np.searchsorted(pairs.fitted, strands.frames) // block % VALIDATION_EVERY == 0
    trains, validates = ~validates.any(axis=1), validates.all(axis=1)
    if trains.sum() < 2:
        trains = ~(validates := np.arange(len(strands)) % 2 == 0)
    return strands[trains], strands[validates]

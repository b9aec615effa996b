"""Whether a series of energies belongs to the frames it was joined to.

Changes from one frame to the next are compared, not the energies. They are mostly the vibration
of bonds and angles, which all force fields share and which does not last to the next frame.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import signal, special

Floats = NDArray[np.float64]

BLOCK_FRAMES, BLOCKS_PER_RUN, LEAST_FRAMES = 128, 3, 5
# How rarely chance may confirm one given alignment, and bring up one among all that are tried.
CONFIRMED_CHANCE, FOUND_CHANCE = 1e-3, 1e-5
CLEARLY_BETTER = 3  # standard errors


@dataclass(frozen=True)
class Block:
    """Consecutive prepared frames of one run, with several kinds of their recomputed energy."""

    frames: NDArray[np.int64]
    energies: Floats  # (kinds, frames)


@dataclass(frozen=True)
class Fit:
    """A block's first frame has `first_row`, and each next one a row `spacing` further on."""

    correlation: float
    chance: float  # of so good a fit in unrelated numbers, among all the alignments tried
    changes: int
    first_row: int = 0
    spacing: int = 1

    @property
    def confirms(self) -> bool:
        return self.chance < CONFIRMED_CHANCE

    def beats(self, other: "Fit") -> bool:
        mine, theirs = np.arctanh(np.minimum([self.correlation, other.correlation], 0.9999))
        error = np.sqrt(2 / max(_independent(self.changes) - 3, 1))
        return bool(self.chance < FOUND_CHANCE and mine - theirs > CLEARLY_BETTER * error)


def sample_blocks(runs: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    """From the start, middle and end of each run, since a join can slip on the way."""
    blocks = []
    for run in np.unique(runs):
        own = np.flatnonzero(runs == run)
        count = min(-(-len(own) // BLOCK_FRAMES), BLOCKS_PER_RUN)
        starts = np.linspace(0, max(len(own) - BLOCK_FRAMES, 0), count).astype(int)
        blocks += [own[start : start + BLOCK_FRAMES] for start in starts]
    return [block for block in blocks if len(block) >= LEAST_FRAMES]


def fit_of(values: Floats, block: Block) -> Fit:
    """Of one value for each of the block's frames."""
    changes = len(values) - 1
    correlation = float(_correlations(values, block, 1)[0][changes - 1])
    return Fit(correlation, _chance(correlation, changes), changes)


def best_fit(series: Floats, block: Block, spacings: set[int]) -> Fit:
    """Among all shifts of the series, at each of the `spacings` in rows per frame."""
    best, changes = Fit(0.0, 1.0, 0), len(block.frames) - 1
    for spacing in sorted(spacings):
        if not 0 < spacing < len(series):
            continue
        correlations, counts = _correlations(series, block, spacing)
        # The block may overhang the series, by up to half.
        correlations[counts < max(changes / 2, LEAST_FRAMES - 1)] = 0
        shift = int((np.arctanh(correlations) * np.sqrt(counts)).argmax())
        tried = len(correlations) * len(spacings) * len(block.energies)
        fit = Fit(
            correlation=float(correlations[shift]),
            chance=tried * _chance(correlations[shift], counts[shift]),
            changes=int(counts[shift]),
            first_row=shift - spacing * (changes - 1),
            spacing=spacing,
        )
        best = min(best, fit, key=lambda fit: fit.chance)
    return best


def _correlations(series: Floats, block: Block, spacing: int) -> tuple[Floats, Floats]:
    """At each shift: the correlation with the kind of energy that fits best, and the overlap.

    Changes have no mean to subtract, which leaves sums that are convolutions.
    """

    def slid(weights: Floats, along: Floats) -> Floats:
        template = np.zeros(spacing * (len(weights) - 1) + 1)
        template[::spacing] = weights[::-1]
        return np.asarray(signal.oaconvolve(along, template))

    given = _tamed(series[spacing:] - series[:-spacing])
    each_frame, each_row = np.ones(len(block.frames) - 1), np.ones(len(given))
    squares = slid(each_frame, given**2)
    correlations = [
        slid(kind, given) / np.sqrt(np.maximum(squares * slid(kind**2, each_row), 1e-6))
        for kind in map(_tamed, np.diff(block.energies))
    ]
    best = np.clip(np.max(correlations, axis=0), 0, 1 - 1e-12)
    return best, slid(each_frame, each_row).round()


def _tamed(changes: Floats) -> Floats:
    """Scaled to about one, and clipped so that no single clash can make or break a fit."""
    changes = np.nan_to_num(changes)
    usual = np.quantile(np.abs(changes), 0.75, method="higher")
    return np.clip(changes, -3 * usual, 3 * usual) / usual if usual else np.zeros(len(changes))


def _independent(changes: float) -> float:
    """Successive changes share a frame."""
    return changes / 1.5


def _chance(correlation: float, changes: float) -> float:
    freedom = max(_independent(changes) - 1, 1)
    return float(special.stdtr(freedom, -correlation * np.sqrt(freedom / (1 - correlation**2))))

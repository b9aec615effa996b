"""Splitting the frames for the landscape, and choosing the lag from implied timescales."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError, Skipped
from smapflow.evidence.correlation import structural_inefficiency
from smapflow.evidence.split import Split, split_by_runs, split_frames
from smapflow.frames import Frames
from smapflow.landscape.features import named_features
from smapflow.landscape.pairs import NONE, Pairs, Timeline
from smapflow.landscape.tica import fit_tica

# A score is always held out, even where the mapping search uses every frame.
SHARE_WITHOUT_HOLDOUT = 0.25
FEWEST_PAIRS = 8
SCAN_FEATURES, SCAN_PAIRS, SCAN_LAGS = 400, 50_000, 12
LAGS_PER_STRETCH = 10
LEVEL_GROWTH = 1.25  # per doubling of the lag


@dataclass(frozen=True)
class LagScan:
    lags: NDArray[np.float64]
    timescales: NDArray[np.float64]  # (lags, dimensions)

    def suggestion(self) -> float:
        """The first lag at which the timescales level off, or after which one is lost."""
        levels_off = np.diff(np.log(self.timescales), axis=0).mean(axis=1) < np.log(LEVEL_GROWTH)
        loses_one = ~(self.timescales[1:, -1] > self.lags[1:])
        return float(self.lags[np.append(levels_off | loses_one, True).argmax()])

    def columns(self) -> dict[str, NDArray[np.float64]]:
        return {
            "lag": self.lags,
            **{f"timescale_{n}": each for n, each in enumerate(self.timescales.T, 1)},
        }


def plan_pairs(
    protein: Atoms,
    coordinates: NDArray[np.float32],
    frames: Frames,
    lag: str | int | None,
    dimensions: int,
    holdout: float,
    holdout_runs: list[int] | None,
) -> tuple[Pairs, LagScan]:
    """The scan runs on backbone torsions of the fitted frames, whether or not a lag is given."""
    timeline, split = Timeline.of(frames), _split(coordinates, frames, holdout, holdout_runs)
    given = _pairs(timeline, split, timeline.lag(lag)) if lag else None
    longest = max(np.bincount(timeline.stretches[split.fitted]).max() // LAGS_PER_STRETCH, 1)
    torsions, lags, timescales = named_features("torsions", protein, SCAN_FEATURES), [], []
    for doublings in range(min(int(longest).bit_length(), SCAN_LAGS)):
        pairs = _pairs(timeline, split, 2**doublings * timeline.interval, check=False)
        if len(pairs.fitted) >= FEWEST_PAIRS:
            thinned = dataclasses.replace(
                pairs, fitted=pairs.fitted[:: len(pairs.fitted) // SCAN_PAIRS + 1]
            )
            lags.append(pairs.lag)
            timescales.append(
                pairs.timescales(fit_tica(coordinates, thinned, dimensions, torsions).eigenvalues)
            )
        if not lag and not doublings and min(len(pairs.fitted), len(pairs.held_out)) < FEWEST_PAIRS:
            raise Skipped(f"{len(frames)} frames are too few to find slow motions and test them.")
    resolved = min(map(len, timescales), default=0)
    scan = LagScan(np.array(lags), np.array([each[:resolved] for each in timescales]))
    return given or _pairs(timeline, split, scan.suggestion()), scan


def _split(
    coordinates: NDArray[np.float32], frames: Frames, holdout: float, holdout_runs: list[int] | None
) -> Split:
    if not holdout_runs:
        return split_frames(
            frames.runs, holdout or SHARE_WITHOUT_HOLDOUT, structural_inefficiency(coordinates)
        )
    runs = frames.runs.max() + 1
    if max(holdout_runs) > runs or len(holdout_runs) == runs:
        raise InputError(
            f"`holdout_runs` is {holdout_runs}, of {runs} runs. Count from 1, and leave some to"
            " fit."
        )
    return split_by_runs(frames.runs, np.array(holdout_runs) - 1)


def _pairs(timeline: Timeline, split: Split, lag: float, check: bool = True) -> Pairs:
    sides = np.zeros(len(timeline.times), np.int64)
    sides[split.fitted], sides[split.held_out] = 1, 2
    successors = timeline.successors(lag, sides)
    fitted, held_out = (
        frames[successors[frames] != NONE] for frames in (split.fitted, split.held_out)
    )
    if check and min(len(fitted), len(held_out)) < FEWEST_PAIRS:
        raise InputError(
            f"A lag of {lag:g} {timeline.unit} leaves {len(fitted)} pairs of frames to fit and"
            f" {len(held_out)} to score: the runs are too short for it. Give a shorter `lag` or"
            " longer runs, or set `landscape: false`."
        )
    return Pairs(successors, fitted, held_out, lag, timeline.unit, split.description)

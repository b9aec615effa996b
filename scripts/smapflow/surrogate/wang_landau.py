"""The density of states g(S_map): how many mappings have each value, by the surrogate.

Wang and Landau, Phys. Rev. Lett. 86, 2050 (2001), with many walkers that share one estimate.
That estimate steers the walk. The result comes from the proposals on the way, which say more.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.files.checkpoint import Checkpoint
from smapflow.files.storage import FilePath, restore
from smapflow.mappings import MappingSpace, Stream
from smapflow.progress import Progress
from smapflow.search.walkers import Predictor, Tracker, Walkers, tracker_of
from smapflow.settings import ExploreSettings
from smapflow.summaries.surrogate import DensitySummary
from smapflow.surrogate.transitions import ln_g_from_proposals

WALKERS = 512
FLATNESS = 0.8
# Many walkers make a histogram flat at once. A stage also lasts until it could have moved each
# ln g by this much, or else early errors would freeze in, but not beyond so many moves.
LEAST_CORRECTION, ENOUGH_MOVES = 1.0, 1_000_000
# Each block of sweeps starts a new tracker, so that no rounding builds up.
SWEEPS_PER_CHECK, SWEEPS_PER_BLOCK = 10, 200
RANDOM_MAPPINGS = 20_000
SAMPLES_PER_BIN = 6


@dataclass(frozen=True)
class Density:
    """`ln_g` is the log of the number of mappings in each bin, NaN where none was met."""

    edges: NDArray[np.float64]
    ln_g: NDArray[np.float64]
    ln_g_random: NDArray[np.float64]  # the same, from a histogram of random mappings
    random_counts: NDArray[np.int64]
    converged: bool
    ln_f: float
    evaluations: int

    def columns(self) -> dict[str, NDArray[Any]]:
        return {
            "low": self.edges[:-1],
            "high": self.edges[1:],
            "ln_g": self.ln_g,
            "ln_g_random": self.ln_g_random,
            "random_count": self.random_counts,
        }

    def summary(self) -> DensitySummary:
        return DensitySummary(
            sampled=self.evaluations > 0,
            converged=self.converged,
            ln_f=self.ln_f,
            evaluations=self.evaluations,
            window=[*self.edges[:1], *self.edges[-1:]],
        )


@dataclass(frozen=True)
class BinSamples:
    """Mappings that the walk met, a few from each bin."""

    mappings: NDArray[np.int64]
    predicted: NDArray[np.float64]
    bins: NDArray[np.int64]


_NO_VALUES, _NO_COUNTS = np.empty(0), np.empty(0, np.int64)
NOT_SAMPLED = (
    Density(_NO_VALUES, _NO_VALUES, _NO_VALUES, _NO_COUNTS, False, 1.0, 0),
    BinSamples(_NO_COUNTS, _NO_VALUES, _NO_COUNTS),
)


@dataclass
class _Estimate:
    ln_g: NDArray[np.float64]
    visits: NDArray[np.int64]
    is_met: NDArray[np.bool_]
    # From bin to bin, and last to beyond the window. Each sweep's are weighed by its number, since
    # the walkers start at labelled mappings, which are not typical of their bins.
    proposals: NDArray[np.float64]
    ln_f: float = 1.0
    sweeps: int = 0

    @staticmethod
    def blank(bins: int) -> "_Estimate":
        return _Estimate(
            np.zeros(bins),
            np.zeros(bins, np.int64),
            np.zeros(bins, bool),
            np.zeros((bins, bins + 1)),
        )

    def ln_shares(self) -> NDArray[np.float64]:
        """Of the window's mappings, in each bin that was met."""
        counts = self.proposals / max(self.sweeps, 1)
        ln_g = ln_g_from_proposals(counts[:, :-1], counts.sum(axis=1), self.ln_g)
        return np.where(self.is_met, ln_g - np.logaddexp.reduce(ln_g[self.is_met]), np.nan)

    def is_flat(self) -> bool:
        visits = self.visits[self.is_met]
        return bool(
            visits.min() >= FLATNESS * visits.mean()
            and visits.sum() >= _moves_needed(self.ln_f, len(visits))
        )

    def sweeps_left(self, final_ln_f: float) -> int:
        """If each stage to come lasts its least, or the mean of those so far if that is longer."""
        stages = self.ln_f / 2 ** np.arange(math.ceil(math.log2(self.ln_f / final_ln_f)))
        least = [_moves_needed(ln_f, self.is_met.sum()) / WALKERS for ln_f in stages]
        lengths = np.maximum(least, self.sweeps / (1 - math.log2(self.ln_f)))
        lengths[:1] -= self.visits.sum() / WALKERS
        return math.ceil(lengths.clip(min=SWEEPS_PER_CHECK).sum())


def _moves_needed(ln_f: float, bins: int) -> float:
    return min(bins * LEAST_CORRECTION / ln_f, ENOUGH_MOVES)


def wang_landau(
    predict: Predictor,
    space: MappingSpace,
    known: NDArray[np.int64],
    settings: ExploreSettings,
    seed: int,
    checkpoint: FilePath | None = None,
) -> tuple[Density, BinSamples]:
    """The window is the range of predictions for the `known` mappings, where the model has data."""
    bins, final_ln_f, most_sweeps = settings.bins, settings.final_ln_f, settings.sweeps
    values = predict(known)
    margin = 1e-4 * np.ptp(values)
    edges = np.linspace(values.min() - margin, values.max() + margin, bins + 1)
    starts = np.abs(values - np.linspace(edges[0], edges[-1], WALKERS)[:, None]).argmin(axis=1)
    walkers = Walkers.at(known[starts], space, predict)
    estimate = _Estimate.blank(bins)

    saved = Checkpoint(checkpoint, values, edges, walkers.kept, walkers.dropped, final_ln_f, seed)
    if state := saved.load():
        walkers, estimate = restore(Walkers, state), restore(_Estimate, state)
    progress = Progress("sweeps", most_sweeps, estimate.sweeps)

    def is_done() -> bool:
        return estimate.ln_f <= final_ln_f or estimate.sweeps >= most_sweeps

    while not is_done():
        rng = np.random.default_rng([seed, Stream.WANG_LANDAU, estimate.sweeps])
        tracker, end = tracker_of(predict, walkers.kept), estimate.sweeps + SWEEPS_PER_BLOCK
        while estimate.sweeps < end and not is_done():
            _sweep(walkers, estimate, edges, tracker, rng)
            if estimate.sweeps % SWEEPS_PER_CHECK == 0 and estimate.is_flat():
                estimate.ln_f, estimate.visits[:] = estimate.ln_f / 2, 0
        left = min(estimate.sweeps_left(final_ln_f), max(most_sweeps - estimate.sweeps, 0))
        progress.total = estimate.sweeps + left
        if progress.report(estimate.sweeps, f"ln f = {estimate.ln_f:.2g}."):
            saved.save(vars(walkers) | vars(estimate))

    counts, _ = np.histogram(predict(space.random(seed + 1, range(RANDOM_MAPPINGS))), edges)
    ln_each = math.log(math.comb(len(space.optional), space.free_sites)) - math.log(RANDOM_MAPPINGS)
    density = Density(
        edges,
        estimate.ln_shares() + ln_each + math.log(max(counts.sum(), 1)),
        np.log(np.where(counts, counts, np.nan)) + ln_each,
        counts,
        estimate.ln_f <= final_ln_f,
        estimate.ln_f,
        estimate.sweeps * WALKERS,
    )
    return density, _samples(walkers, edges)


def _bins_of(values: NDArray[np.float64], edges: NDArray[np.float64]) -> NDArray[np.int64]:
    return ((values - edges[0]) / (edges[1] - edges[0])).astype(np.int64).clip(0, len(edges) - 2)


def _sweep(
    walkers: Walkers,
    estimate: _Estimate,
    edges: NDArray[np.float64],
    tracker: Tracker,
    rng: np.random.Generator,
) -> None:
    ln_g = estimate.ln_g

    def accepts(proposed: NDArray[np.float64]) -> NDArray[np.bool_]:
        here, there = _bins_of(walkers.values, edges), _bins_of(proposed, edges)
        is_inside = (proposed >= edges[0]) & (proposed < edges[-1])
        np.add.at(estimate.proposals, (here, np.where(is_inside, there, -1)), estimate.sweeps + 1.0)
        return is_inside & (ln_g[there] - ln_g[here] <= rng.exponential(size=len(here)))

    walkers.sweep(tracker, accepts, rng)
    visits = np.bincount(_bins_of(walkers.values, edges), minlength=len(ln_g))
    estimate.is_met |= visits > 0
    estimate.visits += visits
    estimate.sweeps += 1
    ln_g += estimate.ln_f * visits
    # A bin that is found late must not start so far behind that it traps every walker.
    ln_g[~estimate.is_met] = ln_g[estimate.is_met].min()


def _samples(walkers: Walkers, edges: NDArray[np.float64]) -> BinSamples:
    mappings, firsts = np.unique(np.sort(walkers.kept, axis=1), axis=0, return_index=True)
    bins = _bins_of(walkers.values[firsts], edges)
    # By walker, since the sorted mappings would favour low atom numbers.
    by_walker = np.argsort(firsts)
    rows = np.concatenate(
        [by_walker[bins[by_walker] == each][:SAMPLES_PER_BIN] for each in np.unique(bins)]
    )
    return BinSamples(mappings[rows], walkers.values[firsts][rows], bins[rows])

"""Do some mappings beat random ones on frames that the search never saw?

Two things must hold, each at the level `SIGNIFICANCE`. The mappings' lead over random ones must be
larger than it is with the energies shifted in time, or else the energy has nothing to do with it.
And it must be larger than the lead of random mappings that were merely lucky.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.evidence.scorer import Scorer
from smapflow.evidence.scores import Scored, overview
from smapflow.evidence.series import Losses, Series, explained, jackknife_error
from smapflow.mappings import masks_of
from smapflow.progress import Progress
from smapflow.summaries.mappings import Test, Verdict

SIGNIFICANCE = 0.025  # one-sided, as the lower end of a 95% range
FEWEST_FRAMES = round(1 / SIGNIFICANCE)  # fewer have too few shifts to reach it
SHIFTS, VARIANT_SHIFTS = 1000, 200
MOST_RANDOM_MAPPINGS = 200
RANDOM_SETS = 2000
NEAR_COPY = 0.7  # the share of its sites that a mapping has in common with another, beyond chance
# A lead of this many standard errors passes four times in five.
SETTLING_ERRORS = 2.8
SMALLEST_LEAD = 0.5  # in Z: a smaller one would hardly matter


@dataclass(frozen=True)
class _Rivals:
    """The rows of `Losses` are these: the mappings under test, and then random ones."""

    count: int
    independent: int  # as how many separate draws the mappings count, given their overlap

    def lead(self, losses: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(losses[: self.count].mean(axis=0) - losses[self.count : -1].mean(axis=0))

    def spread(self, losses: NDArray[np.float64]) -> NDArray[np.float64]:
        spread = losses[self.count : -1].std(axis=0, ddof=1)
        return np.where(spread > 1e-12 * losses[-1], spread, np.nan)


def judge(scorer: Scorer, found: Scored, random: Scored) -> Verdict:
    """The test on the held-out frames, for the energy and for each of its variants."""
    summary, frames = vars(overview(found, random)), scorer.sample.held_out
    if not len(frames):
        return Verdict(**summary, reason="No frames were held out, so nothing could be tested.")
    baseline = random.mappings[:MOST_RANDOM_MAPPINGS]
    series = {"": scorer.series(frames, SHIFTS)}
    series |= {
        name: variant
        for name in scorer.energies.variant_names
        if len((variant := scorer.series(frames, VARIANT_SHIFTS, name)).frames) >= FEWEST_FRAMES
    }
    rivals = _Rivals(len(found), _independent_draws(found.mappings, baseline))
    losses = _held_out_losses(scorer, np.concatenate([found.mappings, baseline]), series)
    tests = {name: _test(losses[name], rivals, len(series[name].frames)) for name in series}
    return Verdict(**summary, **vars(tests.pop("")), variants=tests)


def _held_out_losses(
    scorer: Scorer, mappings: NDArray[np.int64], series: Mapping[str, Series]
) -> dict[str, Losses]:
    assert scorer.held_out
    subsets = scorer.held_out.subsets
    parts: dict[str, list[Losses]] = {name: [] for name in series}
    progress = Progress("subsets of frames", len(subsets))
    for done, (frames, smap) in enumerate(zip(subsets, scorer.held_out, strict=True), 1):
        labels = np.array([smap.partitions(atoms) for atoms in mappings])
        for name, values in series.items():
            if np.isin(frames, values.frames).sum() > 2:
                parts[name].append(values.losses(smap.loss, labels, frames))
        progress.report(done)
    return {
        name: Losses(
            np.mean([part.shifted for part in each], axis=0),
            np.mean([part.jackknife for part in each], axis=0),
        )
        for name, each in parts.items()
    }


def _independent_draws(mappings: NDArray[np.int64], random: NDArray[np.int64]) -> int:
    """Near copies of one lucky mapping are one draw, however many there are."""
    if not len(mappings):
        return 0
    atoms, sites = max(mappings.max(), random.max()) + 1, mappings.shape[1]
    masks, chance = masks_of(mappings, atoms).astype(float), masks_of(random, atoms).mean(axis=0)
    shared_by_chance = chance @ chance
    is_alike = masks @ masks.T - shared_by_chance >= NEAR_COPY * (sites - shared_by_chance)
    return int((~np.tril(is_alike, -1).any(axis=1)).sum())


def _test(losses: Losses, rivals: _Rivals, frames: int) -> Test:
    shares = explained(losses.shifted)
    of_random = float(shares[rivals.count :, 0].mean())
    if not rivals.count:
        return Test(reason="No search was run.", explained_random=of_random)
    spread = rivals.spread(losses.shifted)[0]
    z, *z_shifted = rivals.lead(losses.shifted) / spread
    z_error = float(
        jackknife_error(rivals.lead(losses.jackknife) / rivals.spread(losses.jackknife))
    )
    worth = {
        "explained": float(shares[: rivals.count, 0].mean()),
        "explained_error": float(
            jackknife_error(explained(losses.jackknife)[: rivals.count].mean(axis=0))
        ),
        "explained_random": of_random,
        "explained_shifted": float(shares[: rivals.count, 1:].mean()),
        "z_holdout_error": z_error,
    }
    if frames < FEWEST_FRAMES or np.isnan(spread):
        too_few = f"{frames} held-out frames are too few to test: it takes {FEWEST_FRAMES}."
        alike = "All mappings score alike on the held-out frames, so none can stand out."
        return Test(reason=too_few if frames < FEWEST_FRAMES else alike, **worth)  # type: ignore[arg-type]
    p_energy = float(np.mean(np.array([z, *z_shifted]) <= z))
    p_random = _p_against_random(losses.shifted[:-1, 0], rivals)
    validated = bool(max(p_energy, p_random) <= SIGNIFICANCE and z < 0)
    noise = max(float(np.std(z_shifted)), z_error)
    lead = max(min(-z, np.mean(z_shifted) - z), SMALLEST_LEAD)
    return Test(
        validated=validated,
        reason=_reason(p_energy, p_random),
        p_value=max(p_energy, p_random),
        p_energy=p_energy,
        p_random=p_random,
        z_shifted=float(np.mean(z_shifted)),
        z_shifted_range=np.quantile(z_shifted, [SIGNIFICANCE, 1 - SIGNIFICANCE]).tolist(),
        # Errors fall with the square root of the length.
        more_simulation=None if validated else max((SETTLING_ERRORS * noise / lead) ** 2, 2),
        **worth,
    )


def _p_against_random(values: NDArray[np.float64], rivals: _Rivals) -> float:
    """How often as many draws from all the mappings together do as well as ours."""
    ours, draws = values[: rivals.count].mean(), rivals.independent
    pool = np.concatenate([np.full(draws, ours), values[rivals.count :]])
    sets = np.random.default_rng(0).permuted(np.tile(pool, (RANDOM_SETS, 1)), axis=1)[:, :draws]
    return float((1 + (sets.mean(axis=1) <= ours * (1 + 1e-12)).sum()) / (1 + RANDOM_SETS))


def _reason(p_energy: float, p_random: float) -> str:
    if p_random > SIGNIFICANCE:
        return "On the held-out frames, random mappings do as well too often to rule out luck."
    if p_energy > SIGNIFICANCE:
        return (
            "The mappings beat random ones on the held-out frames, but they do so too often with"
            " values taken from other times of the simulation as well."
        )
    return (
        "On the held-out frames the mappings beat random ones by more than luck would, and by more"
        " than they do with values taken from other times of the simulation."
    )

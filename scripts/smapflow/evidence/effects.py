"""Effects: how much more of the variance a mapping explains if it keeps an atom.

Thousands of random mappings are scored, each few dozen on a fresh subset of the frames. An atom's
effect is the mean explained share of those that keep it, less that of those that drop it. No
search is involved, so nothing is fitted to the noise, and all frames may serve.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.spatial import KDTree

from smapflow.evidence.scorer import Scorer
from smapflow.evidence.series import BLOCKS, Series, explained, jackknife_error
from smapflow.frames import evenly_spaced
from smapflow.mappings import MappingSpace, Stream, masks_of
from smapflow.progress import Progress

FEWEST_MAPPINGS, MAPPINGS_PER_ATOM, MOST_MAPPINGS = 6000, 4, 20_000
MAPPINGS_PER_SUBSET = 100
FEWEST_FRAMES, FRAMES_PER_CLUSTER, MOST_FRAMES = 200, 10, 1000  # of a subset
SHIFTS = 200
FALSE_ALARMS = 0.05  # the chance that any atom or residue is flagged when none matters
# Bonded atoms move together, and so tell the same. Pooling them takes out much of the noise.
POOLING_WIDTH = 2.0  # Å
SHAPE_FRAMES = 20


@dataclass(frozen=True)
class Contrasts:
    """Kept less dropped, with a row for each atom that a mapping may keep or drop."""

    shifted: NDArray[np.float64]  # (atoms, shifts); the first column has the true values
    jackknife: NDArray[np.float64]  # (atoms, blocks)
    batches: NDArray[np.float64]  # (atoms, blocks): from a tenth of the random mappings each
    others: NDArray[np.float64]  # (atoms, series): for further series, on the same scale

    @property
    def draw_error(self) -> NDArray[np.float64]:
        """The standard error that comes from having only so many random mappings."""
        return np.asarray(self.batches.std(axis=1, ddof=1) / np.sqrt(BLOCKS))

    def mixed(self, weights: sparse.sparray) -> "Contrasts":
        return Contrasts(*(weights @ each for each in vars(self).values()))


@dataclass(frozen=True)
class Effects:
    """Of atoms or of residues. NaN where mappings have no choice, as with a forced atom."""

    effect: NDArray[np.float64]
    margin: NDArray[np.float64]  # half the width of the 95% interval
    p_value: NDArray[np.float64]  # corrected for the number of atoms and residues

    @property
    def significant(self) -> NDArray[np.bool_]:
        return self.p_value <= FALSE_ALARMS


@dataclass(frozen=True)
class Survey:
    """What effects are measured on. `residues` has each atom's residue, counted from 0."""

    scorer: Scorer
    space: MappingSpace
    residues: NDArray[np.int64]
    seed: int

    def contrasts(
        self,
        frames: NDArray[np.int64],
        others: Sequence[NDArray[np.float64]] = (),
        share: float = 1,
    ) -> Contrasts:
        """On these frames, from that `share` of the usual number of random mappings.

        `others` are further series, with a value for each frame that has an energy.
        """
        optional, series = self.space.optional, self.scorer.series(frames, SHIFTS)
        mappings = np.clip(MAPPINGS_PER_ATOM * len(optional), FEWEST_MAPPINGS, MOST_MAPPINGS)
        subsets = BLOCKS * max(round(share * mappings / MAPPINGS_PER_SUBSET / BLOCKS), 1)
        alone = replace(self, scorer=replace(self.scorer, threads=1))
        sums, weights, batches = 0.0, 0.0, np.zeros((len(optional), BLOCKS))
        progress = Progress("subsets of frames", subsets)
        with ThreadPoolExecutor(self.scorer.threads) as pool:
            parts = pool.map(lambda number: alone._subset(series, others, number), range(subsets))
            for number, (kept, shares) in enumerate(parts):
                centred = kept - kept.mean(axis=0)
                products = centred.T @ shares
                sums, weights = sums + products, weights + np.square(centred).sum(axis=0)
                batches[:, number % BLOCKS] += BLOCKS * products[:, 0]
                progress.report(number + 1)
        slopes = np.hstack([sums, batches]) / np.maximum(weights, 1e-9)[:, None]
        widths = np.cumsum([series.shifts, series.blocks, len(others)])
        shifted, jackknife, further, batched = np.split(slopes, widths, axis=1)
        return Contrasts(shifted, jackknife, batched, further).mixed(self._pooling())

    def effects(self, contrasts: Contrasts) -> tuple[Effects, Effects]:
        """Of the atoms and of the residues, tested as one family against the time shifts."""
        optional = self.space.optional
        present, members = np.unique(self.residues[optional], return_inverse=True)
        means = contrasts.mixed(_row_means(members, np.arange(len(optional)), 1.0))
        p_values = np.maximum(
            _corrected_p(np.vstack([contrasts.shifted, means.shifted])),
            np.concatenate([_p_of_the_draw(contrasts), _p_of_the_draw(means)]),
        )
        p_atoms, p_residues = np.split(p_values, [len(optional)])
        np.minimum.at(p_residues, members, p_atoms)  # a residue matters if one of its atoms does
        # A mean would let a backbone that says little hide a side chain that says much.
        by_effect = np.argsort(-contrasts.shifted[:, 0], kind="stable")
        leaders = by_effect[np.unique(members[by_effect], return_index=True)[1]]
        of_leaders = Contrasts(*(each[leaders] for each in vars(contrasts).values()))
        return (
            _spread_over(len(self.residues), optional, contrasts, p_atoms),
            _spread_over(self.residues.max() + 1, present, of_leaders, p_residues),
        )

    def _subset(
        self, series: Series, others: Sequence[NDArray[np.float64]], number: int
    ) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Which atoms some random mappings keep, and what they explain, on a subset of frames."""
        rng, space = np.random.default_rng([self.seed, Stream.EFFECTS, number]), self.space
        clusters = max(self.scorer.sample.clusters, default=0)
        size = max(FEWEST_FRAMES, min(FRAMES_PER_CLUSTER * clusters, MOST_FRAMES), 2 * clusters)
        frames = np.sort(rng.choice(series.frames, min(size, len(series.frames)), replace=False))
        draws = rng.random((MAPPINGS_PER_SUBSET, len(space.optional)))
        chosen = np.argpartition(draws, space.free_sites)[:, : space.free_sites]
        smap = self.scorer.on(frames)
        labels = np.array(
            [smap.partitions(each) for each in space.complete(space.optional[chosen])]
        )
        losses = series.losses(smap.loss, labels, frames)
        columns = [explained(losses.shifted), explained(losses.jackknife)]
        if len(others):
            values = np.transpose(others)[self.scorer.rows(frames)]
            lost = smap.loss.of_series(labels.reshape(-1, len(frames)), values)
            lost = lost.reshape(*labels.shape[:2], -1).mean(axis=1)
            columns.append(-lost / (losses.shifted[-1, 0] or np.nan))
        return masks_of(chosen, len(space.optional)), np.nan_to_num(np.hstack(columns))

    def _pooling(self) -> sparse.sparray:
        """Weights that average each atom with its close neighbours in the same residue."""
        frames = evenly_spaced(self.scorer.energies.frames, SHAPE_FRAMES)
        shapes = self.scorer.coordinates[frames[:, None], self.space.optional]
        tree = KDTree(shapes[0])
        near = tree.sparse_distance_matrix(tree, 3 * POOLING_WIDTH, output_type="ndarray")
        residues = self.residues[self.space.optional]
        near = near[residues[near["i"]] == residues[near["j"]]]
        lengths = np.linalg.norm(shapes[:, near["i"]] - shapes[:, near["j"]], axis=2).mean(axis=0)
        return _row_means(near["i"], near["j"], np.exp(-((lengths / POOLING_WIDTH) ** 2) / 2))


def _row_means(
    rows: NDArray[np.int64], columns: NDArray[np.int64], weights: NDArray[np.floating] | float
) -> sparse.sparray:
    each = np.broadcast_to(weights, rows.shape).astype(np.float64)
    return sparse.csr_array((each / np.bincount(rows, each)[rows], (rows, columns)))


def _corrected_p(shifted: NDArray[np.float64]) -> NDArray[np.float64]:
    """How often the most extreme of all rows, under a time shift, goes as far as each row does.

    Westfall and Young's step-down correction. It allows for rows that resemble each other, as
    atoms do, and tests each row against those alone that are weaker.
    """
    spread = shifted.std(axis=1, keepdims=True)
    scores = (shifted - shifted.mean(axis=1, keepdims=True)) / np.where(
        spread > 1e-12, spread, np.inf
    )
    order = np.argsort(-scores[:, 0], kind="stable")
    highest_from = np.maximum.accumulate(scores[order[::-1]])[::-1]
    p_values = np.empty(len(order))
    p_values[order] = np.maximum.accumulate((highest_from >= scores[order, :1]).mean(axis=1))
    return p_values


def _p_of_the_draw(contrasts: Contrasts) -> NDArray[np.float64]:
    """Could the draw of random mappings alone have made an effect this positive?

    An idle atom gains whenever it happens to be drawn with a strong one. The time shifts cannot
    show that noise, since they leave no atom strong.
    """
    errors = contrasts.draw_error
    errors = np.maximum(errors, np.sqrt(np.square(errors).mean()) + 1e-12)  # ten batches are few
    tails = special.ndtr(-contrasts.shifted[:, 0] / errors)
    return np.asarray(np.minimum(len(errors) * tails, 1), np.float64)


def _spread_over(
    count: int, rows: NDArray[np.int64], contrasts: Contrasts, p_values: NDArray[np.float64]
) -> Effects:
    of_frames = jackknife_error(contrasts.jackknife)
    margin = special.stdtrit(BLOCKS - 1, 0.975) * np.hypot(of_frames, contrasts.draw_error)
    columns = np.full((3, count), np.nan)
    columns[:, rows] = contrasts.shifted[:, 0], margin, p_values
    return Effects(*columns.round(9))  # the last digits depend on the library that summed them

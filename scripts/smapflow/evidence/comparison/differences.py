"""Whether two ensembles differ by more than each differs from itself, and where.

Each sample gives every distance a mean and a spread. A *score* is the root mean square of their
differences between the systems, in standard errors, over the distances of an atom or a residue.
It must beat random regroupings of the samples. Blocks of one run are less independent than whole
runs, so with blocks it must also beat the same test between the two halves of the system.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from smapflow.atoms import Atoms
from smapflow.evidence.comparison.distances import SURROUNDINGS, Distances
from smapflow.evidence.comparison.regrouping import LEAST_ERROR, Regrouped, regroup
from smapflow.evidence.comparison.samples import Samples

# Two whole simulations have longer to drift apart than two halves, and drift comes in rare jumps.
DRIFT_MARGIN, UNSETTLED_DRIFT_MARGIN = 2.0, 4.0


@dataclass(frozen=True)
class Drift:
    """The test between the first and the second half of a system that was cut into blocks."""

    score: float
    halves_differ: bool
    is_thin: bool

    @property
    def threshold(self) -> float:
        is_unsettled = self.halves_differ or self.is_thin
        return self.score * (UNSETTLED_DRIFT_MARGIN if is_unsettled else DRIFT_MARGIN)


@dataclass(frozen=True)
class Changes:
    """Of atoms or of residues. NaN where none of their distances varies."""

    score: NDArray[np.float64]
    p_value: NDArray[np.float64]
    difference: NDArray[np.float64]  # Å: the root mean square shift of the mean distances
    noise: NDArray[np.float64]  # Å: what sampling alone makes of `difference`
    leading: NDArray[np.int64]  # the distance that differs most surely


@dataclass(frozen=True)
class Differences:
    distances: Distances
    means: NDArray[np.float64]  # (2 systems, 2 moments, distances) in Å
    errors: NDArray[np.float64]  # their standard errors
    atoms: Changes
    shapes: Changes  # of residues
    surroundings: Changes  # of residues
    between: Regrouped
    drifts: list[Drift | None]  # of each system, unless its samples are whole runs

    @property
    def threshold(self) -> float:
        return max(each.threshold for each in (self.between, *self.drifts) if each)

    @property
    def is_reshaped(self) -> NDArray[np.bool_]:
        return self.shapes.score > self.threshold

    @property
    def residues(self) -> Changes:
        """Of each residue's own shape if that changed, or else of whichever scores higher.

        A residue that changes shape changes the surroundings of others, so it is nearer the cause.
        """
        by_shape = self.is_reshaped | (self.shapes.score > np.nan_to_num(self.surroundings.score))
        both = zip(vars(self.shapes).values(), vars(self.surroundings).values(), strict=True)
        return Changes(*(np.where(by_shape, own, around) for own, around in both))


def find_differences(
    atoms: Atoms,
    distances: Distances,
    coordinates: NDArray[np.float32],
    samples: list[Samples],
    seed: int,
) -> Differences:
    """`coordinates` holds the first system's frames, then the second's."""
    families = _families(atoms, distances)
    rows = sparse.vstack([sparse.hstack([each / 2, each / 2]) for each in families], "csr")
    ensembles = np.split(coordinates, samples[0].edges[-1:])

    def measure(
        frames: NDArray[np.float32], cut: Samples
    ) -> tuple[NDArray[np.float64], Drift | None]:
        if cut.are_runs:
            return distances.moments(cut.split(frames)), None
        finer = distances.moments(
            [half for each in cut.split(frames) for half in np.array_split(each, 2)]
        )
        test = regroup(finer[: len(cut)], finer[len(cut) :], rows, seed)
        drift = Drift(test.score, test.score > test.threshold, cut.are_thin)
        return (finer[::2] + finer[1::2]) / 2, drift

    moments, drifts = zip(*map(measure, ensembles, samples), strict=True)
    between = regroup(moments[0], moments[1], rows, seed)
    means = np.array([each.mean(axis=0) for each in moments])
    errors = np.array([each.std(axis=0, ddof=1) / np.sqrt(len(each)) for each in moments])
    ends = np.cumsum([each.shape[0] for each in families])[:-1]
    parts = zip(
        families, np.split(between.scores, ends), np.split(between.p_values, ends), strict=True
    )
    of_atoms, shapes, surroundings = [
        _changes(weights, scores, p_values, means, errors) for weights, scores, p_values in parts
    ]
    return Differences(
        distances, means, errors, of_atoms, shapes, surroundings, between, list(drifts)
    )


def _families(atoms: Atoms, distances: Distances) -> list[sparse.sparray]:
    """Weights that average distances: by atom, by residue's shape, by residue's surroundings."""
    count, residues = len(distances.pairs), atoms.residues.max() + 1
    residue_of = atoms.residues[distances.first_atoms]
    ends, numbers = distances.pairs.T.ravel(), np.tile(np.arange(count), 2)
    owners = distances.shape_of[numbers]
    is_own, is_around = owners == residue_of[ends], owners == SURROUNDINGS
    of_site, in_shape = is_own | is_around, np.flatnonzero(distances.shape_of != SURROUNDINGS)

    def means(rows: NDArray[np.int64], columns: NDArray[np.int64], height: int) -> sparse.sparray:
        return sparse.csr_array((1 / np.bincount(rows)[rows], (rows, columns)), (height, count))

    return [
        means(ends[of_site], numbers[of_site], len(residue_of))[distances.sites],
        means(distances.shape_of[in_shape], in_shape, residues),
        means(residue_of[ends[is_around]], numbers[is_around], residues),
    ]


def _changes(
    weights: sparse.sparray,
    scores: NDArray[np.float64],
    p_values: NDArray[np.float64],
    means: NDArray[np.float64],
    errors: NDArray[np.float64],
) -> Changes:
    shifts, variances = np.square(means[1] - means[0]), np.square(errors).sum(axis=0)
    sureness = (shifts / (variances + LEAST_ERROR**2)).max(axis=0)
    known = np.where(weights.sum(axis=1) > 0, 1, np.nan)
    return Changes(
        score=known * scores,
        p_value=known * p_values,
        difference=known * np.sqrt(weights @ shifts[0]).round(4),
        noise=known * np.sqrt(weights @ variances[0]).round(4),
        leading=(weights * sureness).argmax(axis=1),
    )

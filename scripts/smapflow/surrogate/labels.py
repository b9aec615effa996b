"""The labelled set: mappings, their values, and a split that keeps relatives together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.evidence.scores import Scored
from smapflow.files.mapping_files import read_mappings
from smapflow.files.text_tables import read_column
from smapflow.mappings import MappingSpace
from smapflow.search.interface import Found
from smapflow.search.walkers import Predictor

SPLITS = ("train", "validation", "test")
HELD_SHARE = 0.1
FEWEST_GROUPS = 20
NO_RUN = -1


@dataclass(frozen=True)
class LabelledSet:
    mappings: NDArray[np.int64]  # (rows, sites)
    values: NDArray[np.float64]
    kinds: NDArray[np.str_]  # random, intermediate, optimised, or given
    runs: NDArray[np.int64]  # the annealing run of a row, or NO_RUN

    def split(self, seed: int) -> NDArray[np.str_]:
        """80/10/10. A run stays on one side, as do the repeats of a mapping."""
        groups = self.groups
        rng, splits = np.random.default_rng(seed), np.full(len(groups), "train", "U10")
        for stratum in (self.runs == NO_RUN, self.runs != NO_RUN):
            members = rng.permutation(np.unique(groups[stratum]))
            count = max(round(HELD_SHARE * len(members)), len(members) >= len(SPLITS))
            splits[np.isin(groups, members[:count])] = "test"
            splits[np.isin(groups, members[count : 2 * count])] = "validation"
        if len(set(groups)) < FEWEST_GROUPS:
            raise InputError(
                f"{len(set(groups))} independent labelled mappings are too few to train and test"
                f" on. Give at least {FEWEST_GROUPS}, or set `surrogate: false`."
            )
        return splits

    @property
    def weights(self) -> NDArray[np.float64]:
        """A run counts as one mapping, or its outlying relatives would bend a fit their way."""
        _, runs, sizes = np.unique(self.runs, return_inverse=True, return_counts=True)
        weights = np.where(self.runs == NO_RUN, 1, 1 / sizes[runs])
        return np.asarray(weights / weights.mean())

    def space(self) -> MappingSpace:
        """The mappings that the labels speak of: atoms never kept are out, those always kept in."""
        atoms, counts = np.unique(self.mappings, return_counts=True)
        return MappingSpace(self.mappings.shape[1], atoms, atoms[counts == len(self.mappings)])

    @cached_property
    def groups(self) -> NDArray[np.int64]:
        """Rows of one group are relatives: of one run, or the same mapping."""
        _, groups = np.unique(self.mappings, axis=0, return_inverse=True)
        for run in np.unique(self.runs[self.runs != NO_RUN]):
            related = np.isin(groups, groups[self.runs == run])
            groups[related] = groups[related].min()
        return groups


def labels_from_search(random: Scored, runs: Sequence[Found], exact: Predictor) -> LabelledSet:
    """Each distinct mapping once: the optimised, those met on the way, and the random."""
    walks = [(run.mappings, "optimised", number) for number, run in enumerate(runs, 1)]
    walks += [(run.snapshots[0], "intermediate", number) for number, run in enumerate(runs, 1)]
    parts = [(mappings, exact(mappings), kind, number) for mappings, kind, number in walks]
    parts += [(random.mappings, random.smaps, "random", NO_RUN)]
    mappings, smaps, kinds, numbers = zip(*parts, strict=True)
    counts = [len(each) for each in mappings]
    firsts = np.sort(np.unique(np.concatenate(mappings), axis=0, return_index=True)[1])
    columns = (
        np.concatenate(mappings),
        np.concatenate(smaps),
        np.repeat(kinds, counts),
        np.repeat(numbers, counts),
    )
    return LabelledSet(*(column[firsts] for column in columns))


def labels_from_files(
    protein: Atoms,
    mappings: str,
    values: str,
    runs: str | None = None,
    optimised: Sequence[int] | None = None,
) -> LabelledSet:
    """`optimised` is the first and last row, from 0, of optimised mappings among random ones."""
    rows = read_mappings(mappings, protein)

    def column(path: str) -> NDArray[np.float64]:
        numbers = read_column(path)
        if len(numbers) != len(rows):
            raise InputError(
                f"{path} has {len(numbers)} values, but {mappings} has {len(rows)} mappings. Give"
                " one for each."
            )
        return numbers

    kinds = np.full(len(rows), "random" if optimised else "given", "U12")
    if optimised:
        first, last = optimised
        if not 0 <= first <= last < len(rows):
            raise InputError(
                f"`optimised: [{first}, {last}]` is no range of the rows of {mappings}, which count"
                f" from 0 to {len(rows) - 1}. Give the first optimised row, then the last."
            )
        kinds[first : last + 1] = "optimised"
    run_numbers = column(runs) if runs else np.full(len(rows), NO_RUN)
    if (is_fraction := run_numbers % 1 != 0).any():
        raise InputError(
            f"{runs}: value {is_fraction.argmax() + 1} is {run_numbers[is_fraction][0]}. Give each"
            f" mapping the whole number of its run, or {NO_RUN} for none."
        )
    return LabelledSet(rows, column(values), kinds, run_numbers.astype(np.int64))

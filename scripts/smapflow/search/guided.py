"""Guided search: the surrogate proposes, the exact kernel verifies, and the surrogate learns."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from smapflow.files.checkpoint import Checkpoint
from smapflow.files.storage import restore
from smapflow.learning.training import Fitting
from smapflow.mappings import MappingSpace, Stream
from smapflow.progress import Progress
from smapflow.search.interface import Budget, Found, Objective, values_of
from smapflow.search.walkers import Predictor, Walkers, tracker_of
from smapflow.surrogate.evaluation import beats_the_mean
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.labels import FEWEST_GROUPS, NO_RUN, LabelledSet

ROUNDS = 10
# A guide sees so many rows in its training, within these numbers of epochs.
ROWS_SEEN, FEWEST_EPOCHS, MOST_EPOCHS, MEMBERS = 12_000, 12, 25, 2
WALKERS_PER_PROPOSAL = 3
# In sweeps per site: long walks explore in the first rounds, and short ones refine in the last.
FIRST_REACH, LAST_REACH = 8.0, 0.15


@dataclass
class Search:
    """Every mapping scored so far, with its exact value, and each lineage's best among them."""

    mappings: NDArray[np.int64]
    values: NDArray[np.float64]
    best: NDArray[np.int64]
    rounds: int = 0


@dataclass(frozen=True)
class Guided:
    """A search method, for the atoms of `graph`. It starts from `random` mappings."""

    graph: ProteinGraph
    random: NDArray[np.int64]
    random_values: NDArray[np.float64]
    device: torch.device

    def __call__(self, objective: Objective, space: MappingSpace, budget: Budget) -> Found:
        """Each run improves one of the best random mappings, so that the results differ.

        The random mappings count as evaluations, and take up to half of them. Finds nothing if a
        model of them is no better than their mean.
        """
        seed, evaluations = budget.seed, budget.evaluations
        known = np.sort(np.unique(self.random[: evaluations // 2], axis=0, return_index=True)[1])
        values = self.random_values[known]
        search = Search(self.random[known], values, np.argsort(values)[: len(budget.runs)])
        inputs = *vars(search).values(), *vars(space).values()
        saved = Checkpoint(budget.checkpoint, *inputs, evaluations, seed)
        if state := saved.load():
            search = restore(Search, state)
        progress = Progress("rounds", ROUNDS, search.rounds)
        while search.rounds < ROUNDS:
            predict = self._guide(search, seed)
            if predict is None:
                return Found(self.random[:0], values[:0], len(known))
            turns = (ROUNDS - search.rounds) * len(search.best)
            each = (evaluations - len(search.values)) // turns
            _verify(search, *_propose(search, predict, space, each, seed), objective)
            progress.report(search.rounds, f"Mean value: {search.values[search.best].mean():.6g}.")
            saved.save(vars(search))
        return Found(search.mappings[search.best], search.values[search.best], len(search.values))

    def _guide(self, search: Search, seed: int) -> Predictor | None:
        """A model of all values so far, unless the first one is useless."""
        count = len(search.values)
        if count < FEWEST_GROUPS:
            return None
        labels = LabelledSet(
            search.mappings, search.values, np.full(count, "given"), np.full(count, NO_RUN)
        )
        splits = labels.split(seed + search.rounds)
        splits[splits == "test"] = "train"
        fitting = Fitting(seed, self.device)
        epochs = min(max(ROWS_SEEN // count, FEWEST_EPOCHS), MOST_EPOCHS)
        # Without the vertex features, which would cost each search the import of PyG.
        model, _ = train_surrogate(
            "featureless", self.graph, labels, splits, fitting, epochs=epochs, members=MEMBERS
        )
        validation = splits == "validation"
        is_useful = search.rounds or beats_the_mean(
            labels.values[validation], model.predict(labels.mappings[validation])
        )
        return model if is_useful else None


def _propose(
    search: Search, predict: Predictor, space: MappingSpace, each: int, seed: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Up to `each` new mappings per lineage, from descents on the surrogate, and their lineages."""
    rng = np.random.default_rng([seed, Stream.GUIDED_SEARCH, search.rounds])
    owners = np.repeat(np.arange(len(search.best)), WALKERS_PER_PROPOSAL * max(each, 1))
    walkers = Walkers.at(search.mappings[search.best[owners]], space, predict)
    tracker = tracker_of(predict, walkers.kept)
    # One forced move first, or a lineage at a minimum of the surrogate would propose nothing new.
    walkers.sweep(tracker, np.isfinite, rng)
    reach = np.geomspace(FIRST_REACH, LAST_REACH, ROUNDS)[search.rounds]
    for _ in range(int(reach * space.free_sites)):
        walkers.sweep(tracker, lambda proposed: proposed < walkers.values, rng)

    seen = {mapping.tobytes() for mapping in search.mappings}
    taken = np.zeros(len(search.best), int)
    rows = []
    mappings = np.sort(walkers.kept, axis=1)
    for row in np.argsort(walkers.values, kind="stable"):
        if taken[owners[row]] < each and mappings[row].tobytes() not in seen:
            seen.add(mappings[row].tobytes())
            taken[owners[row]] += 1
            rows.append(row)
    return mappings[rows], owners[rows]


def _verify(
    search: Search, proposals: NDArray[np.int64], owners: NDArray[np.int64], exact: Objective
) -> None:
    first = len(search.values)
    search.mappings = np.concatenate([search.mappings, proposals])
    search.values = np.concatenate([search.values, values_of(exact, proposals)])
    for row, lineage in enumerate(owners, first):
        if search.values[row] < search.values[search.best[lineage]]:
            search.best[lineage] = row
    search.rounds += 1

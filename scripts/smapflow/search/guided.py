"""Guided search: the surrogate proposes, the exact kernel verifies, and the surrogate learns."""

import logging
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from smapflow.files.checkpoint import Checkpoint
from smapflow.files.storage import FilePath, restore
from smapflow.mappings import MappingSpace, Stream
from smapflow.search.walkers import Predictor, Walkers
from smapflow.surrogate.evaluation import beats_the_mean
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.labels import NO_RUN, LabelledSet

ROUNDS = 10
EPOCHS, MEMBERS = 25, 2
WALKERS_PER_PROPOSAL = 3
# In sweeps per site: long walks explore in the first rounds, and short ones refine in the last.
FIRST_REACH, LAST_REACH = 8.0, 0.15

log = logging.getLogger(__name__)


@dataclass
class Search:
    """Every mapping scored so far, with its exact value, and each lineage's best among them."""

    mappings: NDArray[np.int64]
    values: NDArray[np.float64]
    best: NDArray[np.int64]
    rounds: int = 0


def guided_search(
    exact: Predictor,
    graph: ProteinGraph,
    space: MappingSpace,
    random: NDArray[np.int64],
    random_values: NDArray[np.float64],
    lineages: int,
    evaluations: int,
    seed: int,
    device: torch.device,
    checkpoint: FilePath | None = None,
) -> Search | None:
    """Improve the best random mappings separately, so that the results differ as annealing runs do.

    `evaluations` counts the random labels, of which it takes up to half. Gives None if a model of
    those labels is no better than their mean.
    """
    known = np.sort(np.unique(random[: evaluations // 2], axis=0, return_index=True)[1])
    search = Search(
        random[known], random_values[known], np.argsort(random_values[known])[:lineages]
    )
    saved = Checkpoint(checkpoint, *vars(search).values(), *vars(space).values(), evaluations, seed)
    if state := saved.load():
        search = restore(Search, state)
    while search.rounds < ROUNDS:
        count = len(search.values)
        labels = LabelledSet(
            search.mappings, search.values, np.full(count, "given"), np.full(count, NO_RUN)
        )
        splits = labels.split(seed + search.rounds)
        splits[splits == "test"] = "train"
        model, _ = train_surrogate(
            "embedding", graph, labels, splits, seed, device, epochs=EPOCHS, members=MEMBERS
        )
        validation = splits == "validation"
        if search.rounds == 0 and not beats_the_mean(
            labels.values[validation], model.predict(labels.mappings[validation])
        ):
            return None
        each = (evaluations - count) // ((ROUNDS - search.rounds) * len(search.best))
        proposals, owners = _propose(search, model.predict_unchecked, space, each, seed)
        _verify(search, proposals, owners, exact)
        log.info(
            "Round %d of %d: mean S_map %.6g.",
            search.rounds,
            ROUNDS,
            search.values[search.best].mean(),
        )
        saved.save(vars(search))
    return search


def _propose(
    search: Search, predict: Predictor, space: MappingSpace, each: int, seed: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Up to `each` new mappings per lineage, from descents on the surrogate, and their lineages."""
    rng = np.random.default_rng([seed, Stream.GUIDED_SEARCH, search.rounds])
    owners = np.repeat(np.arange(len(search.best)), WALKERS_PER_PROPOSAL * max(each, 1))
    walkers = Walkers.at(search.mappings[search.best[owners]], space, predict)
    # One forced move first, or a lineage at a minimum of the surrogate would propose nothing new.
    walkers.sweep(predict, np.isfinite, rng)
    reach = np.geomspace(FIRST_REACH, LAST_REACH, ROUNDS)[search.rounds]
    for _ in range(int(reach * space.free_sites)):
        walkers.sweep(predict, lambda proposed: proposed < walkers.values, rng)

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
    search: Search, proposals: NDArray[np.int64], owners: NDArray[np.int64], exact: Predictor
) -> None:
    first = len(search.values)
    search.mappings = np.concatenate([search.mappings, proposals])
    search.values = np.concatenate([search.values, exact(proposals)])
    for row, lineage in enumerate(owners, first):
        if search.values[row] < search.values[search.best[lineage]]:
            search.best[lineage] = row
    search.rounds += 1

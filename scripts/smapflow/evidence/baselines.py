"""Named mappings, each scored against random mappings of its own size."""

from typing import Any

import numpy as np

from smapflow.evidence.scorer import Scorer
from smapflow.evidence.scores import Scored
from smapflow.mappings import MappingSpace

MOST_RANDOM_MAPPINGS = 200


def comparison_table(
    scorer: Scorer, mappings: dict[str, list[int]], space: MappingSpace, random: Scored, seed: int
) -> dict[str, list[Any]]:
    """`random` serves the size that was searched. Other sizes get a baseline of their own."""
    baselines, table = {space.sites: random}, {"name": list(mappings)}
    table |= {name: [] for name in random.columns(random)}
    allowed = np.union1d(space.candidates, space.forced)
    for atoms in mappings.values():
        if len(atoms) not in baselines:
            pool = allowed if len(atoms) < len(allowed) else np.arange(scorer.coordinates.shape[1])
            drawn = MappingSpace(len(atoms), pool).random(
                seed, range(min(len(random), MOST_RANDOM_MAPPINGS))
            )
            baselines[len(atoms)] = scorer.score(drawn)
        for name, (value,) in (
            scorer.score(np.array([atoms])).columns(baselines[len(atoms)]).items()
        ):
            table[name].append(value)
    return table

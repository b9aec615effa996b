"""Trying every mapping, where there are few enough."""

import itertools
import math

import numpy as np

from smapflow.mappings import MappingSpace
from smapflow.search.interface import Budget, Found, Objective, values_of

TIE = 1e-12


def count_mappings(space: MappingSpace) -> int:
    return math.comb(len(space.optional), space.free_sites)


def enumeration(objective: Objective, space: MappingSpace, budget: Budget) -> Found:
    """The best mapping and those that tie with it, up to one for each of the budget's runs."""
    choices = list(itertools.combinations(space.optional.tolist(), space.free_sites))
    mappings = space.complete(np.array(choices, np.int64))
    values = values_of(objective, mappings)
    best = np.flatnonzero(values <= values.min() + TIE)[: len(budget.runs)]
    return Found(mappings[best], values[best], len(mappings))

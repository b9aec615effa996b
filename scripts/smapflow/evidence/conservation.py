"""How often the search runs keep each atom and residue, and how often chance would.

The intervals cover the randomness of the search. They cannot cover that of the trajectory, which
all runs share: the held-out test speaks to that.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from smapflow.atoms import Atoms
from smapflow.evidence.effects import FALSE_ALARMS
from smapflow.evidence.findings import residue_names
from smapflow.mappings import MappingSpace, masks_of

NORMAL_95 = 1.959964


def wilson_interval(
    shares: NDArray[np.float64], trials: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    prior = NORMAL_95**2 / trials
    reach = np.sqrt(prior * shares * (1 - shares) + prior**2 / 4)
    low, high = ((shares + prior / 2 + sign * reach) / (1 + prior) for sign in (-1, 1))
    return np.clip(low, 0, shares), np.clip(high, shares, 1)


def chance_levels(space: MappingSpace, atoms: int) -> NDArray[np.float64]:
    chance = np.zeros(atoms)
    chance[space.optional], chance[space.forced] = space.free_sites / len(space.optional), 1
    return chance


def _columns(
    shares: NDArray[np.float64], runs: int, chance: NDArray[np.float64]
) -> dict[str, NDArray[Any]]:
    """`above_chance` is corrected for the number of rows, by Bonferroni's rule."""
    low, high = wilson_interval(shares, runs)
    tail = bdtrc(np.floor(shares * runs + 1e-9) - 1, runs, chance)
    above = tail * len(shares) <= FALSE_ALARMS
    return {
        "probability": shares,
        "low": low,
        "high": high,
        "chance": chance,
        "above_chance": above,
    }


def atom_conservation(
    protein: Atoms, space: MappingSpace, mappings: NDArray[np.int64]
) -> dict[str, NDArray[Any]]:
    shares = masks_of(mappings, len(protein)).mean(axis=0)
    return protein.columns() | _columns(shares, len(mappings), chance_levels(space, len(protein)))


def residue_conservation(
    protein: Atoms, space: MappingSpace, mappings: NDArray[np.int64]
) -> dict[str, NDArray[Any]]:
    """The mean over a residue's atoms. Those may be kept together, so a run counts as one trial."""
    sizes = np.bincount(protein.residues)
    shares, chance = (
        np.bincount(protein.residues, per_atom) / sizes
        for per_atom in (
            masks_of(mappings, len(protein)).mean(axis=0),
            chance_levels(space, len(protein)),
        )
    )
    return residue_names(protein) | _columns(shares, len(mappings), chance)


def agreement(space: MappingSpace, mappings: NDArray[np.int64]) -> float | None:
    """The share of its free sites that a mapping has in common with another."""
    counts = np.bincount(mappings.ravel(), minlength=space.optional.max() + 1)[space.optional]
    pairs = len(mappings) * (len(mappings) - 1)
    return float((counts * (counts - 1)).sum() / (pairs * space.free_sites)) if pairs else None

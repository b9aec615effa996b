"""How many random mappings are scored for the surrogate alone, and by which job.

Snakemake's own process imports this, so it uses the standard library alone.
"""

from collections.abc import Sequence

from smapflow.settings import System

SHARD_SIZE = 2000
# Work is counted in pairs of frames. With so many sites, a pair costs twice what it does with none.
DOUBLING_SITES = 50
# What further labels may cost for each of `random_mappings`: four on 1,500 frames with 15 sites.
WORK_PER_RANDOM_MAPPING = 1.2e7


def further_shards(system: System) -> list[str]:
    """They are planned before the frames are known, so by the labels that are asked for."""
    return [str(shard) for shard in range(-(-further_wanted(system) // SHARD_SIZE))]


def further_wanted(system: System) -> int:
    return max(system.surrogate.labels - system.random_mappings, 0) if system.surrogate else 0


def further_count(system: System, subset_sizes: Sequence[float], sites: int) -> int:
    """As many as are asked for, unless a long trajectory or a large mapping makes that slow."""
    each = sum(frames**2 for frames in subset_sizes) * (1 + sites / DOUBLING_SITES)
    return min(further_wanted(system), int(system.random_mappings * WORK_PER_RANDOM_MAPPING / each))


def further_numbers(system: System, count: int, shard: int) -> range:
    """A shard's even share of `count` random mappings, numbered on from `random_mappings`."""
    first, shards = system.random_mappings, len(further_shards(system))
    return range(first + count * shard // shards, first + count * (shard + 1) // shards)

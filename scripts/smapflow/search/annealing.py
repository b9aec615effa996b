"""Metropolis annealing of a mapping. Every value is an exact one of the objective."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.errors import InputError
from smapflow.files.checkpoint import Checkpoint
from smapflow.files.storage import FilePath, restore
from smapflow.mappings import MappingSpace, Stream, checked_mappings
from smapflow.progress import Progress
from smapflow.search.budget import FEWEST_SITES_FOR_BLOCKS
from smapflow.search.interface import (
    AfterSwap,
    Budget,
    Found,
    Objective,
    shortcut_of,
    swap,
    values_of,
)

FIRST_ACCEPTANCE = 0.75
COOLING = 1e-3
TRIAL_MOVES = 50
SNAPSHOTS = 12
# After this share of the steps a run barely moves, and snapshots would repeat the result.
SNAPSHOT_SPAN = 0.6
# In a large mapping, what one swap gains is lost in the noise of clustering anew, and the walk
# freezes on that noise. So moves start as blocks of neighbouring atoms, and shrink to one swap.
SITES_PER_BLOCK_ATOM = 10
# A block uses up a further step for every so many swaps, which cost about as much.
SWAPS_PER_STEP = 8


@dataclass(frozen=True)
class Annealed:
    """The best mapping of a run, the S_map after each step, and mappings met on the way."""

    atoms: NDArray[np.int64]
    smap: float
    trace: NDArray[np.float64]
    snapshots: NDArray[np.int64]
    snapshot_smaps: NDArray[np.float64]


@dataclass
class _Walk:
    order: NDArray[np.int64]  # the optional atoms, the kept ones first
    smap: float
    first_temperature: float
    best_atoms: NDArray[np.int64]
    best_smap: float
    trace: NDArray[np.float64]
    snapshots: NDArray[np.int64]
    first_block: int = 1
    step: int = 0


def annealing(objective: Objective, space: MappingSpace, budget: Budget) -> Found:
    """Independent runs, which share the evaluations equally."""
    steps = budget.evaluations // len(budget.runs)
    seeds = ([budget.seed, Stream.ANNEALING, run] for run in budget.runs)
    runs = [
        _anneal(objective, space, steps, seed, budget.checkpoint, budget.blocks) for seed in seeds
    ]
    return Found(
        mappings=np.array([run.atoms for run in runs]),
        values=np.array([run.smap for run in runs]),
        evaluations=len(runs) * (TRIAL_MOVES + steps),
        traces=np.array([run.trace for run in runs]),
        snapshots=np.array([run.snapshots for run in runs]),
    )


def anneal(
    smap: Objective,
    sites: int,
    steps: int = 20_000,
    seed: int | Sequence[int] = 0,
    *,
    candidates: ArrayLike | None = None,
    forced: ArrayLike | None = None,
    checkpoint: FilePath | None = None,
    blocks: bool = True,
) -> Annealed:
    """Search for the `sites` atoms with the least S_map. A move swaps a kept and a dropped atom.

    Mappings hold all the `forced` atoms, and take the rest from `candidates` (default: all atoms).
    With a `checkpoint` file, a killed run resumes to the same result. `smap` may be any function
    of a mapping, if `candidates` says which atoms there are.

    From 100 sites on, early moves swap whole `blocks` of consecutive atoms. Turn that off for the
    paper's protocol.
    """
    if candidates is None and not hasattr(smap, "atoms"):
        raise InputError("This objective does not say how many atoms there are. Give `candidates`.")
    space = _space(getattr(smap, "atoms", np.iinfo(np.int64).max), sites, candidates, forced)
    return _anneal(smap, space, steps, seed, checkpoint, blocks)


def _anneal(
    smap: Objective,
    space: MappingSpace,
    steps: int,
    seed: int | Sequence[int],
    checkpoint: FilePath | None,
    blocks: bool,
) -> Annealed:
    if steps < 1:
        raise InputError(f"`steps` is {steps}. Give 1 or more.")
    kept, optional = space.free_sites, len(space.optional)
    if kept in (0, optional):
        only = space.complete(space.optional[:kept])
        value = smap(only)
        return Annealed(only, value, np.full(steps, value), only[None], np.array([value]))

    # Drawn ahead, so that a checkpoint needs no generator state.
    rng = np.random.default_rng(seed)
    order = rng.permutation(space.optional)
    moves = rng.integers([0, kept], [kept, optional], (TRIAL_MOVES + steps, 2))
    tolerances = rng.exponential(size=steps) * np.geomspace(1, COOLING, steps)
    snapshot_steps = np.unique(np.linspace(0, SNAPSHOT_SPAN * steps, SNAPSHOTS + 1)[1:].astype(int))
    snapshot_at = {int(step): index for index, step in enumerate(snapshot_steps)}

    # An objective that does not list its inputs is known by one of its values.
    inputs = getattr(smap, "inputs", None) or [smap(space.complete(order[:kept]))]
    saved = Checkpoint(checkpoint, *inputs, space.sites, order, space.forced, moves, tolerances)
    state, shortcut = saved.load(), shortcut_of(smap, space)
    after_swap = shortcut or (lambda _, proposed: smap(proposed))
    first_block = _first_block(kept, optional - kept) if blocks else 1
    if state and state.get("first_block", first_block) == first_block:
        walk = restore(_Walk, {"first_block": np.array(1), **state})  # older runs had no blocks
    else:
        walk = _start(after_swap, space, order, moves[:TRIAL_MOVES], steps, len(snapshot_at))
        walk.first_block = first_block
    sizes = _block_sizes(walk.first_block, steps)
    progress = Progress("annealing steps", steps, walk.step)
    for step in range(walk.step, steps):
        if sizes[step]:
            move = _block(walk.order, kept, moves[TRIAL_MOVES + step], sizes[step])
            _try_move(after_swap, space, walk, move, tolerances[step])
        walk.trace[step], walk.step = walk.smap, step + 1
        if step in snapshot_at:
            walk.snapshots[snapshot_at[step]] = space.complete(walk.order[:kept])
        if progress.report(walk.step, f"Least S_map so far: {walk.best_smap:.6g}."):
            saved.save(vars(walk))
    least, on_the_way = walk.best_smap, walk.trace[snapshot_steps]
    if shortcut:  # it rounds otherwise, so a near tie between two merges may fall the other way
        least, on_the_way = smap(walk.best_atoms), values_of(smap, walk.snapshots)
    return Annealed(walk.best_atoms, least, walk.trace, walk.snapshots, on_the_way)


def _space(
    atoms: int, sites: int, candidates: ArrayLike | None, forced: ArrayLike | None
) -> MappingSpace:
    return MappingSpace(
        sites,
        np.arange(atoms) if candidates is None else checked_mappings(candidates, atoms),
        (
            checked_mappings(forced, atoms)
            if forced is not None and np.size(forced)
            else np.empty(0, np.int64)
        ),
    )


def _first_block(kept: int, dropped: int) -> int:
    is_large = kept >= FEWEST_SITES_FOR_BLOCKS
    return max(min(kept, dropped) // SITES_PER_BLOCK_ATOM, 1) if is_large else 1


def _block_sizes(first: int, steps: int) -> NDArray[np.int64]:
    """The swaps of each step's move, or 0 where the step is used up by an earlier block."""
    falling = np.geomspace(first, 1, steps).round().astype(np.int64)
    sizes, step = np.zeros_like(falling), 0
    while step < steps:
        sizes[step] = falling[step]
        step += 1 + falling[step] // SWAPS_PER_STEP
    return sizes


def _block(
    order: NDArray[np.int64], kept: int, move: NDArray[np.int64], size: int
) -> NDArray[np.int64]:
    """Places in `order` of `size` consecutive kept atoms, and as many dropped. Sorts both parts."""
    if size == 1:
        return move
    order[:kept].sort(kind="stable")
    order[kept:].sort(kind="stable")
    leaving, joining = move[:, None] + np.arange(size)
    return np.array([leaving % kept, kept + (joining - kept) % (len(order) - kept)])


def _swapped(
    after_swap: AfterSwap, space: MappingSpace, order: NDArray[np.int64], move: NDArray[np.int64]
) -> tuple[NDArray[np.int64], float]:
    """Make the move in `order`, and give the new mapping and its value."""
    current = space.complete(order[: space.free_sites])
    swap(order, order, *move)
    atoms = space.complete(order[: space.free_sites])
    return atoms, after_swap(current, atoms)


def _start(
    after_swap: AfterSwap,
    space: MappingSpace,
    order: NDArray[np.int64],
    trial_moves: NDArray[np.int64],
    steps: int,
    snapshots: int,
) -> _Walk:
    """Walk at random, to find the temperature at which a typical rise is usually accepted."""
    values = []
    for move in trial_moves:
        atoms, value = _swapped(after_swap, space, order, move)
        values.append(value)
    return _Walk(
        order=order,
        smap=values[-1],
        first_temperature=-float(np.abs(np.diff(values)).mean()) / math.log(FIRST_ACCEPTANCE),
        best_atoms=atoms,
        best_smap=values[-1],
        trace=np.zeros(steps),
        snapshots=np.zeros((snapshots, space.sites), np.int64),
    )


def _try_move(
    after_swap: AfterSwap,
    space: MappingSpace,
    walk: _Walk,
    move: NDArray[np.int64],
    tolerance: float,
) -> None:
    """The Metropolis rule: a rise ΔS is accepted if ΔS ≤ T · (an exponential deviate)."""
    atoms, proposed = _swapped(after_swap, space, walk.order, move)
    if proposed - walk.smap > walk.first_temperature * tolerance:
        swap(walk.order, walk.order, *move)
        return
    walk.smap = proposed
    if proposed < walk.best_smap:
        walk.best_atoms, walk.best_smap = atoms, proposed

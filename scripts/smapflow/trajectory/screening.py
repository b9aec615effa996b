"""Finding the frames whose energy is no sample of the equilibrium.

S_map is a variance, so a few such frames can outweigh all the others. Every limit is in units of
the series' own spread, and lies far enough out to spare slow motions and folding.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.evidence.correlation import statistical_inefficiency
from smapflow.frames import Frames

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

LEAST_FOR_CLASHES, LEAST_FOR_THE_REST = 8, 25  # frames, to know the spread by
# In standard deviations of the bulk.
CLASH, SPIKE, MINIMISED = 40, 8, 4
LEAST_DRIFT, PLAIN_DRIFT, FALSE_START = 4, 8, 12
SETTLED, TOLERABLE = 0.5, 1.5  # what may remain of a drift
MOST_CLASHES, MOST_SPIKES = 0.2, 0.025  # shares of the frames
DRIFT_CERTAINTY = 12  # standard errors, which are optimistic for a trend picked from many
# kJ/mol. Proteins have about -20 per heavy atom, and the smallest box of water -25,000.
SOLVATED_BELOW, SOLVATED_BELOW_PER_ATOM = -10_000, -60
# Quantum-chemical totals lie far lower than any water box.
ELECTRONIC_BELOW_PER_ATOM = -50_000


class Screened(NamedTuple):
    kept: Mask
    notes: list[str]


def refuse_solvated(path: str, energies: Floats, heavy_atoms: int) -> None:
    mean = float(np.median(energies))
    if (
        ELECTRONIC_BELOW_PER_ATOM * heavy_atoms
        < mean
        < SOLVATED_BELOW + SOLVATED_BELOW_PER_ATOM * heavy_atoms
    ):
        raise InputError(
            f"{path}: {mean:,.0f} kJ/mol is too low for a protein of {heavy_atoms} heavy atoms. It"
            " is the potential of the whole system, which is mostly solvent and says little about"
            " the protein. Remove `energies` to have the protein's own recomputed, or rerun your"
            " engine on the protein alone (gmx mdrun -rerun)."
        )


def refuse_constant(values: Floats, source: str, are_probabilities: bool) -> None:
    """Files round, so values count as equal if they agree to four digits and to 0.01 kJ/mol."""
    tolerance = min(1e-4 * abs(values.mean()), np.inf if are_probabilities else 0.01)
    if len(values) > 1 and values.std() <= tolerance:
        cure = (
            "Give the weights of a reweighted ensemble, or remove `probabilities` to use energies."
            if are_probabilities
            else "Give the potential energy of each frame of a simulation that moves."
        )
        raise InputError(
            f"The values {source} are the same in every frame ({values[0]:g}), so all mappings tie"
            f" and their ranking would be rounding error. {cure}"
        )


def screen(
    series: list[Floats], wanted: NDArray[np.int64], frames: Frames, source: str
) -> Screened:
    """`series` holds the energies of the `wanted` frames, then terms that show faults better."""
    energies, notes = series[0], []
    kept = np.ones(len(wanted), bool)

    def leave_out(faulty: Mask, reason: str) -> None:
        if faulty.any():
            count = f"{faulty.sum()} frame{'s' * int(faulty.sum() > 1)}"
            notes.append(f"Left out {count} {reason}: {_listed(wanted[kept][faulty], frames)}.")
            kept[kept] = ~faulty

    clashes = _clashes(energies)
    if clashes.mean() > MOST_CLASHES:
        raise InputError(
            f"Of the energies {source}, {clashes.sum()} of {len(wanted)} are not finite or absurdly"
            f" far from the rest, as when atoms overlap: {_listed(wanted[clashes], frames)}. Leave"
            " them out with `start` or `stop`, or drop their run."
        )
    leave_out(clashes, "in which atoms clash, or whose energy is otherwise absurd")
    for values in series:
        runs = frames.runs[wanted[kept]]
        starts = np.diff(runs, prepend=-1) | np.diff(frames.epochs[wanted[kept]], prepend=-1)
        leave_out(_minimised(values[kept], starts != 0), "with the energy of a minimised structure")
        leave_out(_spikes(values[kept]), "whose energy leaps away from all others")
    for values in series:
        unsettled = _unsettled(values[kept], wanted[kept], frames, source)
        leave_out(unsettled, "from before the energy had settled")
    refuse_constant(energies[kept], source, are_probabilities=False)
    return Screened(kept, notes)


def _deviations(values: Floats, bulk: Floats, tail: float = 0.1) -> Floats:
    """From the median, in standard deviations that neither `tail` of the bulk has a say in."""
    low, middle, high = np.quantile(bulk, [tail, 0.5, 1 - tail])
    spread = (high - low) / (2 * NormalDist().inv_cdf(1 - tail))
    return (values - middle) / spread if spread > 0 else np.zeros(len(values))


def _widened(limit: float, bulk: Floats) -> float:
    """Few frames give an uncertain spread."""
    return limit * (1 + 15 / len(bulk))


def _clashes(values: Floats) -> Mask:
    finite = np.isfinite(values)
    if finite.sum() < LEAST_FOR_CLASHES:
        return ~finite
    return ~finite | (np.abs(_deviations(values, values[finite], tail=0.25)) > CLASH)


def _spikes(values: Floats) -> Mask:
    """Frames twice as far out as any other. If they are many or last, they are a rare state."""
    spikes = np.zeros(len(values), bool)
    if len(values) < LEAST_FOR_THE_REST:
        return spikes
    for side in (1, -1):
        deviations = side * _deviations(values, values)
        ranked = np.sort(deviations)[-2 - int(MOST_SPIKES * len(values)) :]
        for limit in ranked[1:][ranked[1:] > np.maximum(2 * ranked[:-1], _widened(SPIKE, values))]:
            beyond = deviations >= limit
            if not (beyond[2:] & beyond[1:-1] & beyond[:-2]).any():
                spikes |= beyond
    return spikes


def _minimised(values: Floats, is_first: Mask) -> Mask:
    """First frames far below both the bulk and the frames that follow them."""
    bulk = values[~is_first]
    if len(bulk) < LEAST_FOR_THE_REST:
        return np.zeros(len(values), bool)
    deviations = _deviations(values, bulk)
    limit = _widened(MINIMISED, bulk)
    lowest = np.quantile(deviations[~is_first], 0.005, method="lower")
    rise = np.diff(deviations, append=0)
    return is_first & (deviations < min(-limit, lowest - 1)) & (rise > MINIMISED / 2)


def _unsettled(values: Floats, wanted: NDArray[np.int64], frames: Frames, source: str) -> Mask:
    unsettled, runs = np.zeros(len(values), bool), frames.runs[wanted]
    late_starts = []
    for run in np.unique(runs):
        own = np.flatnonzero(runs == run)
        drift = _drift(values[own])
        unsettled[own] = drift > SETTLED
        if unsettled[own].mean() > 0.5:
            late_starts.append(wanted[own[(drift > TOLERABLE).sum()]])
    if late_starts:
        frame = max(late_starts, key=frames.numbers_joined.__getitem__)  # `start` cuts every run
        time = frames.times[frame]
        start = f"{time:.10g} ps" if np.isfinite(time) else frames.numbers_joined[frame]
        raise InputError(
            f"The energies {source} drift through most of run {frames.runs[frame] + 1}, by far more"
            " than they fluctuate. The run is not equilibrated, and S_map would measure the drift."
            f" Simulate for longer, or keep only the end with `start: {start}`."
        )
    return unsettled


def _drift(values: Floats) -> Floats:
    """How far each frame's trend is from where it ends, in standard deviations around the trend.

    All zero unless the trend is beyond doubt. A change of state fits a step better than a decay,
    and a slow motion leaves few independent frames around either.
    """
    none = np.zeros(len(values))
    if len(values) < LEAST_FOR_THE_REST:
        return none
    centred = values - values.mean()
    step = _fitted(_best_step(centred), centred)
    decay = max((_fitted(shape, centred) for shape in _decays(len(values))), key=np.var)
    trend = max(step, decay, key=np.var)
    noise = centred - trend
    if noise.std() <= 1e-6 * centred.std():  # labels or counters, not the energies of a run
        return none
    drift = np.abs(trend - trend[-1]) / noise.std()
    if trend is step:
        is_false_start = drift[0] > FALSE_START and (drift > 0).mean() < 0.25
        return drift if is_false_start else none
    # Noise can mimic the trend only for as long as both last.
    samples = len(values) * sum(1 / statistical_inefficiency(part) for part in (noise, trend))
    certainty = np.sqrt(samples) * trend.std() / noise.std()
    least = LEAST_DRIFT if certainty > DRIFT_CERTAINTY else _widened(PLAIN_DRIFT, values)
    return drift if drift[0] > least else none


def _decays(count: int) -> Iterator[Floats]:
    frames = np.arange(count)
    for length in np.geomspace(1, count, 40):
        yield np.exp(-frames / length)
        yield np.maximum(1 - frames / length, 0)


def _best_step(centred: Floats) -> Floats:
    before = np.arange(1, len(centred))
    explained = np.cumsum(centred)[:-1] ** 2 / (before * before[::-1])
    return (np.arange(len(centred)) <= explained.argmax()).astype(float)


def _fitted(shape: Floats, centred: Floats) -> Floats:
    shape = shape - shape.mean()
    return shape * (shape @ centred) / (shape @ shape)


def _listed(left_out: NDArray[np.int64], frames: Frames) -> str:
    """By their numbers in the run, as `start` and `stop` count."""
    places = []
    for run in np.unique(frames.runs[left_out]):
        numbers = frames.numbers_joined[left_out[frames.runs[left_out] == run]].tolist()
        shown = numbers if len(numbers) <= 5 else [*numbers[:2], "...", numbers[-1]]
        places.append(f"frame {', '.join(map(str, shown))} of run {run + 1}")
    return "; ".join(places)

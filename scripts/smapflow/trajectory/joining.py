"""Giving each frame its own value from the user's files: never an interpolated or repeated one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.frames import Frames
from smapflow.trajectory.clock import Clock, same_time
from smapflow.trajectory.energy_files import Series

# kJ/mol. Proteins have about -20 per heavy atom, and the smallest box of water -25,000.
SOLVATED_BELOW, SOLVATED_BELOW_PER_ATOM = -10_000, -60
# Quantum-chemical totals lie far lower than any water box.
ELECTRONIC_BELOW_PER_ATOM = -50_000


def values_per_frame(
    files: list[list[str]], read: Callable[[str], Series], frames: Frames, by_time: bool = True
) -> NDArray[np.float64]:
    """`files` has an entry per run, or is the parts of the only run, or one file for all runs."""
    runs = len(frames.read_per_run)
    if len(files) != runs:
        paths = [path for entry in files for path in entry]
        if runs > 1 and len(paths) > 1:
            raise InputError(
                f"There are {runs} runs, but {len(files)} entries of values ({', '.join(paths)}). "
                "Give one entry per run, with a run's parts in an inner list."
            )
        if runs > 1:
            return _by_order(paths, read(paths[0]).values, frames, np.arange(runs))
        files = [paths]

    joined = []
    for run, paths in enumerate(files):
        parts = [read(path) for path in paths]
        values = np.concatenate([part.values for part in parts])
        stamps = [part.stamps for part in parts if part.stamps is not None]
        if (
            by_time
            and len(stamps) == len(parts)
            and np.isfinite(frames.stamps[frames.runs == run]).all()
        ):
            joined.append(_by_time(paths, values, np.concatenate(stamps), frames, run))
        else:
            joined.append(_by_order(paths, values, frames, np.array([run])))
    return np.concatenate(joined)


def _by_order(
    paths: list[str], values: NDArray[np.float64], frames: Frames, runs: NDArray[np.int64]
) -> NDArray[np.float64]:
    own = np.isin(frames.runs, runs)
    for counts, numbers in (
        (frames.read_per_run, frames.numbers_read),
        (frames.joined_per_run, frames.numbers_joined),
    ):
        if len(values) == counts[runs].sum():
            starts = np.cumsum(counts) - counts
            return values[starts[frames.runs[own]] - starts[runs[0]] + numbers[own]]
    if len(values) == own.sum():
        return values
    raise InputError(
        f"{', '.join(paths)} has {len(values)} values, but the trajectory has"
        f" {frames.joined_per_run[runs].sum()} frames. Give one value per frame, or time stamps in"
        " both files."
    )


def _by_time(
    paths: list[str],
    values: NDArray[np.float64],
    stamps: NDArray[np.float64],
    frames: Frames,
    run: int,
) -> NDArray[np.float64]:
    clock, rows, epochs = Clock(), np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    for row, stamp in enumerate(stamps.tolist()):
        number = clock.place(stamp, repeats_last=False)
        rows[number], epochs[number] = row, clock.epoch
    rows, epochs = rows[: len(clock.times)], epochs[: len(clock.times)]

    # Values that restart their clock follow the files' stamps, and others the joined run's clock.
    own = frames.runs == run
    times = frames.stamps[own] if clock.epoch else frames.times[own]
    frame_epochs = frames.epochs[own] if clock.epoch else np.zeros(len(times), np.int64)
    found = np.full(len(times), -1)
    for epoch in range(clock.epoch + 1):
        candidates, wanted = rows[epochs == epoch], np.flatnonzero(frame_epochs == epoch)
        midpoints = (stamps[candidates[1:]] + stamps[candidates[:-1]]) / 2
        nearest = candidates[np.searchsorted(midpoints, times[wanted])]
        found[wanted] = np.where(
            np.abs(stamps[nearest] - times[wanted]) <= same_time(times.max()), nearest, -1
        )
    found[1:][found[1:] == found[:-1]] = -1
    if (found < 0).any():
        raise InputError(
            f"{', '.join(paths)} has no value for {(found < 0).sum()} of the {len(found)} frames,"
            f" first at {times[found.argmin()]:g} ps. Its times go from {stamps.min():g} to"
            f" {stamps.max():g} ps. Keep only frames that have one (`start`, `stop`, `stride`), or,"
            " if the rows match the frames one to one, set `energies: {join: order}`."
        )
    return values[found]


def refuse_solvated(path: str, energies: NDArray[np.float64], heavy_atoms: int) -> None:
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

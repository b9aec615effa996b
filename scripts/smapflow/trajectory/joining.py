"""Giving each frame its own value from the user's files: never an interpolated or repeated one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError
from smapflow.frames import Frames
from smapflow.trajectory.alignment import FOUND_CHANCE, Block, Floats, best_fit, fit_of
from smapflow.trajectory.clock import Clock, same_time
from smapflow.trajectory.energy_files import Series

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Join:
    """The row of `series` that each prepared frame of one run has."""

    name: str
    series: Floats
    rows: Rows
    note: str = ""

    @property
    def values(self) -> Floats:
        return self.series[self.rows]


def values_per_frame(
    files: list[list[str]], read: Callable[[str], Series], frames: Frames, by_time: bool = True
) -> Floats:
    """For values that cannot be recomputed, and so cannot be checked."""
    return np.concatenate([join.values for join in Joiner(frames).join(files, read, by_time)])


@dataclass(frozen=True)
class Joiner:
    """`blocks` are the frames whose energy was recomputed, if it can be."""

    frames: Frames
    blocks: Sequence[Block] = ()

    def join(
        self, files: list[list[str]], read: Callable[[str], Series], by_time: bool
    ) -> list[Join]:
        """`files` has an entry per run, or is the parts of the only run, or one file for all."""
        runs = len(self.frames.read_per_run)
        if len(files) != runs:
            paths = [path for entry in files for path in entry]
            if runs > 1 and len(paths) > 1:
                raise InputError(
                    f"There are {runs} runs, but {len(files)} entries of values"
                    f" ({', '.join(paths)}). Give one entry per run, with a run's parts in an inner"
                    " list."
                )
            if runs > 1:
                return self.join_all(paths[0], read(paths[0]).values)
            files = [paths]
        return [
            self._join_run(", ".join(paths), _concatenated(list(map(read, paths))), run, by_time)
            for run, paths in enumerate(files)
        ]

    def join_all(self, name: str, values: Floats) -> list[Join]:
        """One series for all runs, in order."""
        runs = np.arange(len(self.frames.read_per_run))
        rows = self._by_order(name, len(values), runs)
        return [Join(name, values, rows[self.frames.runs == run]) for run in runs]

    def verify(self, joins: list[Join]) -> str:
        """Stop if the energies fit the frames clearly better another way, and else say how well."""
        values, fits = np.concatenate([join.values for join in joins]), []
        for block in self.blocks:
            run = int(self.frames.runs[block.frames[0]])
            join, fit = joins[run], fit_of(values[block.frames], block)
            row = join.rows[block.frames[0] - np.searchsorted(self.frames.runs, run)]
            spacings = {*self._spacings(len(join.series), run), _step(join.rows)}
            if (better := best_fit(join.series, block, spacings)).beats(fit):
                where = f"from row {better.first_row + 1} on, not row {row + 1}"
                where += f", with {better.spacing} rows per frame" * (better.spacing > 1)
            elif len(joins) > 1 and (better := best_fit(values, block, {1})).beats(fit):
                middle = np.clip(better.first_row + len(block.frames) // 2, 0, len(values) - 1)
                where = f"given for run {self.frames.runs[middle] + 1}"
            else:
                fits.append(fit)
                continue
            raise self._refusal(
                f"{join.name} does not belong to its frames. The energies recomputed from frame"
                f" {self.frames.numbers_joined[block.frames[0]]} of run {run + 1} on fit the values"
                f" {where} (a correlation of {better.correlation:.2f} against"
                f" {fit.correlation:.2f})."
            )
        checked = len({frame for block in self.blocks for frame in block.frames})
        confirmed = sum(fit.confirms for fit in fits)
        lowest = min(fit.correlation for fit in fits)
        outcome = (
            f"They fit their frames, with a correlation of at least {lowest:.2f}."
            if confirmed == len(fits)
            else f"In {len(fits) - confirmed} of {len(fits)} stretches they fit no alignment, so"
            " nothing confirms that they belong to their frames."
        )
        return f"The energies were compared with recomputed ones in {checked} frames. {outcome}"

    def _join_run(self, name: str, series: Series, run: int, by_time: bool) -> Join:
        frames, values = self.frames, series.values
        stamps = frames.stamps[frames.runs == run]
        clock = series.stamps if by_time and np.isfinite(stamps).all() else None
        is_one_to_one = len(values) in (frames.read_per_run[run], frames.joined_per_run[run])
        # OpenMM stamps a file's first frame at one interval, whenever that file was begun.
        if series.from_openmm or clock is None:
            is_log = series.from_openmm or series.stamps is not None
            is_per_kept_frame = clock is None and len(values) == len(stamps)
            if by_time and is_log and not (is_one_to_one or is_per_kept_frame):
                return self._despite_the_clock(name, values, clock, run)
            return Join(name, values, self._by_order(name, len(values), np.array([run])))
        rows = _by_time(clock, frames, run)
        if (rows < 0).any():
            raise self._refusal(
                _missing(name, clock, rows, frames.times[frames.runs == run]),
                " If both clocks are the engine's own, you may instead keep only the frames that"
                " have a value (`start`, `stop`, `stride`)." * (not is_one_to_one),
            )
        return Join(name, values, rows)

    def _by_order(self, name: str, count: int, runs: Rows) -> Rows:
        frames = self.frames
        own = np.isin(frames.runs, runs)
        for counts, numbers in (
            (frames.read_per_run, frames.numbers_read),
            (frames.joined_per_run, frames.numbers_joined),
        ):
            if count == counts[runs].sum():
                starts = np.cumsum(counts) - counts
                return starts[frames.runs[own]] - starts[runs[0]] + numbers[own]
        if count == own.sum():
            return np.arange(count)
        raise self._refusal(self._miscount(name, count, runs))

    def _miscount(self, name: str, count: int, runs: Rows) -> str:
        frames = self.frames.joined_per_run[runs].sum()
        return f"{name} has {count} values, but the trajectory has {frames} frames."

    def _despite_the_clock(self, name: str, values: Floats, clock: Floats | None, run: int) -> Join:
        """The rows that recomputed energies point to, or else the only ones that there can be."""
        frames = self.frames
        own = np.flatnonzero(frames.runs == run)
        blocks = [block for block in self.blocks if block.frames[0] in own]
        spacings = self._spacings(len(values), run)
        if clock is not None and len(own) > 1:
            rows = _by_time(clock, frames, run)
            if (rows >= 0).all() and self._may_stand(values, rows, run, blocks):
                return Join(name, values, rows)
            spacings.add(_rows_per_frame(clock, frames.times[own]))
        for block in blocks:
            fit = best_fit(values, block, spacings)
            rows = fit.first_row + fit.spacing * (own - block.frames[0])
            if fit.chance < FOUND_CHANCE and rows[0] >= 0 and rows[-1] < len(values):
                note = (
                    f"The time stamps of run {run + 1} could not place the rows of {name}."
                    f" Recomputed energies did: its first frame used has row {rows[0] + 1}."
                )
                return Join(name, values, rows, note)
        raise self._refusal(
            f"{self._miscount(name, len(values), np.array([run]))} Nothing shows which belongs to"
            " which: the trajectory's time stamps are missing, or made up by OpenMM or mdtraj."
        )

    def _may_stand(self, values: Floats, rows: Rows, run: int, blocks: list[Block]) -> bool:
        """Whether recomputed energies confirm the `rows`, or the series has no later ones.

        A made-up clock is never ahead of the true one, so the right rows cannot be earlier.
        """
        numbers = self.frames.numbers_joined[self.frames.runs == run]
        per_frame = _step(rows) / _step(numbers)
        if rows[-1] + per_frame * (self.frames.joined_per_run[run] - numbers[-1]) >= len(values):
            return True
        if not blocks:
            return False
        fit = fit_of(values[rows[: len(blocks[0].frames)]], blocks[0])
        return fit.confirms and not best_fit(values, blocks[0], {_step(rows)}).beats(fit)

    def _spacings(self, rows: int, run: int) -> set[int]:
        """Likely rows per prepared frame, if the series has one per frame or spans the run."""
        stride = _step(self.frames.numbers_joined[self.frames.runs == run])
        ratio = rows / self.frames.joined_per_run[run]
        return {1, stride, stride * int(ratio), stride * round(ratio)}

    def _refusal(self, cause: str, last_resort: str = "") -> InputError:
        """Cures in order of safety: cutting frames until the clocks agree can hide a shift."""
        safest = (
            "The safe cure is to remove `energies`, so that they are recomputed from the frames."
            " Otherwise give"
            if self.blocks
            else "Give"
        )
        return InputError(
            f"{cause} {safest} one row for each frame, in the order of the frames and runs. If the"
            f" rows have times, add `join: order`.{last_resort}"
        )


def _concatenated(parts: list[Series]) -> Series:
    stamps = [part.stamps for part in parts if part.stamps is not None]
    return Series(
        np.concatenate([part.values for part in parts]),
        np.concatenate(stamps) if len(stamps) == len(parts) else None,
        parts[0].from_openmm,
    )


def _step(numbers: Rows) -> int:
    return max(int(np.median(np.diff(numbers))), 1) if len(numbers) > 1 else 1


def _rows_per_frame(stamps: Floats, times: Floats) -> int:
    interval = np.median(np.diff(stamps)) if len(stamps) > 1 else 0
    return round(np.median(np.diff(times)) / interval) if interval > 0 else 1


def _by_time(stamps: Floats, frames: Frames, run: int) -> Rows:
    """-1 where a frame has no row."""
    clock, rows, epochs = Clock(), np.empty(len(stamps), np.int64), np.empty(len(stamps), np.int64)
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
    return found


def _missing(name: str, stamps: Floats, rows: Rows, times: Floats) -> str:
    return (
        f"{name} has no value for {(rows < 0).sum()} of the {len(rows)} frames, first at"
        f" {times[rows.argmin()]:g} ps. Its times go from {stamps.min():g} to"
        f" {stamps.max():g} ps."
    )

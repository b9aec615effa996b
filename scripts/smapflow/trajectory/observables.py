"""Numbers per frame that stand in for the energy: the user's own, or the whole structure.

Each comes out with a total variance of 1, so S_map is the share that a mapping leaves unexplained.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.errors import InputError
from smapflow.evidence.sample import Sample
from smapflow.frames import Frames, evenly_spaced
from smapflow.settings import Observable
from smapflow.superposing import superposed
from smapflow.trajectory.frame_values import Energies
from smapflow.trajectory.observable_files import Variable, joined_variables

Floats = NDArray[np.float64]

# Each component is shifted in time up to a thousand times, so their number sets the tests' cost.
MOST_COMPONENTS = 10
STRUCTURE_SHARE = 0.8  # of the variance, if that many components hold it
MOST_FITTED_FRAMES, MOST_FITTED_ATOMS = 1000, 2000
FRAMES_AT_ONCE = 1000
ROUNDING = 1e-9  # a spread below this, relative to the values, is none
LEAST_MOTION = 1e-3  # Å


@dataclass(frozen=True)
class _PrincipalAxes:
    axes: Floats  # (numbers, components)
    share: float  # of the variance of the rows that they were fitted on

    @staticmethod
    def of(rows: Floats, enough: float) -> "_PrincipalAxes":
        """As few as hold `enough` of the variance, and `MOST_COMPONENTS` at most."""
        centred = rows - rows.mean(axis=0)
        # The frames' Gram matrix stays small, however many numbers a frame has.
        variances, weights = (each[..., ::-1] for each in np.linalg.eigh(centred @ centred.T))
        shares = np.cumsum(variances) / variances.sum()
        count = min(int((shares >= enough - ROUNDING).argmax()) + 1, MOST_COMPONENTS)
        axes = centred.T @ weights[:, :count] / np.sqrt(variances[:count])
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])  # LAPACK's are free
        return _PrincipalAxes(axes * signs, float(shares[count - 1]))


def observable_of(values: Floats, sample: Sample, source: str) -> Energies:
    """From (frames used, components), whose relative sizes are kept."""
    centred = values - values.mean(axis=0)
    scaled = centred / np.sqrt(centred.var(axis=0).sum())
    flat = scaled[:, 0] if scaled.shape[1] == 1 else scaled
    return Energies(sample.used, np.ascontiguousarray(flat), source, is_observable=True)


def read_observable(settings: Observable, frames: Frames, sample: Sample) -> Energies:
    paths = [path for run in settings.files for path in run]
    variables = joined_variables(settings.files, settings.columns, frames, settings.join == "time")
    found = _of_variables(variables, sample, f"read from {', '.join(paths)}")
    return replace(found, files_read=paths)


def given_observable(values: ArrayLike, sample: Sample) -> Energies:
    """From (prepared frames,) or (prepared frames, variables)."""
    cure = f"Give a number, or a row of numbers, for each of the {sample.prepared_frames} frames."
    try:
        given = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The observable is not an array of numbers. {cure}") from None
    if given.shape[:1] != (sample.prepared_frames,) or given.ndim > 2 or not given.size:
        raise InputError(f"The observable has the shape {given.shape}. {cure}")
    columns = given.reshape(len(given), -1).T
    if not (is_finite := np.isfinite(columns).all(axis=0)).all():
        raise InputError(
            f"The observable is not finite in frame {is_finite.argmin()}. Correct it, or drop that"
            " frame."
        )
    variables = [Variable(f"column {n}", column) for n, column in enumerate(columns, 1)]
    return _of_variables(variables, sample, "given as an array")


def structure_observable(coordinates: NDArray[np.float32], sample: Sample) -> Energies:
    """The leading principal components of the superposed atoms, fitted on searched frames."""
    atoms = evenly_spaced(np.arange(coordinates.shape[1]), MOST_FITTED_ATOMS)
    fitted = coordinates[evenly_spaced(sample.searched, MOST_FITTED_FRAMES)[:, None], atoms]
    mean = superposed(fitted, fitted[0]).mean(axis=0)

    def positions(frames: NDArray[np.float32]) -> Floats:
        return superposed(frames, mean).reshape(len(frames), -1)

    rows = positions(fitted)
    if rows.std(axis=0).max() < LEAST_MOTION:
        raise InputError(
            "All frames have the same structure, so `observable: structure` has nothing to explain."
            " Give an ensemble whose members differ."
        )
    principal = _PrincipalAxes.of(rows, STRUCTURE_SHARE)
    chunks = np.array_split(sample.used[:, None], len(sample.used) // FRAMES_AT_ONCE + 1)
    values = [positions(coordinates[chunk, atoms]) @ principal.axes for chunk in chunks]
    source = f"the structure, as {_in_words(principal)} of {len(atoms):,} superposed atoms"
    return observable_of(np.concatenate(values), sample, source)


def _of_variables(variables: list[Variable], sample: Sample, origin: str) -> Energies:
    """All variables count the same, whatever their units."""
    values = np.hstack([_standardised(each, sample.used, origin) for each in variables])
    names = [each.name + " (as its cosine and sine)" * bool(each.period) for each in variables]
    if values.shape[1] <= MOST_COMPONENTS:
        return observable_of(values, sample, f"{', '.join(names)}, {origin}")
    fitted = np.searchsorted(sample.used, evenly_spaced(sample.searched, MOST_FITTED_FRAMES))
    principal = _PrincipalAxes.of(values[fitted], enough=1)
    source = f"{_in_words(principal)} of {len(variables)} variables {origin}"
    return observable_of(values @ principal.axes, sample, source)


def _standardised(variable: Variable, frames: NDArray[np.int64], origin: str) -> Floats:
    """(frames, 1), or (frames, 2) for an angle, whose circle is scaled as a whole."""
    values = variable.values[frames, None]
    if variable.period:
        phases = 2 * np.pi * values / variable.period
        values = np.hstack([np.cos(phases), np.sin(phases)])
    spread = np.sqrt(values.var(axis=0).sum())
    if spread <= ROUNDING * np.abs(values).max():
        raise InputError(
            f"Of the observable {origin}, {variable.name} is {variable.values[frames[0]]:g} in"
            " every frame, so no atom can report on it. Choose a variable that changes."
        )
    return np.asarray(values / spread)


def _in_words(principal: _PrincipalAxes) -> str:
    count = principal.axes.shape[1]
    return (
        f"{count} principal component{'s' * (count > 1)} ({principal.share:.0%} of the variance in"
        " the searched frames)"
    )

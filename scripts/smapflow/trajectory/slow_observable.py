"""The slow coordinates that the landscape starts from, in place of the energy."""

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError, Skipped
from smapflow.evidence.sample import Sample
from smapflow.evidence.split import Split
from smapflow.frames import Frames
from smapflow.landscape.lag import plan_pairs
from smapflow.landscape.tica import slow_coordinates
from smapflow.settings import LandscapeSettings
from smapflow.trajectory.frame_values import Energies
from smapflow.trajectory.observables import MOST_COMPONENTS, observable_of

DIMENSIONS_WITHOUT_LANDSCAPE = 4
_CURE = "Give a longer trajectory, or set `observable: structure`."


def slow_observable(
    coordinates: NDArray[np.float32],
    atoms: Atoms,
    frames: Frames,
    sample: Sample,
    landscape: LandscapeSettings | None,
) -> Energies:
    """By TICA, which needs no training, and so can be fitted on the searched stretches alone."""
    if sample.are_independent:
        raise InputError(
            "Each frame is independent of the one before, so there are no slow motions for"
            " `observable: slow`. Give frames that are closer in time, or set `observable:"
            " structure`."
        )
    lag = landscape.lag if landscape else None
    dimensions = landscape.dimensions if landscape else DIMENSIONS_WITHOUT_LANDSCAPE
    try:
        pairs, _ = plan_pairs(coordinates, atoms, frames, _stretches(sample), lag)
    except Skipped:  # the landscape could be left out, but this was asked for
        raise InputError(f"{len(frames)} frames are too few for slow motions. {_CURE}") from None
    slow = slow_coordinates(coordinates, atoms, pairs, min(dimensions, MOST_COMPONENTS))
    source = (
        f"the {slow.shape[1]} slowest coordinates of torsions and distances, by TICA on the"
        f" searched frames at a lag of {pairs.lag:g} {pairs.unit} (not the encoder's)"
    )
    return observable_of(slow[sample.used], sample, source)


def _stretches(sample: Sample) -> Split | None:
    """The sample's split, with the frames that thinning took from within each side put back."""
    if not len(sample.held_out):
        return None
    is_held_out = np.isin(sample.used, sample.held_out)
    side = np.interp(np.arange(sample.prepared_frames), sample.used, is_held_out)
    return Split(np.flatnonzero(side == 0), np.flatnonzero(side == 1), sample.split)

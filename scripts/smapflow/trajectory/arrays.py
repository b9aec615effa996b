"""Checks on coordinates that come as bare arrays."""

import itertools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.errors import InputError


def checked_coordinates(coordinates: ArrayLike) -> NDArray[np.float32]:
    cure = "Give numbers in Å, with the shape (frames, atoms, 3)."
    try:
        frames = np.asarray(coordinates, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"`coordinates` is not an array of numbers ({error}). {cure}") from None
    if frames.ndim != 3 or frames.shape[2] != 3 or not frames.size:
        raise InputError(f"`coordinates` has the shape {frames.shape}. {cure}")
    broken = np.flatnonzero(~np.isfinite(frames).all(axis=(1, 2)))
    if len(broken):
        raise InputError(
            f"`coordinates` has NaN or infinity in {len(broken)} frames, first in frame"
            f" {broken[0]}. Leave those frames out."
        )
    return frames


def run_lengths(runs: ArrayLike | None, frames: int) -> list[int]:
    """How many frames each run has, in order, from a label for each frame."""
    labels = np.zeros(frames) if runs is None else np.asarray(runs)
    if labels.shape != (frames,):
        raise InputError(
            f"`runs` has the shape {labels.shape}, but there are {frames} frames. Give each frame's"
            " run."
        )
    if (labels != labels).any():
        raise InputError("`runs` has NaN in it. Give each frame's run.")
    lengths: dict[object, int] = {}
    for label, members in itertools.groupby(labels.tolist()):
        if label in lengths:
            raise InputError(
                f"`runs` returns to run {label} at frame {sum(lengths.values())}. Put the frames of"
                " each run together, in the order of time."
            )
        lengths[label] = len(list(members))
    return list(lengths.values())

"""Frames turned onto one structure, for what needs their positions and not only their RMSD."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

ALL_ATOMS = slice(None)


def superposed(
    frames: NDArray[np.floating],
    reference: NDArray[np.floating],
    fitted: NDArray[np.int64] | slice = ALL_ATOMS,
) -> NDArray[Any]:
    """In the frames' own precision. The `fitted` atoms decide the turn, and end up centred."""
    target = reference[fitted] - reference[fitted].mean(axis=0)
    averaging = np.full((1, len(target)), 1 / len(target), frames.dtype)  # faster than `mean`
    centred = frames - averaging @ frames[:, fitted]
    left, _, right = np.linalg.svd((centred[:, fitted].mT @ target).astype(np.float64))
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(centred @ (left @ right).astype(frames.dtype))

"""Frames turned onto one structure, for what needs their positions and not only their RMSD."""

import numpy as np
from numpy.typing import NDArray

ALL_ATOMS = slice(None)


def superposed(
    frames: NDArray[np.floating],
    reference: NDArray[np.floating],
    fitted: NDArray[np.int64] | slice = ALL_ATOMS,
) -> NDArray[np.float64]:
    """The `fitted` atoms decide the turn, and end up centred on the origin."""
    centred = frames - frames[:, fitted].mean(axis=1, keepdims=True, dtype=np.float64)
    target = reference[fitted] - reference[fitted].mean(axis=0)
    left, _, right = np.linalg.svd(centred[:, fitted].mT @ target)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(centred @ (left @ right))

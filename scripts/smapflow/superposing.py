"""Frames turned onto one structure, for what needs their positions and not only their RMSD."""

import numpy as np
from numpy.typing import NDArray


def superposed(
    frames: NDArray[np.floating], reference: NDArray[np.floating]
) -> NDArray[np.float64]:
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=np.float64)
    left, _, right = np.linalg.svd(centred.mT @ (reference - reference.mean(axis=0)))
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(centred @ (left @ right))

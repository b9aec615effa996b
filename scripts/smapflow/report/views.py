"""Structures as the page shows them."""

import numpy as np
from numpy.typing import NDArray


def lying_flat(positions: NDArray[np.float32]) -> NDArray[np.float64]:
    """Turned so that the longest axis is x, and the shortest faces the viewer."""
    centred = positions - positions.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    return np.asarray(centred @ axes * np.linalg.det(axes)).round(2)

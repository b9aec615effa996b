"""What TICA sees of a frame. Each feature maps (frames, atoms, 3) to (frames, numbers)."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import BACKBONE, Atoms
from smapflow.frames import evenly_spaced
from smapflow.landscape.backbone import backbone_atoms, torsion_atoms

Features: TypeAlias = Callable[[NDArray[Any]], NDArray[np.floating]]

# TICA's memory grows with the square of this. Larger proteins are thinned evenly.
MOST_FEATURES = 5000
MOST_DISTANCES = 100


def superposed(
    frames: NDArray[np.floating], reference: NDArray[np.floating]
) -> NDArray[np.float64]:
    centred = frames - frames.mean(axis=1, keepdims=True, dtype=np.float64)
    left, _, right = np.linalg.svd(centred.mT @ (reference - reference.mean(axis=0)))
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(centred @ (left @ right))


def positions(atoms: NDArray[np.int64], reference: NDArray[np.float32]) -> Features:
    return lambda frames: superposed(frames[:, atoms], reference[atoms]).reshape(len(frames), -1)


def torsions(quartets: NDArray[np.int64]) -> Features:
    def cosines_and_sines(frames: NDArray[np.float32]) -> NDArray[np.floating]:
        first, axis, last = np.moveaxis(np.diff(frames[:, quartets], axis=2), 2, 0)
        near, far = np.cross(first, axis), np.cross(axis, last)
        angles = np.arctan2(
            np.linalg.norm(axis, axis=2) * np.vecdot(first, far), np.vecdot(near, far)
        )
        return np.hstack([np.cos(angles), np.sin(angles)])

    return cosines_and_sines


def distances(atoms: NDArray[np.int64]) -> Features:
    """Among the atoms: all of them, or a fixed random choice where there are too many."""
    pairs = np.transpose(np.triu_indices(len(atoms), 1))
    first, second = atoms[np.random.default_rng(0).permutation(pairs)[:MOST_DISTANCES]].T

    def lengths(frames: NDArray[np.float32]) -> NDArray[np.floating]:
        vectors = frames.take(first, axis=1) - frames.take(second, axis=1)
        return np.sqrt(np.einsum("fpx,fpx->fp", vectors, vectors))

    return lengths


def named_features(name: str, protein: Atoms, most: int = MOST_FEATURES) -> Features:
    if name == "torsions":
        return torsions(evenly_spaced(torsion_atoms(backbone_atoms(protein)), most // 2))
    atoms = np.flatnonzero(np.isin(protein.names, BACKBONE) | (name == "heavy"))
    return positions(evenly_spaced(atoms, most // 3), protein.positions)

"""What a model sees of a frame. Each feature maps (frames, atoms, 3) to (frames, numbers)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.frames import evenly_spaced
from smapflow.landscape.skeleton import CENTRE, TIP, is_bare, quartets, skeleton_of
from smapflow.superposing import superposed

Features: TypeAlias = Callable[[NDArray[Any]], NDArray[np.floating]]

# Larger molecules are thinned evenly, which bounds the cost of a frame.
MOST_POSITIONS, MOST_TORSIONS, MOST_DISTANCES = 1000, 2000, 100
# A distance that changes by a third then counts as much as a torsion that turns by a radian.
DISTANCE_WEIGHT = 3.0
_TINY = 1e-12


def positions(atoms: NDArray[np.int64], reference: NDArray[np.float32]) -> Features:
    kept = evenly_spaced(atoms, MOST_POSITIONS)
    return lambda frames: superposed(frames.take(kept, axis=1), reference[kept]).reshape(
        len(frames), -1
    )


def _steps(frames: NDArray[np.floating], paths: NDArray[np.int64]) -> NDArray[np.floating]:
    """(steps, 3, paths, frames): the vectors from atom to atom. Frames come last for speed."""
    atoms, places = np.unique(paths.T, return_inverse=True)
    points = np.ascontiguousarray(frames.take(atoms, axis=1).T)
    return np.diff(points.take(places, axis=1), axis=1).swapaxes(0, 1)


def _dot(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(np.einsum("xpf,xpf->pf", first, second))


def _cross(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.stack([first[i - 2] * second[i - 1] - first[i - 1] * second[i - 2] for i in range(3)])


def torsions(quartets: NDArray[np.int64]) -> Features:
    """All cosines, then all sines: a dot product and a triple product of the three bonds."""

    def cosines_and_sines(frames: NDArray[np.floating]) -> NDArray[np.floating]:
        first, axis, last = _steps(frames, quartets)
        far = _cross(axis, last)
        cosines, sines = (
            _dot(_cross(first, axis), far),
            _dot(first, far) * np.sqrt(_dot(axis, axis)),
        )
        lengths = np.sqrt(cosines**2 + sines**2 + _TINY)
        return np.concatenate([cosines / lengths, sines / lengths]).T

    return cosines_and_sines


def distances(couples: NDArray[np.int64]) -> Features:
    def lengths(frames: NDArray[np.floating]) -> NDArray[np.floating]:
        (vectors,) = _steps(frames, couples)
        return np.sqrt(_dot(vectors, vectors) + _TINY).T

    return lengths


def couples_among(atoms: NDArray[np.int64]) -> NDArray[np.int64]:
    """(couples, 2): all of them, or a fixed random choice where there are too many."""
    first, second = np.triu_indices(len(kept := evenly_spaced(atoms, MOST_POSITIONS)), 1)
    chosen = np.random.default_rng(0).choice(len(first), min(len(first), MOST_DISTANCES), False)
    return np.column_stack([kept[first[chosen]], kept[second[chosen]]])


@dataclass(frozen=True)
class InternalCoordinates:
    """Torsions of the backbone and the side chains, and distances between residues."""

    quartets: NDArray[np.int64]
    couples: NDArray[np.int64]

    @staticmethod
    def of(atoms: Atoms) -> "InternalCoordinates":
        skeleton = skeleton_of(atoms)
        ends = np.arange(len(atoms)) if is_bare(atoms) else skeleton.nodes[:, [CENTRE, TIP]]
        return InternalCoordinates(
            evenly_spaced(quartets(skeleton.torsions), MOST_TORSIONS),
            couples_among(np.unique(ends)),
        )

    def __len__(self) -> int:
        return 2 * len(self.quartets) + len(self.couples)

    def __call__(self, frames: NDArray[np.floating]) -> NDArray[np.floating]:
        lengths = DISTANCE_WEIGHT * np.log(distances(self.couples)(frames))
        return np.hstack([torsions(self.quartets)(frames), lengths])


def named_features(atoms: Atoms) -> dict[str, Features]:
    """Those that this molecule has."""
    skeleton, internal = skeleton_of(atoms), InternalCoordinates.of(atoms)
    angles = evenly_spaced(quartets(skeleton.backbone_torsions or skeleton.torsions), MOST_TORSIONS)
    return {
        "backbone": positions(skeleton.backbone, atoms.positions),
        "heavy": positions(np.arange(len(atoms)), atoms.positions),
        **({"torsions": torsions(angles)} if len(angles) else {}),
        **({"distances": distances(internal.couples)} if len(internal.couples) else {}),
        "internal": internal,
    }

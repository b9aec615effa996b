"""The differences as people read them: a row for each shared atom or residue."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from smapflow.atoms import Atoms
from smapflow.evidence.comparison.differences import Changes, Differences

_OF_DISTANCE = [
    f"{moment}_{system}{error}"
    for error in ("", "_error")
    for system in ("first", "second")
    for moment in ("mean", "spread")
]
_COLUMNS = [
    "difference",
    "noise",
    "score",
    "significant",
    "p_value",
    "rank",
    "distance",
    "atoms",
    *_OF_DISTANCE,
]


def untested_columns(rows: int) -> dict[str, Any]:
    return dict.fromkeys(_COLUMNS, [None] * rows) | {"significant": [False] * rows}


def atom_columns(atoms: Atoms, found: Differences) -> dict[str, Any]:
    return _columns(atoms, found, found.atoms, found.atoms.score)


def residue_columns(atoms: Atoms, found: Differences) -> dict[str, Any]:
    """Residues whose own shape changed rank before those whose surroundings did."""
    scores = found.residues.score
    return _columns(
        atoms, found, found.residues, scores + found.is_reshaped * np.nanmax(scores)
    ) | {
        "change": np.select(
            [found.is_reshaped, scores > found.threshold], ["shape", "surroundings"], "none"
        ),
        "shape_score": found.shapes.score,
        "surroundings_score": found.surroundings.score,
    }


def _columns(
    atoms: Atoms, found: Differences, changes: Changes, precedence: NDArray[np.float64]
) -> dict[str, Any]:
    is_known = np.isfinite(changes.score)
    ranks = rankdata(-np.nan_to_num(precedence), "min").tolist()
    ends = found.distances.first_atoms[found.distances.pairs[changes.leading]]
    labels = [" – ".join(map(atoms.label, each)) for each in ends]
    numbers = np.array([found.means, found.errors]).reshape(len(_OF_DISTANCE), -1)
    values = [
        changes.difference,
        changes.noise,
        changes.score,
        changes.score > found.threshold,
        changes.p_value,
        [int(rank) if known else None for rank, known in zip(ranks, is_known, strict=True)],
        np.where(is_known, labels, ""),
        [each if known else None for each, known in zip(ends, is_known, strict=True)],
        *np.where(is_known, numbers[:, changes.leading].round(4), np.nan),
    ]
    return dict(zip(_COLUMNS, values, strict=True))

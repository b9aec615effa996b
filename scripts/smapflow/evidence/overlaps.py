"""Norms, cosines and distances of named mappings over a trajectory, as tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.geometry import MappingGeometry
from smapflow.frames import Frames, evenly_spaced

MOST_FRAMES, MOST_ROWS = 500, 100_000
MOST_ATOM_PAIRS = 500_000_000  # over all frames: a few seconds
MOST_PAIRED = 300  # mappings. Later ones have a norm alone.

Columns: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Measured:
    """`quantities` are (frames, things), and `labels` say which mapping or pair each thing is."""

    frames: Columns
    labels: Columns
    quantities: Columns

    def means(self) -> Columns:
        columns = dict(self.labels)
        for name, values in self.quantities.items():
            columns |= {name: values.mean(axis=0), f"{name}_sd": values.std(axis=0)}
        return columns

    def per_frame(self) -> Columns:
        frames, things = next(iter(self.quantities.values())).shape
        return (
            {name: np.repeat(column, things) for name, column in self.frames.items()}
            | {name: np.tile(column, frames) for name, column in self.labels.items()}
            | {name: values.ravel() for name, values in self.quantities.items()}
        )


def norms_and_overlaps(
    coordinates: NDArray[np.float32], frames: Frames, named: Mapping[str, list[int]]
) -> tuple[Measured, Measured]:
    """Of each mapping and of each pair, on evenly spaced frames from the first."""
    names, mappings = np.array(list(named)), list(named.values())
    first, second = np.triu_indices(min(len(names), MOST_PAIRED), 1)
    atoms = len(set().union(*mappings))
    affordable = min(MOST_ROWS // max(len(first), len(names)), MOST_ATOM_PAIRS // atoms**2)
    chosen = evenly_spaced(np.arange(len(frames)), int(np.clip(affordable, 1, MOST_FRAMES)))
    geometry, shown = MappingGeometry(coordinates[0]), coordinates[chosen]
    groups = [
        geometry.along(shown, mappings[start : start + MOST_PAIRED])
        for start in range(0, len(mappings), MOST_PAIRED)
    ]
    when = {name: column[chosen] for name, column in frames.columns().items()}
    norms = {"norm": np.hstack([group.norms for group in groups])}
    pairs = {
        "cosine": groups[0].cosines[:, first, second],
        "distance": groups[0].distances[:, first, second],
    }
    return (
        Measured(when, {"name": names}, norms),
        Measured(when, {"first": names[first], "second": names[second]}, pairs),
    )

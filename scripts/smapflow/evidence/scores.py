"""Mappings with their S_map on the searched and held-out frames, and their Z scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.summaries.mappings import Overview


def z_scores(values: NDArray[np.float64], random: NDArray[np.float64]) -> NDArray[np.float64]:
    """NaN where random mappings do not differ, as with constant energies."""
    spread = random.std(ddof=1)
    return np.asarray(
        (values - random.mean()) / (spread if spread > 1e-12 * abs(random.mean()) else np.nan)
    )


@dataclass(frozen=True)
class Scored:
    mappings: NDArray[np.int64]
    smaps: NDArray[np.float64]
    holdout_smaps: NDArray[np.float64]  # NaN without held-out frames

    def __len__(self) -> int:
        return len(self.mappings)

    @staticmethod
    def joined(parts: Sequence["Scored"]) -> "Scored":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Scored(*map(np.concatenate, columns))

    @property
    def best(self) -> int:
        """Chosen without the held-out frames."""
        return int(self.smaps.argmin())

    def columns(self, random: "Scored") -> dict[str, NDArray[Any]]:
        return {
            "sites": np.full(len(self), self.mappings.shape[1]),
            "smap": self.smaps,
            "z": z_scores(self.smaps, random.smaps),
            "smap_holdout": self.holdout_smaps,
            "z_holdout": z_scores(self.holdout_smaps, random.holdout_smaps),
            "atoms": self.mappings,
        }


@dataclass(frozen=True)
class Optimised(Scored):
    methods: NDArray[np.str_]  # the search that found each


def overview(found: Scored, random: Scored) -> Overview:
    columns = found.columns(random)
    averaged = ("smap", "z", "smap_holdout", "z_holdout") if len(found) else ()
    return Overview(
        sites=random.mappings.shape[1],
        runs=len(found),
        best_run=found.best + 1 if len(found) else None,
        random_mappings=len(random),
        **{name: columns[name].mean().item() for name in averaged},
        random_smap=float(random.smaps.mean()),
        random_smap_sd=float(random.smaps.std(ddof=1)),
        random_smap_holdout=float(random.holdout_smaps.mean()),
        random_smap_holdout_sd=float(random.holdout_smaps.std(ddof=1)),
    )

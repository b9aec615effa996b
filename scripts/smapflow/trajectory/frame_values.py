"""The number that each frame brings to S_map."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Energies:
    """`values` are in kJ/mol, or else probabilities: one for each of `frames`."""

    frames: NDArray[np.int64]  # sorted prepared frames: those wanted, less those left out
    values: NDArray[np.float64]
    source: str
    own_forcefield: bool = False
    are_probabilities: bool = False
    notes: list[str] = field(default_factory=list)  # what was checked or left out
    files_read: list[str] = field(default_factory=list)
    # Of recomputed energies: the other medium's energy, then the terms that sum to `values`.
    variant_names: list[str] = field(default_factory=list)
    # (names, frames). The other medium's row is NaN where a frame was skipped to save time.
    variants: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))

"""The number that each frame brings to S_map."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

MEDIA = ("vacuum", "implicit solvent")  # variants that are whole energies, and not terms


@dataclass(frozen=True)
class Energies:
    """A value for each of `frames`: an energy in kJ/mol, a probability, or an observable.

    An observable has no unit and a variance of 1, and may be (frames, components).
    """

    frames: NDArray[np.int64]  # sorted prepared frames: those wanted, less those left out
    values: NDArray[np.float64]
    source: str
    own_forcefield: bool = False
    are_probabilities: bool = False
    is_observable: bool = False
    notes: list[str] = field(default_factory=list)  # what was checked or left out
    files_read: list[str] = field(default_factory=list)
    # Of recomputed energies: the other medium's energy, then the terms that sum to `values`.
    variant_names: list[str] = field(default_factory=list)
    # (names, frames). The other medium's row is NaN where a frame was skipped to save time.
    variants: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0)))

    def columns(self) -> dict[str, NDArray[np.float64]]:
        if not self.is_observable:
            return {"probability" if self.are_probabilities else "energy_kj_per_mol": self.values}
        components = self.values.reshape(len(self.values), -1).T
        return {f"observable_{number}": values for number, values in enumerate(components, 1)}

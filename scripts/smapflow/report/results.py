"""One system's result files, as the report reads them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.files import storage


@dataclass(frozen=True)
class Results:
    """Only `files` are read, so that what a switched-off stage left behind is not reported."""

    folder: Path
    files: set[Path]
    settings: dict[str, Any]

    def summary(self, name: str) -> dict[str, Any]:
        """Empty if the stage was not run."""
        path = self.folder / f"{name}.json"
        return storage.read_summary(path) if path in self.files else {}

    def table(self, name: str) -> dict[str, NDArray[Any]]:
        """Numeric columns as floats, with NaN for empty cells. Empty if it has no rows."""
        path = self.folder / f"{name}.tsv"
        columns = storage.read_table(path) if path in self.files else {}
        return {name: _typed(cells) for name, cells in columns.items() if cells}

    @cached_property
    def protein(self) -> Atoms:
        return storage.load(self.folder / "prepared" / "protein.npz", Atoms)

    @cached_property
    def frames(self) -> dict[str, NDArray[Any]]:
        return self.table("landscape/frames")

    @cached_property
    def quantity(self) -> str:
        """The axis label of the mappings' values."""
        mappings = self.summary("mappings/summary")
        return (
            f"S_map ({mappings['unit'] or 'Kullback-Leibler, no unit'})"
            if mappings
            else "Label (its own unit)"
        )

    @cached_property
    def time_unit(self) -> tuple[str, float]:
        """The unit that the landscape's times are shown in, and the factor to it."""
        return (
            ("ns", 1e-3)
            if self.summary("landscape/summary")["time_unit"] == "ps"
            else ("frames", 1)
        )


def _typed(cells: list[str]) -> NDArray[Any]:
    try:
        return np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return np.array(cells)

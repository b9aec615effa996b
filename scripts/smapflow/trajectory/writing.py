"""Trajectories for other tools."""

import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from numpy.typing import NDArray

from smapflow.files.storage import FilePath, replacing
from smapflow.units import NM_PER_ANGSTROM

_NO_BOX = np.zeros((3, 3))


def write_trajectory(
    path: FilePath,
    coordinates: NDArray[np.float32],
    atoms: NDArray[np.int64],
    frames: NDArray[np.int64],
    times: NDArray[np.float64],
) -> None:
    """An xtc of the `atoms` in the `frames`. Where time is unknown, it counts frames."""
    stamps = np.where(np.isfinite(times), times, np.arange(len(times)))
    with replacing(path) as partial, XTCFile(str(partial), "w") as file:
        for frame in frames.tolist():
            file.write(
                coordinates[frame].take(atoms, axis=0) * NM_PER_ANGSTROM,
                _NO_BOX,
                frame,
                stamps[frame],
            )

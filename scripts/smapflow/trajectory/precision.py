"""Whether coordinates were stored finely enough to recompute an energy."""

import numpy as np
from numpy.typing import NDArray

from smapflow.frames import evenly_spaced
from smapflow.trajectory.energy_check import no_energy
from smapflow.trajectory.simulation import Simulation

# Å, finest first. Rounding to the finest adds a fifth of a bond's thermal energy. The usual xtc
# has 0.01 Å.
COARSE_STEPS = 10 / np.arange(300, 4, -1)
_FRAMES, _BONDS = 40, 40


def refuse_coarse_coordinates(simulation: Simulation, wanted: NDArray[np.int64]) -> None:
    """By the bond vectors, which stay on the file's grid when molecules are moved or made whole."""
    runs = simulation.frames.runs
    firsts = wanted[np.unique(runs[wanted], return_index=True)[1]]
    frames = np.union1d(evenly_spaced(wanted, _FRAMES), firsts)
    first, second = evenly_spaced(simulation.atoms.bonds, _BONDS).T
    if len(first) < 10:  # too few to tell a grid from chance
        return
    for frame in frames:
        (positions,) = simulation.positions(np.array([frame]))
        phases = 2 * np.pi * (positions[first] - positions[second]).ravel() / COARSE_STEPS[:, None]
        on_grid = COARSE_STEPS[np.cos(phases).mean(axis=1) > 0.9]
        if len(on_grid):
            raise no_energy(
                f"The coordinates of run {runs[frame] + 1} of {simulation.topology} are rounded to"
                f" {on_grid[-1]:.2g} Å, too coarsely to recompute an energy: it would be mostly"
                " rounding error. Give trajectories with a precision of 0.01 Å or better (1000 in"
                " an xtc), or the solute's energies from the simulation itself in `energies:"
                " {files: ...}`."
            )

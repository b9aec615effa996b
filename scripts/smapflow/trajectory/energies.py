"""The protein's own potential energy in each frame."""

import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import openmm
from numpy.typing import ArrayLike, NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.files.text_tables import read_column
from smapflow.frames import Frames
from smapflow.progress import Progress
from smapflow.trajectory.energy_files import Series, read_energies
from smapflow.trajectory.forcefields import build_forcefield
from smapflow.trajectory.frame_values import Energies
from smapflow.trajectory.joining import refuse_solvated, values_per_frame
from smapflow.trajectory.simulation import Simulation
from smapflow.units import NM_PER_ANGSTROM


@dataclass(frozen=True)
class EnergySettings:
    """The `energies` section of the config."""

    files: list[list[str]]
    unit: str | None
    columns: list[str | int]
    join: str
    forcefield: list[str]
    parameters: list[str]
    solvent: str


__all__ = ["EnergySettings", "Simulation", "frame_energies", "given_energies"]


def frame_energies(
    settings: EnergySettings,
    probabilities: list[list[str]],
    simulation: Simulation,
    wanted: NDArray[np.int64],
    threads: int,
) -> Energies:
    """The values of the `wanted` frames: read from the user's files, or else recomputed."""
    if probabilities:
        return probabilities_from_files(probabilities, simulation.frames, wanted)
    if settings.files:
        return energies_from_files(settings, simulation.frames, wanted, simulation.heavy.shape[1])
    return recomputed_energies(
        settings,
        simulation.topology,
        simulation.atoms,
        simulation.heavy,
        simulation.hydrogens,
        wanted,
        threads,
    )


def given_energies(
    values: ArrayLike,
    simulation: Simulation,
    wanted: NDArray[np.int64],
    are_probabilities: bool = False,
) -> Energies:
    """From one value per prepared frame."""
    return Energies(
        wanted, np.asarray(values, float)[wanted], "given as an array", False, are_probabilities
    )


def energies_from_files(
    settings: EnergySettings, frames: Frames, used: NDArray[np.int64], heavy_atoms: int
) -> Energies:
    def read(path: str) -> Series:
        series = read_energies(path, settings.unit, settings.columns)
        refuse_solvated(path, series.values, heavy_atoms)
        return series

    values = values_per_frame(settings.files, read, frames, by_time=settings.join == "time")
    return Energies(used, values[used], f"read from {_listed(settings.files)}")


def probabilities_from_files(
    files: list[list[str]], frames: Frames, used: NDArray[np.int64]
) -> Energies:
    values = values_per_frame(files, lambda path: Series(read_column(path), None), frames)
    if values.min() < 0:
        raise InputError(
            f"{_listed(files)} holds negative probabilities. Give weights, not their logarithms."
        )
    return Energies(
        used, values[used], f"probabilities read from {_listed(files)}", are_probabilities=True
    )


def _listed(files: list[list[str]]) -> str:
    return ", ".join(path for entry in files for path in entry)


def recomputed_energies(
    settings: EnergySettings,
    topology: str,
    protein: Atoms,
    heavy: NDArray[np.float32],
    hydrogens: NDArray[np.float32],
    used: NDArray[np.int64],
    threads: int,
) -> Energies:
    """`heavy` and `hydrogens` hold every prepared frame, and only those `used` are read."""
    forcefield = build_forcefield(
        protein, topology, settings.forcefield, settings.parameters, settings.solvent
    )
    shares = np.array_split(used, min(threads, len(used)))
    # A single-threaded context each, so that no sum depends on the number of cores.
    with ThreadPoolExecutor(threads) as pool:
        evaluate = functools.partial(
            _evaluate, forcefield.system, protein.is_heavy, heavy, hydrogens
        )
        values = np.concatenate(list(pool.map(evaluate, shares)))
    if not np.isfinite(values).all():
        raise InputError(
            f"The energy of frame {used[np.isfinite(values).argmin()]} is not finite, as atoms"
            " overlap there. Leave it out with `start` or `stop`."
        )
    medium = (
        "in vacuum"
        if settings.solvent == "vacuum"
        else f"in {settings.solvent.upper()} implicit solvent"
    )
    known = (
        "the simulation's own"
        if forcefield.is_the_simulations
        else "not known to be the simulation's"
    )
    return Energies(
        used,
        values,
        f"recomputed for the protein alone {medium}, with {forcefield.name} ({known})",
        own_forcefield=forcefield.is_the_simulations,
    )


def _evaluate(
    system: openmm.System,
    is_heavy: NDArray[np.bool_],
    heavy: NDArray[np.float32],
    hydrogens: NDArray[np.float32],
    frames: NDArray[np.int64],
) -> NDArray[np.float64]:
    platform = openmm.Platform.getPlatformByName("CPU")
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, {"Threads": "1"})
    positions, energies = np.empty((len(is_heavy), 3)), np.empty(len(frames))
    progress = Progress("energies", len(frames))
    for index, frame in enumerate(frames):
        positions[is_heavy], positions[~is_heavy] = heavy[frame], hydrogens[frame]
        context.setPositions((positions - positions.mean(axis=0)) * NM_PER_ANGSTROM)
        energy = context.getState(energy=True).getPotentialEnergy()
        energies[index] = energy.value_in_unit(openmm.unit.kilojoule_per_mole)
        progress.report(index + 1)
    return energies

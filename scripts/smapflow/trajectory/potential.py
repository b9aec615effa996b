"""The solute's potential energy in given frames, term by term."""

import copy
import math
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openmm
from numpy.typing import NDArray

from smapflow.frames import evenly_spaced
from smapflow.progress import Progress
from smapflow.trajectory.forcefields import ForceField
from smapflow.trajectory.pair_models import standard_solvent, take_nonbonded
from smapflow.trajectory.pair_sums import Floats, Solvent, nonbonded_energies, solvation_energies
from smapflow.trajectory.simulation import Simulation
from smapflow.units import NM_PER_ANGSTROM

TERMS = BONDED, ELECTROSTATIC, VAN_DER_WAALS, SOLVATION = (
    "bonded",
    "electrostatic",
    "van der Waals",
    "solvation",
)
# How the forces that stay with OpenMM are told apart, by their class. All others are bonded.
_OVER_ALL_PAIRS = {
    SOLVATION: "GB|Kirkwood|Wca|LCPO",
    VAN_DER_WAALS: "CustomNonbonded|Vdw",
    ELECTROSTATIC: "Nonbonded|Multipole",
}

# Seconds on one core. They only set how many frames a comparison in solvent gets.
_VACUUM_PER_ATOM, _VACUUM_PER_PAIR, _SOLVENT_PER_PAIR = 6e-7, 1.2e-9, 1.2e-8
COMPARISON_SECONDS = 30.0
_PAIRS_PER_BATCH = 5_000_000


class Potential:
    """No energy depends on the number of threads, since each frame's sums run on one."""

    def __init__(self, forcefield: ForceField, simulation: Simulation, threads: int) -> None:
        self._forcefield, self._simulation, self._threads = forcefield, simulation, threads
        self._atoms = simulation.atoms.subset(forcefield.atoms)
        self._pairs = len(self._atoms) ** 2 // 2
        self._rest = copy.deepcopy(forcefield.system)
        self._nonbonded = take_nonbonded(self._rest)
        _drop_unused_maps(self._rest)
        for force in self._rest.getForces():
            force.setForceGroup(TERMS.index(_term_of(force)))
        self._groups = {force.getForceGroup() for force in self._rest.getForces()}
        self.has_solvent = bool(forcefield.solvent) or TERMS.index(SOLVATION) in self._groups

    def terms(self, frames: NDArray[np.int64]) -> dict[str, Floats]:
        """In kJ/mol. They sum to the energy."""
        rows = self._in_shares(self._terms, frames)
        return dict(zip(TERMS if self.has_solvent else TERMS[:-1], rows, strict=False))

    def solvation(self, frames: NDArray[np.int64]) -> Floats | None:
        """What GBn2 would add to a vacuum energy, or None if the force field allows no solvent.

        An even sample of `solvated_frames` gets a value, and the other frames NaN.
        """
        solvent = self._standard_solvent()
        if solvent is None:
            return None
        sample = evenly_spaced(np.arange(len(frames)), self.solvated_frames(len(frames)))
        energies = np.full(len(frames), np.nan)
        energies[sample] = self._in_shares(
            lambda batches: [solvation_energies(batch, solvent) for batch in batches],
            frames[sample],
        )
        return energies

    def solvated_frames(self, frames: int) -> int:
        """As many as take `COMPARISON_SECONDS`, or as long as all of them take in vacuum."""
        vacuum = _VACUUM_PER_ATOM * len(self._atoms) + _VACUUM_PER_PAIR * self._pairs
        seconds = max(COMPARISON_SECONDS, frames * vacuum)
        return min(frames, math.ceil(seconds / (_SOLVENT_PER_PAIR * self._pairs)))

    def _standard_solvent(self) -> Solvent | None:
        for model in ("gbn2", "obc2"):
            try:
                return standard_solvent(model, self._atoms, self._forcefield.system)
            except (ValueError, KeyError):  # radii beyond the tables, or no point charges
                continue
        return None

    def _in_shares(
        self, evaluate: Callable[[Iterator[Floats]], list[Floats]], frames: NDArray[np.int64]
    ) -> Floats:
        shares = np.array_split(frames, min(self._threads, len(frames)))
        with ThreadPoolExecutor(self._threads) as pool:
            results = pool.map(evaluate, map(self._batches, shares))
            return np.concatenate([batch for share in results for batch in share], axis=-1)

    def _batches(self, frames: NDArray[np.int64]) -> Iterator[Floats]:
        """Centred positions, as (frames, 3, atoms) in nm."""
        size = 1 + _PAIRS_PER_BATCH // max(self._pairs, 5_000)
        progress = Progress("energies", len(frames))
        for start in range(0, len(frames), size):
            positions = self._simulation.positions(frames[start : start + size])
            positions = positions.take(self._forcefield.atoms, axis=1) * NM_PER_ANGSTROM
            positions = np.ascontiguousarray(positions.transpose(0, 2, 1))
            yield positions - positions.mean(axis=2, keepdims=True)
            progress.report(start + len(positions))

    def _terms(self, batches: Iterator[Floats]) -> list[Floats]:
        context, results = self._context(), []
        for positions in batches:
            terms = np.zeros((len(TERMS), len(positions)))
            for frame, atoms in enumerate(np.ascontiguousarray(positions.transpose(0, 2, 1))):
                context.setPositions(atoms)
                for group in self._groups:
                    state = context.getState(energy=True, groups=1 << group)
                    terms[group, frame] = state.getPotentialEnergy()._value
            if self._nonbonded:
                terms[1:3] += nonbonded_energies(positions, self._nonbonded)
            if self._forcefield.solvent:
                terms[3] += solvation_energies(positions, self._forcefield.solvent)
            results.append(terms)
        return results

    def _context(self) -> openmm.Context:
        """OpenMM's plain platform is the faster one for bonded terms, and the slower for pairs."""
        has_pairs = any(map(_pair_term, self._rest.getForces()))
        name, options = ("CPU", {"Threads": "1"}) if has_pairs else ("Reference", {})
        platform = openmm.Platform.getPlatformByName(name)
        return openmm.Context(self._rest, openmm.VerletIntegrator(0.001), platform, options)


def _pair_term(force: openmm.Force) -> str | None:
    kind = type(force).__name__
    return next((term for term, kinds in _OVER_ALL_PAIRS.items() if re.search(kinds, kind)), None)


def _term_of(force: openmm.Force) -> str:
    is_one_four = isinstance(force, openmm.CustomBondForce) and "^12" in force.getEnergyFunction()
    return _pair_term(force) or (VAN_DER_WAALS if is_one_four else BONDED)


def _drop_unused_maps(system: openmm.System) -> None:
    """OpenMM copies every backbone correction map for every frame."""
    for force in system.getForces():
        if isinstance(force, openmm.CMAPTorsionForce):
            used = {force.getTorsionParameters(n)[0] for n in range(force.getNumTorsions())}
            for unused in set(range(force.getNumMaps())) - used:
                force.setMapParameters(unused, 2, [0.0] * 4)

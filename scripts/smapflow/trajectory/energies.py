"""The solute's own potential energy in each frame: read, given or recomputed, and checked."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.files.text_tables import read_column
from smapflow.settings import EnergySettings
from smapflow.trajectory.alignment import Block, sample_blocks
from smapflow.trajectory.energy_files import Series, read_energies
from smapflow.trajectory.forcefields import any_forcefield, build_forcefield
from smapflow.trajectory.frame_values import Energies
from smapflow.trajectory.joining import Join, Joiner, values_per_frame
from smapflow.trajectory.potential import BONDED, SOLVATION, Potential
from smapflow.trajectory.precision import refuse_coarse_coordinates
from smapflow.trajectory.screening import refuse_constant, refuse_solvated, screen
from smapflow.trajectory.simulation import Simulation

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


def frame_energies(
    settings: EnergySettings,
    probabilities: list[list[str]],
    simulation: Simulation,
    wanted: Indices,
    threads: int,
) -> Energies:
    """The values of the `wanted` frames: read from the user's files, or else recomputed."""
    paths = [path for entry in probabilities or settings.files for path in entry]
    source = f"read from {', '.join(paths)}"
    if probabilities:
        weights = values_per_frame(
            probabilities, lambda path: Series(read_column(path), None), simulation.frames
        )
        return replace(_probabilities(weights, wanted, source), files_read=paths)
    if not settings.files:
        return _recomputed(settings, simulation, wanted, threads)

    def read(path: str) -> Series:
        series = read_energies(path, settings.unit, settings.columns)
        refuse_solvated(path, series.values, simulation.heavy.shape[1])
        return series

    def join(joiner: Joiner) -> list[Join]:
        return joiner.join(settings.files, read, by_time=settings.join == "time")

    energies = _users_energies(join, source, simulation, wanted, threads)
    return replace(energies, files_read=[*paths, *energies.files_read])


def given_energies(
    values: ArrayLike, simulation: Simulation, wanted: Indices, are_probabilities: bool = False
) -> Energies:
    """From one value per prepared frame, in kJ/mol unless they are probabilities."""
    given, name, source = np.asarray(values, float), "The array of energies", "given as an array"
    if given.shape != (len(simulation.frames),):
        raise InputError(
            f"The values {source} have the shape {given.shape}, but there are"
            f" {len(simulation.frames)} frames. Give one number per frame."
        )
    if not np.isfinite(given).all():
        raise InputError(
            f"Of the values {source}, that of frame {np.isfinite(given).argmin()} is not finite."
            " Correct it, or drop that frame."
        )
    if are_probabilities:
        return _probabilities(given, wanted, source)
    refuse_solvated(name, given, simulation.heavy.shape[1])
    return _users_energies(
        lambda joiner: joiner.join_all(name, given), source, simulation, wanted, threads=1
    )


def _probabilities(weights: Floats, wanted: Indices, source: str) -> Energies:
    if weights.min() < 0:
        raise InputError(
            f"There are negative probabilities among those {source}. Give weights, not their"
            " logarithms."
        )
    refuse_constant(weights[wanted], source, are_probabilities=True)
    return Energies(wanted, weights[wanted], f"probabilities {source}", are_probabilities=True)


def _users_energies(
    join: Callable[[Joiner], list[Join]],
    source: str,
    simulation: Simulation,
    wanted: Indices,
    threads: int,
) -> Energies:
    blocks, files_read = _recomputed_sample(simulation, threads)
    joiner = Joiner(simulation.frames, blocks)
    joins = join(joiner)
    values = np.concatenate([each.values for each in joins])[wanted]
    notes = [each.note for each in joins if each.note]
    notes.append(
        joiner.verify(joins)
        if blocks
        else "Nothing confirms that the energies belong to their frames. To recompute a sample"
        " takes hydrogens, a force field that fits, and five frames in a run."
    )
    kept, left_out = screen([values], wanted, simulation.frames, source)
    return Energies(
        wanted[kept], values[kept], source, notes=notes + left_out, files_read=files_read
    )


def _recomputed_sample(simulation: Simulation, threads: int) -> tuple[list[Block], list[str]]:
    """The kinds of energy that the user's may resemble, and the files read to compute them."""
    stretches = sample_blocks(simulation.frames.runs)
    if not stretches:
        return [], []
    try:
        forcefield = any_forcefield(simulation.atoms, simulation.topology)
    except InputError:
        return [], []
    potential, frames = Potential(forcefield, simulation, threads), np.concatenate(stretches)
    terms = potential.terms(frames)
    vacuum = np.sum(list(terms.values()), axis=0)
    kinds = [vacuum, terms[BONDED]]
    if potential.solvated_frames(len(frames)) == len(frames):
        solvation = potential.solvation(frames)
        kinds += [] if solvation is None else [vacuum + solvation]
    energies = np.split(np.array(kinds), np.cumsum(list(map(len, stretches)))[:-1], axis=1)
    return list(map(Block, stretches, energies)), forcefield.files_read


def _caveats(solute: Atoms, covered: Indices, has_solvent: bool) -> list[str]:
    notes = []
    if names := ", ".join(dict.fromkeys(np.delete(solute.residue_names, covered).tolist())):
        notes.append(
            f"The mappings may hold atoms of {names}, but the energy lacks them and their binding,"
            " since a general force field covers only the chains. To include them, give the"
            " simulation's top or parm7 in `energies: {parameters: [...]}`."
        )
    if solute.is_nucleic.any() and not has_solvent:
        notes.append(
            "In vacuum the energy of a nucleic acid is mostly the repulsion of its phosphates. To"
            " screen it, set `energies: {solvent: gbn2}`."
        )
    return notes


def _recomputed(
    settings: EnergySettings, simulation: Simulation, wanted: Indices, threads: int
) -> Energies:
    forcefield = build_forcefield(
        simulation.atoms,
        simulation.topology,
        settings.forcefield,
        settings.parameters,
        settings.solvent,
    )
    refuse_coarse_coordinates(simulation, wanted)
    potential = Potential(forcefield, simulation, threads)
    terms = potential.terms(wanted)
    values = np.sum(list(terms.values()), axis=0)
    # Without the slow swings of the charges, a minimised or strained frame stands out more.
    kept, notes = screen(
        [values, terms[BONDED]], wanted, simulation.frames, f"recomputed for {simulation.topology}"
    )
    frames, values = wanted[kept], values[kept]
    variants = {name: term[kept] for name, term in terms.items()}
    if potential.has_solvent:
        model = "" if settings.solvent == "vacuum" else f"{settings.solvent.upper()} "
        medium, variants = (
            f"{model}implicit solvent",
            {"vacuum": values - variants[SOLVATION]} | variants,
        )
    else:
        medium, solvation = "vacuum", potential.solvation(frames)
        if solvation is not None:
            variants = {"implicit solvent": values + solvation} | variants
    known = (
        "the simulation's own"
        if forcefield.is_the_simulations
        else "not known to be the simulation's"
    )
    covered = simulation.atoms.subset(forcefield.atoms)
    subject = "protein" if covered.is_protein.all() else "solute"
    return Energies(
        frames,
        values,
        f"recomputed for the {subject} alone in {medium}, with {forcefield.name} ({known})",
        own_forcefield=forcefield.is_the_simulations,
        notes=_caveats(simulation.atoms, forcefield.atoms, potential.has_solvent) + notes,
        files_read=forcefield.files_read,
        variant_names=list(variants),
        variants=np.array(list(variants.values())),
    )

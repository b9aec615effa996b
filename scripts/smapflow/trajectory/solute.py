"""Which atoms of a topology are analysed: by default, or by the user's `solute`."""

import itertools
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError, reason
from smapflow.trajectory.chemistry import VIRTUAL
from smapflow.trajectory.molecules import heavy_owners, is_water
from smapflow.trajectory.selection_language import keywords, matches, universe_of
from smapflow.trajectory.structure import Structure

Mask = NDArray[np.bool_]


def default_word(system: Atoms) -> str:
    return "nucleic" if system.is_nucleic.any() and not system.is_protein.any() else "protein"


def default_solute(structure: Structure) -> Mask:
    """The protein or, without one, the nucleic acid. It may be empty."""
    system = structure.atoms
    if structure.has_residues and not system.has_names:
        return np.zeros(len(system), bool)
    return keywords(system)[default_word(system)] & is_eligible(structure)


def is_eligible(structure: Structure) -> Mask:
    """Water is not, since its molecules swap places."""
    system = structure.atoms
    return structure.is_chosen & (system.elements != VIRTUAL) & ~is_water(system)


def solute_of(structure: Structure, selection: str | None, name: str) -> tuple[Mask, list[str]]:
    """The solute's atoms, and notes on them. `name` is for messages."""
    system = structure.atoms
    if selection is None:
        if not (is_solute := default_solute(structure)).any():
            raise InputError(
                f"{name} holds no protein, nucleic acid or chain of beads: no bonded residues with"
                " atoms named N, CA and C, or C1', C3' and C4', or BB. Select its molecules with"
                " `solute`, as in `solute: resname LIG`."
            )
        return is_solute, []
    try:
        selected = _selected(structure, selection)
    except Exception as error:  # the parser raises every kind
        raise InputError(
            f"`solute` is {selection!r}, which cannot be applied to {name} ({reason(error)})."
            " Write an MDAnalysis selection like 'protein or resname LIG'."
        ) from None
    is_solute = selected[heavy_owners(system)] & is_eligible(structure)
    _refuse_unusable(structure, is_solute, f"`solute` is {selection!r}, which in {name}")
    waters = len(np.unique(system.residues[selected & is_water(system)]))
    note = f"`solute` takes water, which was left out: its molecules ({waters:,}) swap places."
    return is_solute, [note] if waters else []


def selection_with(structure: Structure, selection: str | None, added: Mask) -> str:
    """The plainest `solute` that takes the `added` atoms too, and no others."""
    system = structure.atoms
    counts = is_eligible(structure) & system.is_heavy
    terms = [f"({selection})" if selection else default_word(system)]
    added = added & counts
    for word in ("protein", "nucleic"):
        named = keywords(system)[word] & counts
        if named.any() and added[named].all():
            terms, added = [*terms, word], added & ~named
    if not added.any():
        return " or ".join(terms)
    names = " ".join(dict.fromkeys(system.residue_names[added].tolist()))
    numbers = _ranges(system.residue_numbers[added])
    for term in (f"resname {names}", f"(resname {names} and resid {numbers})"):
        with suppress(Exception):  # a name may be a word of the language
            if np.array_equal(_selected(structure, term) & counts, added):
                return " or ".join([*terms, term])
    return " or ".join([*terms, f"index {_ranges(np.flatnonzero(added))}"])


def _selected(structure: Structure, selection: str) -> Mask:
    universe = universe_of(structure.atoms, structure.segments, structure.has_positions)
    if structure.box is not None:
        universe.dimensions = structure.box
    return matches(universe, structure.atoms, selection)


def _refuse_unusable(structure: Structure, is_solute: Mask, subject: str) -> None:
    system = structure.atoms
    first, second = system.bonds.T
    is_cut = (is_solute[first] != is_solute[second]) & (
        system.residues[first] == system.residues[second]
    )
    if is_cut.any():
        raise InputError(
            f"{subject} takes only a part of {system.residue_label(first[is_cut][0]).lstrip(':')}."
            " Select whole residues there, and narrow the mappings with `selection`."
        )
    heavy = system.subset(is_solute & system.is_heavy)
    if not (heavy.has_names if structure.has_residues else len(heavy)):
        names = ", ".join(list(dict.fromkeys(system.residue_names.tolist()))[:40])
        raise InputError(
            f"{subject} takes no molecule other than water and ions. Select among its residues:"
            f" {names}."
        )


def _ranges(numbers: NDArray[np.int64]) -> str:
    """Such as "3 7-9"."""
    pairs = enumerate(np.unique(numbers).tolist())
    runs = [[n for _, n in run] for _, run in itertools.groupby(pairs, lambda p: p[1] - p[0])]
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)

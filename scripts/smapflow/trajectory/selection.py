"""Choosing atoms with MDAnalysis selections."""

import os

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError, reason
from smapflow.files.mapping_files import read_mappings
from smapflow.mappings import MappingSpace
from smapflow.trajectory.selection_language import matches, universe_of

ATOMS_PER_SITE = 8  # about a residue's, for atoms that have no residues
BUILT_IN_NAMES = ("calpha", "backbone", "random", "optimised", "guided", "mobile", "charged")


def select(protein: Atoms, selection: str) -> NDArray[np.int64]:
    """(mappings, atoms) from a file of indices, or one row from a selection."""
    if os.path.isfile(selection):
        return read_mappings(selection, protein)
    try:
        atoms = np.flatnonzero(matches(universe_of(protein), protein, selection))
    except Exception as error:  # the parser raises every kind
        raise InputError(
            f"{selection!r} is neither a file nor an MDAnalysis selection ({reason(error)})."
            " Write one like 'resid 3-18'."
        ) from None
    if not len(atoms):
        raise InputError(
            f"The selection {selection!r} matches no heavy atom. Check it against"
            " prepared/protein.pdb."
        )
    return np.array([atoms], np.int64)


def mapping_space(
    protein: Atoms, selection: str | None, forced: str | None, sites: int | None
) -> MappingSpace:
    """The mappings to search. By default they have one site per selected residue."""
    candidates = np.unique(select(protein, selection)) if selection else np.arange(len(protein))
    residues = len(set(protein.residues[candidates]))
    usual = residues if protein.has_names else max(len(candidates) // ATOMS_PER_SITE, 3)
    space = MappingSpace(
        sites or usual,
        candidates,
        np.unique(select(protein, forced)) if forced else np.empty(0, np.int64),
    )
    if space.sites < 2 or space.free_sites in (0, len(space.optional)):
        raise InputError(
            f"With {space.sites} sites, {len(space.forced)} of them forced, among {len(candidates)}"
            " heavy atoms, there is nothing to search. Change `sites`."
        )
    return space


def mappings_to_compare(
    protein: Atoms, space: MappingSpace, own: dict[str, str]
) -> dict[str, NDArray[np.int64]]:
    """The trace and the backbone within the selection, then the user's own."""
    trace, backbone = (
        space.candidates[mask[space.candidates]] for mask in (protein.is_trace, protein.is_backbone)
    )
    built_in = {"calpha" if (protein.names[trace] == "CA").all() else "trace": trace}
    if not np.array_equal(trace, backbone) or not protein.is_bead.any():
        built_in["backbone"] = backbone
    mappings = {name: atoms for name, atoms in built_in.items() if len(atoms) > 1}
    owners = dict.fromkeys([*BUILT_IN_NAMES, *built_in], "a built-in mapping")
    for name, selection in own.items():
        rows = select(protein, selection)
        row_names = [name] if len(rows) == 1 else [f"{name}_{row + 1}" for row in range(len(rows))]
        for claimed in dict.fromkeys([name, *row_names]):
            if owner := owners.get(claimed.casefold()):
                raise InputError(
                    f"Under `compare`, {name!r} needs the name {claimed!r}, which belongs to"
                    f" {owner}. Choose another name."
                )
            owners[claimed.casefold()] = f"the entry {name!r}"
        mappings.update(zip(row_names, rows, strict=True))
    return mappings

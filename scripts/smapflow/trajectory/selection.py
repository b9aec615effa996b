"""Choosing atoms with MDAnalysis selections."""

import os
from typing import Any

import MDAnalysis
import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import BACKBONE, Atoms
from smapflow.errors import InputError
from smapflow.files.mapping_files import read_mappings
from smapflow.mappings import MappingSpace
from smapflow.trajectory.topology import first_line

BUILT_IN_NAMES = ("calpha", "backbone", "random", "optimised", "guided", "mobile", "charged")


def _universe(protein: Atoms) -> Any:
    _, firsts, residues = np.unique(protein.residues, return_index=True, return_inverse=True)
    chains, segments = np.unique(protein.chains[firsts], return_inverse=True)
    universe = MDAnalysis.Universe.empty(
        len(protein),
        len(firsts),
        len(chains),
        atom_resindex=residues,
        residue_segindex=segments,
        trajectory=True,
    )
    attributes = {
        "names": protein.names,
        "elements": protein.elements,
        "types": protein.elements,
        "chainIDs": protein.chains,
        "resnames": protein.residue_names[firsts],
        "resids": protein.residue_numbers[firsts],
        "resnums": protein.residue_numbers[firsts],
        "icodes": protein.insertion_codes[firsts],
        "segids": chains,
    }
    for name, values in attributes.items():
        universe.add_TopologyAttr(name, values.tolist())
    universe.atoms.positions = protein.positions
    return universe


def select(protein: Atoms, selection: str) -> NDArray[np.int64]:
    """(mappings, atoms) from a file of indices, or one row from a selection."""
    if os.path.isfile(selection):
        return read_mappings(selection, protein)
    # MDAnalysis knows these two by residue names, and would drop modified residues.
    backbone = f"(name {' '.join(BACKBONE)})"
    words = selection.replace("(", " ( ").replace(")", " ) ").split()
    by_chemistry = " ".join(
        {"protein": "all", "backbone": backbone}.get(word, word) for word in words
    )
    universe = _universe(protein)
    try:
        atoms = universe.select_atoms(by_chemistry).indices
    except Exception as error:  # the parser raises every kind
        raise InputError(
            f"{selection!r} is neither a file nor an MDAnalysis selection ({first_line(error)})."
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
    if sites is None and not protein.has_names:
        raise InputError(
            "The topology names no residues, so there is no default size. Set `sites`."
        )
    space = MappingSpace(
        sites or len(set(protein.residues[candidates])),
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
    """Cα and backbone within the selection, then the user's own."""
    carbon_alpha = protein.names[space.candidates] == "CA"
    backbone = np.isin(protein.names[space.candidates], BACKBONE)
    built_in = {"calpha": space.candidates[carbon_alpha], "backbone": space.candidates[backbone]}
    mappings = {
        name: atoms for name, atoms in built_in.items() if protein.has_names and len(atoms) > 1
    }
    owners = dict.fromkeys(BUILT_IN_NAMES, "a built-in mapping")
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

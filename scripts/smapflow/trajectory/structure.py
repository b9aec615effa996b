"""What a topology states of its atoms, before anything is inferred from distances."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from smapflow.atoms import Atoms, unnamed_atoms
from smapflow.errors import InputError
from smapflow.trajectory.beads import with_beads
from smapflow.trajectory.chemistry import element_of
from smapflow.trajectory.molecules import residues_of

_HYDROGEN_NAME = re.compile(r"\d*H(?!I[SDEP]|S[DEP]|YP)")
_LONGEST_BOND_TO_HYDROGEN = 1.5  # Å


@dataclass(frozen=True)
class Structure:
    atoms: Atoms  # with the bonds that are stated
    is_chosen: NDArray[np.bool_]  # False for all but one of a residue's alternate locations
    segments: NDArray[np.str_] | None  # None where the file has chains at most
    box: NDArray[np.float32] | None
    has_positions: bool
    has_residues: bool
    has_all_bonds: bool  # as a force field has, unlike a pdb's CONECT records


def structure_of(universe: Any, name: str) -> Structure:
    """`name` is for messages."""
    if not hasattr(universe.atoms, "names"):
        raise InputError(
            f"{name} has no atom names, so it cannot be the topology. Give a pdb, gro, tpr, parm7"
            " or psf file as `topology`, and files of bare coordinates as `trajectories`."
        )
    has_positions = has_frames(universe)
    has_residues = hasattr(universe.atoms, "resnames")
    count = len(universe.atoms)
    positions = universe.atoms.positions if has_positions else np.zeros((count, 3), np.float32)
    atoms = (_named_atoms if has_residues else _bare_atoms)(universe, positions)
    is_forcefield = hasattr(universe.atoms, "charges") and len(atoms.bonds) > 0
    segments = _text(universe, "segids")
    return Structure(
        atoms=atoms,
        is_chosen=_is_chosen_location(universe, atoms),
        segments=segments if (segments != "").any() else None,
        box=periodic_box(universe.dimensions) if has_positions else None,
        has_positions=has_positions,
        has_residues=has_residues,
        has_all_bonds=is_forcefield or not has_positions,
    )


def has_frames(universe: Any) -> bool:
    return getattr(universe, "_trajectory", None) is not None


def periodic_box(dimensions: NDArray[np.float32] | None) -> NDArray[np.float32] | None:
    """None for the zero or unit cells that stand for no box."""
    is_real = dimensions is not None and min(dimensions[:3].tolist()) > 6
    return np.array(dimensions) if is_real else None


def _text(universe: Any, attribute: str) -> NDArray[np.str_]:
    atoms = universe.atoms
    return np.asarray(getattr(atoms, attribute, np.full(len(atoms), ""))).astype(str)


def _bare_atoms(universe: Any, positions: NDArray[np.float32]) -> Atoms:
    """A bead may be named HIS or H too, but it is not a bond's length from another."""
    names = _text(universe, "names")
    is_hydrogen = np.array([bool(_HYDROGEN_NAME.match(name)) for name in names.tolist()])
    if is_hydrogen.any():
        nearest, _ = KDTree(np.nan_to_num(positions)).query(positions[is_hydrogen], k=[2])
        is_hydrogen &= np.median(nearest) < _LONGEST_BOND_TO_HYDROGEN
    return unnamed_atoms(positions, names, is_hydrogen)


def _named_atoms(universe: Any, positions: NDArray[np.float32]) -> Atoms:
    text = partial(_text, universe)
    names, residue_names, codes = text("names"), text("resnames"), text("icodes")
    chains, segments = text("chainIDs"), text("segids")
    numbers = universe.atoms.resids.astype(np.int64)
    residues = residues_of(
        [chains, segments, residue_names, numbers, codes], names, text("altLocs")
    )
    is_alone = np.bincount(residues)[residues] == 1
    kinds = list(zip(names.tolist(), text("elements").tolist(), is_alone.tolist(), strict=True))
    element_by_kind = {kind: element_of(*kind) for kind in set(kinds)}
    elements = np.array([element_by_kind[kind] for kind in kinds])
    listed = universe.bonds.indices if hasattr(universe, "bonds") else []
    bonds = np.sort(np.array(listed, np.int64).reshape(-1, 2), axis=1)
    atoms = Atoms(
        names=names,
        elements=elements,
        residues=residues,
        residue_names=residue_names,
        residue_numbers=numbers,
        insertion_codes=codes,
        chains=chains if (chains != "").any() else segments,
        topology_indices=np.arange(len(names)),
        positions=positions,
        bonds=bonds[(elements[bonds] != "H").any(axis=1)],
    )
    return with_beads(atoms)


def _is_chosen_location(universe: Any, system: Atoms) -> NDArray[np.bool_]:
    """Of a residue's alternate locations, the most occupied."""
    locations = _text(universe, "altLocs")
    places = {
        atom: (system.chains[atom], system.residue_numbers[atom], system.insertion_codes[atom])
        for atom in np.flatnonzero(locations != "")
    }
    chosen: dict[tuple[str, int, str], str] = {}
    for atom in sorted(places, key=lambda atom: -universe.atoms[atom].occupancy):
        chosen.setdefault(places[atom], locations[atom])
    keep = np.ones(len(system), bool)
    keep[list(places)] = [locations[atom] == chosen[place] for atom, place in places.items()]
    return keep

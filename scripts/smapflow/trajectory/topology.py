"""Reading a topology file, and finding the protein in it."""

import os
import re
import shutil
import string
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import MDAnalysis
import numpy as np
from MDAnalysis.lib.distances import capped_distance
from numpy.typing import NDArray

from smapflow.atoms import UNKNOWN_ELEMENT, Atoms
from smapflow.errors import InputError
from smapflow.files.storage import FilePath
from smapflow.trajectory.chemistry import COVALENT_RADII, VIRTUAL, bonds_from_distances, element_of
from smapflow.trajectory.molecules import is_protein, is_water, numbered

SALT = ("Na", "K", "Cl")
CONTACT_DISTANCE = 3.5  # Å
_INCLUDE = re.compile(rb'^\s*#include\s+["<](.+?)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Topology:
    """A user's topology file: `system` has all its atoms, and `protein` ours, with hydrogens."""

    path: str
    system: Atoms
    protein: Atoms
    box: NDArray[np.float32] | None
    has_positions: bool

    @property
    def _is_protein_residue(self) -> NDArray[np.bool_]:
        return np.isin(self.system.residues, self.system.residues[self.protein.topology_indices])

    def layouts(self) -> dict[str, NDArray[np.int64]]:
        """The sets of atoms that a trajectory may hold, as indices into the system."""
        solute = ~is_water(self.system)
        return {
            "the whole system": np.arange(len(self.system)),
            "the protein": self.protein.topology_indices,
            "the protein with its virtual sites": np.flatnonzero(self._is_protein_residue),
            "its heavy atoms": self.protein.topology_indices[self.protein.is_heavy],
            "all but water": np.flatnonzero(solute),
            "all but water and salt": np.flatnonzero(solute & ~np.isin(self.system.elements, SALT)),
        }

    def left_out(self) -> dict[str, int]:
        """How many residues of each name are not part of the protein."""
        others = self.system.subset(~self._is_protein_residue)
        _, firsts = np.unique(others.residues, return_index=True)
        return dict(Counter(others.residue_names[firsts].tolist()))

    def bound(
        self, positions: NDArray[np.float32] | None = None, box: NDArray[np.float32] | None = None
    ) -> list[str]:
        """Metals and cofactors that touch the protein, in a frame of the system or in the file."""
        system = self.system
        if positions is None:
            if not self.has_positions:
                return []
            positions, box = system.positions, self.box
        ignored = np.isin(system.elements, (*SALT, "H", VIRTUAL)) | is_water(system)
        others = np.flatnonzero(~self._is_protein_residue & ~ignored)
        if not len(others):
            return []
        heavy = self.protein.topology_indices[self.protein.is_heavy]
        pairs = capped_distance(
            positions[others], positions[heavy], CONTACT_DISTANCE, box=box, return_distances=False
        )
        touching = np.unique(others[pairs[:, 0]])
        names = (f"{system.residue_names[a]} {system.residue_numbers[a]}" for a in touching)
        return list(dict.fromkeys(names))


def read_topology(path: FilePath) -> Topology:
    universe = _open(path)
    has_positions = getattr(universe, "_trajectory", None) is not None
    box = periodic_box(universe.dimensions) if has_positions else None
    if not hasattr(universe.atoms, "resnames"):
        system = _bare_atoms(universe)
        return Topology(str(path), system, system.subset(system.is_heavy), None, True)

    system = _all_atoms(universe, has_positions)
    organic = np.isin(system.elements, list(COVALENT_RADII)) & ~is_water(system)
    solute = system.subset(organic & _is_chosen_location(universe, system))
    if has_positions and len(solute):
        bonds = bonds_from_distances(
            solute.names, solute.elements, solute.residues, solute.positions, box
        )
        solute = replace(solute, bonds=bonds)
    protein = solute.subset(is_protein(solute))
    if not len(protein):
        raise InputError(
            f"{path} holds no protein: no bonded residues with atoms named N, CA and C. "
            "Give an atomistic topology, or an .xyz file for S_map alone."
        )
    return Topology(str(path), system, numbered(protein), box, has_positions)


def periodic_box(dimensions: NDArray[np.float32] | None) -> NDArray[np.float32] | None:
    """None for the zero or unit cells that stand for no box."""
    return None if dimensions is None or not (dimensions[:3] > 6).all() else dimensions


def is_amber_topology(path: FilePath) -> bool:
    with open(path, "rb") as file:
        return file.read(8) == b"%VERSION"


def included_files(path: FilePath) -> list[str]:
    """The files that a GROMACS top includes, at any depth and under any `#ifdef`, if they exist."""
    files = [Path(path)] if Path(path).suffix.lower() in (".top", ".itp") else []
    for file in files:  # which grows
        for name in map(os.fsdecode, _INCLUDE.findall(file.read_bytes())):
            folders = file.parent, files[0].parent, _gromacs_library()
            found = [(folder / name).resolve() for folder in folders if (folder / name).is_file()]
            files += [each for each in found[:1] if each not in files]
    return [str(file) for file in files[1:]]


def _gromacs_library() -> Path:
    """Where the installed GROMACS keeps its force fields."""
    installation = Path(shutil.which("gmx") or "/usr/local/gromacs/bin/gmx").parents[1]
    return Path(os.environ.get("GMXDATA", installation / "share" / "gromacs")) / "top"


def _open(path: FilePath) -> Any:
    is_gromacs_top = Path(path).suffix == ".top" and not is_amber_topology(path)
    try:
        return MDAnalysis.Universe(
            str(path), topology_format="ITP" if is_gromacs_top else None, to_guess=()
        )
    except Exception as error:  # the parsers raise every kind
        raise InputError(
            f"{path} cannot be read as a topology ({first_line(error)}). "
            "Give a complete pdb, gro, tpr, parm7, psf or xyz file, with that ending."
        ) from None


def first_line(error: Exception) -> str:
    """A library's whole reason, on one line."""
    return " ".join(str(error).split()) or type(error).__name__


def _bare_atoms(universe: Any) -> Atoms:
    names = universe.atoms.names.astype(str)
    count, is_hydrogen = len(names), [name.lstrip(string.digits)[:1] == "H" for name in names]
    return Atoms(
        names=names,
        elements=np.where(is_hydrogen, "H", UNKNOWN_ELEMENT),
        residues=np.zeros(count, np.int64),
        residue_names=np.full(count, "UNK"),
        residue_numbers=np.ones(count, np.int64),
        insertion_codes=np.full(count, ""),
        chains=np.full(count, "A"),
        topology_indices=np.arange(count),
        positions=universe.atoms.positions,
        bonds=np.empty((0, 2), np.int64),
    )


def _all_atoms(universe: Any, has_positions: bool) -> Atoms:
    atoms = universe.atoms

    def text(attribute: str) -> NDArray[np.str_]:
        return np.asarray(getattr(atoms, attribute, np.full(len(atoms), ""))).astype(str)

    chains = text("chainIDs") if text("chainIDs").any() else text("segids")
    starts = (np.diff(atoms.resindices) != 0) | (chains[1:] != chains[:-1])
    residues = np.concatenate([[0], np.cumsum(starts)])
    is_alone = (np.bincount(residues)[residues] == 1).tolist()
    kinds = list(zip(text("names").tolist(), text("elements").tolist(), is_alone, strict=True))
    elements = {kind: element_of(*kind) for kind in set(kinds)}
    has_bonds = not has_positions and hasattr(universe, "bonds")
    bonds = universe.bonds.indices.astype(np.int64) if has_bonds else np.empty((0, 2), np.int64)
    symbols = np.array([elements[kind] for kind in kinds])
    return Atoms(
        names=text("names"),
        elements=symbols,
        residues=residues,
        residue_names=text("resnames"),
        residue_numbers=atoms.resids.astype(np.int64),
        insertion_codes=text("icodes"),
        chains=chains,
        topology_indices=np.arange(len(atoms)),
        positions=atoms.positions if has_positions else np.zeros((len(atoms), 3), np.float32),
        bonds=bonds[(symbols[bonds] != "H").any(axis=1)],
    )


def _is_chosen_location(universe: Any, system: Atoms) -> NDArray[np.bool_]:
    """Of a residue's alternate locations, the most occupied."""
    locations = np.asarray(getattr(universe.atoms, "altLocs", np.full(len(system), ""))).astype(str)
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

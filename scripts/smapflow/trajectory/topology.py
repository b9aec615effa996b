"""Reading a topology, and finding the protein in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from MDAnalysis.lib.distances import capped_distance
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.files.storage import FilePath
from smapflow.trajectory.bonds import (
    Sample,
    bonds_borne_out,
    bonds_of_structure,
    missing_from,
    skeleton,
)
from smapflow.trajectory.chemistry import COVALENT_RADII, VIRTUAL
from smapflow.trajectory.formats import first_line as first_line
from smapflow.trajectory.gromacs import included_files as included_files
from smapflow.trajectory.molecules import is_protein, is_water, numbered
from smapflow.trajectory.structure import Structure, structure_of
from smapflow.trajectory.universes import amber_box_angles, open_universe

SALT = ("Na", "K", "Cl")
CONTACT_DISTANCE = 3.5  # Å


@dataclass(frozen=True)
class Topology:
    """A user's topology file: `system` has all its atoms, and `protein` ours, with hydrogens."""

    path: str
    system: Atoms
    protein: Atoms
    box: NDArray[np.float32] | None
    has_positions: bool
    has_all_bonds: bool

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
            **self._without_attachments(),
            "all but water": np.flatnonzero(solute),
            "all but water and salt": np.flatnonzero(solute & ~np.isin(self.system.elements, SALT)),
        }

    def _without_attachments(self) -> dict[str, NDArray[np.int64]]:
        """What distances alone attach to the chains may be a ligand that clashes with them."""
        if self.has_all_bonds or not self.protein.has_names:
            return {}
        chains = self.protein.subset(
            is_protein(replace(self.protein, bonds=skeleton(self.protein)))
        )
        return {
            "its chains alone": chains.topology_indices,
            "their heavy atoms": chains.topology_indices[chains.is_heavy],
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

    def box_angles(self) -> list[float]:
        return amber_box_angles(self.path) if self.box is None else list(self.box[3:])

    def as_simulated(self, atoms: NDArray[np.bool_], samples: Sequence[Sample]) -> "Topology":
        """With those of the protein's `atoms` that frames hold, bonded as in these `samples`."""
        protein = self.protein.subset(atoms)
        if not protein.has_names:
            return replace(self, protein=protein)
        bonds = bonds_borne_out(protein, samples, self.has_all_bonds)
        # Residues, chains and what is attached all follow from the bonds, so they are found anew.
        solute = replace(self.system.subset(protein.topology_indices), bonds=bonds)
        return replace(self, protein=_protein_among(solute, self.path))

    def bonds_not_in(self, other: "Topology") -> list[str]:
        """The protein's bonds between heavy atoms that the `other` lacks, in words."""
        own, others = (
            heavy.topology_indices[heavy.bonds]
            for heavy in (each.protein.subset(each.protein.is_heavy) for each in (self, other))
        )
        touching = own[np.isin(own, other.protein.topology_indices).any(axis=1)]
        atoms = np.searchsorted(self.protein.topology_indices, missing_from(others, touching))
        return [" to ".join(map(self.protein.label, bond)) for bond in atoms]


def read_topology(path: FilePath) -> Topology:
    return topology_of(structure_of(open_universe(path), str(path)), str(path))


def topology_of(structure: Structure, name: str) -> Topology:
    system = structure.atoms
    if not structure.has_residues:
        beads = system.subset(system.is_heavy & structure.is_chosen)
        return Topology(name, system, beads, None, True, False)
    organic = np.isin(system.elements, list(COVALENT_RADII)) & ~is_water(system)
    solute = system.subset(organic & structure.is_chosen)
    if len(solute) and not structure.has_all_bonds:
        solute = replace(solute, bonds=bonds_of_structure(solute, structure.box))
    protein = _protein_among(solute, name)
    return Topology(
        name, system, protein, structure.box, structure.has_positions, structure.has_all_bonds
    )


def is_amber_topology(path: FilePath) -> bool:
    with open(path, "rb") as file:
        return file.read(8) == b"%VERSION"


def _protein_among(solute: Atoms, name: str) -> Atoms:
    protein = solute.subset(is_protein(solute))
    if not len(protein):
        raise InputError(
            f"{name} holds no protein: no bonded residues with atoms named N, CA and C. "
            "Give an atomistic topology, or an .xyz file for S_map alone."
        )
    return numbered(protein)

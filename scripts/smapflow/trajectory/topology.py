"""Reading a topology, and finding the solute in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from MDAnalysis.lib.distances import capped_distance
from numpy.typing import NDArray

from smapflow.atoms import UNKNOWN_ELEMENT, Atoms
from smapflow.files.storage import FilePath
from smapflow.trajectory.beads import Sample
from smapflow.trajectory.bonds import (
    are_beads,
    bonds_borne_out,
    bonds_of_structure,
    missing_from,
    skeleton,
)
from smapflow.trajectory.chemistry import SALT, can_bond
from smapflow.trajectory.molecules import is_water, numbered
from smapflow.trajectory.solute import default_solute, default_word, is_eligible, solute_of
from smapflow.trajectory.structure import Structure, structure_of
from smapflow.trajectory.universes import amber_box_angles, open_universe

CONTACT_DISTANCE = 3.5  # Å


@dataclass(frozen=True)
class Topology:
    """A user's topology file, and in `protein` its solute, of any kind and with hydrogens."""

    path: str
    structure: Structure  # with the bonds that we go by
    selection: str | None  # the user's `solute`
    protein: Atoms
    notes: list[str]

    @property
    def system(self) -> Atoms:
        return self.structure.atoms

    @property
    def box(self) -> NDArray[np.float32] | None:
        return self.structure.box

    def layouts(self) -> dict[str, NDArray[np.int64]]:
        """The sets of atoms that a trajectory may hold, as indices into the system."""
        system, is_dry = self.system, ~is_water(self.system)
        default = system.subset(default_solute(self.structure))
        kind = "the protein" if default_word(system) == "protein" else "the nucleic acid"
        return {
            "the whole system": np.arange(len(system)),
            **(self._forms("the solute", self.protein) if self.selection else {}),
            **(self._forms(kind, default) if len(default) else {}),
            **self._without_attachments(default),
            "all but water": np.flatnonzero(is_dry),
            "all but water and salt": np.flatnonzero(is_dry & ~np.isin(system.elements, SALT)),
        }

    def _forms(self, name: str, atoms: Atoms) -> dict[str, NDArray[np.int64]]:
        return {
            name: atoms.topology_indices,
            f"{name} with its virtual sites": np.flatnonzero(self._in_residues_of(atoms)),
            f"the heavy atoms of {name}": atoms.topology_indices[atoms.is_heavy],
        }

    def _without_attachments(self, default: Atoms) -> dict[str, NDArray[np.int64]]:
        """What distances alone attach to the chains may be a ligand that clashes with them."""
        if self.structure.has_all_bonds or not default.has_names or are_beads(default):
            return {}
        counted = numbered(default)
        chains = counted.subset(replace(counted, bonds=skeleton(counted)).is_polymer)
        return {
            "its chains alone": chains.topology_indices,
            "their heavy atoms": chains.topology_indices[chains.is_heavy],
        }

    def _in_residues_of(self, atoms: Atoms) -> NDArray[np.bool_]:
        return np.isin(self.system.residues, self.system.residues[atoms.topology_indices])

    def left_out(self) -> dict[str, int]:
        """How many residues of each name are not part of the solute."""
        others = self.system.subset(~self._in_residues_of(self.protein))
        _, firsts = np.unique(others.residues, return_index=True)
        return dict(Counter(others.residue_names[firsts].tolist()))

    def is_bound(self, frame: Sample | None = None) -> NDArray[np.bool_]:
        """The molecules that touch the solute, in a `frame` of the system or in the file."""
        system, is_touching = self.system, np.zeros(len(self.system), bool)
        positions, box = frame or (system.positions, self.box)
        is_other = is_eligible(self.structure) & ~self._in_residues_of(self.protein)
        # Beads are in touch with their membrane and solvent, and not bound to them.
        others = np.flatnonzero(is_other & ~np.isin(system.elements, (*SALT, "H", UNKNOWN_ELEMENT)))
        if len(others) and (frame or self.structure.has_positions):
            heavy = positions[self.protein.topology_indices[self.protein.is_heavy]]
            pairs = capped_distance(
                positions[others], heavy, CONTACT_DISTANCE, box=box, return_distances=False
            )
            is_touching[others[pairs[:, 0]]] = True
        return system.molecules_with(is_touching) & is_other & system.is_heavy

    def bound(self, frame: Sample | None = None) -> list[str]:
        """The residues of `is_bound`, in words."""
        atoms = self.system.subset(self.is_bound(frame))
        return list(dict.fromkeys(map("{} {}".format, atoms.residue_names, atoms.residue_numbers)))

    def box_angles(self) -> list[float]:
        return amber_box_angles(self.path) if self.box is None else list(self.box[3:])

    def as_simulated(self, atoms: NDArray[np.bool_], samples: Sequence[Sample]) -> "Topology":
        """With those of the solute's `atoms` that frames hold, bonded as in these `samples`."""
        protein = self.protein.subset(atoms)
        if not protein.has_names:
            return replace(self, protein=protein)
        bonds = bonds_borne_out(protein, samples, self.structure.has_all_bonds)
        # Residues, chains and what is attached all follow from the bonds, so they are found anew.
        given, indices = self.system.bonds, protein.topology_indices
        others = given[~np.isin(given, indices).all(axis=1)]
        structure = _bonded(self.structure, np.concatenate([indices[bonds], others]))
        is_solute, _ = solute_of(structure, self.selection, self.path)
        solute = numbered(structure.atoms.subset(indices[is_solute[indices]]))
        return replace(self, structure=structure, protein=solute)

    def bonds_not_in(self, other: "Topology") -> list[str]:
        """The solute's bonds between heavy atoms that the `other` lacks, in words."""
        own, others = (
            heavy.topology_indices[heavy.bonds]
            for heavy in (each.protein.subset(each.protein.is_heavy) for each in (self, other))
        )
        touching = own[np.isin(own, other.protein.topology_indices).any(axis=1)]
        atoms = np.searchsorted(self.protein.topology_indices, missing_from(others, touching))
        return [" to ".join(map(self.protein.label, bond)) for bond in atoms]


def read_topology(path: FilePath, solute: str | None = None) -> Topology:
    return topology_of(structure_of(open_universe(path), str(path)), str(path), solute)


def topology_of(structure: Structure, name: str, solute: str | None = None) -> Topology:
    if not structure.has_residues:
        is_solute, notes = solute_of(structure, solute, name)
        bare = structure.atoms.subset(is_solute & structure.atoms.is_heavy)
        return Topology(name, replace(structure, box=None), solute, bare, notes)
    molecules = structure.atoms.subset(is_eligible(structure) & can_bond(structure.atoms.elements))
    bonds = molecules.bonds
    if len(molecules) and (are_beads(molecules) or not structure.has_all_bonds):
        bonds = bonds_of_structure(molecules, structure.box)
    structure = _bonded(structure, molecules.topology_indices[bonds])
    is_solute, notes = solute_of(structure, solute, name)
    return Topology(name, structure, solute, numbered(structure.atoms.subset(is_solute)), notes)


def _bonded(structure: Structure, bonds: NDArray[np.int64]) -> Structure:
    return replace(structure, atoms=replace(structure.atoms, bonds=bonds))

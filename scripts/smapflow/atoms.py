"""The atoms of the solute, as every stage sees them."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

BACKBONE = ("N", "CA", "C", "O")
# Older files write a star for the prime.
NUCLEIC_BACKBONE = ("P", "O5'", "C5'", "C4'", "C3'", "O3'", "O5*", "C5*", "C4*", "C3*", "O3*")
BACKBONE_BEADS = ("BB", "BB1", "BB2", "BB3")  # Martini's: one in a protein, three in a nucleotide
UNKNOWN_ELEMENT = "X"  # of beads, and of bare coordinates


@dataclass(frozen=True)
class Atoms:
    """One entry per atom, in topology order, except for `bonds`, which is (bonds, 2)."""

    names: NDArray[np.str_]
    elements: NDArray[np.str_]
    residues: NDArray[np.int64]  # counted from 0 over all chains
    residue_names: NDArray[np.str_]
    residue_numbers: NDArray[np.int64]
    insertion_codes: NDArray[np.str_]
    chains: NDArray[np.str_]
    topology_indices: NDArray[np.int64]  # from 0, among all atoms of the user's topology
    positions: NDArray[np.float32]  # Å
    bonds: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_heavy(self) -> NDArray[np.bool_]:
        return np.asarray(self.elements != "H")

    @property
    def has_names(self) -> bool:
        """False for bare coordinates, which allow S_map and nothing that needs chemistry."""
        return bool(len(self.bonds))

    @property
    def is_bead(self) -> NDArray[np.bool_]:
        return np.asarray((self.elements == UNKNOWN_ELEMENT) & self.has_names)

    @property
    def is_amino_acid(self) -> NDArray[np.bool_]:
        """The atoms or beads of amino acids in a chain: no cap, free ligand or ion named CA."""
        has = self._residue_has
        by_names = has("N") & has("CA") & has("C") | self.is_bead & has("BB", "CA")
        return by_names & self._is_linked

    @property
    def is_nucleotide(self) -> NDArray[np.bool_]:
        """The atoms or beads of nucleotides in a chain, and so not of ATP."""
        has = self._residue_has
        by_names = has("C1'", "C1*") & has("C3'", "C3*") & has("C4'", "C4*") | has("BB2")
        return by_names & self._is_linked

    @property
    def is_protein(self) -> NDArray[np.bool_]:
        """Chains of amino acids, with their caps and all else that is bonded to them."""
        return self.molecules_with(self.is_amino_acid)

    @property
    def is_nucleic(self) -> NDArray[np.bool_]:
        return self.molecules_with(self.is_nucleotide)

    @property
    def is_polymer(self) -> NDArray[np.bool_]:
        """Protein or nucleic acid. The rest are ligands and ions."""
        return self.is_protein | self.is_nucleic

    @property
    def is_backbone(self) -> NDArray[np.bool_]:
        return self._named_in_chains((*BACKBONE, "BB"), (*NUCLEIC_BACKBONE, *BACKBONE_BEADS))

    @property
    def is_trace(self) -> NDArray[np.bool_]:
        """An atom for each residue of a chain: Cα, C4', or a backbone bead."""
        return self._named_in_chains(("CA", "BB"), ("C4'", "C4*", "BB2"))

    def molecules_with(self, atoms: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The residues of these atoms, and all that a path of bonds leads to."""
        links, reached = self._links, np.unique(self.residues[atoms])
        while not np.isin(touched := links[np.isin(links, reached).any(axis=1)], reached).all():
            reached = np.union1d(reached, touched)
        return np.isin(self.residues, reached)

    @property
    def _links(self) -> NDArray[np.int64]:
        """(links, 2): the residues that a bond joins."""
        pairs = self.residues[self.bonds]
        return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])

    @property
    def _is_linked(self) -> NDArray[np.bool_]:
        return np.isin(self.residues, self._links)

    def _residue_has(self, *names: str) -> NDArray[np.bool_]:
        """Whether each atom's residue has one of these."""
        return np.isin(self.residues, self.residues[np.isin(self.names, names)])

    def _named_in_chains(
        self, in_protein: tuple[str, ...], in_nucleic: tuple[str, ...]
    ) -> NDArray[np.bool_]:
        of_protein = self.is_protein & np.isin(self.names, in_protein)
        return of_protein | self.is_nucleotide & np.isin(self.names, in_nucleic)

    def subset(self, atoms: NDArray[Any]) -> "Atoms":
        """The atoms given by indices or a mask, and the bonds among them."""
        renumbered = np.full(len(self), -1)
        kept = np.arange(len(self))[atoms]
        renumbered[kept] = np.arange(len(kept))
        bonds = renumbered[self.bonds]
        per_atom = {name: values[kept] for name, values in vars(self).items() if name != "bonds"}
        return dataclasses.replace(self, **per_atom, bonds=bonds[(bonds >= 0).all(axis=1)])

    def residue_label(self, atom: int) -> str:
        number = f"{self.residue_numbers[atom]}{self.insertion_codes[atom]}"
        return f"{self.chains[atom]}:{self.residue_names[atom]}{number}"

    def label(self, atom: int) -> str:
        return f"{self.residue_label(atom)}:{self.names[atom]}"

    def columns(self) -> dict[str, NDArray[Any]]:
        """What a table for people says of each atom."""
        return {
            "atom": np.arange(len(self)),
            "chain": self.chains,
            "residue": np.char.add(self.residue_numbers.astype(str), self.insertion_codes),
            "residue_name": self.residue_names,
            "name": self.names,
        }

    def pdb(
        self, *models: NDArray[np.floating], b_factors: NDArray[np.floating] | None = None
    ) -> str:
        """PDB text of the given coordinate sets, or of the atoms' own."""
        lines = []
        for number, positions in enumerate(models or [self.positions], 1):
            # The format's columns end at -999.999.
            shown = (
                positions - positions.mean(axis=0) if np.abs(positions).max() > 999 else positions
            )
            atoms = [
                self._pdb_line(atom, position, 0 if b_factors is None else b_factors[atom])
                for atom, position in enumerate(shown)
            ]
            lines += [f"MODEL     {number:4d}", *atoms, "ENDMDL"] if len(models) > 1 else atoms
        return "\n".join([*lines, "END", ""])

    def _pdb_line(self, atom: int, position: NDArray[np.floating], b_factor: float) -> str:
        name, element = self.names[atom], self.elements[atom]
        padded = f" {name}" if len(name) < 4 and len(element) == 1 else name
        number = int(self.residue_numbers[atom])
        x, y, z = position
        b_factor = min(max(b_factor, -99.99), 999.99)  # to fit its columns
        residue = f"{self.residue_names[atom]:<4.4}{self.chains[atom]:1.1}"
        residue += f"{min(number, number % 10_000):4d}{self.insertion_codes[atom]:1.1}"
        return (
            f"ATOM  {(atom + 1) % 100_000:5d} {padded:<4.4} {residue}   "
            f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00{b_factor:6.2f}          {element.upper():>2}"
        )


def unnamed_atoms(
    positions: NDArray[np.float32], names: NDArray[np.str_], is_hydrogen: NDArray[np.bool_]
) -> Atoms:
    """Bare coordinates: one residue without bonds, whose `names` are mere labels."""
    count = len(positions)
    return Atoms(
        names=names,
        elements=np.where(is_hydrogen, "H", UNKNOWN_ELEMENT),
        residues=np.zeros(count, np.int64),
        residue_names=np.full(count, "UNK"),
        residue_numbers=np.ones(count, np.int64),
        insertion_codes=np.full(count, ""),
        chains=np.full(count, "A"),
        topology_indices=np.arange(count),
        positions=positions,
        bonds=np.empty((0, 2), np.int64),
    )

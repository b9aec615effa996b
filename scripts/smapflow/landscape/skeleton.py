"""The atoms and torsions that carry a molecule's shape, whatever it is made of."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms

# Columns of a node. An atom that a residue lacks is stood in for by its centre.
CENTRE, BEFORE, AFTER, TIP, PREVIOUS, NEXT = range(6)
LONGEST_BEAD_BOND = 5.5  # Å


@dataclass(frozen=True)
class Polymer:
    """Atoms by name. `-` and `+` lead to the residue before and after; `|` parts alternatives."""

    required: tuple[str, ...]
    link: tuple[str, str]  # of a residue, and of the next
    node: str
    backbone_torsions: dict[str, str]
    side_torsions: dict[str, str]


_GAMMA = "CG|CG1|OG|OG1|SG"
PROTEIN = Polymer(
    required=("N", "CA", "C"),
    link=("C", "N"),
    node=f"CA N C NZ|CZ|CH2|NE2|CE|CD|CD1|ND2|{_GAMMA}|CB -CA +CA",
    backbone_torsions={"φ": "-C N CA C", "ψ": "N CA C +N"},
    side_torsions={"χ1": f"N CA CB {_GAMMA}", "χ2": f"CA CB {_GAMMA} CD|CD1|SD|ND1|ND2"},
)
NUCLEIC_ACID = Polymer(
    required=("C4'", "C1'"),
    link=("O3'", "P"),
    node="C4' P|C5' C1' N3 -C4' +C4'",
    backbone_torsions={
        "α": "-O3' P O5' C5'",
        "β": "P O5' C5' C4'",
        "γ": "O5' C5' C4' C3'",
        "δ": "C5' C4' C3' O3'",
        "ε": "C4' C3' O3' +P",
        "ζ": "C3' O3' +P +O5'",
    },
    side_torsions={"χ": "O4' C1' N9 C4"},
)
BEADS = Polymer(
    required=("BB",),
    link=("BB", "BB"),
    node="BB -BB +BB SC1 -BB +BB",
    backbone_torsions={"backbone torsion": "-BB BB +BB ++BB"},
    side_torsions={"side-chain torsion": "-BB +BB BB SC1"},
)
POLYMERS = (PROTEIN, NUCLEIC_ACID, BEADS)


@dataclass(frozen=True)
class Torsion:
    name: str
    atoms: tuple[int, ...]


@dataclass(frozen=True)
class Skeleton:
    nodes: NDArray[np.int64]  # (residues, 6)
    backbone: NDArray[np.int64]  # every atom, if there is no polymer
    amino_acids: NDArray[np.int64]  # residues
    backbone_torsions: list[Torsion]
    side_torsions: list[Torsion]  # also those of ligands

    @property
    def torsions(self) -> list[Torsion]:
        return self.backbone_torsions + self.side_torsions


def is_bare(atoms: Atoms) -> bool:
    return not atoms.has_names and len(set(atoms.residues)) == 1


def quartets(torsions: list[Torsion]) -> NDArray[np.int64]:
    return np.array([torsion.atoms for torsion in torsions], np.int64).reshape(-1, 4)


def skeleton_of(atoms: Atoms) -> Skeleton:
    named = _named_atoms(atoms)
    chains = [_Chain(atoms, named, polymer) for polymer in POLYMERS]
    nodes = {residue: chain.node(residue) for chain in chains for residue in chain.residues}
    backbone = np.flatnonzero(atoms.is_backbone)
    along = [each for chain in chains for each in chain.torsions(chain.polymer.backbone_torsions)]
    aside = [each for chain in chains for each in chain.torsions(chain.polymer.side_torsions)]
    for residue in sorted(named.keys() - nodes.keys()):
        inside = np.flatnonzero(atoms.residues == residue)
        nodes[residue] = _spread_node(inside, atoms.positions[inside])
        aside += _bond_torsions(atoms, inside)
    return Skeleton(
        nodes=np.array([nodes[residue] for residue in sorted(nodes)], np.int64),
        backbone=backbone if len(backbone) > 2 else np.arange(len(atoms)),
        amino_acids=np.array(chains[POLYMERS.index(PROTEIN)].residues, np.int64),
        backbone_torsions=along,
        side_torsions=aside,
    )


def _named_atoms(atoms: Atoms) -> dict[int, dict[str, int]]:
    """Each residue's atoms, under the names that `Polymer` uses."""
    named: dict[int, dict[str, int]] = {}
    for atom, residue in enumerate(atoms.residues.tolist()):
        named.setdefault(residue, {})[str(atoms.names[atom]).replace("*", "'")] = atom
    for names in named.values():
        if {"CE1", "CE2", "CZ"} <= names.keys():
            names.pop("CD1", None)  # a ring's flip changes nothing, yet would pass for slow
        elif {"C1'", "N1", "C2"} <= names.keys() and "N9" not in names:
            names |= {"N9": names["N1"], "C4": names["C2"]}  # a pyrimidine's χ
        elif names.keys() == {"CA"} and atoms.elements[names["CA"]].upper() != "CA":
            names["BB"] = names["CA"]  # a Cα trace
    return named


class _Chain:
    """The residues of one kind of polymer, and which follows which."""

    def __init__(self, atoms: Atoms, named: dict[int, dict[str, int]], polymer: Polymer) -> None:
        self._atoms, self._named, self.polymer = atoms, named, polymer
        self.residues = [each for each, names in named.items() if {*polymer.required} <= {*names}]
        links = atoms.residues[self._links()].tolist()
        self._beside = {"+": dict(links), "-": {second: first for first, second in links}}

    def node(self, residue: int) -> list[int]:
        words = self.polymer.node.split()
        centre = self._named[residue][words[CENTRE]]
        found = (self._atom(residue, word) for word in words)
        return [centre if atom is None else atom for atom in found]

    def torsions(self, patterns: dict[str, str]) -> Iterator[Torsion]:
        for name, pattern in patterns.items():
            for residue in self.residues:
                found = (self._atom(residue, word) for word in pattern.split())
                if len(quartet := tuple(atom for atom in found if atom is not None)) == 4:
                    label = self._atoms.residue_label(min(self._named[residue].values()))
                    yield Torsion(f"{name} of {label}", quartet)

    def _atom(self, residue: int, word: str) -> int | None:
        if word[0] in self._beside:
            beside = self._beside[word[0]].get(residue)
            return None if beside is None else self._atom(beside, word[1:])
        names = self._named[residue]
        return next((names[name] for name in word.split("|") if name in names), None)

    def _links(self) -> NDArray[np.int64]:
        """(links, 2) atoms: by bonds, or for beads, which may have none, by order and distance."""
        atoms = self._atoms
        tails, heads = (
            np.array([names[name] for names in self._named.values() if name in names], np.int64)
            for name in self.polymer.link
        )
        if self.polymer is BEADS:
            lengths = np.linalg.norm(np.diff(atoms.positions[tails], axis=0), axis=1)
            return np.column_stack([tails[:-1], heads[1:]])[lengths < LONGEST_BEAD_BOND]
        bonds = np.concatenate([atoms.bonds, atoms.bonds[:, ::-1]])
        crosses = np.not_equal(*atoms.residues[bonds.T])
        return np.asarray(
            bonds[np.isin(bonds[:, 0], tails) & np.isin(bonds[:, 1], heads) & crosses]
        )


def _spread_node(inside: NDArray[np.int64], positions: NDArray[np.float32]) -> list[int]:
    """For a ligand, a cap or an ion: its innermost atom, then each time the farthest one."""
    chosen = [int(np.linalg.norm(positions - positions.mean(axis=0), axis=1).argmin())]
    while len(chosen) <= NEXT:
        separations = np.linalg.norm(positions[:, None] - positions[chosen], axis=2)
        chosen.append(int(separations.min(axis=1).argmax()))
    return list(inside[chosen])


def _bond_torsions(atoms: Atoms, inside: NDArray[np.int64]) -> Iterator[Torsion]:
    """One about each inner bond of a ligand."""
    bonds = atoms.bonds[np.isin(atoms.bonds, inside).all(axis=1)]
    for first, second in bonds.tolist():
        before, after = (
            set(bonds[(bonds == end).any(axis=1)].ravel().tolist()) - {first, second}
            for end in (first, second)
        )
        if before and after - before:
            name = f"torsion about {atoms.label(first)}–{atoms.names[second]}"
            yield Torsion(name, (min(before), first, second, min(after - before)))

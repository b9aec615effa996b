"""The molecule as a graph (Errica et al., Front. Mol. Biosci. 8, 637396, 2021)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import BACKBONE, Atoms

EDGE_REACH = 10.0  # Å
BOND, LONGEST_BOND = 1.5, 2.0  # Å, between heavy atoms
NUCLEIC_BACKBONE = ("P", "O5'", "C5'", "C4'", "C3'", "O3'")
BACKBONE_BEADS = ("BB", "BB1", "BB2", "BB3")  # Martini's
ELEMENTS = ("C", "N", "O", "S")
# With the names that force fields give to protonation states.
RESIDUE_CLASSES = {
    "hydrophobic": "ALA GLY ILE LEU PHE PRO VAL",
    "amphipathic": "MET TYR TRP MSE",
    "polar": (
        "ASN CYS GLN HIS SER THR CYX CYM CYS2 HID HIE HIP HSD HSE HSP HISD HISE HISH HISA HISB"
    ),
    "charged": "ARG ASP GLU LYS ASH GLH LYN ASPH GLUH ASPP GLUP LYSH LYSN",
}
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class ProteinGraph:
    """Heavy atoms are vertices. `edges` is (2, edges), sorted, and lists each pair both ways."""

    features: NDArray[np.float32]  # (atoms, 9 or 12): element, residue class, backbone
    edges: NDArray[np.int64]
    lengths: NDArray[np.float32]  # Å
    grain: float  # how many times farther apart the vertices are than bonded atoms

    def __len__(self) -> int:
        return len(self.features)


def _residue_class(name: str) -> list[bool]:
    """Amber marks terminal residues with a leading N or C. Unknown residues have no class."""
    names = {name, name[1:]} if len(name) == 4 and name[0] in "NC" else {name}
    return [not names.isdisjoint(members.split()) for members in RESIDUE_CLASSES.values()]


def _vertex_features(atoms: Atoms) -> NDArray[np.bool_]:
    """The paper's nine, and three more if there are nucleotides."""
    names, elements = atoms.names, atoms.elements

    def in_residue_with(*wanted: str) -> NDArray[np.bool_]:
        return np.isin(atoms.residues, atoms.residues[np.isin(names, wanted)])

    is_nucleotide, is_purine = in_residue_with("C1'", "C1*"), in_residue_with("N9")
    is_backbone = np.where(
        is_nucleotide,
        np.isin(np.char.replace(names, "*", "'"), NUCLEIC_BACKBONE),
        np.isin(names, BACKBONE) & np.isin(elements, ELEMENTS),  # calcium is a CA too
    )
    columns = [
        elements[:, None] == np.array(ELEMENTS),
        np.array([_residue_class(name) for name in atoms.residue_names.tolist()]),
        is_backbone | np.isin(names, BACKBONE_BEADS),
    ]
    if is_nucleotide.any():
        columns += [elements == "P", is_nucleotide & is_purine, is_nucleotide & ~is_purine]
    return np.column_stack(columns)


def protein_graph(protein: Atoms) -> ProteinGraph:
    edges, lengths, nearest = [], [], []
    for start in range(0, len(protein), _ROWS_AT_ONCE):
        rows = protein.positions[start : start + _ROWS_AT_ONCE]
        distances = np.linalg.norm(rows[:, None] - protein.positions, axis=2)
        row, column = np.nonzero((distances > 0) & (distances < EDGE_REACH))
        edges.append([start + row, column])
        lengths.append(distances[row, column])
        nearest.append(distances.min(axis=1, where=distances > 0, initial=EDGE_REACH))
    spacing = float(np.median(np.concatenate(nearest)))
    return ProteinGraph(
        _vertex_features(protein).astype(np.float32),
        np.concatenate(edges, axis=1),
        np.concatenate(lengths),
        grain=spacing / BOND if spacing > LONGEST_BOND else 1.0,
    )

"""The protein as a graph (Errica et al., Front. Mol. Biosci. 8, 637396, 2021)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import BACKBONE, Atoms

EDGE_REACH = 10.0  # Å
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

    features: NDArray[np.float32]  # (atoms, 9): element, residue class, backbone
    edges: NDArray[np.int64]
    lengths: NDArray[np.float32]  # Å

    def __len__(self) -> int:
        return len(self.features)


def _residue_class(name: str) -> list[bool]:
    """Amber marks terminal residues with a leading N or C. Unknown residues have no class."""
    names = {name, name[1:]} if len(name) == 4 and name[0] in "NC" else {name}
    return [not names.isdisjoint(members.split()) for members in RESIDUE_CLASSES.values()]


def protein_graph(protein: Atoms) -> ProteinGraph:
    features = np.column_stack(
        [
            protein.elements[:, None] == np.array(ELEMENTS),
            [_residue_class(name) for name in protein.residue_names.tolist()],
            np.isin(protein.names, BACKBONE),
        ]
    )
    edges, lengths = [], []
    for start in range(0, len(protein), _ROWS_AT_ONCE):
        rows = protein.positions[start : start + _ROWS_AT_ONCE]
        distances = np.linalg.norm(rows[:, None] - protein.positions, axis=2)
        row, column = np.nonzero((distances > 0) & (distances < EDGE_REACH))
        edges.append([start + row, column])
        lengths.append(distances[row, column])
    return ProteinGraph(
        features.astype(np.float32), np.concatenate(edges, axis=1), np.concatenate(lengths)
    )

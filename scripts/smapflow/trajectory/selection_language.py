"""MDAnalysis selections, in which `protein` and its like go by chemistry and not by names."""

from typing import Any

import MDAnalysis
import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.trajectory.chemistry import can_bond
from smapflow.trajectory.molecules import is_water


def keywords(atoms: Atoms) -> dict[str, NDArray[np.bool_]]:
    """MDAnalysis knows these by residue names, and would drop caps and modified residues."""
    is_bondable = can_bond(atoms.elements)
    return {
        "protein": atoms.is_protein & is_bondable | (not atoms.has_names),
        "nucleic": atoms.is_nucleic & is_bondable,
        "backbone": atoms.is_backbone,
        "nucleicbackbone": atoms.is_backbone & atoms.is_nucleic,
        "water": is_water(atoms),
    }


def matches(universe: Any, atoms: Atoms, selection: str) -> NDArray[np.bool_]:
    """Which of the `atoms`, whose `universe` this is, are selected. Raises what the parser does."""
    groups = {word: universe.atoms[mask] for word, mask in keywords(atoms).items()}
    words = selection.replace("(", " ( ").replace(")", " ) ").split()
    by_chemistry = " ".join(f"group {word}" if word in groups else word for word in words)
    return np.isin(np.arange(len(atoms)), universe.select_atoms(by_chemistry, **groups).indices)


def universe_of(
    atoms: Atoms, segments: NDArray[np.str_] | None = None, has_positions: bool = True
) -> Any:
    """Without `segments`, each chain is one."""
    _, firsts, residues = np.unique(atoms.residues, return_index=True, return_inverse=True)
    segids, segment_of_residue = np.unique(
        (atoms.chains if segments is None else segments)[firsts], return_inverse=True
    )
    universe = MDAnalysis.Universe.empty(
        len(atoms),
        len(firsts),
        len(segids),
        atom_resindex=residues,
        residue_segindex=segment_of_residue,
        trajectory=has_positions,
    )
    attributes = {
        "names": atoms.names,
        "elements": atoms.elements,
        "types": atoms.elements,
        "chainIDs": atoms.chains,
        "resnames": atoms.residue_names[firsts],
        "resids": atoms.residue_numbers[firsts],
        "resnums": atoms.residue_numbers[firsts],
        "icodes": atoms.insertion_codes[firsts],
        "segids": segids,
    }
    for name, values in attributes.items():
        universe.add_TopologyAttr(name, values.tolist())
    if has_positions:
        universe.atoms.positions = atoms.positions
    return universe

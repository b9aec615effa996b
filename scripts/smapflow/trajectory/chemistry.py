"""Elements and bonds, from what structure files reliably hold: names and distances."""

import re

import numpy as np
from MDAnalysis.lib.distances import self_capped_distance
from numpy.typing import NDArray

VIRTUAL = ""
COVALENT_RADII = {
    "H": 0.31, "B": 0.84, "C": 0.76, "N": 0.71, "O": 0.66, "F": 0.57, "P": 1.07, "S": 1.05,
    "Cl": 1.02, "Se": 1.20, "Br": 1.20, "I": 1.39,
}  # fmt: skip
# Å beyond the sum of the radii. Atoms two bonds apart are 0.7 Å or more beyond it.
BOND_SLACK = 0.45
_CHARMM_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs", "LIT": "Li"}
# Lone pairs, extra points, Drude particles, and the dummy masses of GROMACS.
_VIRTUAL_NAME = re.compile(r"(LP|EP|D|M[CNW])\w*|M|OM")
_TWO_LETTER_NAME = re.compile(r"(SE|CL|BR|FE|ZN|MG|MN|CU)[A-Z]?\d*")


def element_of(name: str, stated: str, alone: bool) -> str:
    """The element of an atom, or `VIRTUAL`. An atom `alone` in its residue is an ion or a cap.

    Masses are no guide, since they get repartitioned. Nor is a `stated` metal inside a residue:
    other tools read CA as calcium and HG as mercury.
    """
    letters, stated = name.upper().lstrip("0123456789"), stated.capitalize()
    if alone:
        symbol = re.sub(r"[^A-Z]", "", letters)
        if symbol[:1] in ("O", "H") and symbol != "HG":
            return symbol[0]
        return _CHARMM_IONS.get(symbol, symbol[:2].capitalize())
    if stated == "D":
        return "H"
    if stated in COVALENT_RADII and letters.startswith(stated.upper()):
        return stated
    if letters not in ("MN", "MG") and _VIRTUAL_NAME.fullmatch(letters):
        return VIRTUAL
    return (letters[:2] if _TWO_LETTER_NAME.fullmatch(letters) else letters[:1]).capitalize()


def ideal_lengths(elements: NDArray[np.str_], bonds: NDArray[np.int64]) -> NDArray[np.float64]:
    radii = np.array([COVALENT_RADII[element] for element in elements.tolist()])
    return np.asarray(radii[bonds].sum(axis=1))


def bonds_from_distances(
    names: NDArray[np.str_],
    elements: NDArray[np.str_],
    residues: NDArray[np.int64],
    positions: NDArray[np.float32],
    box: NDArray[np.float32] | None,
) -> NDArray[np.int64]:
    """Covalent bonds, with each hydrogen tied to its nearest heavy atom alone."""
    reach = 2 * max(COVALENT_RADII[element] for element in set(elements.tolist())) + BOND_SLACK
    pairs, lengths = self_capped_distance(positions, reach, box=box)
    pairs = np.sort(pairs, axis=1).astype(np.int64)
    first, second = pairs.T
    is_hydrogen = elements[pairs] == "H"
    bonded = (lengths < ideal_lengths(elements, pairs) + BOND_SLACK) & ~is_hydrogen.all(axis=1)

    # A box may be a mere bounding box, so across it only the bonds that a protein must have count.
    across_box = np.linalg.norm(positions[first] - positions[second], axis=1) > lengths + 0.1
    peptide = (
        (residues[second] == residues[first] + 1)
        & np.isin(names[first], ("C", "CH3"))
        & (names[second] == "N")
    )
    disulfide = (elements[pairs] == "S").all(axis=1)
    bonded &= ~across_box | (residues[first] == residues[second]) | peptide | disulfide

    to_hydrogen = np.flatnonzero(bonded & is_hydrogen.any(axis=1))
    shortest_first = to_hydrogen[np.argsort(lengths[to_hydrogen])]
    _, nearest = np.unique(pairs[shortest_first][is_hydrogen[shortest_first]], return_index=True)
    heavy = pairs[bonded & ~is_hydrogen.any(axis=1)]
    return np.unique(np.concatenate([heavy, pairs[shortest_first[nearest]]]), axis=0)

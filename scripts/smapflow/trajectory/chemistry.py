"""Elements, from what structure files reliably hold: names."""

import re

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import UNKNOWN_ELEMENT

VIRTUAL = ""
SALT = ("Na", "K", "Cl")
COVALENT_RADII = {
    "H": 0.31, "B": 0.84, "C": 0.76, "N": 0.71, "O": 0.66, "F": 0.57, "P": 1.07, "S": 1.05,
    "Cl": 1.02, "Se": 1.20, "Br": 1.20, "I": 1.39,
}  # fmt: skip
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


def can_bond(elements: NDArray[np.str_]) -> NDArray[np.bool_]:
    """Metals get no bonds, and stay with what they touch."""
    return np.isin(elements, [*COVALENT_RADII, UNKNOWN_ELEMENT])


def ideal_lengths(elements: NDArray[np.str_], bonds: NDArray[np.int64]) -> NDArray[np.float64]:
    """NaN for metals and beads."""
    radii = np.array([COVALENT_RADII.get(element, np.nan) for element in elements.tolist()])
    return np.asarray(radii[bonds].sum(axis=1))

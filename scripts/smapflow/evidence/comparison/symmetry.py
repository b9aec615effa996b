"""Atoms that only their names tell apart, such as the two oxygens of a carboxylate."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms


def twin_groups(atoms: Atoms) -> NDArray[np.int64]:
    """Each atom's group, counted from 0. Twins share a residue, an element and a pattern of bonds.

    Groups are split by their members' neighbours until none splits further (colour refinement).
    """
    neighbours = _neighbours(atoms)
    kinds = zip(atoms.residues.tolist(), atoms.elements.tolist(), strict=True)
    groups = _numbered([kind if neighbours[atom] else atom for atom, kind in enumerate(kinds)])
    while True:
        around = (tuple(sorted(groups[other] for other in each)) for each in neighbours)
        finer = _numbered(zip(groups, around, strict=True))
        if finer == groups:
            return np.array(groups, np.int64)
        groups = finer


def forks(atoms: Atoms) -> NDArray[np.int64]:
    """(forks, 4): an atom, the atom it hangs from, and the two twins at which it ends."""
    neighbours, groups, found = _neighbours(atoms), twin_groups(atoms), []
    for centre, around in enumerate(neighbours):
        stem, *tips = sorted(around, key=lambda atom: -len(neighbours[atom])) or [centre]
        is_fork = len(tips) == 2 and groups[tips[0]] == groups[tips[1]]
        if is_fork and len(neighbours[tips[0]]) == 1:
            found.append([centre, stem, *tips])
    return np.array(found, np.int64).reshape(-1, 4)


def _neighbours(atoms: Atoms) -> list[list[int]]:
    neighbours: list[list[int]] = [[] for _ in range(len(atoms))]
    for first, second in atoms.bonds.tolist():
        neighbours[first].append(second)
        neighbours[second].append(first)
    return neighbours


def _numbered(keys: Iterable[object]) -> list[int]:
    numbers: dict[object, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]

"""Scripts that carry the results into PyMOL, ChimeraX and PLUMED.

Atoms are given by number, so that no name from a user's file can become a command.
"""

import re

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.frames import evenly_spaced

STRUCTURE = "effects.pdb"  # beside the scripts, with `b_factors` in its B-factor column
MOST_DISTANCES = 100
_LEGEND = "# Atoms coloured by their effect: red is more informative, and blue less."
_ATOMS_PER_LINE = 50  # to spare the viewers' parsers
_BONDS_PER_STEP = 3  # which is far less than half of any box


def b_factors(effects: NDArray[np.floating]) -> NDArray[np.float64]:
    """A hundred times the effects, and 0 where they are unknown."""
    return 100 * np.nan_to_num(np.asarray(effects, np.float64))


def pymol_script(
    atoms: Atoms, best: NDArray[np.int64] | None, effects: NDArray[np.floating]
) -> str:
    """`effects` has a value for each of the heavy `atoms`, and `best` is None without a search."""
    limit = _colour_limit(effects)
    lines = [
        _LEGEND,
        "python",
        "import os, pymol",
        "folder = os.path.dirname(getattr(pymol, '__script__', ''))",
        f"cmd.load(os.path.join(folder, '{STRUCTURE}'), 'effects')",
        "python end",
        "hide everything, effects",
        "show sticks, effects",
        "show nb_spheres, effects",
        f"spectrum b, blue_white_red, effects, minimum={-limit}, maximum={limit}",
    ]
    if best is not None:
        lines += ["select mapping, none"]
        lines += [
            f"select mapping, mapping or (effects and rank {'+'.join(map(str, some))})"
            for some in _in_lines(best)
        ]
        lines += [
            "show spheres, mapping",
            f"set sphere_scale, {1.0 if atoms.is_bead.any() else 0.5}, effects",
            "deselect",
        ]
    return "\n".join([*lines, "orient effects", ""])


def chimerax_script(
    atoms: Atoms, best: NDArray[np.int64] | None, effects: NDArray[np.floating]
) -> str:
    """As `pymol_script`. ChimeraX runs a command file in that file's folder."""
    limit = _colour_limit(effects)
    lines = [
        _LEGEND,
        "# Open it in a new session, since it takes the structure to be model 1.",
        f"open {STRUCTURE}",
        "hide #1 cartoons",
        "show #1 atoms",
        "style #1 stick",
        f"color byattribute bfactor #1 palette blue:white:red range {-limit},{limit}",
    ]
    if best is not None:
        lines += ["select clear"]
        lines += [
            "select add " + " | ".join(f"#1@@serial_number={atom + 1}" for atom in some)
            for some in _in_lines(best)
        ]
        lines += [
            "name frozen mapping sel",
            "select clear",
            "style mapping sphere",
            f"size mapping atomRadius {1.7 if atoms.is_bead.any() else 0.85}",
        ]
    return "\n".join([*lines, "view #1", ""])


def plumed_input(atoms: Atoms, best: NDArray[np.int64] | None) -> str:
    """The mapping as a group, and distances in Å among its atoms, once they are made whole."""
    if best is None:
        return "# No search has run, so there is no mapping to measure.\n"
    numbers = atoms.topology_indices + 1
    pairs = {f"d{numbers[one]}_{numbers[other]}": (one, other) for one, other in _pairs(best)}
    lines = [
        "# Distances among the best mapping's atoms, numbered from 1 in the whole topology.",
        "UNITS LENGTH=A",
        *(f"# {numbers[atom]} is {_as_comment(atoms.label(atom))}" for atom in best),
        f"mapping: GROUP ATOMS={','.join(map(str, numbers[best]))}",
        "# Each atom of this path goes to the image nearest to the one before it. A distance may",
        "# then exceed half the box, where the nearest image would be the wrong one.",
        f"WHOLEMOLECULES ENTITY0={','.join(map(str, numbers[_path(atoms, best)]))}",
        *(
            f"{label}: DISTANCE ATOMS={numbers[one]},{numbers[other]} NOPBC"
            for label, (one, other) in pairs.items()
        ),
        f"PRINT ARG={','.join(pairs)} STRIDE=1 FILE=mapping_distances.dat",
    ]
    return "\n".join([*lines, ""])


def _colour_limit(effects: NDArray[np.floating]) -> float:
    return round(float(np.abs(b_factors(effects)).max()), 2) or 1.0


def _in_lines(atoms: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    return np.split(atoms, range(_ATOMS_PER_LINE, len(atoms), _ATOMS_PER_LINE))


def _as_comment(text: str) -> str:
    return re.sub(r"[^\w:'*+-]", "?", text, flags=re.ASCII)


def _pairs(best: NDArray[np.int64]) -> list[tuple[int, int]]:
    """All pairs, or an even sample of them."""
    firsts, seconds = np.triu_indices(len(best), 1)
    kept = evenly_spaced(np.arange(len(firsts)), MOST_DISTANCES)
    return list(zip(best[firsts[kept]].tolist(), best[seconds[kept]].tolist(), strict=True))


def _path(atoms: Atoms, best: NDArray[np.int64]) -> list[int]:
    """A walk through the `best` atoms in short steps: along bonds, and across contacts."""
    parents = _tree(atoms, int(best[0]))
    path = [int(best[0])]
    for target in best[1:].tolist():
        back, forth = (_way_to_root(parents, atom) for atom in (path[-1], target))
        shared = len(set(back) & set(forth))
        way = back[1 : len(back) - shared + 1] + forth[: len(forth) - shared][::-1]
        path += [*way[_BONDS_PER_STEP - 1 : -1 : _BONDS_PER_STEP], target]
    return path


def _way_to_root(parents: dict[int, int], atom: int) -> list[int]:
    way = [atom]
    while parents[way[-1]] != way[-1]:
        way.append(parents[way[-1]])
    return way


def _tree(atoms: Atoms, root: int) -> dict[int, int]:
    """Each atom's parent: by a bond, or else the nearest atom of the molecules before it."""
    neighbours: list[list[int]] = [[] for _ in range(len(atoms))]
    for one, other in atoms.bonds.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    parents: dict[int, int] = {}
    gaps, partners = np.full(len(atoms), np.inf), np.full(len(atoms), root)
    start = root
    while len(parents) < len(atoms):
        parents[start], molecule = int(partners[start]), [start]
        for atom in molecule:  # which grows
            found = [other for other in neighbours[atom] if other not in parents]
            parents |= dict.fromkeys(found, atom)
            molecule += found
        rest = np.setdiff1d(np.arange(len(atoms)), list(parents))
        gaps[molecule] = np.inf
        for atom in molecule:
            distances = np.linalg.norm(atoms.positions[rest] - atoms.positions[atom], axis=1)
            is_nearer = distances < gaps[rest]
            gaps[rest[is_nearer]], partners[rest[is_nearer]] = distances[is_nearer], atom
        start = int(gaps.argmin())
    return parents

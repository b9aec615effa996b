"""The sums over all pairs of atoms, which are most of the cost of an energy.

OpenMM computes forces too, and interprets the formulas of CHARMM's Lennard-Jones tables and of
implicit solvents. These loops compute energies alone. Positions are (frames, 3, atoms) in nm.

Inner loops add into one slot per atom, not into one number, and call no library function. That
lets the compiler vectorise them without reordering any sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import inlined, kernel

Floats = NDArray[np.float64]

COULOMB = 138.93545764438198  # kJ/mol nm/e²
WATER_DIELECTRIC = 78.5
PROBE_RADIUS, NECK_REACH = 0.14, 0.68  # nm


class Nonbonded(NamedTuple):
    """Lennard-Jones is `repulsion / r¹² - attraction / r⁶`, with tables of (kinds, atoms)."""

    charges: Floats
    kinds: NDArray[np.int64]
    repulsion: Floats
    attraction: Floats
    exceptions: NDArray[np.int64]  # (pairs, 2), sorted, the lower atom first
    exception_terms: Floats  # (pairs, 3): the product of charges, repulsion, attraction


class Solvent(NamedTuple):
    """A generalised Born model: GBn2, or with necks of no height OBC2."""

    charges: Floats
    radii: Floats
    cores: Floats  # the radii less the model's offset
    screens: Floats  # the radii with which atoms displace solvent
    rescaling: Floats  # (3, atoms): alpha, beta and gamma
    kinds: NDArray[np.int64]
    neck_heights: Floats  # (kinds, atoms)
    neck_distances: Floats
    surface_tension: float  # times 4π, in kJ/mol/nm²


@kernel
def nonbonded_energies(positions: Floats, model: Nonbonded) -> Floats:
    """(2, frames): electrostatic and van der Waals, in kJ/mol."""
    frames, _, atoms = positions.shape
    energies, squares = np.empty((2, frames)), np.empty(atoms)
    for frame in range(frames):
        coulomb, dispersion, exception = np.zeros(atoms), np.zeros(atoms), 0
        for atom in range(atoms):
            later = atom + 1
            _squared_distances(positions[frame], atom, later, squares)
            while exception < len(model.exceptions) and model.exceptions[exception, 0] == atom:
                other = model.exceptions[exception, 1]
                product, repulsion, attraction = model.exception_terms[exception]
                inverse = 1 / squares[other]
                coulomb[atom] += product * np.sqrt(inverse)
                dispersion[atom] += (repulsion * inverse**3 - attraction) * inverse**3
                squares[other] = np.inf
                exception += 1
            charge, kind = model.charges[atom], model.kinds[atom]
            for other in _atoms(later, atoms):
                inverse = 1 / squares[other]
                sixth = inverse * inverse * inverse
                coulomb[other] += charge * model.charges[other] * np.sqrt(inverse)
                dispersion[other] += sixth * (
                    model.repulsion[kind, other] * sixth - model.attraction[kind, other]
                )
        energies[0, frame], energies[1, frame] = COULOMB * coulomb.sum(), dispersion.sum()
    return energies


@kernel
def solvation_energies(positions: Floats, model: Solvent) -> Floats:
    """(frames,) in kJ/mol: polarisation, and the cost of the surface."""
    frames, _, atoms = positions.shape
    energies, squares, charges = np.empty(frames), np.empty(atoms), model.charges
    for frame in range(frames):
        born = _born_radii(positions[frame], model)
        inverse = 1 / born
        polarisation = 0.5 * charges * charges * inverse
        for atom in range(atoms):
            _squared_distances(positions[frame], atom, atom + 1, squares)
            charge, radius, quarter = charges[atom], born[atom], inverse[atom] / 4
            for other in _atoms(atom + 1, atoms):
                fading = _decay(squares[other] * quarter * inverse[other])
                distance = np.sqrt(squares[other] + radius * born[other] * fading)
                polarisation[other] += charge * charges[other] / distance
        surface = (model.radii + PROBE_RADIUS) ** 2 * (model.radii * inverse) ** 6
        energies[frame] = (
            model.surface_tension * surface.sum()
            - COULOMB * (1 - 1 / WATER_DIELECTRIC) * polarisation.sum()
        )
    return energies


@inlined
def _born_radii(positions: Floats, model: Solvent) -> Floats:
    atoms = positions.shape[1]
    buried, squares = np.zeros(atoms), np.empty(atoms)
    for atom in range(atoms):
        _squared_distances(positions, atom, 0, squares)
        own, screen, kind = buried[atom], model.screens[atom], model.kinds[atom]
        reach = model.radii[atom] + NECK_REACH
        for other in _atoms(0, atoms):
            distance = np.sqrt(squares[other])
            gap = (distance - model.neck_distances[kind, other]) ** 2
            neck = model.neck_heights[kind, other] / (1 + 100 * gap + 3e5 * gap * gap * gap)
            buried[other] += _displaced(distance, model.cores[other], screen) + (
                neck if distance <= reach + model.radii[other] else 0.0
            )
        buried[atom] = own  # no atom buries itself
    psi = buried * model.cores
    alpha, beta, gamma = model.rescaling[0], model.rescaling[1], model.rescaling[2]
    return 1 / (1 / model.cores - np.tanh(psi * (alpha - psi * (beta - psi * gamma))) / model.radii)


@inlined
def _displaced(distance: float, core: float, screen: float) -> float:
    """The integral of 1 / 4πr⁴ over a sphere of radius `screen`, outside the atom's `core`."""
    upper, lower = distance + screen, max(core, abs(distance - screen))
    total, difference, product = upper + lower, upper - lower, upper * lower
    shared = 1 / (distance * total * product)  # one division serves three
    ratio = difference * shared * distance * product
    inverse_product, inverse_distance = shared * distance * total, shared * total * product
    bend = 0.25 * (distance - screen * screen * inverse_distance) * total * inverse_product
    integral = difference * inverse_product * (1 - bend) - _artanh(ratio) * inverse_distance
    return 0.5 * integral if upper >= core else 0.0


@inlined
def _artanh(x: float) -> float:
    """Lambert's continued fraction: good to 1e-6 up to 0.7, which atomic radii stay below."""
    y = x * x
    above = 225225 + y * (-345345 + y * (147455 - y * 15159))
    below = 225225 + y * (-420420 + y * (242550 + y * (-44100 + y * 1225)))
    return x * above / below


@inlined
def _decay(x: float) -> float:
    """exp(-x) for x ≥ 0, as the 32nd power of a short series."""
    y = min(x, 32.0) / 32
    root = 1 - y * (1 - y * (1 / 2 - y * (1 / 6 - y * (1 / 24 - y * (1 / 120)))))
    for _ in range(5):
        root *= root
    return root


@inlined
def _squared_distances(positions: Floats, atom: int, first: int, squares: Floats) -> None:
    x, y, z = positions[0, atom], positions[1, atom], positions[2, atom]
    for other in _atoms(first, len(squares)):
        squares[other] = (
            (positions[0, other] - x) ** 2
            + (positions[1, other] - y) ** 2
            + (positions[2, other] - z) ** 2
        )


@inlined
def _atoms(first: int, end: int) -> range:
    """Unsigned, since a check for negative indices would keep a loop from being vectorised."""
    return range(np.uint64(first), np.uint64(end))

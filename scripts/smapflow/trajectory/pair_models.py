"""From OpenMM's forces to the arrays that the sums over pairs read."""

from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app
from openmm.app.internal import customgbforces

from smapflow.atoms import Atoms
from smapflow.trajectory.pair_sums import Floats, Nonbonded, Solvent

# The formulas in which OpenMM's readers write Lennard-Jones when the usual mixing rule does not
# hold, and the power to which each raises its first table.
_TABULATED = {
    "acoef(type1,type2)/r^12-bcoef(type1,type2)/r^6": 1,
    "(a/r6)^2-b/r6;r6=r^6;a=acoef(type1,type2);b=bcoef(type1,type2)": 2,
}
_GEOMETRIC = "A1*A2/r^12-C1*C2/r^6"

_SOLVENTS = {"obc2": customgbforces.GBSAOBC2Force, "gbn2": customgbforces.GBSAGBn2Force}
_SURFACE_TENSION = 28.3919551  # times 4π, in kJ/mol/nm²
_OBC2_RESCALING = (1.0, 0.8, 4.85)
_GBN2_NECK_SCALE = 0.826836


def openmm_topology(protein: Atoms) -> tuple[app.Topology, list[int]]:
    """OpenMM wants a residue's atoms together, so this also says where each atom went."""
    order = np.argsort(protein.residues, kind="stable")
    grouped = protein.subset(order)
    topology = app.Topology()
    chain, atoms = topology.addChain(), []
    for atom in range(len(grouped)):
        if atom == 0 or grouped.residues[atom] != grouped.residues[atom - 1]:
            residue = topology.addResidue(str(grouped.residue_names[atom]), chain)
        element = app.Element.getBySymbol(grouped.elements[atom])
        atoms.append(topology.addAtom(str(grouped.names[atom]), element, residue))
    for first, second in grouped.bonds:
        topology.addBond(atoms[first], atoms[second])
    return topology, np.argsort(order).tolist()


def take_nonbonded(system: openmm.System) -> Nonbonded | None:
    """Remove the charges and Lennard-Jones from `system`, if they have the usual form."""
    forces = _of_kind(system, openmm.NonbondedForce)
    if len(forces) != 1:
        return None
    ((index, force),) = forces
    charges, *shapes = _particles(force).T
    exceptions = _rows(force.getExceptionParameters, force.getNumExceptions()).reshape(-1, 5)
    system.removeForce(index)
    parameters, custom = np.column_stack(shapes), None
    for index, force in _of_kind(system, openmm.CustomNonbondedForce):
        if _formula(force) in (*_TABULATED, _GEOMETRIC) and not force.getNumInteractionGroups():
            custom = openmm.XmlSerializer.clone(force)
            parameters = np.column_stack([parameters, _particles(custom)])
            system.removeForce(index)
            break
    distinct, kinds = np.unique(parameters, axis=0, return_inverse=True)
    sigmas, epsilons = distinct[:, 0], distinct[:, 1]
    tables = _lennard_jones((sigmas[:, None] + sigmas) / 2, np.sqrt(np.outer(epsilons, epsilons)))
    if custom:
        tables += _custom_tables(custom, distinct[:, 2:])
    pairs = np.sort(exceptions[:, :2].astype(np.int64), axis=1)
    terms = np.column_stack([exceptions[:, 2], *_lennard_jones(*exceptions[:, 3:].T)])
    order = np.argsort(pairs[:, 0], kind="stable")
    repulsion, attraction = tables.take(kinds, axis=2)
    return Nonbonded(charges.copy(), kinds, repulsion, attraction, pairs[order], terms[order])


def _lennard_jones(sigma: Floats, epsilon: Floats) -> Floats:
    return np.array([4 * epsilon * sigma**12, 4 * epsilon * sigma**6])


def _formula(force: openmm.CustomNonbondedForce) -> str:
    return "".join(force.getEnergyFunction().split()).rstrip(";")


def _custom_tables(force: openmm.CustomNonbondedForce, kinds: Floats) -> Floats:
    if _formula(force) == _GEOMETRIC:
        attraction, repulsion = kinds.T
        return np.array([np.outer(repulsion, repulsion), np.outer(attraction, attraction)])
    types = kinds[:, 0].astype(np.int64)
    repulsion, attraction = (_table(force, name, types, types) for name in ("acoef", "bcoef"))
    return np.array([repulsion ** _TABULATED[_formula(force)], attraction])


def standard_solvent(model: str, protein: Atoms, system: openmm.System) -> Solvent:
    """With the radii that the model was fitted with, and the charges of `system`."""
    forces = _of_kind(system, openmm.NonbondedForce)
    if len(forces) != 1:
        raise ValueError("an implicit solvent needs fixed point charges")
    topology, particles = openmm_topology(protein)
    force = _SOLVENTS[model](SA="ACE")
    radii = force.getStandardParameters(topology)[particles]
    force.addParticles(np.column_stack([_particles(forces[0][1])[:, 0], radii]))
    force.finalize()
    return _solvent(force)


def take_solvent(system: openmm.System) -> Solvent | None:
    """Remove from `system` the OBC2 or GBn2 that one of OpenMM's readers was asked to add."""
    for index, force in _of_kind(system, openmm.GBSAOBCForce | openmm.CustomGBForce):
        solvent = _solvent(force)
        system.removeForce(index)
        return solvent
    return None


def _solvent(force: Any) -> Solvent:
    charges, cores, screens, *more = np.ascontiguousarray(_particles(force).T)
    offset = _SOLVENTS["gbn2" if more else "obc2"].OFFSET
    if isinstance(force, openmm.GBSAOBCForce):  # which lists whole radii, and screens as factors
        cores, screens = cores - offset, screens * (cores - offset)
        has_surface = True
    else:
        has_surface = force.getNumEnergyTerms() == 3
    if more:
        rescaling, kinds = np.array(more[:3]), more[3].astype(np.int64)
        every = np.arange(kinds.max() + 1)
        heights = _GBN2_NECK_SCALE * _table(force, "getm0", every, kinds)
        distances = _table(force, "getd0", every, kinds)
    else:
        rescaling, kinds = np.outer(_OBC2_RESCALING, np.ones(len(cores))), np.zeros(len(cores), int)
        heights = distances = np.zeros((1, len(cores)))
    return Solvent(
        charges=charges,
        radii=cores + offset,
        cores=cores,
        screens=screens,
        rescaling=rescaling,
        kinds=kinds,
        neck_heights=heights,
        neck_distances=distances,
        surface_tension=_SURFACE_TENSION * has_surface,
    )


def _of_kind(system: openmm.System, kind: Any) -> list[tuple[int, Any]]:
    return [item for item in enumerate(system.getForces()) if isinstance(item[1], kind)]


def _table(force: Any, name: str, seconds: NDArray[np.int64], firsts: NDArray[np.int64]) -> Floats:
    """The force's function `name(first, second)`, with a row for each of `seconds`."""
    names = map(force.getTabulatedFunctionName, range(force.getNumTabulatedFunctions()))
    width, _, values = force.getTabulatedFunction(list(names).index(name)).getFunctionParameters()
    return np.array(values).reshape(-1, width)[np.ix_(seconds, firsts)]


def _particles(force: Any) -> Floats:
    return _rows(force.getParticleParameters, force.getNumParticles())


def _rows(parameters_of: Any, count: int) -> Floats:
    """As bare numbers, in OpenMM's units."""
    return np.array(
        [[getattr(cell, "_value", cell) for cell in parameters_of(row)] for row in range(count)]
    )

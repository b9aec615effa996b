"""An OpenMM system of the protein alone, without cutoff or constraints."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import openmm
from openmm import app

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.trajectory.topology import first_line, is_amber_topology

# Tried in order. CHARMM36 has the neutral termini and many modified residues that Amber lacks.
GENERAL_FORCEFIELDS = ("amber14/protein.ff14SB.xml", "charmm36.xml")
_OPTIONS = {"nonbondedMethod": app.NoCutoff, "constraints": None, "removeCMMotion": False}
_SOLVENT_MODELS = {"obc2": app.OBC2, "gbn2": app.GBn2}
_ATOM_ATTRIBUTE = re.compile(r"[pab]\d")


@dataclass(frozen=True)
class ForceField:
    system: openmm.System
    name: str
    is_the_simulations: bool


def build_forcefield(
    protein: Atoms, topology: str, forcefield: list[str], parameters: list[str], solvent: str
) -> ForceField:
    """The force field named, or else the one the topology carries, or else the first that fits.

    The system's particles are the protein's atoms, in order.
    """
    if protein.is_heavy.all():
        raise InputError(
            f"The energy cannot be recomputed, since {topology} or its trajectories have no"
            " hydrogens. Give files with all atoms, or the protein's energies in `energies:"
            " {files: ..., unit: ...}`."
        )
    carries_one = is_amber_topology(topology) or Path(topology).suffix == ".top"
    if not forcefield and (parameters or carries_one):
        name = ", ".join(Path(path).name for path in parameters or [topology])
        system = _simulated_system(protein, topology, parameters, solvent)
        return ForceField(_subsystem(system, protein.topology_indices.tolist()), name, True)

    reasons = []
    for files in [forcefield] if forcefield else [[name] for name in GENERAL_FORCEFIELDS]:
        name = ", ".join(files)
        try:
            return ForceField(_matched_system(protein, files, solvent), name, False)
        except Exception as error:  # OpenMM raises plain exceptions too
            reasons.append(f"{name}: {first_line(error)}")
    raise InputError(
        f"No force field fits the protein in {topology} ({'; '.join(reasons)}). Name one in"
        " `energies: {forcefield: ...}`, give the simulation's in `parameters`, or give energy"
        " `files`."
    )


def _matched_system(protein: Atoms, files: list[str], solvent: str) -> openmm.System:
    """OpenMM matches residues by their elements and bonds, so names do not matter."""
    order = np.argsort(protein.residues, kind="stable")
    grouped = protein.subset(order)
    topology = app.Topology()
    chain, atoms = topology.addChain(), []
    for atom in range(len(grouped)):
        if atom == 0 or grouped.residues[atom] != grouped.residues[atom - 1]:
            residue = topology.addResidue(str(grouped.residue_names[atom]), chain)
        atoms.append(
            topology.addAtom(
                str(grouped.names[atom]), app.Element.getBySymbol(grouped.elements[atom]), residue
            )
        )
    for first, second in grouped.bonds:
        topology.addBond(atoms[first], atoms[second])
    files = files if solvent == "vacuum" else [*files, f"implicit/{solvent}.xml"]
    system = app.ForceField(*files).createSystem(topology, **_OPTIONS)
    in_order = (order == np.arange(len(order))).all() and system.getNumParticles() == len(order)
    return system if in_order else _subsystem(system, np.argsort(order).tolist())


def _simulated_system(
    protein: Atoms, topology: str, parameters: list[str], solvent: str
) -> openmm.System:
    """The whole system, solvent included."""
    files = parameters or [topology]
    options = {**_OPTIONS, "rigidWater": False}
    if solvent != "vacuum":
        options["implicitSolvent"] = _SOLVENT_MODELS[solvent]
    try:
        if is_amber_topology(files[0]):
            source = app.AmberPrmtopFile(files[0])
        elif Path(files[0]).suffix == ".top":
            source = app.GromacsTopFile(files[0])
        else:
            source, options["params"] = app.CharmmPsfFile(topology), app.CharmmParameterSet(*files)
        system = source.createSystem(**options)
    except Exception as error:  # OpenMM raises plain exceptions too
        raise InputError(
            f"The force field in {', '.join(files)} cannot be used ({first_line(error)}). Give a "
            "parm7, all CHARMM parameter files of a psf topology, or a GROMACS top with its "
            "includes and no implicit `solvent`."
        ) from None
    bonded = {frozenset((first.index, second.index)) for first, second in source.topology.bonds()}
    heavy = protein.subset(protein.is_heavy)
    if not bonded.issuperset(map(frozenset, heavy.topology_indices[heavy.bonds].tolist())):
        raise InputError(
            f"{files[0]} does not have the atoms of {topology} in their order. Give the files of"
            " one system."
        )
    return system


def _subsystem(system: openmm.System, particles: list[int]) -> openmm.System:
    """The terms among `particles` alone. In XML every kind of force lists them the same way."""
    root = ElementTree.fromstring(openmm.XmlSerializer.serialize(system))
    renumbered = {str(old): str(new) for new, old in enumerate(particles)}
    for group in list(root.iter()):
        if group.tag == "Particles":
            group[:] = [group[particle] for particle in particles]
        elif len(group) and _atoms_of(group[0]):
            group[:] = [
                term
                for term in group
                if all(atom in renumbered for atom in _atoms_of(term).values())
            ]
            for term in group:
                term.attrib.update({key: renumbered[atom] for key, atom in _atoms_of(term).items()})
    return openmm.XmlSerializer.deserialize(ElementTree.tostring(root, encoding="unicode"))


def _atoms_of(term: Any) -> dict[str, str]:
    return {key: value for key, value in term.attrib.items() if _ATOM_ATTRIBUTE.fullmatch(key)}

"""An OpenMM system of the solute alone, without cutoff or constraints."""

import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app

from smapflow.atoms import Atoms
from smapflow.errors import InputError, reason
from smapflow.trajectory.energy_check import no_energy, refuse_without_chemistry
from smapflow.trajectory.formats import is_packed, true_ending, unpacked
from smapflow.trajectory.gromacs import included_files, with_includes
from smapflow.trajectory.pair_models import openmm_topology, standard_solvent, take_solvent
from smapflow.trajectory.pair_sums import Solvent

# Tried in order. CHARMM36 has the neutral termini and many modified residues that Amber lacks.
GENERAL_FORCEFIELDS = ("amber14/protein.ff14SB.xml", "charmm36.xml")
_AMBER_NUCLEIC = ("amber14/RNA.OL3.xml", "amber14/DNA.OL15.xml")
# OpenMM's own copies, by the name of a GROMACS force field's folder.
_OPENMM_COPIES = {
    "amber19sb": "amber19-all.xml",
    "amber14sb": "amber14-all.xml",
    "amber99sb-ildn": "amber99sbildn.xml",
    "amber99sb": "amber99sb.xml",
    "amber03": "amber03.xml",
    "charmm": "charmm36.xml",
}
_OPTIONS = {"nonbondedMethod": app.NoCutoff, "constraints": None, "removeCMMotion": False}
_SOLVENT_MODELS = {"obc2": app.OBC2, "gbn2": app.GBn2}
_ATOM_ATTRIBUTE = re.compile(r"[pab]\d")


@dataclass(frozen=True)
class ForceField:
    """The system's particles are the solute's `atoms`, in order. `solvent` is not in it."""

    system: openmm.System
    solvent: Solvent | None
    name: str
    is_the_simulations: bool
    files_read: list[str]
    atoms: NDArray[np.int64]


def build_forcefield(
    protein: Atoms, topology: str, forcefield: list[str], parameters: list[str], solvent: str
) -> ForceField:
    """The force field named, or else the one the topology carries, or else the first that fits."""
    refuse_without_chemistry(protein, topology)
    if forcefield:
        return _first_that_fits(protein, topology, [forcefield], solvent)
    if parameters or _carries_one(topology):
        return _simulations_own(protein, topology, parameters or [topology], solvent)
    return _general(protein, topology, solvent)


def any_forcefield(protein: Atoms, topology: str) -> ForceField:
    """For comparisons, in which a general force field may stand in for one that cannot be read."""
    refuse_without_chemistry(protein, topology)
    if _carries_one(topology):
        with suppress(InputError):
            return _simulations_own(protein, topology, [topology], "vacuum")
    return _general(protein, topology, "vacuum")


def _carries_one(topology: str) -> bool:
    return Path(topology).is_file() and true_ending(topology) in (".parm7", ".top")


def _general(solute: Atoms, topology: str, solvent: str) -> ForceField:
    """For the chains alone. A template that fits a ligand's bonds may be another molecule's."""
    atoms = np.flatnonzero(solute.is_polymer | ~solute.is_polymer.any())
    amber, charmm = ([name] for name in GENERAL_FORCEFIELDS)
    if solute.is_nucleic.any():
        amber = [*(amber if solute.is_protein.any() else []), *_AMBER_NUCLEIC]
    found = _first_that_fits(solute.subset(atoms), topology, [amber, charmm], solvent)
    return replace(found, atoms=atoms)


def _first_that_fits(
    protein: Atoms, topology: str, choices: list[list[str]], solvent: str
) -> ForceField:
    reasons = []
    for files in choices:
        name = ", ".join(files)
        try:
            system = _matched_system(protein, files)
            water = None if solvent == "vacuum" else standard_solvent(solvent, protein, system)
            return ForceField(
                system, water, name, False, _local_xml_files(files), np.arange(len(protein))
            )
        except Exception as error:  # OpenMM raises plain exceptions too
            reasons.append(f"{name}: {reason(error)}")
    raise no_energy(
        f"No force field fits the solute in {topology} ({'; '.join(reasons)}). List OpenMM files"
        " that cover every residue in `energies: {forcefield: [...]}`, give the simulation's in"
        " `parameters`, or give energy `files`."
    )


def _matched_system(protein: Atoms, files: list[str]) -> openmm.System:
    """OpenMM matches residues by their elements and bonds, so names do not matter."""
    topology, particles = openmm_topology(protein)
    system = app.ForceField(*files).createSystem(topology, **_OPTIONS)
    in_order = particles == list(range(system.getNumParticles()))
    return system if in_order else _subsystem(system, particles)


def _local_xml_files(names: list[str]) -> list[str]:
    """Those that do not come with OpenMM, and what they include, found as OpenMM finds it."""
    files = [Path(name) for name in names if Path(name).is_file()]
    for file in files:  # which grows
        for include in ElementTree.parse(file).findall("Include"):
            places = file.parent / include.attrib["file"], Path(include.attrib["file"])
            found = [place.resolve() for place in places if place.is_file()]
            files += [place for place in found[:1] if place not in files]
    return list(map(str, files))


def _simulations_own(protein: Atoms, topology: str, files: list[str], solvent: str) -> ForceField:
    particles = protein.topology_indices.tolist()
    try:
        source, whole = _simulated_system(topology, files, solvent)
        _refuse_extra_charges(whole, particles)
    except Exception as error:  # OpenMM raises plain exceptions too
        raise no_energy(
            f"The force field in {', '.join(files)} cannot be used ({reason(error)})."
            f" {_cure(files, solvent)}"
        ) from None
    bonded = {frozenset((one.index, other.index)) for one, other in source.bonds()}
    heavy = protein.subset(protein.is_heavy)
    if max(particles) >= whole.getNumParticles() or not bonded.issuperset(
        map(frozenset, heavy.topology_indices[heavy.bonds].tolist())
    ):
        raise InputError(
            f"{files[0]} does not have the atoms of {topology} in their order. Give the files of"
            " one system."
        )
    system, water = _subsystem(whole, particles), None
    if solvent != "vacuum":  # a top has no radii of its own
        water = take_solvent(system) or standard_solvent(solvent, protein, system)
    name = ", ".join(Path(path).name for path in files)
    return ForceField(
        system, water, name, True, [*files, *included_files(files[0])], np.arange(len(protein))
    )


def _simulated_system(
    topology: str, files: list[str], solvent: str
) -> tuple[app.Topology, openmm.System]:
    """The whole system, water included."""
    options = {**_OPTIONS, "rigidWater": False}
    implicit = {"implicitSolvent": _SOLVENT_MODELS.get(solvent)}
    with ExitStack() as stack:

        def plain(path: str) -> str:
            """Files that are not packed keep their names, by which OpenMM tells their kinds."""
            if not is_packed(path):
                return path
            file = stack.enter_context(unpacked(path))
            return str(with_includes(file, Path(path).parent) if file.suffix == ".top" else file)

        match true_ending(files[0]):
            case ".parm7":
                source = app.AmberPrmtopFile(plain(files[0]))
                options |= implicit
            case ".top":
                source = app.GromacsTopFile(plain(files[0]))
            case _:
                source = app.CharmmPsfFile(plain(topology))
                options |= {**implicit, "params": app.CharmmParameterSet(*map(plain, files))}
    return source.topology, source.createSystem(**options)


def _refuse_extra_charges(system: openmm.System, particles: list[int]) -> None:
    """The prepared frames hold atoms alone, and an energy without the rest would be wrong."""
    if any(isinstance(force, openmm.DrudeForce) for force in system.getForces()):
        raise ValueError("it is polarisable, and smapflow does not keep Drude particles")
    kept = set(particles)
    sites = [site for site in range(system.getNumParticles()) if system.isVirtualSite(site)]
    if any(
        site not in kept and system.getVirtualSite(site).getParticle(0) in kept for site in sites
    ):
        raise ValueError("the solute has virtual sites, which smapflow does not keep")


def _cure(files: list[str], solvent: str) -> str:
    cures, copy = [], GENERAL_FORCEFIELDS[0]
    ending = true_ending(files[0]) if Path(files[0]).is_file() else ""
    if ending == ".parm7":
        cures += ["Set `solvent: obc2`, which takes any radii."] if solvent == "gbn2" else []
    elif ending == ".top":
        folders = " ".join(Path(path).parent.name.lower() for path in included_files(files[0]))
        copy = next((file for name, file in _OPENMM_COPIES.items() if name in folders), copy)
    else:
        copy = "charmm36.xml"
    cures += [
        f"To use OpenMM's own files instead, set `energies: {{forcefield: {copy}}}` and no"
        " `parameters`. Or give the solute's energies from your engine in `files`."
    ]
    return " ".join(cures)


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

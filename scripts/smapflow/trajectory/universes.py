"""Any topology as an MDAnalysis Universe, whichever library can read it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import MDAnalysis
import numpy as np
from MDAnalysis.lib.mdamath import triclinic_box
from MDAnalysis.topology.PDBParser import PDBParser

from smapflow.files.storage import FilePath
from smapflow.trajectory import gromacs
from smapflow.trajectory.formats import refusing, unpacked
from smapflow.trajectory.text_frames import pdb_timesteps
from smapflow.units import NM_PER_ANGSTROM

# Past 9,999 residues or 99,999 atoms OpenMM counts on from A000, where MDAnalysis reads 1 or stops.
_HEXADECIMAL = re.compile(
    rb"^((ATOM  |HETATM).{16}[A-F][\dA-F]{3}|CONECT.*[A-F][\dA-F]{4})", re.MULTILINE
)
_CHAMBER = re.compile(rb".*\n%FLAG CTITLE")


class _Atom(NamedTuple):
    """The fields are named as MDAnalysis names them."""

    names: str
    elements: str
    resnames: str
    resids: int
    icodes: str
    chainIDs: str


def open_universe(path: FilePath) -> Any:
    cure = (
        "Give a complete pdb, cif, gro, tpr, parm7, psf, h5 or xyz file, with that ending, or a top"
        " whose includes are beside it or in the GROMACS installation that GMXDATA names."
    )
    with refusing(path, "topology", cure), unpacked(path) as plain:
        match plain.suffix:
            case ".top":
                return gromacs.read_top(plain, Path(path).parent)
            case ".tpr":
                return _placed(*gromacs.read_tpr(plain))
            case ".h5":
                import mdtraj

                return from_mdtraj(mdtraj.load_frame(str(plain), 0))
            case ".cif":
                return from_openmm("PDBxFile", plain)
            case ".pdb" if _HEXADECIMAL.search(plain.read_bytes()):
                return from_openmm("PDBFile", plain)
            case ".pdb":
                universe = MDAnalysis.Universe(PDBParser(str(plain)).parse(), to_guess=())
                first = next(pdb_timesteps(plain))
                return universe.load_new(first.positions[None], dimensions=first.dimensions)
            case ".parm7" if _CHAMBER.match(plain.read_bytes()):
                return from_openmm("AmberPrmtopFile", plain)
        return MDAnalysis.Universe(str(plain), to_guess=())


def amber_box_angles(path: FilePath) -> list[float]:
    """Those of a parm7, which MDAnalysis skips. Right angles if the file has none."""
    from openmm import unit
    from openmm.app.internal.amber_file_parser import PrmtopLoader

    with unpacked(path) as plain:
        if plain.suffix != ".parm7" or not (parm7 := PrmtopLoader(str(plain))).getIfBox():
            return [90, 90, 90]
        angle, *_ = parm7.getBoxBetaAndDimensions()
    return 3 * [angle.value_in_unit(unit.degree)]


def from_mdtraj(trajectory: Any) -> Any:
    """The topology of an mdtraj Trajectory, at its first frame."""
    atoms = [
        _Atom(
            atom.name,
            atom.element.symbol,
            atom.residue.name,
            atom.residue.resSeq,
            "",
            (atom.residue.chain.chain_id or "").strip(),
        )
        for atom in trajectory.topology.atoms
    ]
    universe = _universe(atoms, trajectory.topology.bonds)
    vectors = trajectory[0].unitcell_vectors
    return _placed(universe, trajectory.xyz[:1], None if vectors is None else vectors[0])


def from_openmm(reader: str, path: Path) -> Any:
    """Read by the class of that name in `openmm.app`."""
    from openmm import app, unit

    file = getattr(app, reader)(str(path))
    atoms = [
        _Atom(
            atom.name,
            atom.element.symbol if atom.element else "",
            atom.residue.name,
            int(atom.residue.id) if atom.residue.id != "." else atom.residue.index + 1,
            atom.residue.insertionCode.strip(),
            atom.residue.chain.id.strip() if hasattr(file, "positions") else "",
        )
        for atom in file.topology.atoms()
    ]
    universe = _universe(atoms, file.topology.bonds())
    if not hasattr(file, "positions"):
        return universe
    models = range(file.getNumFrames())
    vectors = file.topology.getPeriodicBoxVectors()
    return _placed(
        universe,
        [file.getPositions(True, model).value_in_unit(unit.nanometer) for model in models],
        None if vectors is None else vectors.value_in_unit(unit.nanometer),
    )


def _universe(atoms: list[_Atom], bonds: Iterable[Any]) -> Any:
    """Each atom is its own residue here: residues are told by their labels later."""
    count = len(atoms)
    universe = MDAnalysis.Universe.empty(
        count, count, atom_resindex=np.arange(count), residue_segindex=np.zeros(count, int)
    )
    for name, values in zip(_Atom._fields, zip(*atoms, strict=True), strict=True):
        universe.add_TopologyAttr(name, list(values))
    universe.add_TopologyAttr("bonds", [(first.index, second.index) for first, second in bonds])
    return universe


def _placed(universe: Any, frames_nm: Any, vectors_nm: Any) -> Any:
    box = None if vectors_nm is None else triclinic_box(*np.array(vectors_nm) / NM_PER_ANGSTROM)
    frames = np.asarray(frames_nm) / NM_PER_ANGSTROM
    return universe.load_new(frames.astype(np.float32), order="fac", dimensions=box)

"""The simulation's own force field, on a toy dipeptide beside a charged solvent particle."""

import gzip
import re

import numpy as np
import pytest

from smapflow import InputError
from systems import PDB, energies_of, example_frames, prepared, recomputed, simulated, write_frames

NAMES = ["H", "N", "CA", "C", "N", "CA", "C", "SOD"]
RESIDUES = [1, 1, 1, 1, 2, 2, 2, 3]
CHARGES = [0.3, 0, 0, 0, 0, 0, -0.3, 1]
MASSES = {"H": 1.008, "N": 14.007, "C": 12.011, "S": 22.99}
POSITIONS = (
    np.array([[0.4, 0, 0], *([1.4 * n, 0.4 * (n % 2), 0] for n in range(1, 7)), [4, 5, 0]]) + 10
)
BONDS = [(n, n + 1) for n in range(6)]
STIFFNESS, REST = 100.0, 1.3  # kcal/mol/Å² as CHARMM has it, without the ½; Å


def by_hand():
    lengths = np.linalg.norm(np.diff(POSITIONS[:7], axis=0), axis=1)
    coulomb = 1389.35458 * CHARGES[0] * CHARGES[6] / np.linalg.norm(POSITIONS[0] - POSITIONS[6])
    return 4.184 * STIFFNESS * np.square(lengths - REST).sum() + coulomb


def write(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def charmm_files(folder):
    atoms = [
        f"{n + 1:8d} A    {RESIDUES[n]:<4d} TOY  {name:<4} X{name[0]}  "
        f" {CHARGES[n]:10.6f}{MASSES[name[0]]:14.4f}           0"
        for n, name in enumerate(NAMES)
    ]
    bonds = [
        "".join(f"{a + 1:8d}{b + 1:8d}" for a, b in BONDS[start : start + 4]) for start in (0, 4)
    ]
    empty = [
        line
        for name in ("NTHETA", "NPHI", "NIMPHI", "NDON", "NACC", "NNB")
        for line in (f"       0 !{name}", "", "")
    ]
    psf = write(
        folder / "toy.psf",
        "PSF",
        "",
        "       1 !NTITLE",
        "* toy",
        "",
        "       8 !NATOM",
        *atoms,
        "",
        "       6 !NBOND: bonds",
        *bonds,
        "",
        *empty,
        "       0       0 !NGRP",
        "",
    )
    return psf, write(
        folder / "toy.prm",
        "ATOMS",
        *(f"MASS {n} X{element} {mass}" for n, (element, mass) in enumerate(MASSES.items(), 1)),
        "BONDS",
        *(f"{pair} {STIFFNESS} {REST}" for pair in ("XH XN", "XN XC", "XC XC")),
        "NONBONDED",
        *(f"X{element} 0 0 1" for element in MASSES),
        "END",
    )


def gromacs_files(folder, bonds=BONDS):
    atoms = [
        f"{RESIDUES[n]:5d}TOY  {name:>5}{n + 1:5d}"
        + "".join(f"{x / 10:8.3f}" for x in POSITIONS[n])
        for n, name in enumerate(NAMES)
    ]
    return write(folder / "toy.gro", "toy", "8", *atoms, "5 5 5"), write(
        folder / "toy.top",
        "[ defaults ]\n1 2 yes 1 1\n[ atomtypes ]\nX 12 0 A 0.1 0\n[ moleculetype ]\ntoy 3\n["
        " atoms ]",
        *(
            f"{n + 1} X {RESIDUES[n]} TOY {name} 1 {CHARGES[n]} {MASSES[name[0]]}"
            for n, name in enumerate(NAMES)
        ),
        "[ bonds ]",
        *(f"{a + 1} {b + 1} 1 {REST / 10} {STIFFNESS * 2 * 418.4}" for a, b in bonds),
        "[ system ]\ntoy\n[ molecules ]\ntoy 1",
    )


@pytest.mark.parametrize("files", [charmm_files, gromacs_files])
def test_the_own_force_field_covers_the_protein_alone(tmp_path, files):
    topology, parameters = files(tmp_path)
    trajectory = write_frames(tmp_path / "toy.trr", POSITIONS[None])
    energies = recomputed(tmp_path, topology, trajectory, [0], parameters=[str(parameters)])
    assert energies.values[0] == pytest.approx(by_hand(), abs=0.01)
    assert energies.own_forcefield


def test_a_top_as_the_topology_brings_its_force_field(tmp_path):
    trajectory = write_frames(tmp_path / "toy.trr", POSITIONS[None])
    energies = recomputed(tmp_path, gromacs_files(tmp_path)[1], trajectory, [0])
    assert energies.values[0] == pytest.approx(by_hand(), abs=0.01)


def packed(path, folder):
    (folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    return folder / f"{path.name}.gz"


def test_a_packed_top_brings_its_force_field_and_finds_its_includes(tmp_path):
    top = gromacs_files(tmp_path)[1]
    top.rename(tmp_path / "all.itp")
    top.write_text('#include "all.itp"\n')
    trajectory = write_frames(tmp_path / "toy.trr", POSITIONS[None])
    energies = recomputed(tmp_path, packed(top, tmp_path), trajectory, [0])
    assert energies.values[0] == pytest.approx(by_hand(), abs=0.01)


def test_a_packed_parm7_brings_its_force_field(reference, tmp_path):
    plain = reference / "trpzip2" / "trpzip2.parm7"
    expected, found = (
        energies_of(simulated(tmp_path, path, plain.with_suffix(".nc"), stop=3))
        for path in (plain, packed(plain, tmp_path))
    )
    assert found.own_forcefield and found.values == pytest.approx(expected.values)


def test_an_openmm_log_joins_its_dcd_on_time(tmp_path):
    import openmm
    from openmm import app

    structure = app.PDBFile(str(PDB))
    system = app.ForceField("amber14/protein.ff14SB.xml").createSystem(structure.topology)
    platform = openmm.Platform.getPlatformByName("Reference")
    simulation = app.Simulation(
        structure.topology, system, openmm.VerletIntegrator(0.0005), platform
    )
    simulation.context.setPositions(structure.positions)
    dcd, log = tmp_path / "run.dcd", str(tmp_path / "run.csv")
    simulation.reporters = [
        app.DCDReporter(str(dcd), 10),
        app.StateDataReporter(log, 5, step=True, time=True, potentialEnergy=True, totalEnergy=True),
    ]
    simulation.step(50)
    simulation.reporters.clear()
    read = energies_of(simulated(tmp_path, PDB, dcd), files=[[log]])
    np.testing.assert_allclose(
        read.values, recomputed(tmp_path, PDB, dcd, range(5)).values, atol=0.05
    )


def test_parameters_of_another_molecule_are_refused(tmp_path):
    topology, parameters = gromacs_files(tmp_path, [*BONDS[:4], (4, 6), (5, 6)])
    with pytest.raises(InputError, match=r"toy\.top does not have the atoms of .*toy\.gro"):
        recomputed(tmp_path, topology, topology, [0], parameters=[str(parameters)])


def test_a_molecule_that_no_force_field_fits_is_refused(tmp_path):
    topology, _ = gromacs_files(tmp_path)
    with pytest.raises(InputError, match="No force field fits"):
        recomputed(tmp_path, topology, topology, [0], forcefield=["amber99sb.xml"])


def test_without_hydrogens_the_message_says_what_is_needed(tmp_path):
    is_heavy = prepared(tmp_path, PDB, PDB)[0].protein.is_heavy
    with pytest.raises(InputError, match=r"no hydrogens\. Give files with all atoms, or"):
        recomputed(
            tmp_path, PDB, write_frames(tmp_path / "heavy.xtc", example_frames(2)[:, is_heavy]), [0]
        )


@pytest.mark.parametrize("solvent", ["vacuum", "obc2", "gbn2"])
def test_a_named_force_field_equals_openmm_on_the_file_whatever_the_atom_order(tmp_path, solvent):
    import openmm
    from openmm import app

    structure = app.PDBFile(str(PDB))
    files = ["amber99sbildn.xml"] + [f"implicit/{solvent}.xml"] * (solvent != "vacuum")
    context = openmm.Context(
        app.ForceField(*files).createSystem(structure.topology),
        openmm.VerletIntegrator(1),
        openmm.Platform.getPlatformByName("Reference"),
    )
    context.setPositions(structure.positions)
    atoms = [line for line in PDB.read_text().splitlines() if line.startswith("ATOM")]
    reordered = write(tmp_path / "late.pdb", *sorted(atoms, key=lambda line: line[77] == "H"))
    energies = recomputed(
        tmp_path, reordered, reordered, [0], forcefield=files[:1], solvent=solvent
    )
    assert energies.values[0] == pytest.approx(
        context.getState(energy=True).getPotentialEnergy()._value, abs=0.05
    )


def test_local_files_and_their_includes_are_recorded(tmp_path):
    (tmp_path / "ff").mkdir()
    inner = write(
        tmp_path / "ff" / "inner.xml", '<ForceField><Include file="amber99sb.xml"/></ForceField>'
    )
    outer = write(
        tmp_path / "ff" / "outer.xml", '<ForceField><Include file="inner.xml"/></ForceField>'
    )
    energies = recomputed(tmp_path, PDB, PDB, [0], forcefield=[str(outer), "tip3p.xml"])
    assert energies.files_read == [str(outer), str(inner)]
    assert (
        energies.values == recomputed(tmp_path, PDB, PDB, [0], forcefield=["amber99sb.xml"]).values
    )


@pytest.mark.parametrize("rule", [1, 2, 3])
def test_a_top_from_the_gromacs_library_with_any_mixing_rule(tmp_path, monkeypatch, rule):
    structure, top = gromacs_files(tmp_path)
    molecule = top.read_text()[top.read_text().index("[ moleculetype ]") :]
    sigma, epsilon = 0.5, 2.0
    shape = (
        f"{4 * epsilon * sigma**6} {4 * epsilon * sigma**12}" if rule == 1 else f"{sigma} {epsilon}"
    )
    (tmp_path / "gmx" / "top").mkdir(parents=True)
    library = write(
        tmp_path / "gmx" / "top" / "toy.itp",
        f"[ defaults ]\n1 {rule} yes 0 1\n[ atomtypes ]\nX 12 0 A {shape}",
    )
    write(top, '#include "toy.itp"', molecule)
    monkeypatch.setenv("GMXDATA", str(tmp_path / "gmx"))
    energies = recomputed(tmp_path, structure, structure, [0], parameters=[str(top)])
    sixths = np.array(
        [
            (10 * sigma / np.linalg.norm(POSITIONS[a] - POSITIONS[b])) ** 6
            for b in range(7)
            for a in range(b - 3)
        ]
    )
    assert energies.values[0] == pytest.approx(
        by_hand() + 4 * epsilon * (sixths**2 - sixths).sum(), abs=0.01
    )
    assert energies.files_read == [str(top), str(library)]


def test_a_list_of_files_covers_a_glycopeptide(reference, tmp_path):
    folder = reference / "field" / "two_forcefield_files"
    files = ["amber14-all.xml", "amber14/GLYCAM_06j-1.xml"]
    energies = recomputed(tmp_path, folder / "glyco.pdb", folder / "r.dcd", [0], forcefield=files)
    assert energies.values[0] == pytest.approx(2144.93, abs=0.01)


def advised(refusal):
    return [re.search(r"forcefield: (\S+)}` and no `parameters`", str(refusal.value))[1]]


@pytest.mark.parametrize(
    ("case", "reason"),
    [("top_amber19sb", "for cmap: 11, 13, 15, 31, 33"), ("top_virtual_hydrogens", "1 7 2")],
)
def test_a_top_that_openmm_cannot_read_gets_a_cure_that_works(reference, tmp_path, case, reason):
    folder = reference / "field" / case
    simulation = simulated(tmp_path, folder / "p.gro", folder / "md.xtc")
    with pytest.raises(InputError, match=rf"topol\.top cannot be used .*{reason}") as refusal:
        energies_of(simulation, parameters=[str(folder / "topol.top")])
    energies, expected = (
        energies_of(simulation, forcefield=advised(refusal)),
        np.loadtxt(folder / "expected.txt"),
    )
    np.testing.assert_allclose(energies.values, expected, rtol=0.04)
    assert np.corrcoef(energies.values, expected)[0, 1] > 0.99


def test_gbn2_on_a_parm7s_radii_gets_cures_that_work(reference, tmp_path):
    folder = reference / "trpzip2"
    simulation = simulated(tmp_path, folder / "trpzip2.parm7", folder / "trpzip2.nc", stop=50)
    with pytest.raises(InputError, match=r"for neck lookup\)\. Set `solvent: obc2`") as refusal:
        energies_of(simulation, solvent="gbn2")
    gbn2 = energies_of(simulation, solvent="gbn2", forcefield=advised(refusal))
    assert np.corrcoef(gbn2.values, energies_of(simulation, solvent="obc2").values)[0, 1] > 0.8


def test_a_top_takes_an_implicit_solvent(reference, tmp_path):
    folder = reference / "complex"
    simulation = simulated(tmp_path, folder / "com.tpr", folder / "com_traj.xtc")
    own = energies_of(simulation, [0], parameters=[str(folder / "topol.top")], solvent="gbn2")
    # The top is ff14SB too.
    assert own.values == pytest.approx(energies_of(simulation, [0], solvent="gbn2").values, abs=0.1)

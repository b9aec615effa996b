"""Molecules other than a lone protein: complexes, nucleic acids and beads."""

import re
from dataclasses import replace

import MDAnalysis
import numpy as np
import pytest
import yaml
from MDAnalysis.lib.distances import apply_PBC

from smapflow import InputError, Study
from smapflow.trajectory.selection import mapping_space, mappings_to_compare, select
from systems import PDB, centred, energies_of, example_frames, prepared, simulated, write_frames

BOX = [45, 45, 45, 60, 60, 90]
HOLO = "protein or resname ROH 0LB CA"
# GROMACS 2026.3, by `mdrun -rerun` on the solute alone, with plain cut-offs of 8 nm.
ENGINE = [
    -4307.750, -4034.855, -3855.242, -4192.164, -4005.070, -3930.699,
    -4326.246, -4139.059, -4087.191, -4041.457, -4130.629,
]  # fmt: skip


@pytest.fixture
def complex_(tmp_path):
    """The example with a bound ion and ligand, a far ion and water, wrapped at random."""
    frame = example_frames(1)[0]
    right, left = frame[frame[:, 0].argmax()], frame[frame[:, 0].argmin()]
    step = np.array([1, 0, 0])
    others = [
        ("CA", "CA", 11, right + 2 * step),
        *(
            (name, "SAM", 12, left - (2.5 + 1.45 * n) * step)
            for n, name in enumerate(["N", "CA", "C"])
        ),
        ("H1", "SAM", 12, left - 5.4 * step + [0, 1.1, 0]),
        ("CA", "CA", 13, frame.mean(axis=0) + np.array([0, 22, 0])),
        ("O", "HOH", 14, right + np.array([2, 2.4, 0])),
    ]
    lines = [
        f"HETATM 9999  {name:<3} {residue:<3}  {number:4d}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00\n"
        for name, residue, number, (x, y, z) in others
    ]
    protein = prepared(tmp_path, PDB, PDB)[0].protein.pdb(frame)
    (tmp_path / "holo.pdb").write_text(protein.replace("END\n", "".join(lines)))
    whole = np.array([*frame, *(other[3] for other in others)], np.float32)
    return tmp_path / "holo.pdb", wrapped(tmp_path, whole, BOX), whole


def wrapped(folder, positions, box, count=12):
    shifts = np.random.default_rng(0).uniform(0, box[0], (count, 1, 3))
    frames = np.array([apply_PBC(positions + shift, box) for shift in shifts])
    return write_frames(folder / "wrapped.trr", frames, box=box)


def heavy_atoms(result):
    return result.protein.subset(result.protein.is_heavy)


def advised(result):
    (line,) = re.findall(r"`(solute: .*?)`", " ".join(result.notes))
    return yaml.safe_load(line)["solute"]


@pytest.mark.parametrize("first", [None, "protein or resid 11"])
def test_the_note_gives_a_line_that_takes_just_what_is_bound(tmp_path, complex_, first):
    *files, whole = complex_
    line = advised(prepared(tmp_path, *files, solute=first)[0])
    result, coordinates = prepared(tmp_path, *files, solute=line)
    assert result.left_out == {"CA": 1, "HOH": 1}
    assert not result.bound and not result.notes
    expected = whole[None, heavy_atoms(result).topology_indices]
    assert np.abs(centred(coordinates) - centred(expected)).max() < 0.01


def test_no_ion_or_ligand_is_protein(tmp_path, complex_):
    holo = heavy_atoms(prepared(tmp_path, *complex_[:2], solute="protein or resid 11 12")[0])
    assert len(holo) == 81 and set(holo.chains[:77]) == {"A"} and "A" not in holo.chains[77:]
    assert select(holo, "protein")[0].tolist() == list(range(77))
    assert len(select(holo, "backbone")[0]) == 40
    compared = mappings_to_compare(holo, mapping_space(holo, None, None, None), {})
    assert {name: len(atoms) for name, atoms in compared.items()} == {"calpha": 10, "backbone": 40}


def test_hydrogens_follow_their_heavy_atoms(tmp_path, complex_):
    result, _ = prepared(tmp_path, *complex_[:2], solute="(protein or resname SAM) and not name H*")
    assert len(result.protein) == 138 + 4


def test_water_is_dropped_and_a_wandering_ion_is_named(tmp_path, complex_):
    result, _ = prepared(tmp_path, *complex_[:2], solute="all")
    assert result.left_out == {"HOH": 1}
    assert re.search("takes water, .* Out of contact .*:CA13\\.", " ".join(result.notes))


@pytest.mark.parametrize(
    ("solute", "message"),
    [
        ("resname LIG", "takes no molecule .* SAM"),
        ("resname HOH CA", "takes no molecule other than water and ions"),
        ("name CA", "only a part of A:GLY1"),
        ("protien", "cannot be applied to .*holo.pdb"),
    ],
)
def test_a_useless_solute_is_refused(tmp_path, complex_, solute, message):
    with pytest.raises(InputError, match=message):
        prepared(tmp_path, *complex_[:2], solute=solute)


def test_a_trajectory_that_lacks_the_ligand_is_refused(tmp_path, complex_):
    apo = write_frames(tmp_path / "apo.xtc", example_frames(2))
    assert "give trajectories that hold them" in prepared(tmp_path, complex_[0], apo)[0].notes[-1]
    with pytest.raises(InputError, match=r"apo\.xtc holds only 138 .*SAM12"):
        prepared(tmp_path, complex_[0], apo, solute="protein or resname SAM")


def test_a_universe_takes_a_solute(complex_):
    study = Study(
        MDAnalysis.Universe(complex_[0]), temperature=300, solute="protein or resid 11 12"
    )
    assert len(study.atoms) == 81


def test_a_general_force_field_covers_the_chains_and_says_so(tmp_path, complex_):
    run = write_frames(tmp_path / "one.trr", complex_[2][None])
    holo, apo = (
        energies_of(simulated(tmp_path, complex_[0], run, solute=solute))
        for solute in ("protein or resname SAM", None)
    )
    assert holo.values == pytest.approx(apo.values)
    assert "SAM, but the energy lacks them" in holo.notes[0] and not apo.notes


def test_the_energy_of_a_complex_is_the_engines(reference, tmp_path):
    folder = reference / "complex"
    simulation = simulated(tmp_path, folder / "com.tpr", folder / "com_traj.xtc", solute=HOLO)
    assert simulation.heavy.shape[1] == 967 + 12 + 1
    energies = energies_of(simulation, parameters=[str(folder / "topol.top")])
    np.testing.assert_allclose(energies.values, ENGINE, atol=0.1, rtol=0)


def test_rna_is_made_whole_and_has_an_energy(reference, tmp_path):
    from openmm import Context, Platform, VerletIntegrator, app

    pdb = reference / "rna" / "sample1.pdb"
    whole = prepared(tmp_path, pdb, pdb, solute="nucleic")[0].protein
    simulation = simulated(tmp_path, pdb, wrapped(tmp_path, whole.positions, [80] * 3 + BOX[3:], 2))
    rna = whole.subset(whole.is_heavy)
    assert np.abs(centred(simulation.heavy) - centred(rna.positions[None])).max() < 0.01
    assert len(select(rna, "nucleic")[0]) == 1499 and set(rna.chains) == {"A"}
    compared = mappings_to_compare(rna, mapping_space(rna, None, None, None), {})
    assert {name: len(each) for name, each in compared.items()} == {"trace": 71, "backbone": 425}

    # OpenMM finds the bonds by the standard names.
    standard = np.array([name[1] for name in whole.residue_names])
    text = replace(whole, residue_names=standard).pdb()
    for old, new in {"2HO'": "HO2'", " H5T": "HO5'", " H3T": "HO3'", "1H2'": " H2'"}.items():
        text = text.replace(old, new)
    (tmp_path / "standard.pdb").write_text(text)
    file = app.PDBFile(str(tmp_path / "standard.pdb"))
    system = app.ForceField("amber14-all.xml").createSystem(file.topology)
    context = Context(system, VerletIntegrator(1), Platform.getPlatformByName("Reference"))
    context.setPositions(file.positions)
    expected = context.getState(energy=True).getPotentialEnergy()._value
    energies = energies_of(simulation, [0])
    assert energies.values[0] == pytest.approx(expected, abs=0.5)
    assert "solvent: gbn2" in energies.notes[0]


def test_martini_chains_are_made_whole_and_checked(reference, tmp_path):
    gro = reference / "martini" / "girk.gro"
    simulation = simulated(tmp_path, gro, gro.with_suffix(".xtc"))
    beads, frame = simulation.atoms, simulation.heavy[-1]
    assert len(beads) == beads.is_bead.sum() == 2956 and beads.is_trace.sum() == 1284
    assert np.unique(beads.chains, return_counts=True)[1].tolist() == [739] * 4
    _, mended = prepared(tmp_path, gro, wrapped(tmp_path, frame, [220] * 3 + [90] * 3))
    assert np.abs(centred(mended) - centred(frame[None])).max() < 0.01
    shuffled = np.random.default_rng(0).permutation(frame)
    with pytest.raises(InputError, match="not in the order of"):
        prepared(tmp_path, gro, wrapped(tmp_path, shuffled, [220] * 3 + [90] * 3))
    with pytest.raises(InputError, match=r"coarse-grained.*observable: structure.*mappings: false"):
        energies_of(simulation)


def test_a_chain_of_alpha_carbons_is_no_calcium(tmp_path):
    protein = prepared(tmp_path, PDB, PDB)[0].protein
    trace = protein.subset(protein.is_trace)
    (tmp_path / "trace.pdb").write_text(trace.pdb())
    result, mended = prepared(
        tmp_path, tmp_path / "trace.pdb", wrapped(tmp_path, trace.positions, BOX)
    )
    assert result.protein.is_bead.all() and result.protein.is_trace.all()
    assert np.abs(centred(mended) - centred(trace.positions[None])).max() < 0.01


@pytest.mark.parametrize(("count", "sites"), [(10, 3), (77, 9)])
def test_atoms_without_names_have_a_default_size(count, sites):
    atoms = Study.from_arrays(example_frames(3)[:, :count], temperature=300).results.atoms
    assert mapping_space(atoms, None, None, None).sites == sites

"""Bonds and residues come from the file where it has them, and the trajectory has the last word."""

from dataclasses import replace

import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.distances import distance_array
from openmm import app, unit
from scipy.sparse.csgraph import minimum_spanning_tree

from smapflow import InputError, progress
from smapflow.trajectory.images import closest_contacts
from smapflow.trajectory.prepare import prepare_structure
from smapflow.trajectory.topology import read_topology
from systems import PDB, example_frames, prepared, write_frames

FRAMES = example_frames(6)
PROTEIN = read_topology(PDB).protein


def atom(protein, residue, name):
    return np.flatnonzero((protein.residue_numbers == residue) & (protein.names == name))[0]


def bond_set(protein):
    return set(map(tuple, protein.bonds.tolist()))


def written(path, protein, positions, *conect):
    records = "".join(f"CONECT{first + 1:5d}{second + 1:5d}\n" for first, second in conect)
    path.write_text(protein.pdb(positions).replace("END\n", records + "END\n"))
    return path


def placed(positions, moved, anchor, distance):
    """With one atom at that distance from another, on the line between them."""
    direction = positions[moved] - positions[anchor]
    changed = positions.copy()
    changed[moved] = positions[anchor] + distance * direction / np.linalg.norm(direction)
    return changed


def flawed(moved, anchor, distance):
    return placed(FRAMES[0], atom(PROTEIN, *moved), atom(PROTEIN, *anchor), distance)


def with_a_gap():
    shift = flawed((6, "N"), (5, "C"), 2.2) - FRAMES[0]
    return FRAMES[0] + shift.sum(axis=0) * (PROTEIN.residue_numbers > 5)[:, None]


@pytest.mark.parametrize(
    "positions",
    [
        pytest.param(flawed((2, "O"), (3, "O"), 1.7), id="clash between residues"),
        pytest.param(flawed((10, "OXT"), (10, "O"), 1.6), id="clash within a residue"),
        pytest.param(flawed((2, "OH"), (9, "HH2"), 0.8), id="clash with a hydrogen"),
        pytest.param(flawed((3, "CG"), (3, "CB"), 2.1), id="stretched side chain"),
        pytest.param(with_a_gap(), id="stretched peptide bond"),
    ],
)
def test_a_flaw_in_the_starting_structure_changes_no_bond(tmp_path, positions):
    start = written(tmp_path / "start.pdb", PROTEIN, positions)
    assert bond_set(read_topology(start).protein) != bond_set(PROTEIN)
    result, _ = prepared(tmp_path, start, write_frames(tmp_path / "run.xtc", FRAMES))
    assert bond_set(result.protein) == bond_set(PROTEIN)
    np.testing.assert_array_equal(result.protein.residues, PROTEIN.residues)


def test_a_ligand_that_clashes_at_the_start_is_not_attached(tmp_path):
    tip = atom(PROTEIN, 2, "OH")
    outward = FRAMES[0, tip] - FRAMES[0].mean(axis=0)
    ligand = FRAMES[0, tip] + np.outer([1.5, 3.0], outward / np.linalg.norm(outward))
    lines = [
        f"HETATM 9999  C{number}  LIG B   1    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00\n"
        for number, (x, y, z) in enumerate(ligand)
    ]
    start = tmp_path / "start.pdb"
    start.write_text(PROTEIN.pdb(FRAMES[0]).replace("END\n", "".join(lines)))
    assert len(read_topology(start).protein) == len(PROTEIN) + 2
    with_ligand = np.array([[*frame, *(ligand + 40)] for frame in FRAMES])
    for frames in (with_ligand, FRAMES, FRAMES[:, PROTEIN.is_heavy]):
        result, coordinates = prepared(tmp_path, start, write_frames(tmp_path / "a.trr", frames))
        np.testing.assert_allclose(coordinates, FRAMES[:, PROTEIN.is_heavy], atol=1e-4)
        assert result.left_out == {"LIG": 1}


def test_an_unminimised_first_frame_is_named_as_such(tmp_path):
    frames = np.array(
        [placed(FRAMES[0], atom(PROTEIN, 2, "OH"), atom(PROTEIN, 2, "CZ"), 2.3), *FRAMES]
    )
    path = write_frames(tmp_path / "run.xtc", frames)
    with pytest.raises(InputError, match="Skip it with `start: 1`"):
        prepared(tmp_path, PDB, path)
    assert len(prepared(tmp_path, PDB, path, start=1)[1]) == 6


def test_any_two_atoms_that_swap_places_are_refused(tmp_path):
    for first, second in [("OG1", "CG2"), ("C", "O"), ("HA", "HB"), ("N", "CB")]:
        order, pair = np.arange(len(PROTEIN)), [atom(PROTEIN, 6, name) for name in (first, second)]
        order[pair] = pair[::-1]
        with pytest.raises(InputError, match="not in the order of"):
            prepared(tmp_path, PDB, write_frames(tmp_path / "run.xtc", FRAMES[:, order]))


def dimer(length):
    """Two chains whose outermost atoms are made sulphurs that far apart, and those two atoms."""
    one = PROTEIN.subset(PROTEIN.is_heavy)
    offsets = one.positions - one.positions.mean(axis=0)
    tip = np.linalg.norm(offsets, axis=1).argmax()
    outward = offsets[tip] / np.linalg.norm(offsets[tip])
    one.names[tip], one.elements[tip] = "SG", "S"
    one.positions[tip] += 0.4 * outward
    other = replace(
        one,
        positions=2 * one.positions[tip] + length * outward - one.positions,
        chains=np.full(len(one), "B"),
        bonds=one.bonds + len(one),
    )
    joined = {
        name: np.concatenate([values, vars(other)[name]]) for name, values in vars(one).items()
    }
    return replace(one, **joined), (tip, tip + len(one))


@pytest.mark.parametrize("is_stated", [False, True])
@pytest.mark.parametrize(
    ("start", "simulated"), [(2.7, 2.05), (3.4, 2.05), (2.05, 3.6), (3.4, 3.6)]
)
def test_the_trajectory_decides_disulphides(tmp_path, is_stated, start, simulated):
    protein, bridge = dimer(start)
    topology = written(tmp_path / "start.pdb", protein, protein.positions, *[bridge] * is_stated)
    frames = np.array([dimer(simulated)[0].positions + shift for shift in range(3)])
    result, _ = prepared(tmp_path, topology, write_frames(tmp_path / "run.xtc", frames))
    assert bond_set(result.protein) == bond_set(protein) | ({bridge} if simulated < 3 else set())
    is_overruled = (is_stated or start < 2.5) != (simulated < 3)
    assert any("onded in the trajectory" in note for note in result.notes) == is_overruled


def test_a_structure_alone_keeps_its_stated_links_but_not_stale_ones(tmp_path):
    protein, bridge = dimer(2.9)
    path = written(tmp_path / "a.pdb", protein, protein.positions, bridge, (0, 100))
    assert bond_set(prepare_structure(path).protein) == bond_set(protein) | {bridge}


@pytest.mark.parametrize(
    ("folder", "topology", "trajectory"),
    [
        ("long_disulphide", "start.pdb", "run.dcd"),
        ("gro_insertion_code", "c.gro", "md.xtc"),
        ("start_clash_tpr", "em.tpr", "md.xtc"),
    ],
)
def test_tamapin_has_one_chemistry(tmp_path, reference, folder, topology, trajectory):
    paths = [reference / "field" / folder / name for name in (topology, trajectory)]
    protein = prepared(tmp_path, *paths)[0].protein
    assert protein.residues.max() + 1 == 31
    assert len(protein.bonds) == 469
    assert (protein.elements[protein.bonds] == "S").all(axis=1).sum() == 3


@pytest.mark.parametrize(
    ("path", "heavy_atoms"),
    [
        ("field/start_clash_tpr/em.tpr", 230),
        ("trpcage_solvated/system.tpr", 148),
        ("trpcage_opls/system.tpr", 148),
        ("complex/com.tpr", 967),
    ],
)
def test_a_tpr_is_in_angstroms_and_has_a_box(reference, path, heavy_atoms):
    protein = prepare_structure(reference / path).protein
    heavy = protein.subset(protein.is_heavy)
    lengths = np.linalg.norm(np.subtract(*heavy.positions[heavy.bonds.T]), axis=1)
    assert len(heavy) == heavy_atoms
    assert 1.1 < lengths.min() < lengths.max() < 2.4
    assert read_topology(reference / path).box[:3].min() > 20


@pytest.mark.parametrize("ending", ["gro", "pdb"])
def test_neighbours_with_one_name_and_number_stay_two_residues(tmp_path, ending):
    universe = MDAnalysis.Universe(PDB)
    universe.residues[5:8].resnames, universe.residues[5:8].resids = "THR", 6
    universe.atoms.write(tmp_path / f"shared.{ending}")
    protein = read_topology(tmp_path / f"shared.{ending}").protein
    np.testing.assert_array_equal(protein.residues, PROTEIN.residues)


def test_a_ligand_whose_atoms_share_names_stays_one_residue(tmp_path):
    lines = [
        f"HETATM 9999  {name:<3} LIG B   1    {60 + 1.4 * place:8.3f}   0.000   0.000  1.00  0.00\n"
        for place, name in enumerate("CCOCO")
    ]
    (tmp_path / "a.pdb").write_text(PROTEIN.pdb().replace("END\n", "".join(lines)))
    assert read_topology(tmp_path / "a.pdb").left_out() == {"LIG": 1}


def test_openmm_counts_residues_in_hexadecimal(tmp_path):
    """The protein's numbers cross 9,999, and water and salt follow it."""
    file = app.PDBFile(str(PDB))
    topology, chain = file.topology, file.topology.addChain("B")
    others = [("HOH", "O", "O")] * 3 + [("NA", "NA", "Na")] * 2
    for residue, name, element in others:
        topology.addAtom(
            name, app.Element.getBySymbol(element), topology.addResidue(residue, chain)
        )
    for number, residue in enumerate(topology.residues(), 9996):
        residue.id = str(number) if number < 10_000 else f"{number - 10_000 + 0xA000:X}"
    positions = np.concatenate([FRAMES[0], 60 + 5 * np.arange(15).reshape(5, 3)])
    app.PDBFile.writeFile(
        topology, positions * unit.angstrom, str(tmp_path / "a.pdb"), keepIds=True
    )
    assert "GLY AA005" in (tmp_path / "a.pdb").read_text()
    found = read_topology(tmp_path / "a.pdb")
    np.testing.assert_array_equal(found.protein.residue_numbers, PROTEIN.residues + 9996)
    assert found.left_out() == {"HOH": 3, "NA": 2}


def test_hexadecimal_serials_in_conect_records_do_not_stop_a_pdb(tmp_path):
    text = PROTEIN.pdb().replace("END\n", "CONECTA0000A0001\nEND\n")
    text = text.replace("ATOM    137", "ATOM  A0000").replace("ATOM    138", "ATOM  A0001")
    (tmp_path / "a.pdb").write_text(text)
    assert bond_set(read_topology(tmp_path / "a.pdb").protein) == bond_set(PROTEIN)


def xyz(path, names, positions):
    rows = [f"{name} {x} {y} {z}" for name, (x, y, z) in zip(names, positions, strict=True)]
    path.write_text("\n".join([str(len(rows)), "", *rows, ""]))
    return path


@pytest.mark.parametrize("bead", ["HIS", "HSD", "HYP", "HIE", "H", "HEM", "H1"])
def test_a_bead_is_no_hydrogen(tmp_path, bead):
    path = xyz(tmp_path / "a.xyz", ["ALA", bead] * 5, FRAMES[0, PROTEIN.names == "CA"])
    assert prepared(tmp_path, path, path)[1].shape == (1, 10, 3)


@pytest.mark.parametrize("names", [PROTEIN.names, PROTEIN.elements])
def test_the_hydrogens_of_an_atomistic_xyz_are_dropped(tmp_path, names):
    topology = read_topology(xyz(tmp_path / "a.xyz", names, FRAMES[0]))
    np.testing.assert_array_equal(
        topology.protein.topology_indices, np.flatnonzero(PROTEIN.is_heavy)
    )


@pytest.mark.parametrize("box", [[150, 160, 170, 90, 90, 90], [170, 170, 170, 60, 60, 90]])
@pytest.mark.parametrize("seed", range(5))
def test_chains_apart_are_linked_by_the_shortest_tree(box, seed):
    box, one = np.array(box, np.float32), FRAMES[0, PROTEIN.names == "CA"]
    chains = one + np.random.default_rng(seed).uniform(-200, 200, (8, 1, 3)).astype(np.float32)
    positions = np.concatenate(chains)
    distances = distance_array(positions, positions, box)
    contacts = closest_contacts(list(np.arange(80).reshape(8, 10)), positions, box)
    shortest = minimum_spanning_tree(distances.reshape(8, 10, 8, 10).min(axis=(1, 3))).sum()
    assert sum(distances[each.atom, each.partner] for each in contacts) == pytest.approx(shortest)
    order = [0, *(each.molecule for each in contacts)]
    assert all(each.partner // 10 in order[: n + 1] for n, each in enumerate(contacts))


def test_preparing_logs_its_progress(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0)
    paths = [write_frames(tmp_path / f"{run}.xtc", FRAMES) for run in range(2)]
    with caplog.at_level("INFO"):
        prepared(tmp_path, PDB, *paths)
    assert "7 of 12 frames" in caplog.text

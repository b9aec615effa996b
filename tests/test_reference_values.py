"""Agreement with what other programs give on public data."""

import json

import numpy as np
import pytest

import oracle
from smapflow import InputError, MappingEntropy, MappingGeometry
from smapflow.files.mapping_files import read_mappings
from smapflow.surrogate.graph import protein_graph
from smapflow.trajectory.prepare import prepare_structure
from systems import energies_of, prepared, recomputed, simulated

SYSTEMS = {
    "tamapin": ("6d93.gro", "heavy_100frames.xyz", "energies_100frames.txt"),
    "trpcage_solvated": ("protein.gro", "protein.xtc", "protein_energies.txt"),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_case_of_excogito(reference, tmp_path, name):
    topology, trajectory, energies = (reference / name / file for file in SYSTEMS[name])
    expected = json.loads((reference / "expected.json").read_text())[name]
    _, coordinates = prepared(tmp_path, topology, trajectory)
    assert len(expected["cases"]) >= 4
    for case in expected["cases"]:
        cuts = {"clusters": case.get("clusters"), "cut_distance": case.get("cut_distance_angstrom")}
        atoms = expected["mappings"][case["mapping"]]
        if "kl" in case:
            weights = np.loadtxt(reference / name / "probabilities_100frames.txt")
            # EXCOGITO takes the file's rounded probabilities as they are, and we normalise them.
            divergence = MappingEntropy(coordinates, probabilities=weights, **cuts)(atoms)
            assert divergence * weights.sum() == pytest.approx(case["kl"], abs=1e-6)
        else:
            smap = MappingEntropy(coordinates, np.loadtxt(energies), 300, **cuts)(atoms)
            assert smap * oracle.GAS_CONSTANT * 300**2 == pytest.approx(
                case["half_variance"], rel=1e-6
            )


def test_geometry_of_mappings(reference, tmp_path):
    folder = reference / "tamapin"
    expected = json.loads((reference / "expected.json").read_text())["tamapin"][
        "geometry_of_four_mappings_on_frame_0"
    ]
    result, coordinates = prepared(
        tmp_path, folder / "heavy_100frames.xyz", folder / "heavy_100frames.xyz"
    )
    mappings = read_mappings(folder / "four_mappings.txt", result.protein)
    geometry = MappingGeometry(coordinates[0])
    assert geometry.coordination == pytest.approx(expected["coordination"], rel=1e-6)
    assert [geometry.norm(atoms) ** 2 for atoms in mappings] == pytest.approx(
        expected["squared_norms"], rel=1e-6
    )
    np.testing.assert_allclose(geometry.distances(mappings), expected["distances"], atol=2e-6)
    (a, b), distance = expected["squared_norms"][:2], expected["distances"][0][1]
    assert geometry.cosines(mappings)[0, 1] == pytest.approx(
        (a + b - distance**2) / (2 * (a * b) ** 0.5), rel=1e-5
    )


def test_trpcage_energies_whatever_the_threads(reference, tmp_path):
    folder = reference / "trpcage_solvated"
    one, three = (
        recomputed(tmp_path, folder / "protein.gro", folder / "protein.xtc", range(1001), n)
        for n in (1, 3)
    )
    np.testing.assert_allclose(one.values, np.loadtxt(folder / "protein_energies.txt"), atol=0.05)
    np.testing.assert_array_equal(one.values, three.values)
    assert "ff14SB" in one.source and not one.own_forcefield


def test_parts_in_solvent_equal_the_protein_trajectory(reference, tmp_path):
    folder = reference / "trpcage_solvated"
    energies = np.loadtxt(folder / "protein_energies.txt")[:301]
    _, whole = prepared(tmp_path, folder / "protein.gro", folder / "protein.xtc")
    result, joined = prepared(
        tmp_path, folder / "system.tpr", [folder / f"part{n}.xtc" for n in (1, 2, 3)]
    )
    np.testing.assert_allclose(result.frames.times, 100 * np.arange(301))
    alphas = np.flatnonzero(result.protein.names[result.protein.is_heavy] == "CA")
    assert MappingEntropy(joined, energies, 310)(alphas) == pytest.approx(
        MappingEntropy(whole[:301], energies, 310)(alphas)
    )
    assert result.left_out == {"K+": 6, "Cl-": 6, "OPC": 2195}


def test_another_atom_order_is_refused(reference, tmp_path):
    folder = reference / "tamapin"
    with pytest.raises(InputError, match=r"not in the order of .*6d93_nmr_models"):
        prepared(tmp_path, folder / "6d93_nmr_models.pdb", folder / "heavy_100frames.xyz")


def test_the_potential_of_a_solvated_run_is_refused(reference, tmp_path):
    folder = reference / "trpcage_opls"
    simulation = simulated(tmp_path, folder / "system.tpr", folder / "protein.xtc")
    with pytest.raises(InputError, match=r"system\.edr: .* mostly solvent .* Remove `energies`"):
        energies_of(simulation, files=[[str(folder / "system.edr")]])


def test_an_edr_with_many_rows_per_frame_joins_on_time(reference, tmp_path):
    import pyedr

    folder = reference / "trpcage_solvated"
    simulation = simulated(tmp_path, folder / "system.tpr", folder / "part1.xtc")
    terms = pyedr.edr_to_dict(str(folder / "part1.edr"))
    energies = energies_of(
        simulation, files=[[str(folder / "part1.edr")]], columns=["Bond", "LJ-14"]
    )
    np.testing.assert_allclose(energies.values, (terms["Bond"] + terms["LJ-14"])[::50])


@pytest.mark.parametrize("solvent", ["vacuum", "obc2"])
def test_a_parm7_gives_its_own_force_field(reference, tmp_path, solvent):
    import mdtraj
    import openmm
    from openmm import app

    topology = reference / "trpzip2" / "trpzip2.parm7"
    trajectory = reference / "trpzip2" / "trpzip2.nc"
    energies = recomputed(tmp_path, topology, trajectory, [7], solvent=solvent)
    system = app.AmberPrmtopFile(str(topology)).createSystem(
        implicitSolvent=app.OBC2 if solvent == "obc2" else None
    )
    context = openmm.Context(
        system, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(mdtraj.load_frame(trajectory, 7, top=topology).xyz[0])
    assert energies.values[0] == pytest.approx(
        context.getState(energy=True).getPotentialEnergy()._value, abs=0.05
    )
    assert energies.own_forcefield


def test_neutral_termini_fall_to_charmm(reference, tmp_path):
    folder = reference / "pentapeptide"
    energies = recomputed(tmp_path, folder / "wlall.pdb", folder / "run1.xtc", range(50))
    assert "charmm36" in energies.source
    assert 15 < energies.values.std() < 80  # a misplaced hydrogen would give thousands


@pytest.mark.parametrize(
    ("number", "structure"),
    [
        (1, "tamapin/6d93.gro"),
        (2, "adenylate_kinase/4ake.pdb"),
        (2, "adenylate_kinase/frame_4ake_125ns.gro"),
    ],
)
def test_vertex_features_equal_the_published_ones(reference, number, structure):
    block = (
        (reference / "published_graphs.dat")
        .read_text()
        .split("BEGIN_VERTECES")[number]
        .split("END_V")[0]
    )
    published = np.loadtxt(block.strip().splitlines()[1:])[:, 1:]
    protein = prepare_structure(reference / structure).protein
    np.testing.assert_array_equal(
        protein_graph(protein.subset(protein.is_heavy)).features, published
    )

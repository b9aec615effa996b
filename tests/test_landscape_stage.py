"""The whole stage, on molecules of every kind, and what its report says."""

import dataclasses
import re

import mdtraj
import numpy as np
import pytest

from smapflow import Study
from smapflow.atoms import unnamed_atoms
from smapflow.errors import Skipped
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.landscape.descriptions import shape_columns
from smapflow.landscape.lag import plan_pairs
from smapflow.landscape.skeleton import skeleton_of
from smapflow.landscape.states import States, find_states
from smapflow.landscape.tica import slow_coordinates
from smapflow.pipeline.config import resolve
from smapflow.pipeline.job import Job
from smapflow.results import Results
from smapflow.steps import landscape as steps
from smapflow.summaries.landscape import LandscapeSummary
from systems import EXAMPLE, PDB
from wells import INTERVAL, exact_timescales, hopping, moving, peptide_in_wells

FRAMES = 1500


@pytest.fixture(scope="module", autouse=True)
def small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("smapflow.landscape.fitting.MOST_FRAMES", 128)
        yield


def reported(folder, *source, **options):
    """The landscape's results, the words of the report, and the names of its figures."""
    study = Study(*source, temperature=300, device="cpu", progress=False, **options)
    landscape = study.landscape(steps=25)
    page = re.sub(r"(?s)<script.*?</script>", "", study.report(folder / "report.html").read_text())
    figures = {path.stem for path in study.results.folder.glob("figures/*.svg")}
    return landscape, " ".join(re.sub("<[^>]*>", "", page).split()), figures


def frames_of(count):
    zeros = np.zeros(count, int)
    return Frames(zeros, *[INTERVAL * np.arange(count)] * 2, zeros, *[np.arange(count)] * 4)


def staged(folder, atoms, coordinates):
    """The stage on `Atoms` as they are given, without `prepare`."""
    keys = {"topology": str(PDB), "trajectories": str(EXAMPLE / "run1.xtc"), "temperature": 300}
    config = resolve({"device": "cpu", "systems": {"p": keys | {"landscape": {"steps": 25}}}})
    storage.save(folder / "prepared/protein.npz", atoms)
    storage.save(folder / "prepared/frames.npz", frames_of(len(coordinates)))
    np.save(folder / "prepared/coordinates.npy", coordinates)
    for step in steps.tica, steps.train_encoder, steps.find_states:
        step(Job(folder, config.systems["p"]))
    return Results(folder).landscape


def in_two_wells(shapes):
    rng = np.random.default_rng(0)
    path = hopping(2, FRAMES, rng)
    return moving(np.asarray(shapes), path, rng), path


def test_two_wells_get_their_timescale_and_a_true_description(tmp_path):
    trajectory, path = peptide_in_wells(2, 4000, seed=0)
    landscape, text, figures = reported(tmp_path, trajectory)
    summary = landscape.summary
    np.testing.assert_array_equal(landscape.frames["state"], path + 1)
    assert (
        summary.timescales[0].low < INTERVAL * exact_timescales(2)[0] < summary.timescales[0].high
    )
    assert summary.models[summary.chosen].vamp2 == max(
        each.vamp2 for each in summary.models.values()
    )
    assert "visits 2 states" in text and "The slowest motion takes" in text and "passes the" in text
    assert {"free_energy", "timescales"} <= figures and "too short" not in text

    radii = 10 * mdtraj.compute_rg(trajectory, np.ones(trajectory.n_atoms))
    expected = [radii[path == well].mean() for well in (0, 1)]
    np.testing.assert_allclose(landscape.states["radius_of_gyration"], expected, atol=0.02)
    row = landscape.differences.query("state == 2 and kind == 'torsion'").iloc[0]
    name, number = re.fullmatch(r"(\S+) of A:\D+(\d+)", row["feature"]).groups()
    measure = getattr(mdtraj, "compute_" + {"φ": "phi", "ψ": "psi"}.get(name, f"chi{name[1:]}"))
    quartets, angles = measure(trajectory[path == 1])
    numbers = [trajectory.topology.atom(atom).residue.resSeq for atom in quartets[:, 1]]
    angle = np.angle(np.exp(1j * angles[:, numbers.index(int(number))]).mean(), deg=True)
    assert row["value"] == pytest.approx(angle, abs=3)


def test_one_well_is_one_state(tmp_path):
    landscape, text, _ = reported(tmp_path, peptide_in_wells(1, FRAMES, seed=0)[0])
    assert (landscape.summary.states, landscape.summary.chapman_kolmogorov) == (1, None)
    assert "stays in one state" in text and landscape.differences.empty


@pytest.mark.parametrize("frames", [60, FRAMES])
def test_independent_frames_resolve_nothing(tmp_path, frames):
    trajectory, _ = peptide_in_wells(3, FRAMES, seed=0, shuffled=True)
    landscape, text, figures = reported(tmp_path, trajectory[:frames])
    summary = landscape.summary
    assert (summary.resolution, summary.states, summary.timescales) == ("nothing", 1, [])
    assert not any(time for model in summary.models.values() for time in model.timescales)
    assert landscape.free_energy.empty and not figures
    assert "resolves nothing" in text and "takes" not in text and "Kolmogorov" not in text


def test_the_example_is_too_short_and_its_frames_count_within_their_run(tmp_path):
    options = {"stride": 2, "landscape": {"states": 3, "lag": "16 ps"}}
    landscape, text, _ = reported(tmp_path, PDB, str(EXAMPLE / "run*.xtc"), **options)
    summary = landscape.summary
    assert (summary.states, summary.lag, summary.resolution) == (3, pytest.approx(16), "too short")
    assert "too short to tell" in text and "as asked" in text and "excursion" in text
    structures = []
    for state in landscape.states.itertuples():
        assert f"simulation {state.run}, frame {state.frame_in_run}" in text
        frame = mdtraj.load_frame(EXAMPLE / f"run{state.run}.xtc", state.frame_in_run, top=PDB)
        heavy = frame.atom_slice(frame.topology.select("not element H"))
        structures.append(
            mdtraj.load(landscape._results.path(f"landscape/states/state{state.state}.pdb"))
        )
        assert mdtraj.rmsd(heavy, structures[-1][:])[0] < 1e-3
    as_written = np.sqrt(np.square(structures[1].xyz - structures[0].xyz).sum(axis=2).mean())
    assert as_written == pytest.approx(mdtraj.rmsd(structures[1], structures[0])[0], abs=1e-3)


def test_secondary_structure_equals_mdtrajs(chignolin):
    atoms, _, coordinates = chignolin
    one_state = States(*np.zeros((2, 100), int), np.zeros(1, int), np.ones(1, int))
    codes = mdtraj.compute_dssp(mdtraj.load(EXAMPLE / "run4.xtc", top=PDB)[400:])
    helix = shape_columns(one_state, atoms, coordinates[1900:])["helix"]
    assert helix == [pytest.approx((codes == "H").mean(), abs=0.005)] and helix[0] > 0.05


def test_a_ligand_that_leaves_makes_a_state(tmp_path, chignolin):
    protein = chignolin[0]
    ring = np.flatnonzero(
        (protein.residue_names == "TRP") & ~np.isin(protein.names, ["N", "C", "O"])
    )
    atoms = protein.subset(np.r_[np.arange(len(protein)), ring])
    is_ligand = np.arange(len(atoms)) >= len(protein)
    atoms = dataclasses.replace(
        atoms,
        residues=np.where(is_ligand, 10, atoms.residues),
        residue_names=np.where(is_ligand, "LIG", atoms.residue_names),
        bonds=np.concatenate([protein.bonds, protein.subset(ring).bonds + len(protein)]),
    )
    coordinates, path = in_two_wells(
        [atoms.positions + shift * is_ligand[:, None] for shift in (2, 20)]
    )
    landscape = staged(tmp_path, atoms, coordinates)
    np.testing.assert_array_equal(landscape.frames["state"], path + 1)
    assert landscape.differences["feature"].str.contains("LIG").all()
    assert landscape.differences.query("state == 2")["value"].tolist() == [0, 0, 0]
    assert set(landscape.states["secondary_structure"].str.len()) == {10}


def test_beads_without_bonds_have_states_and_no_secondary_structure(tmp_path, chignolin):
    protein, _, frames = chignolin
    kept = np.isin(protein.names, ["CA", "CG"])
    beads = protein.subset(kept)
    names, elements = np.where(beads.names == "CA", "BB", "SC1"), np.full(len(beads), "X")
    beads = dataclasses.replace(beads, names=names, elements=elements)
    coordinates, path = in_two_wells(frames[[0, 900]][:, kept])
    landscape = staged(tmp_path, beads, coordinates)
    np.testing.assert_array_equal(landscape.frames["state"], path + 1)
    assert len(skeleton_of(beads).backbone_torsions) == 7 and "helix" not in landscape.states
    assert landscape.differences["feature"].str.contains("backbone torsion").any()


def test_rna_has_states_and_its_own_torsions(tmp_path, reference):
    rna = mdtraj.load(reference / "rna/samples.xtc", top=reference / "rna/sample1.pdb")[::100]
    rna = rna.atom_slice(rna.topology.select("resid 0 to 11 and not element H"))
    listed, shapes = list(rna.topology.atoms), 10 * rna.superpose(rna).xyz
    names = np.array([atom.name for atom in listed])
    atoms = dataclasses.replace(
        unnamed_atoms(shapes[0], names, np.zeros(len(names), bool)),
        elements=names.astype("U1"),
        residues=np.array([atom.residue.index for atom in listed]),
        bonds=np.argwhere(np.triu(np.linalg.norm(shapes[0, :, None] - shapes[0], axis=2) < 1.8, 1)),
    )
    kinds = [each.name.split()[0] for each in skeleton_of(atoms).torsions]
    assert [kinds.count(kind) for kind in "αβγδεζχφψ"] == [11, 11, 12, 12, 11, 11, 12, 0, 0]
    coordinates, path = in_two_wells(shapes)
    landscape = staged(tmp_path, atoms, coordinates)
    np.testing.assert_array_equal(landscape.frames["state"], path + 1)
    assert "helix" not in landscape.states


def test_bare_coordinates_skip_the_stage_and_still_have_states(tmp_path, chignolin):
    coordinates, path = in_two_wells(chignolin[2][[0, 900]])
    bare = unnamed_atoms(coordinates[0], np.arange(77).astype(str), np.zeros(77, bool))
    with pytest.raises(Skipped, match="needs residues"):
        staged(tmp_path, bare, coordinates)
    pairs, _ = plan_pairs(coordinates, bare, frames_of(FRAMES))
    states = find_states(slow_coordinates(coordinates, bare, pairs), pairs)
    np.testing.assert_array_equal(states.labels, path)


def test_a_released_summary_still_opens(tmp_path):
    released = {
        "features": "backbone", "lag_given": False, "objective": "vamp", "lag": 8.0,
        "models": {"encoder": {"vamp2": 2.5, "timescales": [90.0, None]}}, "time_unit": "ps",
        "dimensions": 2, "held_out": "run 4 of 4", "pairs_fitted": 900, "pairs_held_out": 300,
        "cosine_correlation": 0.4, "states": 3, "markov_timescales": [120.0, 30.0],
    }  # fmt: skip
    storage.write_summary(tmp_path / "landscape/summary.json", released)
    summary = Results(tmp_path).summary("landscape/summary", LandscapeSummary)
    assert (summary.states, summary.chosen, summary.resolution) == (3, "encoder", None)

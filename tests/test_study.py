"""The analysis from Python."""

import pydoc

import MDAnalysis
import mdtraj
import numpy as np
import pytest

import oracle
import smapflow
from smapflow import InputError, Study
from systems import EXAMPLE, PDB, example_frames, write_frames

QUICKLY = {"temperature": 340, "preset": "quick", "random_mappings": 40, "progress": False}
ATOMS = [1, 5, 17, 25, 32]


@pytest.fixture(scope="module")
def trajectory(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("study") / "run.xtc", example_frames(500)[::2])


@pytest.fixture(scope="module")
def study(trajectory):
    return Study(PDB, trajectory, **QUICKLY)


def test_smap_is_that_of_the_searched_frames(study):
    value = study.smap(ATOMS)
    frames = study.results.table("mappings/frames").query("use == 'searched'")
    coordinates = study.results.prepared.coordinates[frames["frame"]][:, ATOMS]
    energies = frames["energy_kj_per_mol"].to_numpy()
    assert value == pytest.approx(oracle.smap(coordinates, energies, 340, [4, 8, 12, 16, 20]))
    assert study.smap("name CA") == study.smap(study.atoms.query("name == 'CA'")["atom"])


def test_every_kind_of_source_gives_the_same_value(study, trajectory):
    whole = Study(PDB, trajectory, holdout=0, **QUICKLY)
    whole.smap(ATOMS)
    energies = whole.results.table("mappings/frames")["energy_kj_per_mol"]
    for other in (
        Study(MDAnalysis.Universe(PDB, trajectory), **QUICKLY),
        Study(mdtraj.load(trajectory, top=PDB), **QUICKLY),
        Study(PDB, [trajectory], energies=energies, **QUICKLY),
        Study.from_arrays(whole.results.prepared.coordinates, energies, **QUICKLY),
    ):
        assert other.smap(ATOMS) == pytest.approx(study.smap(ATOMS), rel=1e-4)


def test_a_search_does_not_depend_on_the_cores_and_gets_a_report(study, trajectory, tmp_path):
    found = study.search("annealing", runs=3, steps=60)
    alone = Study(PDB, trajectory, cores=1, **QUICKLY).search("annealing", runs=3, steps=60)
    np.testing.assert_array_equal(found.mappings, alone.mappings)
    assert study.smap(found.best) == found.smaps.min() and "z_holdout" in repr(found)
    verdict = study.validate(found.mappings)
    page = study.report(tmp_path / "report.html").read_text()
    assert "The surrogate" not in page and study.results.landscape is None
    assert study.results.mappings.summary.p_value == verdict.p_value
    np.testing.assert_array_equal(study.results.mappings.best, found.best)


def test_the_landscape_alone_needs_no_energies(tmp_path):
    heavy = mdtraj.load(EXAMPLE / "run1.xtc", top=PDB)
    study = Study(heavy.atom_slice(heavy.topology.select("not element H")), **QUICKLY)
    assert len(study.landscape(steps=25).frames) == 500
    assert "landscape" in study.report(tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="no hydrogens"):
        study.smap(ATOMS)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"temperature": None}, "None is assumed"),
        ({"temperature": 25}, "Celsius"),
        ({"hold_out": 0.2}, "Did you mean `holdout`"),
        ({"energies": np.zeros(7)}, "7,.* 250"),
    ],
)
def test_the_workflows_checks_apply(trajectory, changes, message):
    with pytest.raises(InputError, match=message):
        Study(PDB, trajectory, **QUICKLY | changes)


def test_no_temperature_is_assumed():
    with pytest.raises(InputError, match="temperature"):
        smapflow.MappingEntropy(example_frames(30), np.arange(30))


def test_a_copy_of_a_run_is_refused_however_it_was_saved(trajectory, tmp_path):
    turned = oracle.tumbled(example_frames(500)[::4], np.random.default_rng(0))
    runs = [EXAMPLE / "run2.xtc", trajectory, write_frames(tmp_path / "copy.xtc", turned)]
    with pytest.raises(InputError, match="Run 3 is a copy of run 2"):
        Study(PDB, runs, **QUICKLY).smap(ATOMS)


def test_frames_that_repeat_searched_ones_are_not_held_out():
    frames, rng = example_frames(200), np.random.default_rng(0)
    twice = np.concatenate([frames, frames[:60]])
    study = Study.from_arrays(twice, rng.normal(0, 30, len(twice)), **QUICKLY)
    used = study.results.table("mappings/frames")
    searched, held_out = (
        set(used["frame"][used["use"] == use] % 200) for use in ("searched", "held out")
    )
    assert len(held_out) > 20 and not searched & held_out


def test_saving_overwrites_nothing(study, tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(InputError, match="exists already"):
        study.save(tmp_path)
    with pytest.raises(InputError, match="holds no results"):
        smapflow.open_results(tmp_path)


def test_dir_and_help_show_the_public_names():
    assert {"Study", "open_results", "anneal"} <= set(dir(smapflow))
    assert "from_arrays" in pydoc.render_doc(smapflow, renderer=pydoc.plaintext)

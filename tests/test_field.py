"""Inputs of the kinds in public bug reports, each as its config describes it."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from smapflow import InputError, Study
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.steps import scoring


@pytest.fixture
def case(reference, tmp_path, monkeypatch):
    def study(name, **changes):
        copy = tmp_path / name
        shutil.copytree(reference / "field" / name, copy, copy_function=shutil.copyfile)
        copy.chmod(0o700)
        monkeypatch.chdir(copy)
        monkeypatch.setenv("GMXDATA", str(copy / "gmxdata"))
        for file in copy.glob("*.*.gz"):
            file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
        keys = yaml.safe_load(Path("config.yaml").read_text())["systems"]["s"] | changes
        return Study(keys.pop("topology"), preset="quick", cores=1, progress=False, **keys)

    return study


def energies(study):
    """Most cases have too few frames for any method that would ask for them."""
    scoring.run_energies(study._workspace(study.settings))
    return study.results.table("mappings/frames")["energy_kj_per_mol"].to_numpy()


@pytest.mark.parametrize(
    ("name", "changes", "atoms", "frames"),
    [
        ("gro_trajectory", {}, 230, 12),
        ("start_clash_tpr", {}, 230, 12),
        ("amber_endings", {}, 133, 11),
        ("amber_endings", {"trajectories": "binary.mdcrd"}, 133, 11),
        ("chamber_parm7", {}, 16, 4),
        ("mmcif_h5md", {}, 10, 10),
        ("top_gmxdata", {}, 230, 12),
    ],
)
def test_sizes(case, name, changes, atoms, frames):
    summary = case(name, **changes).results.prepared.summary
    assert (summary.atoms, summary.frames) == (atoms, frames)


def test_the_frames_of_a_gro_have_their_times(case):
    study = case("gro_trajectory")
    times = storage.load(study.results.path("prepared/frames.npz"), Frames).times
    np.testing.assert_allclose(times, 0.02 * np.arange(12), atol=1e-6)


def test_a_placeholder_step_is_no_time(case):
    with pytest.raises(InputError, match=r"has no time stamps\. Set `timestep`"):
        case("dcd_placeholder_time")


def test_a_cut_off_mdcrd_is_reported(case):
    summary = case("mdcrd_cut_unreported").results.prepared.summary
    assert summary.frames == 10
    assert any("cut-off frame" in note for note in summary.notes)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("long_disulphide", -1553.4),
        ("gro_insertion_code", -2237.647),
        ("two_forcefield_files", 2144.93),
    ],
)
def test_recomputed_energies(case, name, first):
    assert energies(case(name))[0] == pytest.approx(first, abs=0.06)


@pytest.mark.parametrize("name", ["openmm_clock_offset", "openmm_advice_misjoins"])
def test_the_rows_of_a_log_find_their_frames(case, name):
    np.testing.assert_allclose(energies(case(name)), np.loadtxt("expected.txt"), atol=0.01)


@pytest.mark.parametrize("log", ["run.log", "run.log.gz"])
def test_a_log_with_progress_columns(case, log):
    found = energies(case("openmm_log_progress", energies={"files": log}))
    expected = pd.read_csv(log, sep=None, engine="python").filter(like="Potential").iloc[:, 0]
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("top_amber19sb", "amber19-all.xml"),
        ("top_virtual_hydrogens", "amber99sbildn.xml"),
        ("drude_psf", "charmm36.xml"),
    ],
)
def test_a_force_field_that_cannot_be_used_gets_advice(case, name, cure):
    with pytest.raises(InputError, match=f"forcefield: {cure}.*observable: structure"):
        energies(case(name))

"""Results are never stale, and what still holds is never redone."""

import json
import os
import shutil
from pathlib import Path

import pytest
from openmm import app

from running import ENVIRONMENT, MAPPINGS_ONLY, planned_jobs, read_table, run, write_config
from systems import EXAMPLE, PDB, example_frames, write_frames
from test_forcefields import POSITIONS, gromacs_files

ENERGIES = "results/p/mappings/frames.tsv"
FORCEFIELD = Path(app.__file__).parent / "data" / "amber99sb.xml"
SYSTEM = MAPPINGS_ONLY | {
    "trajectories": "~/run {1}.xtc",
    "energies": {"forcefield": "~/mine.xml"},
    "selection": "~/atoms.txt",
    "annealing": {"runs": 1, "steps": 20},
}


def replace(path, text=None, source=None):
    """With a date from long before the results."""
    path.write_bytes(source.read_bytes() if source else text.encode())
    os.utime(path, (1e9, 1e9))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reruns")
    replace(folder / "run {1}.xtc", source=EXAMPLE / "run1.xtc")
    replace(folder / "mine.xml", source=FORCEFIELD)
    replace(folder / "atoms.txt", " ".join(map(str, range(40))))
    write_config(folder, SYSTEM)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ENVIRONMENT, "HOME", str(folder))
        patch.setitem(ENVIRONMENT, "XDG_CACHE_HOME", str(Path.home() / ".cache"))
        run(folder)
        shutil.rmtree(folder / ".snakemake")
        yield folder, shutil.copytree(folder, folder.with_name("reruns-kept"))


@pytest.fixture
def folder(original):
    """A finished run, with nothing left of Snakemake's own notes on it."""
    folder, kept = original
    shutil.rmtree(folder)
    return shutil.copytree(kept, folder)


def test_new_dates_on_the_same_content_rerun_nothing(folder):
    for name in "run {1}.xtc", "mine.xml", "atoms.txt", "config.yaml":
        (folder / name).touch()
    assert planned_jobs(folder) == {}


@pytest.mark.parametrize(
    ("name", "first", "spared"),
    [
        ("run {1}.xtc", "make_whole", None),
        ("mine.xml", "energies", "make_whole"),
        ("atoms.txt", "define_space", "energies"),
    ],
)
def test_other_content_with_an_old_date_reruns(folder, name, first, spared):
    path = folder / name
    if name.endswith("xtc"):
        replace(path, source=EXAMPLE / "run2.xtc")
    else:
        replace(path, path.read_text().replace("39", "41"))
    jobs = planned_jobs(folder)
    assert {first, "anneal", "write_report"} <= set(jobs) and spared not in jobs


def test_a_changed_setting_reruns_and_a_dry_run_changes_nothing(folder):
    write_config(folder, SYSTEM | {"temperature": 350})
    jobs = planned_jobs(folder)
    assert "anneal" in jobs and "energies" not in jobs
    write_config(folder, SYSTEM)
    assert planned_jobs(folder) == {}


def test_a_deleted_result_is_made_again(folder):
    (folder / "results/p/mappings/best.ndx").unlink()
    assert set(planned_jobs(folder)) == {"export_best", "write_report", "all"}


def test_a_stage_that_is_off_is_kept_until_it_no_longer_belongs(folder):
    results = folder / "results/p"
    best = (results / "mappings/best.txt").read_text()
    write_config(folder, SYSTEM | {"mappings": False})
    run(folder)
    assert (results / "mappings/best.txt").exists()
    assert "annealing" not in (results / "report.html").read_text().partition("<script>")[0]
    write_config(folder, SYSTEM | {"mappings": False, "trajectories": str(EXAMPLE / "run2.xtc")})
    run(folder)
    assert not (results / "mappings").exists() and (results / "report.html").exists()
    assert (results / "outdated/mappings/best.txt").read_text() == best


def test_an_edit_to_an_included_file_reruns(tmp_path):
    structure, top = gromacs_files(tmp_path)
    body, _, end = top.read_text().partition("[ system ]")
    (tmp_path / "toy.itp").write_text(body)
    top.write_text(f'#include "toy.itp"\n[ system ]{end}')
    shaken = POSITIONS + 0.01 * (example_frames(8)[:, :8] - example_frames(1)[:, :8])
    frames = str(write_frames(tmp_path / "toy.trr", shaken))
    system = {"topology": str(structure), "trajectories": frames, "temperature": 300}
    write_config(tmp_path, system | {"energies": {"parameters": str(top)}})
    run(tmp_path, ENERGIES)
    before = read_table(tmp_path / ENERGIES)["energy_kj_per_mol"]
    replace(tmp_path / "toy.itp", body.replace(" 0.3 ", " 0.6 "))
    run(tmp_path, ENERGIES)
    assert read_table(tmp_path / ENERGIES)["energy_kj_per_mol"] != before


def test_twenty_models_get_a_report_without_a_search_or_a_landscape(tmp_path):
    models = str(write_frames(tmp_path / "models.xtc", example_frames(500)[::25]))
    system = {"topology": str(PDB), "trajectories": models, "temperature": 300}
    write_config(tmp_path, system | {"annealing": False, "surrogate": False})
    run(tmp_path)
    summary = json.loads((tmp_path / "results/p/mappings/summary.json").read_text())
    assert (summary["frames_searched"], summary["validated"], summary["runs"]) == (20, None, 0)
    assert max(summary["clusters"]) < 10
    assert not (tmp_path / "results/p/mappings/best.txt").exists()
    assert "20 frames are too few to find slow" in (tmp_path / "results/p/report.html").read_text()
    assert planned_jobs(tmp_path) == {}


def test_going_back_from_an_observable_restores_the_energies(folder):
    before = read_table(folder / ENERGIES)
    keys = {key: value for key, value in SYSTEM.items() if key != "energies"}
    write_config(folder, keys | {"observable": "structure"})
    run(folder, ENERGIES)
    assert "observable_1" in read_table(folder / ENERGIES)
    write_config(folder, SYSTEM)
    run(folder, ENERGIES)
    assert read_table(folder / ENERGIES) == before

"""Other kinds of system, bad input, kills, and the installed package."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib

import numpy as np
import pytest
import yaml

from running import ENVIRONMENT, SMALL, command, planned_jobs, run, tables, write_config
from smapflow import InputError
from smapflow.files import storage
from smapflow.mappings import MappingSpace
from smapflow.pipeline.config import resolve
from smapflow.pipeline.costs import request
from smapflow.pipeline.estimate import estimate_text
from smapflow.pipeline.job import logged_to
from systems import PDB, ROOT, example_frames, write_frames

MAPPINGS_ONLY = SMALL | {"surrogate": False, "landscape": False, "random_mappings": 50}


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"topology": "gone.pdb"}, "there is no file gone.pdb"),
        ({"temperture": 300}, "unknown key, `temperture`. Did you mean `temperature`?"),
        ({"trajectories": "empty.xtc"}, "empty.xtc cannot be read as a trajectory"),
        ({"sites": 500}, "cannot have 500 sites: there are 77 heavy atoms"),
        (
            {"energies": {"files": "e.txt", "unit": "kJ/mol"}},
            "e.txt has 3 values, but the trajectory has 2000 frames",
        ),
    ],
)
def test_bad_input_stops_the_run_early_with_a_sentence(tmp_path, changes, sentence):
    (tmp_path / "empty.xtc").touch()
    (tmp_path / "e.txt").write_text("1\n2\n3\n")
    write_config(tmp_path, MAPPINGS_ONLY | changes)
    output = run(tmp_path, "--cores", "1", succeeds=False)
    assert sentence in "".join(output.splitlines()[-6:])
    assert "Traceback" not in output
    assert not list(tmp_path.glob("results/p/logs/anneal*"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"temperature": "300 K"}, "cannot be '300 K'. Give a plain number in K"),
        ({"annealing": {"run": 3}}, "`systems.p.annealing` .* Did you mean `runs`"),
        ({"landscape": {"lag": 0.5}}, "a time with its unit"),
        ({"landscape": {"lag": "0.5"}}, "a time with its unit"),
        ({"energies": {"unit": "kJ/mol"}}, "lacks `files`"),
        ({"energies": {"files": str(PDB), "unit": "eV"}}, "one of kJ/mol, kcal/mol"),
        ({"clusters": [5], "cut_distance": 1.5}, "both `clusters` and `cut_distance`"),
        ({"trajectories": [str(PDB), str(PDB)]}, "listed twice"),
        ({"trajectories": "nothing*.xtc"}, r"no file nothing\*\.xtc"),
        ({"compare": {"mine": "mine.txt"}}, "no file mine.txt"),
        ({"compare": {"=cmd()": "name CB"}}, "letters, digits"),
    ],
)
def test_config_errors_name_the_key_and_the_cure(changes, message):
    with pytest.raises(InputError, match=message):
        resolve({"systems": {"p": SMALL | changes}})


def test_globs_sort_as_people_count_and_presets_yield_to_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "run10.xtc", "run2.xtc", "part10.xtc", "part9.xtc":
        (tmp_path / name).touch()
    given = {
        "topology": str(PDB),
        "trajectories": ["run*.xtc", ["part*.xtc"]],
        "temperature": 300,
        "annealing": {"runs": 5},
    }
    system = resolve({"preset": "paper", "systems": {"p": given}})["systems"]["p"]
    assert system["trajectories"] == [["run2.xtc"], ["run10.xtc"], ["part9.xtc", "part10.xtc"]]
    assert system["annealing"] == {"runs": 5, "steps": 20_000}
    assert (system["frames"], system["holdout"]) == (10_000, 0.33)


def test_the_papers_protocol_is_about_a_hundred_jobs_at_most(tmp_path):
    write_config(
        tmp_path,
        {key: SMALL[key] for key in ("topology", "trajectories", "temperature")},
        preset="paper",
    )
    jobs = planned_jobs(tmp_path)
    assert jobs["anneal"] == 48 and sum(jobs.values()) < 100
    assert re.search(
        r"anneal +48 .*Total: [\d.]+ core-hours", estimate_text(tmp_path / "config.yaml"), re.DOTALL
    )


def test_requests_grow_with_the_work_and_on_a_retry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    storage.write_summary(
        "results/p/prepared/summary.json",
        {"atoms": 1656, "hydrogens": 1685, "residues": 214, "frames": 50_000},
    )
    quick, paper = (
        resolve({"preset": preset, "systems": {"p": SMALL | {"annealing": {}}}})["systems"]["p"]
        for preset in ("quick", "paper")
    )
    small, large, again = (
        request("anneal", system, {"system": "p"}, attempt, most_hours=100)
        for system, attempt in [(quick, 1), (paper, 1), (paper, 2)]
    )
    assert large["mem_mb"] > small["mem_mb"] + 400 and large["runtime"] > 50 * small["runtime"]
    assert again == {key: 2 * value for key, value in large.items()}
    assert request("anneal", paper, {"system": "p"}, 1, most_hours=2)["runtime"] == 120


def test_bare_coordinates_with_probabilities_give_the_mappings_alone(tmp_path):
    write_frames(tmp_path / "bare.xyz", example_frames(80)[:, :30])
    np.savetxt(tmp_path / "p.txt", np.random.default_rng(0).random(80))
    system = {
        "topology": "bare.xyz",
        "trajectories": "bare.xyz",
        "temperature": 300,
        "probabilities": "p.txt",
        "sites": 5,
    }
    write_config(
        tmp_path,
        system | {"holdout": 0, "cut_distance": 0.3, "annealing": {"runs": 1, "steps": 50}},
    )
    run(tmp_path, "--cores", "2")
    summary = json.loads((tmp_path / "results/p/mappings/summary.json").read_text())
    assert (summary["validated"], summary["z_holdout"], summary["unit"]) == (None, None, "")
    page = (tmp_path / "results/p/report.html").read_text()
    assert "No frames were held out" in page and "The surrogate" not in page


def test_labels_run_the_surrogate_alone_and_file_names_stay_text(tmp_path):
    name = "<a b>$(touch x) 'é'.txt"
    mappings = MappingSpace(6, np.arange(77)).random(0, range(100))
    np.savetxt(tmp_path / "m.csv", mappings, "%d", ",")
    np.savetxt(tmp_path / name, np.random.default_rng(0).normal(size=100))
    write_config(
        tmp_path,
        {
            "topology": str(PDB),
            "labels": {"mappings": "m.csv", "values": name},
            "surrogate": {"networks": [], "epochs": 3},
        },
    )
    run(tmp_path, "--cores", "2")
    page = (tmp_path / "results/p/report.html").read_text()
    assert "no better than predicting the mean" in page and "&lt;a b&gt;$(touch x)" in page
    assert not (tmp_path / "x").exists() and not (tmp_path / "results/p/mappings").exists()


def test_after_a_kill_a_rerun_ends_with_the_same_results(tmp_path):
    system = MAPPINGS_ONLY | {"annealing": {"runs": 2, "steps": 3000}}
    for name in "killed", "undisturbed":
        write_config(tmp_path / name, system)
    run(tmp_path / "undisturbed", "mappings", "--cores", "2")
    folder = tmp_path / "killed"
    process = subprocess.Popen(
        command("mappings", "--cores", "1"),
        cwd=folder,
        env=ENVIRONMENT,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    while process.poll() is None and not list(folder.glob("results/p/logs/anneal*")):
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    run(folder, "--unlock")
    run(folder, "mappings", "--cores", "1")
    assert tables(folder) == tables(tmp_path / "undisturbed")


def test_a_full_disk_leaves_the_old_file_and_a_sentence(tmp_path):
    storage.write_text(tmp_path / "table.tsv", "old")
    with (
        pytest.raises(SystemExit, match="The disk is full"),
        logged_to(os.devnull),
        storage.replacing(tmp_path / "table.tsv") as partial,
    ):
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_wheel_works_outside_the_checkout(tmp_path):
    site, study = tmp_path / "site", tmp_path / "study"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, ROOT],
        check=True,
    )

    def smapflow(*arguments, cwd):
        environment = ENVIRONMENT | {"PYTHONPATH": str(site)}
        return subprocess.run(
            [sys.executable, "-m", "smapflow", *arguments],
            cwd=cwd,
            env=environment,
            capture_output=True,
            text=True,
        )

    assert smapflow("init", study, cwd=tmp_path).returncode == 0
    assert "exists already" in smapflow("init", study, cwd=tmp_path).stderr
    assert "write_report" in smapflow("run", "--dry-run", cwd=study).stdout
    prepared = smapflow("run", "prepare", cwd=study)
    assert str(site / "smapflow" / "bundle") in prepared.stderr
    assert (
        json.loads((study / "results/chignolin/prepared/summary.json").read_text())["frames"]
        == 2000
    )


def test_a_clone_runs_a_users_config_and_not_the_example(tmp_path):
    write_config(tmp_path, SMALL)
    arguments = [
        "--dry-run",
        "--directory",
        tmp_path,
        "--configfile",
        tmp_path / "config.yaml",
        "--profile",
        "slurm",
    ]
    planned = subprocess.run(
        [shutil.which("snakemake", path=ENVIRONMENT["PATH"]), *arguments],
        cwd=ROOT,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert planned.returncode == 0, planned.stderr
    assert "system=p" in planned.stdout and "system=chignolin" not in planned.stdout


def test_conda_environments_agree_with_pyproject():
    def version(text):
        return tuple(map(int, text.split(".")))

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    least = {
        name.lower(): version(bound)
        for name, bound in (each.split(">=") for each in project["dependencies"])
    }
    least["python"] = version(project["requires-python"].removeprefix(">="))
    on_pypi = {
        "pytorch": "torch",
        "pytorch_geometric": "torch-geometric",
        "matplotlib-base": "matplotlib",
    }
    covered = set()
    for path in (ROOT / "envs").iterdir():
        environment = yaml.safe_load(path.read_text())
        assert environment["channels"] == ["conda-forge"]
        for name, pinned, *_ in (each.split("=") for each in environment["dependencies"]):
            covered.add(on_pypi.get(name, name))
            assert version(pinned) >= least[on_pypi.get(name, name)], f"{path.name}: {name}"
    assert set(least) - covered == {
        "snakemake",
        "snakemake-executor-plugin-slurm",
        "jsonschema",
        "pyyaml",
    }

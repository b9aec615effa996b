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

from running import (
    ENVIRONMENT,
    MAPPINGS_ONLY,
    SMALL,
    command,
    planned_jobs,
    read_table,
    run,
    system_settings,
    tables,
    write_config,
)
from smapflow.files import storage
from smapflow.mappings import MappingSpace
from smapflow.pipeline.costs import Size, request, work
from smapflow.pipeline.estimate import estimate_text
from smapflow.pipeline.rule_script import logged_to
from systems import PDB, ROOT, example_frames, write_frames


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


def test_the_papers_protocol_is_about_a_hundred_jobs_at_most(tmp_path, monkeypatch):
    write_config(
        tmp_path,
        {key: SMALL[key] for key in ("topology", "trajectories", "temperature")},
        preset="paper",
    )
    jobs = planned_jobs(tmp_path)
    assert jobs["anneal"] == 48 and sum(jobs.values()) < 100
    monkeypatch.chdir(tmp_path)
    text = estimate_text(tmp_path / "config.yaml")
    listed = {rule: int(count) for rule, count in re.findall(r"^  (\w+) +(\d+)", text, re.M)}
    assert listed | {"all": 1, "allow_training": 1} == jobs and "core-hours" in text


def test_requests_grow_with_the_work_and_on_a_retry(tmp_path):
    size = Size(1656, 1685, 214, 50_000)
    small, large, again = (
        request(work("anneal", system_settings(preset), size, {}), False, attempt)
        for preset, attempt in [("quick", 1), ("paper", 1), ("paper", 2)]
    )
    assert large["mem_mb"] > small["mem_mb"] + 400 and large["runtime"] > 20 * small["runtime"]
    assert again == {key: 2 * value for key, value in large.items()}
    write_config(tmp_path, SMALL | {"annealing": {"steps": 10**8}}, cluster={"most_hours": 2})
    assert max(map(int, re.findall(r"runtime=(\d+)", run(tmp_path, "--dry-run")))) == 120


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
    assert prepared.returncode == 0, prepared.stderr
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
        "pytables": "tables",
    }
    covered = set()
    for path in (ROOT / "envs").iterdir():
        environment = yaml.safe_load(path.read_text())
        assert environment["channels"] == ["conda-forge"]
        packages = environment["dependencies"]
        if "pip" in packages:
            packages.remove("pip")
            packages += [each.replace("==", "=") for each in packages.pop()["pip"]]
        for name, pinned, *_ in (each.split("=") for each in packages):
            covered.add(on_pypi.get(name, name))
            assert version(pinned) >= least[on_pypi.get(name, name)], f"{path.name}: {name}"
    assert set(least) - covered == {
        "snakemake",
        "snakemake-executor-plugin-slurm",
        "jsonschema",
        "pyyaml",
        "threadpoolctl",
        "tqdm",
    }


@pytest.mark.skipif(not shutil.which("conda"), reason="conda is not installed")
def test_a_tpr_is_read_in_the_conda_environment(reference, tmp_path):
    folder = reference / "trpcage_solvated"
    files = {"topology": str(folder / "system.tpr"), "trajectories": str(folder / "part1.xtc")}
    write_config(tmp_path, files | {"temperature": 310}, device="cpu")
    run(tmp_path, "results/p/mappings/frames.tsv", "--sdm", "conda")
    assert list(tmp_path.glob(".snakemake/conda/*/conda-meta/mdanalysis-*"))
    used = read_table(tmp_path / "results/p/mappings/frames.tsv")
    expected = np.loadtxt(folder / "protein_energies.txt")[np.array(used["frame"], int)]
    np.testing.assert_allclose(np.array(used["energy_kj_per_mol"], float), expected, atol=0.1)

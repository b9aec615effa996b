"""What a finished run holds, what a change reruns, and the same run on a cluster."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import mdtraj
import numpy as np
import pytest

import oracle
from running import (
    ENVIRONMENT,
    FULL,
    SMALL,
    command,
    planned_jobs,
    read_table,
    run,
    tables,
    write_config,
)
from smapflow import Encoder, Study, Surrogate, open_results
from systems import PDB, ROOT


@pytest.fixture
def results(finished):
    return finished / "results" / "p"


@pytest.fixture
def reconfigure(finished):
    yield lambda system, **top: write_config(finished, system, device="cpu", **top)
    write_config(finished, FULL, device="cpu")


def indices(cell):
    return [int(atom) for atom in cell.split()]


def test_every_reported_smap_is_exact_on_its_frames(results):
    coordinates = np.load(results / "prepared/coordinates.npy")
    frames = read_table(results / "mappings/frames.tsv")
    clusters = json.loads((results / "mappings/summary.json").read_text())["clusters"]
    for use, column in ("searched", "smap"), ("held out", "smap_holdout"):
        rows = np.array(frames["use"]) == use
        used = np.array(frames["frame"], int)[rows]
        energies = np.array(frames["energy_kj_per_mol"], float)[rows]
        for name in "mappings/optimised", "mappings/compared", "surrogate/guided":
            table = read_table(results / f"{name}.tsv")
            expected = oracle.smap(
                coordinates[used][:, indices(table["atoms"][-1])], energies, 340, clusters
            )
            assert float(table[column][-1]) == pytest.approx(expected, rel=1e-6)


def test_z_scores_come_from_the_random_mappings(results):
    random, optimised = (
        read_table(results / f"mappings/{name}.tsv") for name in ("random", "optimised")
    )
    baseline, values = (np.array(table["smap_holdout"], float) for table in (random, optimised))
    summary = json.loads((results / "mappings/summary.json").read_text())
    assert len(baseline) == 520
    assert summary["z_holdout"] == pytest.approx(
        (values.mean() - baseline.mean()) / baseline.std(ddof=1)
    )
    assert read_table(results / "mappings/scan.tsv")["sites"] == ["5", "10"]
    assert read_table(results / "mappings/compared.tsv")["name"] == [
        "calpha",
        "backbone",
        "side-chains",
        "mobile",
        "charged",
    ]


def test_the_best_mapping_is_the_same_in_every_format(results, monkeypatch):
    monkeypatch.chdir(results)  # mdtraj cannot open the accented path
    optimised = read_table(results / "mappings/optimised.tsv")
    best = indices(optimised["atoms"][np.argmin(np.array(optimised["smap"], float))])
    assert indices((results / "mappings/best.txt").read_text()) == best
    assert optimised["method"] == 3 * ["annealing"] + 3 * ["guided"]
    reduced = mdtraj.load("mappings/best.xtc", top="mappings/best.pdb")
    np.testing.assert_allclose(
        10 * reduced.xyz, np.load(results / "prepared/coordinates.npy")[:, best], atol=0.011
    )
    heavy = mdtraj.load(PDB).topology.select("not element H")
    assert indices((results / "mappings/best.ndx").read_text().partition("]")[2]) == list(
        heavy[best] + 1
    )
    kept = np.bincount(indices(" ".join(optimised["atoms"])), minlength=77) / 6
    b_factors = [
        float(line[60:66])
        for line in (results / "mappings/conservation.pdb").read_text().splitlines()[:-1]
    ]
    np.testing.assert_allclose(b_factors, kept, atol=0.006)


def test_the_saved_models_give_the_reported_numbers(results):
    table = read_table(results / "surrogate/predictions.tsv")
    chosen = json.loads((results / "surrogate/summary.json").read_text())["chosen"]
    predicted = Surrogate.load(results / "surrogate/model.pt").predict(
        [indices(cell) for cell in table["atoms"]]
    )
    np.testing.assert_allclose(predicted, np.array(table[chosen], float), rtol=1e-5)
    embedding = Encoder.load(results / "landscape/encoder.pt").transform(
        np.load(results / "prepared/coordinates.npy")
    )
    learned = np.array(read_table(results / "landscape/frames.tsv")["learned_1"], float)
    assert abs(np.corrcoef(embedding[:, 0], learned)[0, 1]) > 0.9999


def test_each_state_has_its_structure(results):
    states = read_table(results / "landscape/states.tsv")
    coordinates = np.load(results / "prepared/coordinates.npy")
    labels = read_table(results / "landscape/frames.tsv")["state"]
    assert set(states["state"]) == set(labels)
    for state, frame in zip(states["state"], map(int, states["frame"]), strict=True):
        structure = 10 * mdtraj.load(results / f"landscape/states/state{state}.pdb").xyz[0]
        assert labels[frame] == state
        assert oracle.rmsd_matrix([structure, coordinates[frame]])[0, 1] < 0.002


def test_a_second_run_does_nothing(finished):
    assert planned_jobs(finished) == {}


def test_more_runs_add_jobs_only(finished, reconfigure):
    reconfigure(FULL | {"annealing": {"runs": 5, "steps": 200}})
    assert planned_jobs(finished, "mappings") == {
        "anneal": 4,
        "guided_search": 2,
        "validate": 2,
        "summarise_mappings": 1,
        "summarise_search": 1,
        "measure_geometry": 1,
        "export_best": 1,
        "mappings": 1,
    }


def test_a_training_setting_reruns_no_annealing(finished, reconfigure):
    reconfigure(FULL | {"surrogate": FULL["surrogate"] | {"members": 3}})
    jobs = planned_jobs(finished)
    assert jobs["train"] == 1
    assert not {"anneal", "label_random", "train_encoder"} & set(jobs)


def test_another_system_leaves_the_first_alone(finished, reconfigure):
    reconfigure(None, systems={"p": FULL, "q": SMALL})
    planned = run(finished, "--dry-run")
    assert "system=q" in planned and "system=p" not in planned


@pytest.fixture
def edit_code(tmp_path, monkeypatch):
    """Runs use a copy of the code, with new dates, in which a test may replace text."""
    for name in "scripts", "workflow", "envs":
        shutil.copytree(ROOT / name, tmp_path / name, copy_function=shutil.copyfile)
    monkeypatch.setitem(ENVIRONMENT, "PYTHONPATH", str(tmp_path / "scripts"))

    def edit(name, old, new):
        path = tmp_path / "scripts/smapflow" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    return edit


def test_comments_docstrings_and_messages_rerun_no_science(finished, edit_code, tmp_path):
    for path in (tmp_path / "scripts/smapflow").rglob("*.py"):
        edit_code(path, '"""', '# A comment.\n"""More words. ')
    edit_code("search/annealing.py", "Give 1 or more.", "Give at least 1.")
    assert set(planned_jobs(finished)) == {"write_report", "all"}


def test_changed_code_reruns_what_depends_on_it(finished, edit_code):
    edit_code("landscape/surface.py", "MOST_BINS = 10,", "MOST_BINS = 11,")
    assert set(planned_jobs(finished)) == {"find_states", "write_report", "all"}
    edit_code("search/annealing.py", "COOLING = 1e-3", "COOLING = 1e-2")
    jobs = set(planned_jobs(finished))
    assert "anneal" in jobs and not {"label_random", "guided_search", "energies"} & jobs
    edit_code("entropy/kernel/simd.py", '_arithmetic("fsub")', '_arithmetic("fadd")')
    assert "label_random" in planned_jobs(finished)


def test_a_study_gives_the_workflows_results(finished, tmp_path):
    keys = {key: value for key, value in FULL.items() if key != "topology"}
    study = Study(PDB, preset="quick", device="cpu", progress=False, **keys)
    assert "VAMP-2" in study.report(tmp_path / "report.html").read_text()
    study.save(tmp_path / "saved")
    assert tables(tmp_path / "saved") == tables(finished)
    ours, theirs = (open_results(each) for each in (tmp_path / "saved", finished / "results/p"))
    assert ours.mappings.summary == theirs.mappings.summary
    assert ours.landscape.summary == theirs.landscape.summary


def test_rules_declare_every_result_that_their_steps_read(finished, results):
    listing = run(finished, "--detailed-summary").partition("output_file")[2].splitlines()[1:]
    rows = [line.split("\t") for line in listing if "\t" in line]
    inputs = {Path(row[3]).stem: row[4].split(",") for row in rows}
    records = [path for path in results.glob("made_from/*") if path.stem != "write_report"]
    assert len(records) > 30
    for path in records:
        read = {f"results/p/{name}" for name in json.loads(path.read_text())["results"]}
        assert read <= set(inputs[path.stem]), path.stem


def test_snakemakes_own_report_has_the_captions(finished):
    run(finished, "--report", "report.zip")
    with zipfile.ZipFile(finished / "report.zip") as archive:
        assert any(name.endswith("conservation.svg") for name in archive.namelist())
        assert b"How often the searches keep" in archive.read("report/report.html")


@pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("slurmctld"), reason="needs root and SLURM's daemons"
)
def test_slurm_asks_for_the_right_things_and_gives_the_same_numbers(finished, tmp_path):
    write_config(
        tmp_path, FULL, device="cpu", cluster={"partition": "plain", "gpu_partition": "cards"}
    )
    quickly = [
        "--slurm-init-seconds-before-status-checks",
        "2",
        "--seconds-between-status-checks",
        "2",
        "--retries",
        "0",
    ]
    cluster = ["unshare", "--net", sys.executable, ROOT / "tests/one_node_slurm.py", "jobs.txt"]
    result = subprocess.run(
        [*cluster, *command("--profile", "slurm", *quickly)],
        cwd=tmp_path,
        env=ENVIRONMENT | {"NUMBA_CACHE_DIR": str(tmp_path / "cold")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr[-6000:]
    assert tables(tmp_path) == tables(finished)
    assert not (tmp_path / "sacct-was-asked").exists()

    jobs = [
        dict(re.findall(r"(\S+?)=(\S*)", line))
        for line in (tmp_path / "jobs.txt").read_text().splitlines()
    ]
    rules = [re.match(r"rule_(\w+?)_wildcards", job["Comment"])[1] for job in jobs]
    assert {"anneal", "train", "write_report"} <= set(rules)
    assert not {"define_space", "summarise_mappings"} & set(rules)
    for rule, job in zip(rules, jobs, strict=True):
        wants_gpu = rule in ("train", "train_encoder", "density_of_states", "guided_search")
        assert job["Partition"] == ("cards" if wants_gpu else "plain")
        assert (
            any("gpu" in value for key, value in job.items() if key.startswith("TresPer"))
            == wants_gpu
        )
        used, asked = int(job["PeakMB"]), int(job["MinMemoryNode"].removesuffix("M"))
        assert 100 < used < asked < 5 * used + 3000 * wants_gpu, rule
        assert job["TimeLimit"].startswith("00:1")


def test_the_python_examples_in_the_docs_run(finished, monkeypatch, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    monkeypatch.chdir(finished)
    code = "\n".join(blocks).replace("results/chignolin", "results/p")
    exec(code.replace("config/example", str(ROOT / "config/example")), {})
    assert capsys.readouterr().out.endswith("(500, 4)\n")

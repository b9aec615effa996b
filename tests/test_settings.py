"""Configs and commands as people type them."""

import os
import signal
import subprocess
import sys
import time

import pytest
import yaml

from running import (
    ENVIRONMENT,
    MAPPINGS_ONLY,
    SMALL,
    command,
    read_table,
    system_settings,
    write_config,
)
from smapflow import InputError
from smapflow.files import storage
from smapflow.pipeline.config import resolve
from smapflow.pipeline.config_file import gather
from smapflow.pipeline.layout import ROOT
from smapflow.results import read_table as read_frame
from smapflow.settings import System, annealing_steps
from systems import PDB

FILES = f"topology: {PDB}, trajectories: {PDB}"


def typed(folder, text):
    (folder / "typed.yaml").write_text(text)
    return resolve(gather([folder / "typed.yaml"], {}))


def smapflow(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "smapflow", *arguments],
        cwd=folder,
        env=ENVIRONMENT,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"temperature": "warm"}, "cannot be 'warm'. Give a temperature, such as 300 K"),
        ({"temperature": 37}, "looks like degrees Celsius. Write `37 °C`"),
        ({"temperature": float("nan")}, "cannot be 'nan'"),
        ({"holdout": ".nan"}, "a share from 0 to 0.9"),
        ({"cut_distance": "1e999"}, "a positive RMSD"),
        ({"sites": True}, "a whole number"),
        ({"sites": "2.5"}, "a whole number"),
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
    system = resolve({"preset": "paper", "systems": {"p": given}}).systems["p"]
    assert system.trajectories == [["run2.xtc"], ["run10.xtc"], ["part9.xtc", "part10.xtc"]]
    assert vars(system.annealing) == {"runs": 5, "steps": 20_000, "blocks": False, "grows": False}
    assert (system.frames, system.holdout) == (10_000, 0.33)


@pytest.mark.parametrize("temperature", ["300", "300 K", "300K", "3e2", "26.85 °C", "0300"])
def test_spellings_of_a_temperature(tmp_path, temperature):
    config = typed(tmp_path, f"systems: {{p: {{{FILES}, temperature: {temperature}}}}}")
    assert config.systems["p"].temperature == 300


def test_values_as_people_type_them(tmp_path):
    keys = (
        "temperature: 77 K, frames: 1e3, sites: 010, start: ~, stop: 0100, scan: 5, surrogate: Yes,"
        " landscape: off, explore: {final_ln_f: 1e-4}, energies: {solvent: GBn2}"
    )
    system = typed(tmp_path, f"preset: Quick\nsystems: {{p: {{{FILES}, {keys}}}}}").systems["p"]
    assert (system.preset, system.temperature, system.energies.solvent) == ("quick", 77, "gbn2")
    assert (system.frames, system.sites, system.start, system.stop) == (1000, 10, None, 100)
    assert (system.scan, system.landscape, system.explore.final_ln_f) == ([5], None, 1e-4)


def test_names_are_text_and_anchors_work(tmp_path):
    names = ["0100", "1e3", "no", "null", "1_2"]
    others = "".join(f"  {name}: {{<<: *base, temperature: 310}}\n" for name in names)
    systems = typed(
        tmp_path, f"systems:\n  p: &base {{{FILES}, temperature: 300}}\n{others}"
    ).systems
    assert {name: system.temperature for name, system in systems.items()} == {
        "p": 300,
        **dict.fromkeys(names, 310),
    }


def test_a_key_given_twice_is_refused(tmp_path):
    with pytest.raises(
        InputError, match=r"typed\.yaml .* line 4 has the key `sites` a second time"
    ):
        typed(tmp_path, "systems:\n  p:\n    sites: 5\n    sites: 6\n")


def test_the_records_have_the_keys_of_the_schema():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    keys = schema["$defs"]["system"]["properties"]
    assert {*keys, "name", "comparison", "preset", "seed", "device"} == set(System.__annotations__)


def test_overrides_merge_with_the_default_config(tmp_path):
    write_config(tmp_path / "config", MAPPINGS_ONLY)
    overrides = "systems={p: {annealing: {runs: 7}, landscape: false, holdout: 0.2}}"
    result = smapflow(tmp_path, "run", "--dry-run", "--config", overrides, "mappings")
    assert result.returncode == 0 and "write_report" not in result.stdout
    assert result.stdout.count("rule anneal:") == 7


def test_a_config_and_a_target_may_stand_anywhere(tmp_path):
    write_config(tmp_path, SMALL)
    for arguments in ["--configfile", "config.yaml", "prepare"], ["config.yaml", "prepare"]:
        planned = smapflow(tmp_path, "run", *arguments, "--dry-run").stdout
        assert "rule make_whole" in planned and "anneal" not in planned


@pytest.mark.parametrize("arguments", [["run"], ["run", "--configfile", "gone.yaml"], ["estimate"]])
def test_a_missing_config_gives_a_sentence(tmp_path, arguments):
    result = smapflow(tmp_path, *arguments)
    assert result.returncode and "cannot be read (No such file" in result.stdout
    assert "Traceback" not in result.stdout


def test_ctrl_c_gives_a_sentence(tmp_path):
    write_config(tmp_path, MAPPINGS_ONLY | {"annealing": {"steps": 10**6}})
    process = subprocess.Popen(
        command("--cores", "1"),
        cwd=tmp_path,
        env=ENVIRONMENT,
        text=True,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not list(tmp_path.glob("results/p/logs/anneal*")):
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in said
    assert said.splitlines()[-1].startswith("Stopped. Finished work is kept")
    assert not list(tmp_path.glob(".snakemake/locks/*"))


def test_names_in_a_table_stay_text(tmp_path):
    names = ["=1+1", "+A", "-X", "@SUM(1)", "'=x", "NA", "1e5", "-3A", "C1'"]
    storage.write_table(tmp_path / "t.tsv", {"name": names, "value": [-1.5] * len(names)})
    cells = read_table(tmp_path / "t.tsv")
    assert cells["name"][:4] == ["'=1+1", "'+A", "'-X", "'@SUM(1)"] and cells["value"][0] == "-1.5"
    assert list(read_frame(tmp_path / "t.tsv")["name"]) == names


def test_only_a_presets_steps_follow_the_size():
    def steps(preset, **keys):
        return annealing_steps(system_settings(preset, **keys).annealing, sites=1000)

    assert (steps("standard"), steps("paper")) == (25_000, 20_000)
    assert steps("standard", annealing={"steps": 300}) == 300

"""Running the workflow as a user does, on the example cut down to seconds."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from smapflow.pipeline.config import resolve
from systems import EXAMPLE, PDB

ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}
SMALL = {
    "topology": str(PDB),
    "trajectories": str(EXAMPLE / "run*.xtc"),
    "temperature": 340,
    "stride": 4,
    "random_mappings": 520,
    "annealing": {"runs": 3, "steps": 200},
    "surrogate": {"epochs": 10, "members": 2, "labels": 700},
    "explore": {"evaluations": 1100, "sweeps": 100},
    "landscape": {"steps": 25},
}
MAPPINGS_ONLY = SMALL | {"surrogate": False, "landscape": False, "random_mappings": 50}
FULL = SMALL | {"scan": [5], "compare": {"side-chains": "name CB"}}


def write_config(folder, system, **top):
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(
        yaml.safe_dump({"preset": "quick", "systems": {"p": system}, **top})
    )


def command(*arguments):
    return [sys.executable, "-m", "smapflow", "run", *arguments, "--configfile", "config.yaml"]


def run(folder, *arguments, succeeds=True):
    result = subprocess.run(
        command(*arguments),
        cwd=folder,
        env=ENVIRONMENT,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert (result.returncode == 0) == succeeds, result.stdout[-6000:]
    return result.stdout


def planned_jobs(folder, *targets):
    """The number of jobs per rule in a dry run."""
    stats = run(folder, *targets, "--dry-run").partition("Job stats:")[2].partition("\ntotal")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", stats, re.MULTILINE)}


def read_table(path):
    """Each column as a list of text."""
    with open(path, newline="", encoding="utf-8") as file:
        names, *rows = csv.reader(file, delimiter="\t")
    return {name: [row[column] for row in rows] for column, name in enumerate(names)}


def system_settings(preset="quick", **keys):
    given = {key: SMALL[key] for key in ("topology", "trajectories", "temperature")} | keys
    return resolve({"preset": preset, "systems": {"p": given}}).systems["p"]


def tables(folder):
    results = folder if (folder / "prepared").is_dir() else folder / "results" / "p"
    return {str(path.relative_to(results)): path.read_text() for path in results.rglob("*.tsv")}

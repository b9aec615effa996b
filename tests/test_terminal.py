"""The first five minutes: what the commands say, and the workflow as another's module."""

import functools
import http.server
import json
import subprocess
import sys
import threading

import pytest
import yaml

from running import ENVIRONMENT, MAPPINGS_ONLY
from smapflow.pipeline.status import Pending, status
from systems import EXAMPLE, PDB, ROOT
from test_settings import smapflow

LIGHTLY = "systems={chignolin: {annealing: {runs: 2, steps: 50}, surrogate: off, landscape: off}}"


def test_analyse_needs_no_config_and_ends_with_the_answer(tmp_path):
    files = [PDB, EXAMPLE / "run1.xtc", EXAMPLE / "run2.xtc"]
    arguments = ["analyse", *files, "--temperature", "340", "--stride", "5"]
    said = smapflow(tmp_path, *arguments, "--config", LIGHTLY).stdout
    assert len(said.splitlines()) < 80 and "rule " not in said and " left: " in said
    assert said.endswith("The report is results/chignolin/report.html\n")
    answer = (tmp_path / "results/chignolin/answer.txt").read_text()
    assert " ".join(answer.split()) in " ".join(said.split())
    assert "rule make_whole" in (tmp_path / ".snakemake/log/smapflow.log").read_text()
    assert yaml.safe_load((tmp_path / "chignolin.yaml").read_text())["preset"] == "quick"

    again = smapflow(tmp_path, "run", "chignolin.yaml", "--config", LIGHTLY).stdout
    assert "Nothing to be done" in again and "The report is" in again
    other = smapflow(tmp_path, "analyse", *files, "--temperature", "350", "--dry-run").stdout
    assert "chignolin-2.yaml" in other and "340" in (tmp_path / "chignolin.yaml").read_text()


def test_analyse_writes_no_config_that_cannot_run(tmp_path):
    result = smapflow(tmp_path, "analyse", PDB, "gone.xtc", "--temperature", "300")
    assert "there is no file gone.xtc" in result.stdout and not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [[], ["run"], ["analyse"]])
def test_help_fits_a_screen(tmp_path, command):
    text = smapflow(tmp_path, *command, "--help").stdout
    assert 5 < len(text.splitlines()) < 30
    assert "landscape" in text or "analyse" in command


def test_the_time_left_follows_the_pace():
    jobs = [Pending("search", lambda: 100.0, lambda n=n: n < 5) for n in range(10)]
    assert status(jobs, elapsed=250, cores=2) == " 50%, about 4 min left: searching 5/10"
    assert "about 15 min" in status(jobs, elapsed=1000, cores=2)


@pytest.fixture
def importing(tmp_path):
    """A folder whose Snakefile loads the workflow from a server, as the catalog deploys it."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=ROOT)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        system = MAPPINGS_ONLY | {"topology": "start.pdb", "annealing": False, "stride": 20}
        (tmp_path / "start.pdb").write_bytes(PDB.read_bytes())
        (tmp_path / "Snakefile").write_text(
            f"""
module smapflow:
    snakefile: "http://127.0.0.1:{server.server_port}/workflow/Snakefile"
    config: {{"preset": "quick", "systems": {{"p": {system!r}}}}}
    prefix: "inner"

use rule * from smapflow as smap_*
"""
        )
        yield tmp_path
        server.shutdown()


def snakemake(folder, *arguments, prelude=""):
    code = f"{prelude}\nfrom snakemake.cli import main; main()"
    environment = ENVIRONMENT | {"no_proxy": "127.0.0.1"}
    return subprocess.run(
        [sys.executable, "-c", code, "--cores", "2", *arguments],
        cwd=folder,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def test_the_workflow_runs_as_a_remote_module_with_a_prefix(importing):
    result = snakemake(importing)
    assert result.returncode == 0, result.stdout[-4000:]
    summary = json.loads((importing / "inner/results/p/mappings/summary.json").read_text())
    assert (
        summary["frames_prepared"] == 100 and (importing / "inner/results/p/report.html").exists()
    )
    assert not (importing / "results").exists()
    assert "Nothing to be done" in snakemake(importing, "--dry-run").stdout


def test_a_remote_module_without_the_library_says_so(importing):
    hidden = "import sys; sys.path[:] = [p for p in sys.path if not p.endswith('scripts')]"
    result = snakemake(importing, "--dry-run", prelude=hidden)
    assert result.returncode and "Install the same version of smapflow" in result.stdout

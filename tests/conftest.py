import os
from pathlib import Path

import pytest
from hypothesis import settings

from running import FULL, run, write_config
from smapflow import progress
from smapflow.files import checkpoint
from smapflow.learning.devices import choose_device
from smapflow.surrogate.graph import protein_graph
from systems import EXAMPLE, PDB, prepared

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of public data that is too large, or not ours, to commit."""
    if not os.environ.get("SMAPFLOW_REFERENCE_DATA"):
        pytest.skip("SMAPFLOW_REFERENCE_DATA does not name the folder of reference data")
    return Path(os.environ["SMAPFLOW_REFERENCE_DATA"]).resolve()


class Killed(Exception):
    pass


@pytest.fixture
def kill_after(monkeypatch):
    """Run a loop that saves at every chance, and stop it dead after that many checkpoints."""

    def run(checkpoints, loop):
        saves = iter(range(checkpoints - 1))
        save = checkpoint.Checkpoint.save

        def save_or_die(self, state):
            save(self, state)
            if next(saves, None) is None:
                raise Killed

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(progress, "INTERVAL_SECONDS", 0)
            patch.setattr(checkpoint.Checkpoint, "save", save_or_die)
            loop()

    return run


@pytest.fixture(scope="session")
def chignolin(tmp_path_factory):
    """The example's heavy atoms, its frames' records, and their coordinates."""
    result, coordinates = prepared(
        tmp_path_factory.mktemp("chignolin"), PDB, *sorted(EXAMPLE.glob("*.xtc"))
    )
    return result.protein.subset(result.protein.is_heavy), result.frames, coordinates


@pytest.fixture(scope="session")
def graph(chignolin):
    choose_device("cpu", threads=1)
    return protein_graph(chignolin[0])


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder in which the whole workflow has run."""
    folder = tmp_path_factory.mktemp("workflow") / "mon étude"
    write_config(folder, FULL, device="cpu")
    run(folder, "--cores", "2")
    return folder

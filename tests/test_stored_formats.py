"""Files of every released format, made from two residues of the example, must keep opening."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from running import SMALL, read_table, run, write_config
from smapflow import Encoder, InputError, Surrogate, open_results
from smapflow.atoms import Atoms
from smapflow.files import storage

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_stored_files_give_what_they_gave(folder):
    expected = json.loads((folder / "expected.json").read_text())
    for name in expected.keys() & {"ridge", "mlp", "embedding", "paper"}:
        predicted = Surrogate.load(folder / f"{name}.pt").predict(expected["mappings"])
        np.testing.assert_allclose(predicted, expected[name], atol=1e-4)
    embedding = Encoder.load(folder / "encoder.pt").transform(expected["coordinates"])
    np.testing.assert_allclose(embedding, expected["encoder"], atol=1e-5)
    assert storage.load(folder / "protein.npz", Atoms).label(5) == "A:TYR2:CA"


def test_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "new.npz", format=storage.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="Upgrade to open it"):
        storage.read_arrays(tmp_path / "new.npz")


def is_within(stored, opened):
    if not isinstance(stored, dict):
        return stored == opened
    return all(is_within(value, opened[key]) for key, value in stored.items() if key != "format")


def test_released_results_open_whole():
    """The example's, with each table cut to three rows."""
    folder = STORED / "format1" / "results"
    results = open_results(folder)
    for name in "prepared", "mappings", "surrogate", "landscape":
        stage = getattr(results, name)
        stored = json.loads((folder / name / "summary.json").read_text())
        assert is_within(stored, storage.plain(stage.summary))
        for path in (folder / name).glob("*.tsv"):
            table = getattr(stage, path.stem)
            assert (
                list(table) == list(read_table(path))
                and len(table) == len(path.read_text().splitlines()) - 1
            )
    assert results.mappings.summary.explained is None and len(results.mappings.best) == 10
    assert len(results.mappings.optimised["atoms"][0]) == 10 and "optimised" in repr(results)


def test_released_results_of_another_input_are_set_aside(tmp_path):
    shutil.copytree(STORED / "format1" / "results", tmp_path / "results/p")
    write_config(tmp_path, SMALL)
    run(tmp_path, "prepare")
    assert open_results(tmp_path / "results/p").landscape is None
    assert (tmp_path / "results/p/outdated/landscape/states.tsv").exists()

"""Files of every released format, made from two residues of the example, must keep opening."""

import json
from pathlib import Path

import numpy as np
import pytest

from smapflow import Encoder, InputError, Surrogate
from smapflow.atoms import Atoms
from smapflow.files import storage

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_stored_files_give_what_they_gave(folder):
    expected = json.loads((folder / "expected.json").read_text())
    for name in "ridge", "mlp", "embedding", "paper":
        predicted = Surrogate.load(folder / f"{name}.pt").predict(expected["mappings"])
        np.testing.assert_allclose(predicted, expected[name], atol=1e-4)
    embedding = Encoder.load(folder / "encoder.pt").transform(expected["coordinates"])
    np.testing.assert_allclose(embedding, expected["encoder"], atol=1e-5)
    assert storage.load(folder / "protein.npz", Atoms).label(5) == "A:TYR2:CA"


def test_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "new.npz", format=storage.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match="Upgrade to open it"):
        storage.read_arrays(tmp_path / "new.npz")

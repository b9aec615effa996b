"""Norms, cosines and distances of mappings over a trajectory."""

import json

import numpy as np
import pytest

import oracle
from smapflow import InputError, MappingGeometry, Study
from smapflow.evidence import overlaps
from smapflow.pipeline.job import Job
from smapflow.steps.geometry import measure_geometry


def plain_product(frames, frame, first, second):
    """With the first frame's coordination, as EXCOGITO has it."""

    def couplings(positions):
        return np.exp(-np.square(positions[:, None] - positions).sum(axis=2) / (4 * 1.9**2))

    coordination = couplings(frames[0]).sum() / frames.shape[1]
    return couplings(frames[frame])[np.ix_(first, second)].sum() / coordination


def test_each_frame_follows_the_definition():
    frames = oracle.flexible_chain(3, 300, np.random.default_rng(0))
    mappings = [[3, 9, 299], list(range(20, 290))]
    found = MappingGeometry(frames[0]).along(frames, mappings)
    for frame in range(3):
        (aa, ab), (_, bb) = (
            [plain_product(frames, frame, one, other) for other in mappings] for one in mappings
        )
        assert found.norms[frame] == pytest.approx([aa**0.5, bb**0.5])
        assert found.cosines[frame, 0, 1] == pytest.approx(ab / (aa * bb) ** 0.5)
        assert found.distances[frame, 1, 0] == pytest.approx((aa + bb - 2 * ab) ** 0.5)


def test_a_structure_and_a_trajectory_are_not_mistaken_for_each_other():
    frames = np.zeros((4, 5, 3))
    with pytest.raises(InputError, match="Give one structure"):
        MappingGeometry(frames)
    with pytest.raises(InputError, match=r"\(frames, 5, 3\)"):
        MappingGeometry(frames[0]).along(frames[0], [[0, 1]])


def measured(study, folder):
    study.mappings()
    results = study.save(folder / "results")
    measure_geometry(Job(results.folder, study.settings))
    return results.mappings


def test_many_mappings_keep_their_norms_in_bounded_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(overlaps, "MOST_PAIRED", 3)
    monkeypatch.setattr(overlaps, "MOST_ROWS", 40)
    frames = oracle.flexible_chain(60, 12, np.random.default_rng(1))
    (tmp_path / "mine.txt").write_text("1 5 9\n2 4 11\n0 7 8\n")
    study = Study.from_arrays(
        frames,
        observable=frames[:, 3, 0],
        compare={"mine": tmp_path / "mine.txt"},
        sites=3,
        random_mappings=20,
        annealing={"runs": 1, "steps": 10},
        surrogate=False,
        progress=False,
        cores=1,
    )
    tables = measured(study, tmp_path)
    assert tables.norms["name"].tolist() == ["optimised", "mine_1", "mine_2", "mine_3"]
    assert len(tables.overlaps) == 3 and len(tables.norms_frames) == 40
    for name, atoms in ("optimised", tables.best), ("mine_3", [0, 7, 8]):
        rows = tables.norms_frames.query("name == @name")
        expected = [plain_product(frames, frame, atoms, atoms) ** 0.5 for frame in rows["frame"]]
        assert rows["norm"].tolist() == pytest.approx(expected, rel=1e-5)
        assert tables.norms.set_index("name")["norm"][name] == pytest.approx(np.mean(expected))


def test_a_run_that_only_measures_gives_excogitos_numbers(reference, tmp_path):
    folder = reference / "tamapin"
    expected = json.loads((reference / "expected.json").read_text())["tamapin"]
    study = Study(
        folder / "heavy_100frames.xyz",
        folder / "heavy_100frames.xyz",
        temperature=300,
        energies={"files": folder / "energies_100frames.txt", "unit": "kJ/mol"},
        compare={"four": folder / "four_mappings.txt"},
        sites=31,
        clusters=[10],
        holdout=0,
        annealing=False,
        random_mappings=20,
        progress=False,
        cores=1,
    )
    tables = measured(study, tmp_path)
    smap = tables.compared.set_index("name")["smap"]["four_1"]
    assert smap * oracle.GAS_CONSTANT * 300**2 == pytest.approx(
        expected["cases"][1]["half_variance"], rel=1e-6
    )
    geometry = expected["geometry_of_four_mappings_on_frame_0"]
    norms, pairs = (
        each.query("frame == 0") for each in (tables.norms_frames, tables.overlaps_frames)
    )
    np.testing.assert_allclose(norms["norm"] ** 2, geometry["squared_norms"], rtol=1e-6)
    distances = np.array(geometry["distances"])[np.triu_indices(4, 1)]
    np.testing.assert_allclose(pairs["distance"], distances, atol=2e-6)

import itertools
import logging

import numpy as np
import pytest

from oracle import folded_chain
from smapflow import InputError, MappingEntropy, anneal


@pytest.fixture(scope="module")
def smap():
    rng = np.random.default_rng(0)
    return MappingEntropy(folded_chain(60, 12, rng), rng.normal(0, 50, 60), 300, clusters=[6])


def test_annealing_finds_the_minimum_of_a_small_space(smap):
    least = min(smap(atoms) for atoms in itertools.combinations(range(12), 3))
    assert min(anneal(smap, 3, 1000, seed).smap for seed in range(3)) == least


def test_every_reported_value_is_exact(smap):
    run = anneal(smap, sites=5, steps=300, seed=1)
    assert run.smap == smap(run.atoms) <= run.trace.min()
    assert list(run.snapshot_smaps) == [smap(atoms) for atoms in run.snapshots]


def test_the_walk_starts_hot_and_ends_cold(smap):
    rises = np.diff(anneal(smap, 5, 2000).trace) > 0
    assert rises[:100].mean() > 0.2
    assert rises[-100:].mean() < 0.02


def test_candidates_and_forced_atoms_are_respected(smap):
    run = anneal(smap, 4, 200, candidates=range(6), forced=[11, 2])
    for atoms in [run.atoms, *run.snapshots]:
        assert {2, 11} <= set(atoms) <= {*range(6), 11}
        assert len(set(atoms)) == 4


def test_keeping_every_atom_leaves_nothing_to_search(smap):
    assert anneal(smap, 12, 10).smap == smap(range(12))


def test_more_sites_than_atoms_are_refused(smap):
    with pytest.raises(InputError, match="13 sites: there are 12"):
        anneal(smap, 13, 10)


def test_a_killed_run_resumes_to_the_same_result(smap, tmp_path, kill_after, caplog):
    def run():
        return anneal(smap, 5, 200, seed=3, checkpoint=tmp_path / "run.npz")

    caplog.set_level(logging.INFO)
    kill_after(70, run)
    np.testing.assert_equal(vars(run()), vars(anneal(smap, 5, 200, seed=3)))
    assert "70 of 200 annealing steps, about" in caplog.text
    assert "Resuming" in caplog.text


def test_a_checkpoint_from_other_energies_is_not_resumed(smap, tmp_path, kill_after):
    kill_after(70, lambda: anneal(smap, 5, 200, checkpoint=tmp_path / "run.npz"))
    other = MappingEntropy(smap.coordinates, smap.values[::-1], 300, clusters=[6])
    resumed = anneal(other, 5, 200, checkpoint=tmp_path / "run.npz")
    np.testing.assert_equal(vars(resumed), vars(anneal(other, 5, 200)))


def test_a_damaged_checkpoint_starts_afresh(smap, tmp_path, kill_after):
    path = tmp_path / "run.npz"
    kill_after(70, lambda: anneal(smap, 5, 200, checkpoint=path))
    whole = path.read_bytes()
    for damaged in b"", whole[: len(whole) // 2], whole[:900] + bytes(300) + whole[1200:]:
        path.write_bytes(damaged)
        np.testing.assert_equal(
            vars(anneal(smap, 5, 200, checkpoint=path)), vars(anneal(smap, 5, 200))
        )


def test_any_function_can_be_the_objective():
    assert list(anneal(np.sum, 3, 600, candidates=range(4, 20)).atoms) == [4, 5, 6]

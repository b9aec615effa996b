import itertools
import logging
import shutil
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from oracle import folded_chain, lattice_walks
from smapflow import InputError, MappingEntropy, anneal
from smapflow.entropy import limits
from smapflow.search.annealing import COOLING
from smapflow.search.budget import default_steps, walk_bytes

STORED = Path(__file__).parent / "stored" / "format1"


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


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(1)
    return MappingEntropy(folded_chain(50, 400, rng), rng.normal(0, 50, 50), 300)


@pytest.mark.parametrize("blocks", [False, True])
def test_running_sums_walk_as_the_plain_kernel_does(large, blocks, monkeypatch):
    space = {"candidates": range(20, 400), "forced": [3, 50], "blocks": blocks}
    plain = anneal(lambda atoms: large(atoms), 120, 150, **space)
    calls, call = [], MappingEntropy.__call__
    monkeypatch.setattr(MappingEntropy, "__call__", lambda *a: calls.append(a) or call(*a))
    np.testing.assert_equal(vars(anneal(large, 120, 150, **space)), vars(plain))
    assert len(calls) == 1 + len(plain.snapshots)


def test_reported_values_come_from_the_plain_kernel(large, monkeypatch):
    monkeypatch.setattr(large, "for_swaps", lambda *_: lambda _, atoms: 1.01 * large(atoms))
    run = anneal(large, 60, 40)
    assert [run.smap, *run.snapshot_smaps] == [large(each) for each in (run.atoms, *run.snapshots)]


def test_a_killed_run_of_blocks_resumes_with_too_little_memory_to_the_same_result(
    large, tmp_path, kill_after, monkeypatch, caplog
):
    whole, path = anneal(large, 150, 120), tmp_path / "run.npz"
    kill_after(31, lambda: anneal(large, 150, 120, checkpoint=path))
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: SimpleNamespace(available=0))
    caplog.set_level(logging.INFO)
    np.testing.assert_equal(vars(anneal(large, 150, 120, checkpoint=path)), vars(whole))
    assert "Resuming" in caplog.text
    assert "more of free memory" in caplog.text


def test_a_checkpoint_of_blocks_does_not_serve_single_swaps(large, tmp_path, kill_after):
    kill_after(31, lambda: anneal(large, 150, 60, checkpoint=tmp_path / "run.npz"))
    resumed = anneal(large, 150, 60, checkpoint=tmp_path / "run.npz", blocks=False)
    np.testing.assert_equal(vars(resumed), vars(anneal(large, 150, 60, blocks=False)))


@pytest.mark.parametrize(
    ("sites", "blocks", "first"), [(99, True, 1), (200, False, 1), (200, True, 20), (995, True, 1)]
)
def test_only_large_mappings_move_in_blocks_which_shrink_to_one_swap(sites, blocks, first):
    met = []

    def level(atoms):  # every move is accepted
        met.append(set(atoms))
        return 0.0

    anneal(level, sites, 300, candidates=range(1000), blocks=blocks)
    swaps = [len(new - old) for old, new in itertools.pairwise(met[1:])]
    assert {len(atoms) for atoms in met} == {sites}
    assert (max(swaps), swaps[-1]) == (first, 1)
    assert sum(swaps) < 50 + 4.5 * 300  # a large block uses up several steps


def test_blocks_find_a_stretch_that_noise_hides_from_single_swaps():
    def noisy(atoms):
        noise = np.random.default_rng(np.square(atoms).sum()).normal(0, 8)
        return noise - np.count_nonzero((atoms >= 600) & (atoms < 800))

    def least(blocks):
        runs = [anneal(noisy, 200, 600, n, candidates=range(1500), blocks=blocks) for n in range(4)]
        return np.mean([run.smap for run in runs])

    assert least(blocks=True) < least(blocks=False) - 15


@pytest.mark.parametrize("sites", [8, 100])
def test_a_released_run_is_repeated_and_its_checkpoint_resumed(
    sites, tmp_path, monkeypatch, caplog
):
    """Both were made by the first release, whose checkpoint is of step 20."""
    smap, released = MappingEntropy(*lattice_walks(30, 200), 300), np.load(STORED / "annealed.npz")
    geomspace = np.geomspace  # its last bit depends on the CPU, and enters the fingerprint
    monkeypatch.setattr(
        np, "geomspace", lambda *a: released["cooling"] if a[1] == COOLING else geomspace(*a)
    )
    caplog.set_level(logging.INFO)
    path = shutil.copy(STORED / f"annealing-{sites}.npz", tmp_path)
    resumed = anneal(smap, sites, 80, 3, checkpoint=path)
    assert "Resuming" in caplog.text
    for run in resumed, anneal(smap, sites, 80, 3, blocks=sites < 100):
        for name, value in vars(run).items():
            np.testing.assert_allclose(value, released[f"{name}_{sites}"], rtol=1e-9)


@pytest.mark.parametrize(("frames", "sites"), [(1000, 60), (200, 1000)])
def test_a_run_takes_the_memory_that_is_stated(frames, sites):
    rng = np.random.default_rng(2)
    smap = MappingEntropy(rng.normal(size=(frames, 2 * sites, 3)), rng.normal(size=frames), 300)
    anneal(smap, sites, 1)
    tracemalloc.start()
    anneal(smap, sites, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.8 * walk_bytes(frames, sites) < peak < 1.05 * walk_bytes(frames, sites)


def test_the_plain_kernel_serves_few_sites_and_very_many_frames():
    assert walk_bytes(2000, 49) == walk_bytes(11_000, 200) == 0 < walk_bytes(10_000, 200)


def test_default_steps_grow_with_large_mappings_only():
    assert [default_steps(5000, sites) for sites in (10, 200, 1000)] == [5000, 5000, 25_000]

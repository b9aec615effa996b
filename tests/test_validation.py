import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import binomtest

import oracle
from running import system_settings
from smapflow import InputError, Study
from smapflow.entropy.losses import EnergyVariance, KullbackLeibler, Variance
from smapflow.evidence.conservation import (
    agreement,
    atom_conservation,
    residue_conservation,
    wilson_interval,
)
from smapflow.evidence.correlation import statistical_inefficiency
from smapflow.evidence.sampling import choose_sample
from smapflow.evidence.simple_mappings import charged_atoms
from smapflow.evidence.split import split_frames
from smapflow.evidence.tables import recommended_sites
from smapflow.mappings import MappingSpace, masks_of
from smapflow.summaries.mappings import Verdict


def drifting(shape, memory, rng):
    """An AR(1) process of unit variance along the first axis."""
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=shape), axis=0)


def toy_study(seed, energies_of, count=360, **settings):
    rng = np.random.default_rng(seed)
    coordinates = rng.normal(0, 5, (16, 3)) + drifting((count, 16, 3), 0.9, rng)
    coordinates[:, 0] += 1.5 * drifting((count, 3), 0.9, rng)
    energies = energies_of(coordinates, rng)
    keys = {"holdout": 0.4, "clusters": [6], "sites": 4, "random_mappings": 100, **settings}
    return Study.from_arrays(
        coordinates, energies, temperature=300, cores=1, progress=False, **keys
    )


def verdict(study):
    return study.validate(study.search(runs=4, steps=120))


def unrelated(coordinates, rng):
    return drifting(len(coordinates), 0.9, rng)


def planted(coordinates, rng):
    state = rng.integers(2, size=len(coordinates))
    coordinates[:, 3, 0] += 8 * state
    return state + rng.normal(0, 0.5, len(state))


def test_slow_drift_unrelated_to_the_structure_does_not_pass():
    results = [verdict(toy_study(seed, unrelated)) for seed in range(20)]
    assert sum(result.validated for result in results) <= 1
    assert 0.3 < np.mean([result.p_energy for result in results]) < 0.7
    assert all(result.more_simulation >= 2 for result in results if not result.validated)


def test_a_planted_signal_passes():
    assert sum(verdict(toy_study(seed, planted)).validated for seed in range(10)) >= 9


def test_random_mappings_fail_though_the_energy_relates_to_the_structure():
    study, space = toy_study(0, planted), MappingSpace(4, np.arange(16))
    results = [study.validate(space.random(seed, range(8))) for seed in range(1, 41)]
    assert sum(result.p_energy <= 0.025 for result in results) > 8
    assert sum(result.validated for result in results) <= 3


def test_copies_of_one_mapping_count_once():
    study = toy_study(0, planted)
    once, often = (study.validate([[3, 5, 8, 9]] * count) for count in (1, 30))
    assert often.p_random == once.p_random > 0.02


def test_the_explained_share_is_that_of_the_held_out_variance():
    study = toy_study(1, planted)
    frames = study.results.table("mappings/frames").query("use == 'held out'")
    energies, kept = frames["energy_kj_per_mol"].to_numpy(), [1, 3, 7, 9]
    shapes = study.results.prepared.coordinates[frames["frame"]][:, kept]
    left, whole = (oracle.smap(shapes, energies, 300, [count]) for count in (6, 1))
    assert study.validate(kept).explained == pytest.approx(1 - left / whole)


@pytest.mark.parametrize(
    ("settings", "reason"), [({"holdout": 0}, "No frames"), ({"count": 90}, "too few to test")]
)
def test_nothing_is_claimed_without_enough_held_out_frames(settings, reason):
    result = verdict(toy_study(0, planted, **settings))
    assert (result.validated, result.p_value) == (None, None) and reason in result.reason


def test_effects_find_a_planted_atom_and_no_other():
    effects = toy_study(2, planted, forced="index 15").effects()
    assert list(effects["atom"][effects["significant"]]) == [3]
    assert list(effects["atom"][effects["rank"] == 1]) == [3] and effects["low"][3] > 0
    assert effects["effect"].isna().tolist() == 15 * [False] + [True]


def test_effects_equal_those_of_every_mapping():
    study = toy_study(3, planted, count=120, holdout=0, sites=3)
    energies = study.results.table("mappings/frames")["energy_kj_per_mol"]
    mappings = np.array(list(itertools.combinations(range(16), 3)))
    whole = energies.var(ddof=0) / (2 * oracle.GAS_CONSTANT * 300**2)
    shares = 1 - np.array([study.smap(atoms) for atoms in mappings]) / whole
    expected = [shares[k].mean() - shares[~k].mean() for k in masks_of(mappings, 16).T]
    np.testing.assert_allclose(study.effects()["effect"], expected, atol=0.02)


def test_unrelated_energies_flag_no_atom(monkeypatch):
    monkeypatch.setattr("smapflow.evidence.effects.FEWEST_MAPPINGS", 1000)
    monkeypatch.setattr("smapflow.evidence.findings._halves_agreement", lambda *_: None)
    assert sum(toy_study(n, unrelated).effects()["significant"].any() for n in range(10)) <= 2


@pytest.mark.parametrize("loss", [EnergyVariance(300), Variance(), KullbackLeibler()])
def test_many_series_at_once_equal_one_at_a_time(loss):
    rng = np.random.default_rng(0)
    labels, series = rng.integers(7, size=(4, 50), dtype=np.int32), rng.exponential(size=(50, 230))
    expected = np.transpose([loss(labels, np.ascontiguousarray(each)) for each in series.T])
    np.testing.assert_allclose(loss.of_series(labels, series), expected, rtol=1e-9)


def test_a_long_trajectory_is_covered_by_subsets():
    study = toy_study(4, planted, count=700, frames=150, clusters=None)
    frames = study.results.table("mappings/frames").query("use == 'searched'")
    parts = [rows for _, rows in frames.groupby("subset")]
    assert len(frames) > 380 and max(map(len, parts)) <= 150
    values = [
        oracle.smap(
            study.results.prepared.coordinates[rows["frame"]][:, :5],
            rows["energy_kj_per_mol"].to_numpy(),
            300,
            [4, 8, 12, 16, 20],
        )
        for rows in parts
    ]
    assert study.smap(range(5)) == pytest.approx(np.mean(values))


def test_the_charged_groups_of_the_example(chignolin):
    atoms = chignolin[0]
    assert [atoms.label(atom)[2:] for atom in charged_atoms(atoms)] == [
        *("GLY1:N", "ASP3:OD1", "ASP3:OD2", "GLU5:OE1", "GLU5:OE2", "GLY10:O", "GLY10:OXT")
    ]


def test_the_smallest_size_within_the_error_of_the_best_is_recommended():
    shares = {5: 0.20, 10: 0.28, 20: 0.30, 40: 0.25}
    scan = [Verdict(sites=n, explained=share, explained_error=0.03) for n, share in shares.items()]
    assert recommended_sites(scan) == 10


def test_the_correlation_time_of_a_known_process():
    assert statistical_inefficiency(
        drifting(200_000, 0.9, np.random.default_rng(0))
    ) == pytest.approx(19, rel=0.1)


@given(
    st.lists(st.integers(100, 900), min_size=1, max_size=6), st.floats(0.1, 0.6), st.floats(1, 200)
)
def test_a_split_is_disjoint_and_near_the_share(lengths, share, correlation):
    runs = np.repeat(np.arange(len(lengths)), lengths)
    split = split_frames(runs, share, correlation)
    assert not set(split.fitted) & set(split.held_out)
    assert share / 1.7 < len(split.held_out) / len(runs) < share * 1.7
    assert len(split.fitted) + len(split.held_out) >= 0.9 * len(runs)


def test_blocks_grow_with_the_correlation_and_keep_their_distance():
    quick, slow = (split_frames(np.zeros(3000, int), 0.33, frames) for frames in (11, 150))
    assert [1 + (np.diff(split.held_out) > 1).sum() for split in (quick, slow)] == [5, 1]
    assert np.abs(quick.fitted[:, None] - quick.held_out).min() > 10


def test_whole_runs_are_held_out_and_long_ones_thinned(chignolin):
    _, frames, coordinates = chignolin
    sample = choose_sample(coordinates, frames.runs, system_settings(frames=300, subsets=1))
    assert set(frames.runs[sample.held_out]) == {3}
    assert list(sample.searched) == list(range(0, 1500, 5))
    assert "thinned evenly from 1,500" in sample.description


def test_too_few_frames_are_refused(chignolin):
    with pytest.raises(InputError, match="too few for 20 clusters"):
        choose_sample(chignolin[2][:50], np.zeros(50, int), system_settings(clusters=[20]))


@given(st.integers(1, 60), st.data())
def test_intervals_equal_scipys(trials, data):
    kept = data.draw(st.integers(0, trials))
    expected = binomtest(kept, trials).proportion_ci(method="wilson")
    assert np.ravel(wilson_interval(np.array([kept / trials]), trials)) == pytest.approx(
        expected, abs=1e-6
    )


def test_random_mappings_are_conserved_and_agree_at_chance_level(chignolin):
    space = MappingSpace(12, np.arange(10, 70), np.array([0, 15]))
    mappings = space.random(0, range(3000))
    for table in (
        atom_conservation(chignolin[0], space, mappings),
        residue_conservation(chignolin[0], space, mappings),
    ):
        np.testing.assert_allclose(table["probability"], table["chance"], atol=0.03)
        assert not table["above_chance"].any()
    assert agreement(space, mappings) == pytest.approx(10 / 59, rel=0.01)
    assert agreement(space, mappings[[0, 0]]) == 1
    np.testing.assert_array_equal(space.random(0, range(100, 110)), mappings[100:110])


def test_idle_atoms_are_not_flagged_beside_a_strong_one():
    rng = np.random.default_rng(0)
    coordinates = rng.normal(0, 30, (400, 3)) + rng.normal(0, 0.3, (80, 400, 3))
    state = rng.integers(2, size=80)
    coordinates[:, :3, 0] += 12 * state[:, None]
    energies = state + rng.normal(0, 0.1, 80)
    study = Study.from_arrays(
        coordinates, energies, temperature=300, holdout=0, clusters=[4], cores=1
    )
    assert list(np.flatnonzero(study.effects()["significant"])) == [0, 1, 2]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import binomtest

from running import system_settings
from smapflow import InputError, MappingEntropy, anneal
from smapflow.evidence.conservation import (
    agreement,
    atom_conservation,
    residue_conservation,
    wilson_interval,
)
from smapflow.evidence.correlation import statistical_inefficiency
from smapflow.evidence.sampling import choose_sample
from smapflow.evidence.split import split_frames
from smapflow.evidence.verdict import validate
from smapflow.mappings import MappingSpace


def drifting(shape, memory, rng):
    """An AR(1) process of unit variance along the first axis."""
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=shape), axis=0)


def verdict(seed, energies_of):
    rng = np.random.default_rng(seed)
    coordinates = rng.normal(0, 5, (16, 3)) + drifting((360, 16, 3), 0.9, rng)
    coordinates[:, 0] += 1.5 * drifting((360, 3), 0.9, rng)
    energies = energies_of(coordinates, rng)
    sample = choose_sample(
        coordinates, np.zeros(360, int), system_settings(holdout=0.4, clusters=[6])
    )
    searched, held_out = (
        MappingEntropy(coordinates[part], energies[part], 300, [6])
        for part in (sample.searched, sample.held_out)
    )
    best = np.array([anneal(searched, 4, 120, run).atoms for run in range(4)])
    return validate(held_out, best, MappingSpace(4, np.arange(16)).random(0, range(40)))


def test_slow_drift_unrelated_to_the_structure_does_not_pass():
    results = [verdict(seed, lambda _, rng: drifting(360, 0.97, rng)) for seed in range(20)]
    assert sum(result.validated for result in results) <= 2
    assert 0.3 < np.mean([result.p_value for result in results]) < 0.7


def test_a_planted_signal_passes():
    def planted(coordinates, rng):
        state = rng.integers(2, size=len(coordinates))
        coordinates[:, 3, 0] += 8 * state
        return state + rng.normal(0, 0.5, len(state))

    assert sum(verdict(seed, planted).validated for seed in range(10)) >= 9


def test_nothing_is_claimed_without_held_out_frames():
    assert validate(None, np.array([[0, 1]]), np.array([[1, 2]])).validated is None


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
    assert agreement(space, mappings) == pytest.approx(10 / 59, rel=0.01)
    assert agreement(space, mappings[[0, 0]]) == 1
    np.testing.assert_array_equal(space.random(0, range(100, 110)), mappings[100:110])

"""States and their kinetics, on motions whose answer is known."""

import numpy as np
import pytest

from smapflow.landscape.kinetics import chapman_kolmogorov, resolved_timescales
from smapflow.landscape.markov import MarkovModel
from smapflow.landscape.pairs import Timeline
from smapflow.landscape.states import States, find_states
from smapflow.landscape.tica import slow_modes
from wells import TRANSITIONS, consecutive_pairs, exact_timescales, harmonic, hopping

FRAMES = 20_000


def seen(path, rng, noise=0.05):
    """Twelve features of each frame's well, with a harmonic motion and noise."""
    wobble = harmonic(len(path), 5, rng)[:, None] * rng.normal(size=12)
    return rng.normal(size=(3, 12))[path] + 0.3 * wobble + rng.normal(0, noise, wobble.shape)


def states_of(features, dimensions=10, lag=1, count=None):
    pairs = consecutive_pairs(len(features), lag).undivided()
    return find_states(slow_modes(features, pairs, dimensions)[:, :dimensions], pairs, count), pairs


@pytest.mark.parametrize("dimensions", [2, 4, 10])
@pytest.mark.parametrize("wells", [1, 2, 3])
def test_the_states_are_the_wells(wells, dimensions):
    rng = np.random.default_rng([wells, dimensions])
    path = hopping(wells, FRAMES, rng)
    states, _ = states_of(seen(path, rng), dimensions)
    np.testing.assert_array_equal(states.labels, path)
    assert path[states.representatives].tolist() == list(range(wells))
    assert not states.excursions.any()


@pytest.mark.parametrize("dimensions", [2, 4, 10])
def test_shuffled_frames_have_one_state_and_no_timescale(dimensions):
    rng = np.random.default_rng(dimensions)
    states, pairs = states_of(rng.permutation(seen(hopping(3, 3000, rng), rng)), dimensions)
    assert len(states) == 1 and resolved_timescales(states, pairs, dimensions) == []


def test_a_gap_without_a_barrier_makes_no_states():
    steps = np.random.default_rng(0).normal(0, 0.1, 50_000)
    in_a_box = np.abs(steps.cumsum() % 2 - 1)[:, None]
    states, pairs = states_of(in_a_box)
    first, second = pairs.timescales(MarkovModel.of(states.microstates, pairs).eigenvalues[:2])
    assert first > 3 * second and len(states) == 1


def test_a_short_drift_is_not_cut_into_as_many_states_as_microstates():
    drift = np.linspace(0, 1, 100)[:, None]
    assert len(states_of(drift)[0]) == 1


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_given_number_of_states_is_honoured(count):
    rng = np.random.default_rng(0)
    assert len(states_of(seen(hopping(3, 3000, rng), rng), count=count)[0]) == count


def test_populations_and_timescales_are_right_within_their_errors():
    rng = np.random.default_rng(1)
    states, pairs = states_of(seen(hopping(3, FRAMES, rng), rng), lag=2)
    table = states.columns(300)
    assert (
        abs(table["population"] - np.array([4, 2, 1]) / 7) < 3 * table["population_error"]
    ).all()
    assert (table["population_error"] < 0.05).all()
    for found, exact in zip(
        resolved_timescales(states, pairs, 2), exact_timescales(3), strict=True
    ):
        assert 0.6 * exact < found.low < exact < found.high < 1.5 * exact


def test_visits_are_counted_and_a_single_one_is_an_excursion_without_a_timescale():
    rng = np.random.default_rng(0)
    path = np.repeat([0, 1, 0, 1, 0, 2, 0, 1, 0], [900, 60, 900, 60, 900, 150, 900, 60, 900])
    path[[100, 1500, 2500]] = 1  # flicker
    states, pairs = states_of(seen(path, rng))
    assert (states.visits.tolist(), states.excursions.tolist()) == ([5, 3, 1], [False, False, True])
    assert 1 not in [each.process for each in resolved_timescales(states, pairs, 2)]


def test_runs_that_never_meet_are_states_without_a_timescale():
    path = np.repeat([0, 1, 0, 1], 500)
    pairs = Timeline(np.arange(2000.0), np.arange(2000) // 500, 1.0, "frames").pairs(1)
    states = find_states(slow_modes(seen(path, np.random.default_rng(0)), pairs, 4), pairs)
    assert states.visits.tolist() == [2, 2] and resolved_timescales(states, pairs, 1) == []


def test_a_blurred_view_neither_levels_off_nor_passes_the_test_until_the_lag_is_long():
    rng = np.random.default_rng(0)
    path = hopping(2, 100_000, rng)
    sharp, blurred = (
        path[:, None] + rng.normal(0, noise, (len(path), 1)) for noise in (0.05, 0.25)
    )
    for features, lag, holds in (sharp, 1, True), (blurred, 1, False), (blurred, 16, True):
        states, pairs = states_of(features, lag=lag, count=2)
        assert chapman_kolmogorov(states, pairs).passed is holds
        assert bool(resolved_timescales(states, pairs, 1)) is holds


def test_the_test_predicts_what_the_chain_does():
    rng = np.random.default_rng(0)
    test = chapman_kolmogorov(*states_of(seen(hopping(3, FRAMES, rng), rng)))
    exact = [np.linalg.matrix_power(TRANSITIONS[3], int(lag)).diagonal() for lag in test.lags]
    np.testing.assert_allclose(test.predicted, exact, atol=0.07)
    assert test.lags[-1] > exact_timescales(3)[0]


def test_the_intervals_cover_the_exact_timescale_and_not_a_wrong_one():
    pairs, intervals = consecutive_pairs(4000, 1).undivided(), []
    for seed in range(100):
        path = hopping(2, 4000, np.random.default_rng(seed))
        found = resolved_timescales(States(path, path, np.arange(2), np.full(2, 20)), pairs, 1)
        intervals += [(each.low, each.high) for each in found]
    (low, high), (exact,) = np.transpose(intervals), exact_timescales(2)
    assert len(intervals) > 95 and np.mean((low < exact) & (exact < high)) > 0.88
    assert np.mean((low < 2 * exact) & (2 * exact < high)) < 0.1

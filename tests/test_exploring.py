"""Walks on a surrogate: the density of states, and guided search."""

import itertools

import numpy as np
import pytest
import torch

from smapflow.mappings import MappingSpace
from smapflow.search.guided import Guided
from smapflow.search.interface import Budget
from smapflow.settings import ExploreSettings
from smapflow.surrogate import swaps
from smapflow.surrogate.rescoring import trusted_range
from smapflow.surrogate.transitions import ln_g_from_proposals
from smapflow.surrogate.wang_landau import BinSamples, wang_landau
from toy_labels import SPACE, labelled, tracked_and_fresh_values, truth, untrained

CPU = torch.device("cpu")


@pytest.fixture
def tracking_always(monkeypatch):
    monkeypatch.setattr(swaps, "WORTHWHILE_SHARE", 1.0)


def test_tracked_swaps_equal_whole_passes(graph, tracking_always):
    np.testing.assert_allclose(*tracked_and_fresh_values(graph, CPU), atol=1e-4)


def test_a_tracker_that_forgets_to_undo_goes_wrong(graph, tracking_always, monkeypatch):
    accept = swaps.SwapTracker.accept
    monkeypatch.setattr(swaps.SwapTracker, "accept", lambda self, moves: accept(self, moves | True))
    assert np.abs(np.subtract(*tracked_and_fresh_values(graph, CPU))).max() > 0.01


def test_tracked_sampling_resumes_to_the_same_density(
    graph, tracking_always, tmp_path, kill_after, monkeypatch
):
    monkeypatch.setattr("smapflow.surrogate.wang_landau.SWEEPS_PER_BLOCK", 10)
    monkeypatch.setattr("smapflow.surrogate.wang_landau.RANDOM_MAPPINGS", 100)
    model, known = untrained(graph, CPU), SPACE.random(0, range(500))

    def sample(checkpoint):
        return vars(wang_landau(model, SPACE, known, exploring(10, 1e-6, 30), 0, checkpoint)[0])

    kill_after(2, lambda: sample(tmp_path / "state"))
    np.testing.assert_equal(sample(tmp_path / "state"), sample(None))


def test_proposals_correct_a_wrong_estimate():
    """Of 12 atoms 6 are marked, and a mapping of 3 is in the bin of its marked atoms."""
    marked, sites = np.arange(4), 3
    counts = np.array([20, 90, 90, 20])
    down, up = marked * (6 - (sites - marked)), (sites - marked) * (6 - marked)
    proposals = 1e4 * (np.diag(down[1:], -1) + np.diag(up[:-1], 1))
    ln_g = ln_g_from_proposals(proposals, np.full(4, 1e4 * sites * 9), rough=np.arange(4.0))
    np.testing.assert_allclose(ln_g - ln_g[0], np.log(counts / counts[0]), atol=1e-4)


def exploring(bins, final_ln_f, sweeps):
    return ExploreSettings(0, 0, final_ln_f, sweeps, bins)


def test_wang_landau_equals_full_enumeration():
    space = MappingSpace(6, np.arange(5, 29), np.array([2]))
    everything = space.complete(np.array(list(itertools.combinations(space.optional, 5))))
    density, samples = wang_landau(truth, space, everything, exploring(20, 1e-5, 10**5), seed=0)
    counts, _ = np.histogram(truth(everything), density.edges)
    assert density.converged
    np.testing.assert_allclose(density.ln_g, np.log(np.where(counts, counts, np.nan)), atol=0.05)
    frequent = density.random_counts > 1000
    np.testing.assert_allclose(density.ln_g_random[frequent], density.ln_g[frequent], atol=0.15)
    np.testing.assert_array_equal(
        np.digitize(truth(samples.mappings), density.edges) - 1, samples.bins
    )


def test_killed_sampling_resumes_and_too_few_sweeps_are_reported(tmp_path, kill_after):
    def sample(checkpoint):
        return wang_landau(
            truth, SPACE, SPACE.random(0, range(500)), exploring(10, 1e-6, 500), 0, checkpoint
        )[0]

    kill_after(2, lambda: sample(tmp_path / "state"))
    np.testing.assert_equal(vars(sample(tmp_path / "state")), vars(sample(None)))
    assert not sample(None).converged


@pytest.mark.parametrize("most_sweeps", [210, 10**5])
def test_sampling_expects_more_sweeps_until_its_last(monkeypatch, caplog, most_sweeps):
    monkeypatch.setattr("smapflow.progress.INTERVAL_SECONDS", 0)
    with caplog.at_level("INFO", "smapflow.progress"):
        wang_landau(truth, SPACE, SPACE.random(0, range(500)), exploring(10, 1e-4, most_sweeps), 0)
    done, expected = np.array([record.args[:2] for record in caplog.records]).T
    assert (done < expected)[:-1].all() and done[-1] == expected[-1]
    np.testing.assert_allclose(expected[len(done) // 2 :], done[-1], rtol=0.5)


def test_the_trusted_range_ends_where_the_bias_starts():
    predicted = np.arange(20.0)
    samples = BinSamples(np.empty((20, 0)), predicted, np.arange(20))
    assert trusted_range(samples, predicted + 5 * (predicted < 6), np.array([13.0, 15.0])) == [
        7,
        19,
    ]


def noting(scored):
    """An objective that is a plain function of one mapping."""

    def objective(atoms):
        scored.append(tuple(atoms))
        return truth(atoms[None])[0]

    return objective


def test_guided_search_finds_distinct_good_mappings_within_its_budget(graph):
    labels, scored = labelled(truth, 400), []
    guided = Guided(graph, labels.mappings, labels.values, CPU)
    found = guided(noting(scored), SPACE, Budget(range(6), 700))
    assert found.evaluations == 350 + len(scored) <= 700
    assert len(np.unique(found.mappings, axis=0)) == 6
    np.testing.assert_allclose(found.values, truth(found.mappings))
    assert found.values.max() < truth(SPACE.random(5, range(7000))).min()


def test_a_killed_search_resumes_without_scoring_a_mapping_twice(graph, tmp_path, kill_after):
    labels, scored = labelled(truth, 300), []
    guided = Guided(graph, labels.mappings, labels.values, CPU)

    def search(checkpoint):
        return guided(noting(scored), SPACE, Budget(range(3), 400, 0, checkpoint))

    kill_after(6, lambda: search(tmp_path / "state"))
    resumed = search(tmp_path / "state")
    assert len(scored) == len(set(scored)) > 100
    np.testing.assert_equal(vars(resumed), vars(search(None)))

import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch

from per_edge import graph_copies, per_edge_forward
from smapflow import InputError, Surrogate
from smapflow.evidence.scores import Scored
from smapflow.learning.training import Fitting
from smapflow.mappings import masks_of
from smapflow.search.guided import Guided
from smapflow.search.interface import Budget, Found
from smapflow.surrogate import adjacency
from smapflow.surrogate.evaluation import Predictions, evaluate_models
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.labels import NO_RUN, LabelledSet, labels_from_search
from smapflow.surrogate.paper_network import PaperNetwork
from toy_labels import SPACE, labelled, truth

CPU = torch.device("cpu")


def evaluated(models, labels):
    predictions = {name: Predictions(model(labels.mappings), 0.0) for name, model in models.items()}
    return evaluate_models(predictions, labels, labels.split(0))[0]


@pytest.fixture(scope="module")
def trained(graph):
    labels = labelled(truth)
    budgets = {"ridge": 1, "mlp": 40, "embedding": 40, "paper": 4}
    return labels, {
        name: train_surrogate(
            name, graph, labels, labels.split(0), Fitting(0, CPU), epochs=epochs, members=3
        )[0]
        for name, epochs in budgets.items()
    }


def test_edges_join_atoms_closer_than_ten_angstrom(chignolin, graph):
    from scipy.spatial import KDTree

    pairs = KDTree(chignolin[0].positions).query_pairs(10)
    assert set(map(tuple, graph.edges.T)) == pairs | {(second, first) for first, second in pairs}


@pytest.mark.parametrize("dense_above", [0, 1], ids=["dense", "sparse"])
def test_the_shared_product_equals_messages_per_edge(graph, monkeypatch, dense_above):
    monkeypatch.setattr(adjacency, "DENSE_ABOVE", dense_above)
    torch.manual_seed(0)
    network = PaperNetwork(graph)
    masks = torch.tensor(masks_of(SPACE.random(0, range(4)), 77)).float()
    with torch.no_grad():
        network.epsilons.normal_()
        network.dropped_and_kept.uniform_(0.2, 1)
    network.adapt(masks, len(masks))
    fast, plain = network(masks), per_edge_forward(network, graph_copies(graph, masks))
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(each.exp().sum(), list(network.parameters())) for each in (fast, plain)
    ]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_the_graph_network_learns_what_a_linear_model_cannot(trained):
    labels, models = trained
    summary = evaluated(models, labels)
    r2 = {name: scores.test.r2 for name, scores in summary.models.items()}
    assert r2["embedding"] > 0.97 > 0.9 > r2["ridge"] > 0.6
    assert r2["paper"] > 0.3
    assert summary.chosen in ("embedding", "mlp") and summary.better_than_mean


@pytest.mark.parametrize("count", [60, 800], ids=["wide", "tall"])
def test_ridge_equals_scikit_learns(graph, count, monkeypatch):
    from sklearn.linear_model import Ridge

    monkeypatch.setattr("smapflow.surrogate.fitting.RIDGE_STRENGTHS", np.array([2.0]))
    labels = labelled(truth, count)
    splits, masks = labels.split(0), masks_of(labels.mappings, 77)
    expected = (
        Ridge(2.0).fit(masks[splits == "train"], labels.values[splits == "train"]).predict(masks)
    )
    np.testing.assert_allclose(
        train_surrogate("ridge", graph, labels, splits, Fitting(0, CPU))[0].predict(
            labels.mappings
        ),
        expected,
        atol=1e-4,
    )


def test_test_labels_do_not_reach_the_model(graph):
    labels = labelled(truth, 200)
    splits = labels.split(0)
    spoiled = labelled(lambda mappings: truth(mappings) + 100 * (splits == "test"), 200)
    first, second = (
        train_surrogate("embedding", graph, each, splits, Fitting(0, CPU), epochs=3, members=2)[0]
        for each in (labels, spoiled)
    )
    np.testing.assert_array_equal(first.predict(labels.mappings), second.predict(labels.mappings))


def test_a_model_of_noise_is_called_useless_and_guides_no_search(graph):
    labels = labelled(lambda mappings: np.random.default_rng(1).normal(size=len(mappings)))
    models = {
        name: train_surrogate(name, graph, labels, labels.split(0), Fitting(0, CPU), epochs=10)[0]
        for name in ("ridge", "mlp")
    }
    assert not evaluated(models, labels).better_than_mean
    guided = Guided(graph, labels.mappings, labels.values, CPU)
    assert not len(guided(np.sum, SPACE, Budget(range(4), 1600)).mappings)


def test_runs_and_repeats_stay_on_one_side():
    mappings = SPACE.random(1, range(300))
    runs = [
        Found(rows[:1], np.zeros(1), 10, snapshots=rows[None])
        for rows in np.split(mappings[:100], 10)
    ]
    labels = labels_from_search(Scored(mappings[100:], *np.zeros((2, 200))), runs, truth)
    splits = labels.split(0)
    assert len(labels.values) == 300
    assert all(len(set(splits[labels.runs == run])) == 1 for run in range(1, 11))
    assert [(splits == name).sum() for name in ("train", "validation", "test")] == [240, 30, 30]
    twice = LabelledSet(
        np.tile(mappings, (2, 1)), np.zeros(600), np.full(600, "given"), np.full(600, NO_RUN)
    )
    np.testing.assert_array_equal(*np.split(twice.split(0), 2))


@pytest.mark.parametrize("name", ["ridge", "mlp", "embedding", "paper"])
def test_a_saved_model_predicts_the_same(trained, tmp_path, name):
    labels, models = trained
    models[name].save(tmp_path / "model.pt")
    np.testing.assert_array_equal(
        Surrogate.load(tmp_path / "model.pt").predict(labels.mappings[:, ::-1]),
        models[name].predict(labels.mappings),
    )


@pytest.mark.parametrize(
    ("mappings", "message"),
    [
        ([range(7)], "8 sites"),
        ([[0] * 8], "twice"),
        ([range(70, 78)], "no atom 77"),
        ([range(8), range(7)], "differ in size"),
    ],
)
def test_a_model_refuses_other_mappings(trained, mappings, message):
    with pytest.raises(InputError, match=message):
        trained[1]["ridge"].predict(mappings)


def test_pickles_and_newer_formats_are_refused(tmp_path):
    torch.save({"kind": "surrogate", "format": 1, "code": itertools.count}, tmp_path / "pickle.pt")
    torch.save({"kind": "surrogate", "format": 99}, tmp_path / "newer.pt")
    with pytest.raises(InputError, match="not a complete smapflow surrogate"):
        Surrogate.load(tmp_path / "pickle.pt")
    with pytest.raises(InputError, match="newer smapflow"):
        Surrogate.load(tmp_path / "newer.pt")


def test_killed_training_resumes_to_the_same_model(graph, tmp_path, kill_after):
    labels = labelled(truth, 300)

    def train(checkpoint):
        model, history = train_surrogate(
            "embedding",
            graph,
            labels,
            labels.split(0),
            Fitting(0, CPU, checkpoint),
            epochs=8,
            members=3,
        )
        return model.predict(labels.mappings), history

    kill_after(3, lambda: train(tmp_path / "state"))
    np.testing.assert_equal(train(tmp_path / "state"), train(None))


def test_imports_stay_light():
    code = (
        "import sys, smapflow; assert 'numpy' not in sys.modules;"
        "import smapflow.surrogate.fitting, smapflow.surrogate.wang_landau;"
        "assert not {'numba', 'MDAnalysis', 'scipy', 'snakemake', 'openmm'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

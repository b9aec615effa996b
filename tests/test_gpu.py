"""Each test of replays runs on imitated graphs, and again on a GPU where there is one."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import stand_in_graphs
from smapflow import Surrogate
from smapflow.learning.cuda_graphs import PLAIN_CALLS, Replayed
from smapflow.learning.training import Fitting
from smapflow.surrogate import adjacency
from smapflow.surrogate.fitting import train_surrogate
from toy_labels import labelled, truth

NETWORKS = ["mlp", "embedding", "paper"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)], ids=["imitated", "cuda"])
def device(request, monkeypatch):
    if request.param == "cpu":
        stand_in_graphs.install(monkeypatch)
    return torch.device(request.param)


def train(name, graph, device, checkpoint=None, epochs=6, steps=3):
    """Its batches come in two sizes."""
    rows = steps * (8 if name == "paper" else 128) + 1
    labels = labelled(truth, rows + 20)
    splits = np.where(np.arange(rows + 20) < rows, "train", "validation")
    model, history = train_surrogate(
        name, graph, labels, splits, Fitting(0, device, checkpoint), epochs=epochs, members=3
    )
    return {"history": history, "predicted": model.predict(labels.mappings)}


def assert_same(first, second, device):
    """A GPU's sparse products may add in any order."""
    tolerance = 1e-3 if device.type == "cuda" else 0
    torch.testing.assert_close(first, second, atol=tolerance, rtol=tolerance)


class Launches(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if not operation.is_view:
            self.counts[operation] += 1
        return operation(*arguments, **options or {})


def test_replays_take_new_arguments_and_leave_earlier_results_alone(device):
    total, calls = torch.zeros((), device=device), []

    def accumulate(values):
        calls.append(len(values))
        return total.add_(values.sum()) * values

    batches = [torch.full((2 + number % 2,), float(number), device=device) for number in range(20)]
    replayed = Replayed(accumulate)
    results = [replayed(batch) for batch in batches]
    assert Counter(calls) == {2: PLAIN_CALLS + 1, 3: PLAIN_CALLS + 1}
    total.zero_()
    torch.testing.assert_close(results, [accumulate(batch) for batch in batches])


@pytest.mark.parametrize("dense_above", [0, 1], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", NETWORKS)
def test_replayed_training_equals_plain_training(graph, device, monkeypatch, name, dense_above):
    monkeypatch.setattr(adjacency, "DENSE_ABOVE", dense_above)
    replayed = train(name, graph, device)
    monkeypatch.setattr("smapflow.learning.training.has_graphs", lambda device: False)
    assert_same(replayed, train(name, graph, device), device)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_is_three_copies_and_a_replay_and_never_waits(graph, device, name):
    def launches(epochs):
        with Launches() as mode:
            train(name, graph, device, epochs=epochs, steps=20)
        return mode.counts

    last_epoch = launches(epochs=6) - launches(epochs=5)
    assert last_epoch[torch.ops.aten._local_scalar_dense.default] == 2  # the two losses
    assert last_epoch[torch.ops.aten.copy_.default] == 2 * 20  # the rows and the learning rate
    assert last_epoch.total() < 3 * 20 + 40  # the loss too, and once the best weights


def test_killed_training_resumes_into_new_recordings(graph, device, tmp_path, kill_after):
    def trained(checkpoint):
        return train("embedding", graph, device, checkpoint, epochs=12)

    kill_after(6, lambda: trained(tmp_path / "state"))
    assert_same(trained(tmp_path / "state"), trained(None), device)


@needs_gpu
@pytest.mark.parametrize("name", ["ridge", *NETWORKS])
def test_a_model_from_a_gpu_predicts_the_same_on_a_cpu(graph, tmp_path, name):
    labels = labelled(truth)
    model, _ = train_surrogate(
        name, graph, labels, labels.split(0), Fitting(0, torch.device("cuda"))
    )
    model.save(tmp_path / "model.pt")
    np.testing.assert_allclose(
        Surrogate.load(tmp_path / "model.pt").predict(labels.mappings),
        model.predict(labels.mappings),
        atol=1e-3,
    )

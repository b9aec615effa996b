"""All that needs a real GPU. What is decided when one fails is tested in test_devices.py."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from smapflow import Surrogate
from smapflow.learning.cuda_graphs import Recorder
from smapflow.learning.devices import choose_device
from smapflow.learning.replaying import PLAIN_CALLS, Replayed
from smapflow.learning.training import Fitting
from smapflow.search.guided import Guided
from smapflow.search.interface import Budget
from smapflow.surrogate import adjacency, swaps
from smapflow.surrogate.fitting import train_surrogate
from toy_labels import SPACE, briefly_trained, labelled, tracked_and_fresh_values, truth

NETWORKS = ["mlp", "embedding", "paper"]
GPU = torch.device("cuda")
# A card that is there but runs no kernel should fail these tests, and not skip them.
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")


def assert_same(first, second):
    """A GPU's sparse products may add in any order."""
    torch.testing.assert_close(first, second, atol=1e-3, rtol=1e-3)


class Launches(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if not operation.is_view:
            self.counts[operation] += 1
        return operation(*arguments, **options or {})


def test_the_card_runs_a_kernel_and_is_the_default():
    assert choose_device("cuda") == choose_device("auto") == GPU


def test_replays_take_new_arguments_and_leave_earlier_results_alone():
    total, calls = torch.zeros((), device=GPU), []

    def accumulate(values):
        calls.append(len(values))
        return total.add_(values.sum()) * values

    batches = [torch.full((2 + number % 2,), float(number), device=GPU) for number in range(20)]
    replayed = Replayed(accumulate, lambda: [total], Recorder())
    results = [replayed(batch) for batch in batches]
    assert Counter(calls) == {2: PLAIN_CALLS + 2, 3: PLAIN_CALLS + 2}  # the capture, and its check
    total.zero_()
    torch.testing.assert_close(results, [accumulate(batch) for batch in batches])


@pytest.mark.parametrize("dense_above", [0, 1], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", NETWORKS)
def test_replayed_training_equals_plain_training(graph, monkeypatch, caplog, name, dense_above):
    monkeypatch.setattr(adjacency, "DENSE_ABOVE", dense_above)
    replayed = briefly_trained(name, graph, Fitting(0, GPU))
    assert "without capture" not in caplog.text
    monkeypatch.setattr("smapflow.learning.training.recorder_for", lambda device: None)
    assert_same(replayed, briefly_trained(name, graph, Fitting(0, GPU)))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_is_three_copies_and_a_replay_and_never_waits(graph, name):
    def launches(epochs):
        with Launches() as mode:
            briefly_trained(name, graph, Fitting(0, GPU), epochs, steps=20)
        return mode.counts

    last_epoch = launches(epochs=6) - launches(epochs=5)
    assert last_epoch[torch.ops.aten._local_scalar_dense.default] == 2  # the two losses
    assert last_epoch[torch.ops.aten.copy_.default] == 2 * 20  # the rows and the learning rate
    assert last_epoch.total() < 3 * 20 + 60  # the loss too, and once the best weights


def test_killed_training_resumes_into_new_recordings(graph, tmp_path, kill_after):
    def trained(checkpoint):
        return briefly_trained("embedding", graph, Fitting(0, GPU, checkpoint), epochs=12)

    kill_after(6, lambda: trained(tmp_path / "state"))
    assert_same(trained(tmp_path / "state"), trained(None))


@pytest.mark.parametrize("name", ["ridge", *NETWORKS])
def test_a_model_from_a_gpu_predicts_the_same_on_either_device(graph, tmp_path, name):
    labels = labelled(truth)
    model, _ = train_surrogate(name, graph, labels, labels.split(0), Fitting(0, GPU))
    model.save(tmp_path / "model.pt")
    for device in "cpu", "cuda":
        loaded = Surrogate.load(tmp_path / "model.pt", device)
        assert_same(loaded.predict(labels.mappings), model.predict(labels.mappings))


def test_tracked_swaps_equal_whole_passes(graph, monkeypatch):
    monkeypatch.setattr(swaps, "WORTHWHILE_SHARE", 1.0)
    assert_same(*tracked_and_fresh_values(graph, GPU))


def test_guided_search_beats_ten_times_as_many_random_mappings(graph):
    labels = labelled(truth, 400)
    guided = Guided(graph, labels.mappings, labels.values, GPU)
    found = guided(lambda atoms: truth(atoms[None])[0], SPACE, Budget(range(6), 700))
    np.testing.assert_array_less(found.values, truth(SPACE.random(5, range(7000))).min())


def test_a_recording_that_differs_is_dropped(caplog):
    factors = iter(range(100))
    replayed = Replayed(lambda values: next(factors) * values, list, Recorder())
    results = [replayed(torch.ones((), device=GPU)).item() for _ in range(PLAIN_CALLS + 3)]
    assert "other numbers" in caplog.text and results[-1] == results[-2] + 1


def test_the_card_goes_on_working_after_a_failed_capture(caplog):
    """It comes last, so that a card which does not recover fails no other test."""
    stream = torch.cuda.current_stream()
    replayed = Replayed(lambda values: values * values.item(), list, Recorder())
    results = [replayed(torch.full((), float(number), device=GPU)).item() for number in range(8)]
    assert "could not be captured" in caplog.text and torch.cuda.current_stream() == stream
    assert results == [number**2 for number in range(8)]

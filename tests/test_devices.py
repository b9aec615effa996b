"""What is decided when a GPU, or a recording on it, fails. These tests need no GPU."""

import numpy as np
import pytest
import torch

from smapflow import InputError
from smapflow.learning import devices
from smapflow.learning.devices import choose_device
from smapflow.learning.replaying import PLAIN_CALLS, Replayed
from smapflow.learning.training import Fitting
from toy_labels import briefly_trained

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for name in "SLURM_JOB_GPUS", "SLURM_STEP_GPUS":
        monkeypatch.delenv(name, raising=False)


def no_kernel_image(device):
    raise RuntimeError("CUDA error: no kernel image is available")


def test_a_job_with_a_gpu_that_it_cannot_use_fails(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device() == CPU and not caplog.text
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    assert choose_device("cpu") == CPU
    with pytest.raises(InputError, match="meant to use a GPU"):
        choose_device()


@pytest.mark.parametrize(
    ("probe", "cause"), [(no_kernel_image, "no kernel image"), (lambda device: False, "wrong sum")]
)
def test_a_card_is_used_only_if_it_runs_a_kernel(monkeypatch, caplog, probe, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    real_probe = devices._computes_rightly
    monkeypatch.setattr(devices, "_computes_rightly", lambda device: real_probe(CPU))
    assert choose_device().type == "cuda"
    monkeypatch.setattr(devices, "_computes_rightly", probe)
    assert choose_device() == CPU and cause in caplog.text
    with pytest.raises(InputError, match=cause):
        choose_device("cuda")


class StubRecorder:
    """Its recording of a function is whatever `recording_of` makes of it."""

    def __init__(self, recording_of):
        self.recording_of, self.replays = recording_of, 0

    def run(self, function, *arguments):
        return function(*arguments)

    def record(self, function, *examples):
        recording = self.recording_of(function)

        def replay(*arguments):
            self.replays += 1
            return recording(*arguments)

        return replay


def refused(function):
    raise RuntimeError("operation not permitted when stream is capturing")


def failing_halfway(function):
    return lambda *arguments: refused(function(*arguments))


def with_another_result(function):
    return lambda *arguments: 1.01 * function(*arguments)


def with_a_stale_rate(function):
    """The loss is right, and only the weights go wrong."""
    return lambda *arguments: function(*arguments[:1], *(1.1 * rate for rate in arguments[1:]))


def test_a_recording_is_checked_once_for_each_shape(caplog):
    total, recorder = torch.zeros(()), StubRecorder(lambda function: function)
    replayed = Replayed(lambda values: total.add_(values.sum()).clone(), lambda: [total], recorder)
    results = [replayed(torch.ones(1 + number % 2)).item() for number in range(20)]
    assert results == np.cumsum([1, 2] * 10).tolist()
    assert recorder.replays == 20 - 2 * PLAIN_CALLS and not caplog.text


@pytest.mark.parametrize(
    ("recording_of", "message"),
    [
        (lambda function: function, None),
        (refused, "could not be captured"),
        (failing_halfway, "could not be captured"),
        (with_another_result, "other numbers"),
        (with_a_stale_rate, "other numbers"),
    ],
)
def test_training_ends_the_same_however_capture_goes(
    graph, monkeypatch, caplog, recording_of, message
):
    plain, recorder = briefly_trained("mlp", graph, Fitting(0, CPU)), StubRecorder(recording_of)
    monkeypatch.setattr("smapflow.learning.training.recorder_for", lambda device: recorder)
    np.testing.assert_equal(briefly_trained("mlp", graph, Fitting(0, CPU)), plain)
    if message:
        assert message in caplog.text and "goes on without capture" in caplog.text
    else:
        assert recorder.replays > 10 and not caplog.text

"""The training loop, shared by the surrogate and the encoder."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from smapflow.files.checkpoint import Checkpoint
from smapflow.files.storage import FilePath
from smapflow.learning.cuda_graphs import recorder_for
from smapflow.learning.replaying import Replayed
from smapflow.progress import Progress

WARM_UP = 0.1  # of the epochs

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitting:
    """How a training is run, whatever is trained."""

    seed: int
    device: torch.device
    checkpoint: FilePath | None = None


@dataclass(frozen=True)
class Schedule:
    """With `annealed`, the learning rate warms up and then falls to zero along a cosine."""

    epochs: int
    batch_size: int
    learning_rate: float
    patience: int
    weight_decay: float = 0.0
    annealed: bool = True

    def rates(self, epoch: int, steps: int) -> NDArray[np.float32]:
        """The learning rate of each step in that epoch."""
        done = (epoch + (np.arange(steps) + 0.5) / steps) / self.epochs
        shares = np.minimum(done / WARM_UP, (1 + np.cos(np.pi * done)) / 2)
        return (self.learning_rate * np.where(self.annealed, shares, 1)).astype(np.float32)


def fit(
    network: nn.Module,
    draw_rows: Callable[[np.random.Generator], NDArray[np.int64]],
    loss: Callable[[Tensor], Tensor],
    validation_loss: Callable[[], Tensor],
    *,
    schedule: Schedule,
    seed: int,
    checkpoint: Checkpoint,
    replayable: bool = False,
) -> NDArray[np.float64]:
    """Train by AdamW and keep the weights that validated best.

    An epoch runs over `draw_rows`, giving `loss` a batch of them at a time, on the network's
    device. With `replayable`, both losses keep the rules of `Replayed`. Returns (epochs, 2): the
    training and validation loss of each.
    """
    device = next(network.parameters()).device
    recorder = recorder_for(device) if replayable else None
    optimiser = torch.optim.AdamW(
        network.parameters(),
        weight_decay=schedule.weight_decay,
        fused=True,
        capturable=bool(recorder),
    )

    def step(batch: Tensor, rate: Tensor) -> Tensor:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        value = loss(batch)
        value.backward()
        optimiser.step()
        return value.detach()

    def changing() -> list[Tensor]:
        moments = (moment for each in optimiser.state.values() for moment in each.values())
        return [*network.state_dict().values(), *moments]

    take_step = Replayed(step, changing, recorder) if recorder else step
    validate = Replayed(validation_loss, changing, recorder) if recorder else validation_loss
    history, best = _resume(checkpoint.load(), network, optimiser)
    progress = Progress("epochs", schedule.epochs, len(history))
    while len(history) < schedule.epochs and _since_best(history) < schedule.patience:
        # Seeded by the epoch, so that a checkpoint needs no generator state.
        rng = np.random.default_rng([seed, len(history)])
        torch.manual_seed(int(rng.integers(2**62)))
        rows = torch.from_numpy(draw_rows(rng)).to(device)
        batches = rows.tensor_split(max(len(rows) // schedule.batch_size, 1))
        rates = torch.tensor(schedule.rates(len(history), len(batches)), device=device)
        network.train()
        losses = [take_step(batch, rate) for batch, rate in zip(batches, rates, strict=True)]
        network.eval()
        with torch.no_grad():
            history.append((torch.stack(losses).mean().item(), validate().item()))
        if _since_best(history) == 0:
            best = _copy(network.state_dict())
        if progress.report(len(history), f"Validation loss: {history[-1][1]:.4g}."):
            checkpoint.save(_state(history, best, network, optimiser))
    network.load_state_dict(best)
    network.eval()
    return np.array(history)


def history_table(history: NDArray[np.float64]) -> dict[str, Any]:
    return {
        "epoch": range(1, len(history) + 1),
        "training": history[:, 0],
        "validation": history[:, 1],
    }


def _since_best(history: list[tuple[float, float]]) -> int:
    losses = [validation if math.isfinite(validation) else math.inf for _, validation in history]
    return len(losses) - 1 - losses.index(min(losses)) if losses else 0


def _copy(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: weight.clone() for name, weight in weights.items()}


def _state(
    history: list[tuple[float, float]],
    best: dict[str, Tensor],
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
) -> dict[str, Any]:
    groups = {"best": best, "now": network.state_dict(), **optimiser.state_dict()["state"]}
    tensors = {
        f"{group}/{name}": tensor.cpu().numpy()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    return {"history": history, **tensors}


def _resume(
    state: dict[str, Any] | None, network: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[list[tuple[float, float]], dict[str, Tensor]]:
    if state is None:
        return [], _copy(network.state_dict())
    history = state.pop("history").tolist()
    groups: dict[str, dict[str, Tensor]] = {}
    for key, array in state.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = torch.from_numpy(array)
    network.load_state_dict(groups.pop("now"))
    best = groups.pop("best")
    optimiser.load_state_dict(
        {
            **optimiser.state_dict(),
            "state": {int(index): moments for index, moments in groups.items()},
        }
    )
    return history, best

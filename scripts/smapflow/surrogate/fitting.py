"""Fitting a model to labelled mappings. The test split is never read here."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from smapflow.files.checkpoint import Checkpoint
from smapflow.learning.training import Fitting, Schedule, fit
from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.labels import LabelledSet
from smapflow.surrogate.model import Surrogate, build_network
from smapflow.surrogate.networks import Network, Ridge

RIDGE_STRENGTHS = np.geomspace(1e-2, 1e5, 22)
HUBER_WIDTH = 0.3  # standard deviations of the values
ADAPTATION_ROWS = 1000
ENSEMBLE_PICKS = 12


def schedule_for(name: str, epochs: int) -> Schedule:
    if name == "paper":
        return Schedule(epochs, batch_size=8, learning_rate=1e-3, patience=1000, annealed=False)
    return Schedule(epochs, batch_size=128, learning_rate=1e-2, patience=epochs, weight_decay=0.01)


def train_surrogate(
    name: str,
    graph: ProteinGraph,
    labels: LabelledSet,
    splits: NDArray[np.str_],
    fitting: Fitting,
    *,
    epochs: int = 1,
    members: int = 1,
) -> tuple[Surrogate, NDArray[np.float64]]:
    """The model, and its training and validation loss by epoch."""
    seed, device = fitting.seed, fitting.device
    torch.manual_seed(seed)
    network = build_network(name, graph, members).to(device)
    training = np.flatnonzero(splits == "train")
    validation = torch.from_numpy(np.flatnonzero(splits == "validation")).to(device)
    mean, scale = float(labels.values[training].mean()), float(labels.values[training].std()) or 1.0
    model = Surrogate(name, network, graph, labels.mappings.shape[1], mean, scale)
    mappings = torch.tensor(labels.mappings, device=device)
    targets = torch.tensor((labels.values - mean) / scale, dtype=torch.float32, device=device)
    weights = targets.new_tensor(np.ones(len(targets)) if name == "paper" else labels.weights)
    if isinstance(network, Ridge):
        _solve_ridge(network, model.masks(mappings), targets, weights, (training, validation))
        return model, np.empty((0, 2))

    def misfit(predicted: Tensor, rows: Tensor) -> Tensor:
        width = 0.0 if name == "paper" else HUBER_WIDTH  # the paper's loss is the absolute error
        expected = targets[rows].expand_as(predicted)
        errors = smooth_l1_loss(predicted, expected, reduction="none", beta=width)
        return (errors * weights[rows]).mean()

    def loss(rows: Tensor) -> Tensor:
        return (
            misfit(network(model.masks(mappings[rows])), rows) + network.penalty() / network.members
        )

    def validation_loss() -> Tensor:
        predicted = model.by_member(network, mappings[validation])
        _choose_shares(network, (predicted - targets[validation]) * weights[validation].sqrt())
        return misfit(network.shares @ predicted, validation)

    examples = np.random.default_rng(seed).permutation(training)[:ADAPTATION_ROWS]
    network.adapt(model.masks(mappings[examples]), len(training))
    schedule = schedule_for(name, epochs)
    data = *vars(graph).values(), labels.mappings, labels.values, labels.runs, splits
    saved = Checkpoint(fitting.checkpoint, name, members, *data, schedule, seed)
    history = fit(
        network,
        lambda rng: rng.permutation(training),
        loss,
        validation_loss,
        schedule=schedule,
        seed=seed,
        checkpoint=saved,
        replayable=True,
    )
    network.drop_idle_members()
    return model, history


def _choose_shares(network: Network, errors: Tensor) -> None:
    """Greedy selection with replacement (Caruana et al., ICML 2004)."""
    picks = torch.zeros_like(network.shares)
    members = torch.arange(len(picks), device=picks.device)  # indexing would wait for the device
    for _ in range(ENSEMBLE_PICKS):
        picks += members == (picks @ errors + errors).square().sum(dim=1).argmin()
    network.shares.copy_(picks / ENSEMBLE_PICKS)


@torch.no_grad()
def _solve_ridge(
    network: Ridge,
    masks: Tensor,
    targets: Tensor,
    weights: Tensor,
    rows: tuple[NDArray[np.int64], Tensor],
) -> None:
    """Every strength from one eigendecomposition, of the smaller of the two Gram matrices."""
    training, validation = rows
    shares, roots = weights[training] / weights[training].sum(), weights[training].sqrt()
    centre, level = shares @ masks[training], shares @ targets[training]
    x = ((masks[training] - centre) * roots[:, None]).double()
    y = ((targets[training] - level) * roots).double()
    is_wide = x.shape[1] > len(x)
    values, vectors = torch.linalg.eigh(x @ x.T if is_wide else x.T @ x)
    shrunk = (vectors.T @ (y if is_wide else x.T @ y))[:, None] / (
        values[:, None] + values.new_tensor(RIDGE_STRENGTHS)
    )
    slopes = (x.T @ (vectors @ shrunk) if is_wide else vectors @ shrunk).float()
    errors = (masks[validation] - centre) @ slopes + level - targets[validation, None]
    best = slopes[:, (weights[validation] @ errors.square()).argmin()]
    network.linear.weight.copy_(best)
    network.linear.bias.copy_(level - centre @ best)

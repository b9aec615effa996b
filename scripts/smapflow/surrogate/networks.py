"""Networks from a mapping's 0/1 vector to its standardised value."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from smapflow.surrogate.adjacency import Adjacency
from smapflow.surrogate.graph import ProteinGraph

MESSAGE_WIDTHS = (1.5, 3.0)  # Å: the bonded atoms, and the surroundings
MESSAGE_REACH = 3.0  # widths
CHANNELS, WIDTH, HIDDEN_LAYERS = 3, 32, 2
# The strength of the group lasso, from the first member of an ensemble to the last.
SPARSITY_RANGE = (3e-4, 0.12)
MLP_SPARSITY = 3e-3
CELLS_AT_ONCE = 120_000  # atoms × mappings, whose states stay in the cache
RIDGE_CELLS_AT_ONCE = 2_000_000


class Network(nn.Module):
    """`forward` takes masks (batch, atoms) and gives (ensemble members, batch)."""

    shares: Tensor  # of each member in a prediction

    def __init__(self, rows_at_once: int, members: int = 1) -> None:
        super().__init__()
        self.members, self.rows_at_once = members, max(rows_at_once, 1)
        self.register_buffer("shares", torch.full((members,), 1 / members))

    def adapt(self, masks: Tensor) -> None:
        """Take the scale of the inputs from the training set."""

    def penalty(self) -> Tensor | float:
        return 0.0

    def drop_idle_members(self) -> None:
        """Once trained, members without a share only cost time."""


class Ridge(Network):
    def __init__(self, graph: ProteinGraph) -> None:
        super().__init__(rows_at_once=RIDGE_CELLS_AT_ONCE // len(graph))
        self.linear = nn.Linear(len(graph), 1)

    def forward(self, masks: Tensor) -> Tensor:
        return self.linear(masks).T


class Occupancy(nn.Module):
    """Message passing on the mask: is an atom kept, and how many are kept around it?

    Gives (atoms, 3, batch), standardised.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, graph: ProteinGraph) -> None:
        super().__init__()
        self.kinds = 1 + len(MESSAGE_WIDTHS)
        spans = (graph.lengths / width for width in MESSAGE_WIDTHS)
        self.neighbours = nn.ModuleList(
            Adjacency(graph, np.exp(-(span**2) / 2) * (span < MESSAGE_REACH)) for span in spans
        )
        self.register_buffer("mean", torch.zeros(len(graph), self.kinds, 1))
        self.register_buffer("scale", torch.ones(self.kinds, 1))

    def adapt(self, masks: Tensor) -> None:
        counts = self(masks)
        self.mean = counts.mean(dim=2, keepdim=True)
        self.scale = counts.std(dim=2, keepdim=True).mean(dim=0)

    def forward(self, masks: Tensor) -> Tensor:
        kept = masks.T.contiguous()
        counts = torch.stack(
            [kept, *(adjacency(kept).add_(kept) for adjacency in self.neighbours)], dim=1
        )
        return counts.sub_(self.mean).div_(self.scale)


class Perceptron(Network):
    """A small MLP on the mask and its smoothed copies, with a group lasso on its inputs."""

    def __init__(self, graph: ProteinGraph) -> None:
        super().__init__(rows_at_once=CELLS_AT_ONCE // len(graph))
        self.occupancy = Occupancy(graph)
        self.first = nn.Linear(len(graph) * self.occupancy.kinds, WIDTH)
        self.rest = nn.Sequential(
            nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 1)
        )

    def adapt(self, masks: Tensor) -> None:
        self.occupancy.adapt(masks)

    def penalty(self) -> Tensor:
        return MLP_SPARSITY * self.first.weight.norm(dim=0).sum()

    def forward(self, masks: Tensor) -> Tensor:
        return self.rest(self.first(self.occupancy(masks).flatten(0, 1).T)).T


def _random(*shape: int, inputs: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(*shape) * inputs**-0.5)


class EmbeddingNetwork(Network):
    """An ensemble of graph networks in which every atom has parameters of its own.

    A vertex turns the messages it receives into a few saturating states, by weights that are partly
    shared and partly its own: a second kept atom of a side chain adds less than the first. The
    readout sums each atom's learned embedding, scaled by its states, and an MLP follows. A group
    lasso switches off the atoms that do not matter. How strong it should be depends on the labels'
    noise, so the members span a range and validation sets their shares.
    """

    sparsities: Tensor

    def __init__(self, graph: ProteinGraph, members: int) -> None:
        super().__init__(CELLS_AT_ONCE // len(graph), members)
        atoms, self.occupancy = len(graph), Occupancy(graph)
        kinds = self.occupancy.kinds
        # Every parameter has the member first. An update's last column is its offset.
        self.shared_update = _random(members, CHANNELS, 1, kinds + 1, inputs=kinds)
        self.shared_update.data[..., -1] = 0
        self.own_update = nn.Parameter(torch.zeros(members, CHANNELS, atoms, kinds + 1))
        self.embeddings = _random(members, CHANNELS, WIDTH, atoms, inputs=10 * CHANNELS * atoms)
        sizes = [WIDTH] * HIDDEN_LAYERS + [1]
        self.weights = nn.ParameterList(
            _random(members, size, WIDTH, inputs=3 * WIDTH) for size in sizes
        )
        self.biases = nn.ParameterList(torch.zeros(members, size, 1) for size in [WIDTH, *sizes])
        ladder = np.geomspace(*SPARSITY_RANGE, 2 * members + 1)[1::2]
        self.register_buffer(
            "sparsities", torch.tensor(ladder, dtype=torch.float32), persistent=False
        )

    def adapt(self, masks: Tensor) -> None:
        self.occupancy.adapt(masks)

    def drop_idle_members(self) -> None:
        active = self.shares > 0
        for parameter in self.parameters():
            parameter.data, parameter.grad = parameter.data[active], None
        self.shares, self.members = self.shares[active], int(active.sum())

    def penalty(self) -> Tensor:
        return self.sparsities @ (self.embeddings.square().sum(dim=(1, 2)) + 1e-12).sqrt().sum(
            dim=1
        )

    def forward(self, masks: Tensor) -> Tensor:
        update = (self.shared_update + self.own_update).flatten(0, 1).transpose(0, 1).contiguous()
        # The states are tanh x = 2 σ(2x) - 1. Torch's sigmoid is several times faster, and the
        # factor and the constant cost nothing after the sum over atoms.
        sigmoids = torch.baddbmm(
            update[..., -1:], update[..., :-1], self.occupancy(masks), beta=2, alpha=2
        ).sigmoid_()
        embeddings = self.embeddings.flatten(0, 1)
        sums = torch.baddbmm(
            embeddings.sum(dim=2, keepdim=True),
            embeddings,
            sigmoids.transpose(0, 1),
            beta=-1,
            alpha=2,
        )
        hidden = self.biases[0] + sums.view(self.members, CHANNELS, WIDTH, -1).sum(dim=1)
        for layer, weight in enumerate(self.weights, 1):
            hidden = torch.baddbmm(self.biases[layer], weight, silu(hidden))
        return hidden[:, 0]

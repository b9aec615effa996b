"""Networks from a mapping's 0/1 vector to its standardised value."""

import torch
from torch import Tensor, nn

from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.occupancy import KINDS, Occupancy

MLP_WIDTH, MLP_REACH, MLP_SPARSITY = 32, 3.0, 3e-3
CELLS_AT_ONCE = 120_000  # atoms × mappings, whose states stay in the cache
RIDGE_CELLS_AT_ONCE = 2_000_000


class Network(nn.Module):
    """`forward` takes masks (batch, atoms) and gives (ensemble members, batch)."""

    shares: Tensor  # of each member in a prediction

    def __init__(self, rows_at_once: int, members: int = 1) -> None:
        super().__init__()
        self.members, self.rows_at_once = members, max(rows_at_once, 1)
        self.register_buffer("shares", torch.full((members,), 1 / members))

    def adapt(self, masks: Tensor, labels: int) -> None:
        """Take the scale of the inputs from some of the training set, which has `labels` rows."""

    def penalty(self) -> Tensor | float:
        return 0.0

    def drop_idle_members(self) -> None:
        """Once trained, members without a share only cost time."""

    def folded(self, graph: ProteinGraph) -> "Network":
        """A network with the same predictions, in which all that is constant has been computed."""
        return self


class Ridge(Network):
    def __init__(self, graph: ProteinGraph) -> None:
        super().__init__(rows_at_once=RIDGE_CELLS_AT_ONCE // len(graph))
        self.linear = nn.Linear(len(graph), 1)

    def forward(self, masks: Tensor) -> Tensor:
        return self.linear(masks).T


class Perceptron(Network):
    """A small MLP on the mask and its smoothed copies, with a group lasso on its inputs."""

    def __init__(self, graph: ProteinGraph) -> None:
        super().__init__(rows_at_once=CELLS_AT_ONCE // len(graph))
        self.occupancy = Occupancy(graph, MLP_REACH)
        self.first = nn.Linear(len(graph) * KINDS, MLP_WIDTH)
        self.rest = nn.Sequential(
            nn.SiLU(), nn.Linear(MLP_WIDTH, MLP_WIDTH), nn.SiLU(), nn.Linear(MLP_WIDTH, 1)
        )

    def adapt(self, masks: Tensor, labels: int) -> None:
        self.occupancy.adapt(masks)

    def penalty(self) -> Tensor:
        return MLP_SPARSITY * self.first.weight.norm(dim=0).sum()

    def forward(self, masks: Tensor) -> Tensor:
        return self.rest(self.first(self.occupancy(masks).flatten(0, 1).T)).T

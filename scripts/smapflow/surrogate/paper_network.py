"""The network of Errica et al., Front. Mol. Biosci. 8, 637396 (2021)."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch_geometric.nn import MLP

from smapflow.surrogate.adjacency import Adjacency
from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.networks import Network

LAYERS, WIDTH, READOUT_WIDTH = 5, 64, 16
VERTICES_AT_ONCE = 4000  # their states stay in the cache
ADAPTATION_BATCHES = 8


class PaperNetwork(Network):
    """Five layers h'_v = MLP((1 + ε) h_v + Σ_u h_u / r_uv), then a sum weighted by the mapping.

    The sums over neighbours and over atoms are scaled and shifted by constants, which the next
    linear map could absorb. Without them, activations grow fifteenfold a layer, and what differs
    between mappings drowns in what they share.
    """

    features: Tensor
    centre: Tensor

    def __init__(self, graph: ProteinGraph) -> None:
        super().__init__(rows_at_once=VERTICES_AT_ONCE // len(graph))
        self.degree = float(1 + (1 / graph.lengths).sum() / len(graph))
        self.adjacency = Adjacency(graph, 1 / graph.lengths)
        self.register_buffer("features", torch.tensor(graph.features), persistent=False)
        widths = [graph.features.shape[1] + 1] + [WIDTH] * (LAYERS - 1)
        self.mlps = nn.ModuleList(MLP([width, WIDTH, WIDTH], norm=None) for width in widths)
        for weight in self.mlps.parameters():
            if weight.ndim == 2:
                nn.init.kaiming_normal_(weight, a=0.7)
        self.epsilons = nn.Parameter(torch.zeros(LAYERS))
        self.dropped_and_kept = nn.Parameter(torch.tensor([0.0, 1.0]))
        self.readout_scale = 8 / len(graph)  # about one over the number of sites
        self.register_buffer("centre", torch.zeros(LAYERS * WIDTH))
        self.projection = nn.Linear(LAYERS * WIDTH, READOUT_WIDTH)
        nn.init.constant_(self.projection.bias, 1.0)
        self.output = nn.Linear(READOUT_WIDTH, 1)

    @torch.no_grad()
    def adapt(self, masks: Tensor, labels: int) -> None:
        batches = masks.split(self.rows_at_once)[:ADAPTATION_BATCHES]
        self.centre = torch.cat([self._pooled(batch) for batch in batches]).mean(dim=0)
        self.output.bias.sub_(self(batches[0]).mean())

    def forward(self, masks: Tensor) -> Tensor:
        return self.output(self.projection(self._pooled(masks) - self.centre).relu()).T

    def _pooled(self, masks: Tensor) -> Tensor:
        """Every layer's states, summed over the atoms with the weights of kept and dropped.

        Linear maps commute with sums over atoms, so a layer's second map is never applied to its
        vertices. It is folded into the next layer's first map, and applied after the sum.
        """
        batch, atoms = masks.shape
        states = torch.cat(
            [self.features[:, None].expand(-1, batch, -1), masks.T[:, :, None]], dim=2
        )
        dropped, kept = self.dropped_and_kept * self.readout_scale
        weights = torch.lerp(dropped, kept, masks)
        neighbours = self.adjacency(masks.new_ones(atoms, 1, 1))
        pooled, pending = [], None
        for mlp, own in zip(self.mlps, 1 + self.epsilons, strict=True):
            first, second = cast(Any, mlp).lins
            matrix, bias = first.weight / self.degree, first.bias
            if pending is not None:
                bias = bias + (own + neighbours) * (matrix @ pending.bias)
                matrix = matrix @ pending.weight
            gathered = torch.addcmul(self.adjacency(states), own, states)
            states, pending = (gathered @ matrix.T).add_(bias).relu_(), second
            summed = (weights.T[:, :, None] * states).sum(dim=0)
            pooled.append(summed @ second.weight.T + weights.sum(dim=1, keepdim=True) * second.bias)
        return torch.cat(pooled, dim=1)

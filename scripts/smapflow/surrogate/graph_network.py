"""The default network, which tells from an atom's chemistry how its neighbours act on it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu
from torch_geometric.nn import GraphConv

from smapflow.surrogate.embedding import EmbeddingNetwork
from smapflow.surrogate.graph import LONGEST_BOND, ProteinGraph

LAYERS, WIDTH = 2, 16
GAIN = 0.3


class GraphNetwork(EmbeddingNetwork):
    """Graph convolutions of the vertex features add to each atom's update.

    So atoms of like chemistry learn together, where their own weights would need labels for each.
    The features are the same for all mappings, so these layers run once for a whole batch.
    """

    features: Tensor
    edges: Tensor
    edge_weights: Tensor

    def __init__(self, graph: ProteinGraph, members: int) -> None:
        super().__init__(graph, members)
        edges = graph.edges[:, graph.lengths < LONGEST_BOND * graph.grain]
        neighbours = np.bincount(edges[1])[edges[1]]
        spread = graph.features.std(axis=0).clip(min=0.1)  # a lone sulphur must not drown the rest
        constants = {
            "features": torch.tensor((graph.features - graph.features.mean(axis=0)) / spread),
            "edges": torch.tensor(edges),
            "edge_weights": torch.tensor(1 / neighbours, dtype=torch.float32),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)
        inputs = [graph.features.shape[1]] + [WIDTH] * (LAYERS - 1)
        self.convolutions = nn.ModuleList(GraphConv(size, WIDTH) for size in inputs)
        _, states, _, columns = self.shared_update.shape
        self.chemical_update = nn.Parameter(torch.zeros(members, states, WIDTH, columns))

    def updates(self) -> Tensor:
        chemistry = self.features
        for convolution in self.convolutions:
            chemistry = silu(convolution(chemistry, self.edges, self.edge_weights))
        return super().updates() + GAIN * chemistry @ self.chemical_update

    @torch.no_grad()
    def folded(self, graph: ProteinGraph) -> EmbeddingNetwork:
        plain = EmbeddingNetwork(graph, self.members).to(self.shares.device)
        plain.load_state_dict(self.state_dict(), strict=False)
        plain.shared_update.zero_()
        plain.own_update.copy_(self.updates())
        plain.freedom.fill_(1)
        return plain

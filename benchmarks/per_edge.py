"""The paper's network as one usually writes it: a message per edge, on copies of the graph."""

import torch
from torch_geometric.data import Batch, Data
from torch_geometric.nn import MessagePassing, global_add_pool


class WeightedSum(MessagePassing):
    def forward(self, states, edges, weights):
        return self.propagate(edges, x=states, weights=weights)

    def message(self, x_j, weights):
        return weights[:, None] * x_j


_weighted_sum = WeightedSum()


def graph_copies(graph, masks):
    features, edges, weights = map(torch.tensor, (graph.features, graph.edges, 1 / graph.lengths))
    return Batch.from_data_list(
        [
            Data(torch.column_stack([features, mask]), edges, weights.to(mask.dtype))
            for mask in masks
        ]
    )


def per_edge_forward(network, batch):
    """With the weights of a `PaperNetwork`."""
    states, layers = batch.x, []
    for mlp, epsilon in zip(network.mlps, network.epsilons, strict=True):
        gathered = (1 + epsilon) * states + _weighted_sum(states, batch.edge_index, batch.edge_attr)
        states = mlp(gathered / network.degree)
        layers.append(states)
    shares = network.dropped_and_kept[batch.x[:, -1].long()] * network.readout_scale
    pooled = global_add_pool(torch.cat(layers, dim=1) * shares[:, None], batch.batch)
    return network.output(network.projection(pooled - network.centre).relu()).T

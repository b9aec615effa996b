"""A graph network whose features are all 3-vectors.

After Reeder and Tang (Stanford CS224W, 2023), who build on the geometric vector perceptron of Jing
et al. Features have shape (3, items, channels): mixing channels is then one matrix product, and a
length is a sum over the first axis. Turning the molecule turns every feature with it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from smapflow.landscape.frame_network import perceptron
from smapflow.landscape.skeleton import CENTRE

NODE_VECTORS = 6
EDGE_SCALE = 8.0  # Å
DROPOUT = 0.02
_TINY = 1e-6


@dataclass(frozen=True)
class Widths:
    neighbours: int = 4
    channels: int = 4
    blocks: int = 1
    invariants: int = 4  # for each residue
    head: int = 96


class Graphs(NamedTuple):
    """A batch of frames. Every node has equally many edges, listed together."""

    nodes: Tensor  # (3, frames × residues, NODE_VECTORS)
    edges: Tensor  # (2, edges): source and target
    edge_vectors: Tensor  # (3, edges, 1)
    edge_weights: Tensor  # (edges, 1)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first[0] * second[0]).addcmul_(first[1], second[1]).addcmul_(first[2], second[2])


def _length(vectors: Tensor) -> Tensor:
    return _dot(vectors, vectors).add_(_TINY).sqrt_()


def residue_graphs(skeleton: Tensor, neighbours: int) -> Graphs:
    """From positions (frames, residues, a node's atoms, 3), with neighbours found per frame."""
    frames, residues = skeleton.shape[:2]
    atoms = skeleton.permute(3, 0, 1, 2).contiguous()
    centres = atoms[..., CENTRE].contiguous()
    directions = atoms[..., CENTRE + 1 :] - centres[..., None]
    directions = directions / _length(directions)
    before, after = directions[..., 0], directions[..., 1]
    # The cross product does not change sign in a mirror, which is what tells the images apart.
    side_chain = torch.linalg.cross(before, after, dim=0) - 0.7 * (before + after)
    nodes = torch.cat([directions, (side_chain / _length(side_chain))[..., None]], dim=3)

    points = skeleton[:, :, CENTRE]
    separations = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
    nearest, sources = separations.topk(min(neighbours + 2, residues), largest=False)
    kept = slice(min(1, residues - 1), neighbours + 1)
    # An edge fades as the next atom takes its place, so that the output never jumps.
    weights = (
        2 * (1 - nearest / nearest[..., -1:])
        if residues > neighbours + 1
        else torch.ones_like(nearest)
    )
    numbers = torch.arange(frames * residues, device=skeleton.device).view(frames, residues, 1)
    edges = torch.stack(torch.broadcast_tensors(sources[..., kept] + numbers[:, :1], numbers)).view(
        2, -1
    )
    vectors = centres.view(3, -1)[:, edges[0]] - centres.view(3, -1)[:, edges[1]]
    return Graphs(
        nodes.reshape(3, -1, NODE_VECTORS),
        edges,
        vectors[..., None] / EDGE_SCALE,
        weights[..., kept].reshape(-1, 1),
    )


def _mixing(inputs: int, outputs: int) -> nn.Linear:
    linear = nn.Linear(inputs, outputs, bias=False)
    nn.init.normal_(linear.weight, std=inputs**-0.5)
    return linear


class _Gated(torch.autograd.Function):
    """v · σ(slope |v| + offset) · weight. Autograd would pass over the vectors more often."""

    @staticmethod
    def forward(
        context: Any, vectors: Tensor, slope: Tensor, offset: Tensor, weights: Tensor | float
    ) -> Tensor:
        lengths = _length(vectors)
        gates = torch.addcmul(offset, slope, lengths).sigmoid_()
        factors = gates * weights
        context.save_for_backward(vectors, slope, lengths, gates, factors)
        return vectors * factors

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        vectors, slope, lengths, gates, factors = context.saved_tensors
        by_argument = _dot(gradient, vectors) * factors * (1 - gates)
        by_vectors = (gradient * factors).addcmul_(vectors, by_argument * slope / lengths)
        return by_vectors, (by_argument * lengths).sum(dim=0), by_argument.sum(dim=0), None


class Gate(nn.Module):
    """Scales each vector by a sigmoid of its length."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.slope = nn.Parameter(torch.full((channels,), 2.0))
        self.offset = nn.Parameter(torch.full((channels,), -1.5))

    def forward(self, vectors: Tensor, weights: Tensor | float = 1.0) -> Tensor:
        return _Gated.apply(vectors, self.slope, self.offset, weights)


class Convolution(MessagePassing):
    """The mean over a node's edges of a vector layer on source, edge and target.

    The layer's first map is applied per node and its second after the mean, since both are linear.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(aggr="mean", node_dim=1)
        self.source = _mixing(channels, channels)
        self.target = _mixing(channels, channels)
        self.edge = _mixing(1, channels)
        self.gate, self.output = Gate(channels), _mixing(channels, channels)

    def forward(self, nodes: Tensor, graphs: Graphs) -> Tensor:
        means = self.propagate(
            graphs.edges,
            x=self.source(nodes),
            targets=self.target(nodes),
            vectors=graphs.edge_vectors,
            weights=graphs.edge_weights,
        )
        return self.output(means)

    def message(self, x_j: Tensor, targets: Tensor, vectors: Tensor, weights: Tensor) -> Tensor:
        # A node's edges stand together, so its own term is broadcast, which beats a gather.
        sources = x_j.addcmul(vectors, self.edge.weight.T).unflatten(1, (targets.shape[1], -1))
        return self.gate((sources + targets[:, :, None]).flatten(1, 2), weights)

    def aggregate(self, inputs: Tensor, dim_size: int) -> Tensor:
        return inputs.view(3, dim_size, -1, inputs.shape[2]).mean(dim=2)


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolution = Convolution(channels)
        self.feed_forward = nn.Sequential(
            _mixing(channels, channels), Gate(channels), _mixing(channels, channels)
        )

    def forward(self, nodes: Tensor, graphs: Graphs) -> Tensor:
        nodes = self._add_and_norm(nodes, self.convolution(nodes, graphs))
        return self._add_and_norm(nodes, self.feed_forward(nodes))

    def _add_and_norm(self, nodes: Tensor, update: Tensor) -> Tensor:
        # Dropout takes whole vectors: dropping a component would single out an axis.
        nodes = torch.addcmul(
            nodes, update, nn.functional.dropout(torch.ones_like(update[0]), DROPOUT, self.training)
        )
        return nodes * ((nodes * nodes).sum(dim=0).mean(dim=1, keepdim=True) + _TINY).rsqrt()


class VectorNetwork(nn.Module):
    """Equivariant blocks, then a head that reads their dot products and `scalars` invariants."""

    def __init__(self, residues: int, scalars: int, outputs: int, widths: Widths) -> None:
        super().__init__()
        self.embedding = _mixing(NODE_VECTORS, widths.channels)
        self.blocks = nn.ModuleList(Block(widths.channels) for _ in range(widths.blocks))
        self.left, self.right = (
            _mixing(widths.channels + NODE_VECTORS, widths.invariants) for _ in range(2)
        )
        self.head = perceptron(residues * widths.invariants + scalars, widths.head, outputs)

    def vectors(self, graphs: Graphs) -> Tensor:
        nodes: Tensor = self.embedding(graphs.nodes)
        for block in self.blocks:
            nodes = block(nodes, graphs)
        return torch.cat([nodes, graphs.nodes], dim=2)

    def forward(self, graphs: Graphs, scalars: Tensor) -> Tensor:
        vectors = self.vectors(graphs)
        products = (self.left(vectors) * self.right(vectors)).sum(dim=0)
        return self.head(torch.cat([products.view(len(scalars), -1), scalars], dim=1))

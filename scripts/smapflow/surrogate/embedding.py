"""An ensemble of networks in which every atom has parameters of its own."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.networks import CELLS_AT_ONCE, Network
from smapflow.surrogate.occupancy import KINDS, Occupancy

HIDDEN_WIDTHS = (32, 32)
# At first, each of an atom's states mostly follows one of its counts, and levels off as that grows.
FIRST_GAIN, FIRST_OFFSET, FIRST_NOISE = 0.6, 0.4, 0.3
# The group lasso of the first and the last member, given one label for each atom.
SPARSITY_RANGE = (3e-3, 6e-2)
# An atom's own update learns at full speed once there are so many labels for each atom.
AMPLE_LABELS = 10


@dataclass(frozen=True)
class Shape:
    width: int  # of an atom's embedding
    reach: float  # of the messages, in their widths


SHAPE, FIRST_RELEASE_SHAPE = Shape(width=16, reach=2.2), Shape(width=32, reach=3.0)


def _random(*shape: int, inputs: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(*shape) * inputs**-0.5)


class EmbeddingNetwork(Network):
    """Each atom turns its counts of kept atoms into a few saturating states.

    So a second kept atom of a side chain adds less than the first. The weights of that update are
    partly shared and partly the atom's own. The readout sums each atom's learned embedding, scaled
    by its states, and an MLP follows. A group lasso switches off the atoms that do not matter. How
    strong it should be depends on the labels' noise, so the members span a range and validation
    sets their shares.
    """

    sparsities: Tensor
    freedom: Tensor  # of the atoms' own updates

    def __init__(self, graph: ProteinGraph, members: int, shape: Shape = SHAPE) -> None:
        super().__init__(CELLS_AT_ONCE // len(graph), members)
        atoms, self.occupancy = len(graph), Occupancy(graph, shape.reach)
        # Every parameter has the member first. An update's last column is its offset.
        first = torch.cat([FIRST_GAIN * torch.eye(KINDS), torch.full((KINDS, 1), FIRST_OFFSET)], 1)
        self.shared_update = nn.Parameter(
            first[:, None] + FIRST_NOISE * torch.randn(members, KINDS, 1, KINDS + 1)
        )
        self.own_update = nn.Parameter(torch.zeros(members, KINDS, atoms, KINDS + 1))
        self.embeddings = _random(members, KINDS, shape.width, atoms, inputs=10 * KINDS * atoms)
        sizes = [shape.width, *HIDDEN_WIDTHS, 1]
        self.weights = nn.ParameterList(
            _random(members, after, before, inputs=3 * before) for before, after in pairwise(sizes)
        )
        self.biases = nn.ParameterList(torch.zeros(members, size, 1) for size in sizes)
        self.register_buffer("sparsities", torch.zeros(members), persistent=False)
        self.register_buffer("freedom", torch.ones(()))

    def adapt(self, masks: Tensor, labels: int) -> None:
        self.occupancy.adapt(masks)
        labels_per_atom = labels / masks.shape[1]
        ladder = np.geomspace(*SPARSITY_RANGE, 2 * self.members + 1)[1::2]
        self.sparsities.copy_(torch.tensor(ladder / labels_per_atom**0.5))
        self.freedom.fill_(min(labels_per_atom / AMPLE_LABELS, 1))

    def penalty(self) -> Tensor:
        norms = (self.embeddings.square().sum(dim=(1, 2)) + 1e-12).sqrt()
        return self.sparsities @ norms.sum(dim=1)

    def drop_idle_members(self) -> None:
        active = self.shares > 0
        for parameter in *self.parameters(recurse=False), *self.weights, *self.biases:
            parameter.data, parameter.grad = parameter.data[active], None
        self.shares, self.members = self.shares[active], int(active.sum())

    def forward(self, masks: Tensor) -> Tensor:
        return self.readout(self.pooled(self.occupancy(masks)))

    def updates(self) -> Tensor:
        """(members, states, atoms, kinds + 1): from each atom's counts to its states."""
        return torch.addcmul(self.shared_update, self.freedom, self.own_update)

    def pooled(self, counts: Tensor) -> Tensor:
        """(members, width, batch): the sum over atoms and states of state × embedding."""
        update = self.updates().flatten(0, 1).transpose(0, 1).contiguous()
        # The states are tanh x = 2 σ(2x) - 1. Torch's sigmoid is several times faster, and the
        # factor and the constant cost nothing after the sum over atoms.
        sigmoids = torch.baddbmm(update[..., -1:], update[..., :-1], counts, beta=2, alpha=2)
        embeddings = self.embeddings.flatten(0, 1)
        sums = torch.baddbmm(
            embeddings.sum(dim=2, keepdim=True),
            embeddings,
            sigmoids.sigmoid_().transpose(0, 1),
            beta=-1,
            alpha=2,
        )
        return sums.unflatten(0, (self.members, KINDS)).sum(dim=1)

    def readout(self, pooled: Tensor) -> Tensor:
        hidden = self.biases[0] + pooled
        for layer, weight in enumerate(self.weights, 1):
            hidden = torch.baddbmm(self.biases[layer], weight, silu(hidden))
        return hidden[:, 0]

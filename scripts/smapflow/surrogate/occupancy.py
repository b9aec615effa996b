"""Message passing on a mapping: is an atom kept, and how many are kept around it?"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from smapflow.surrogate.adjacency import Adjacency
from smapflow.surrogate.graph import ProteinGraph

MESSAGE_WIDTHS = (1.5, 3.0)  # Å: the bonded atoms, and the surroundings
KINDS = 1 + len(MESSAGE_WIDTHS)  # of count


def message_weights(graph: ProteinGraph, reach: float) -> NDArray[np.floating]:
    """(widths, edges): Gaussians of the distance, cut off at `reach` widths."""
    spans = graph.lengths / (graph.grain * np.array(MESSAGE_WIDTHS, np.float32)[:, None])
    return np.asarray(np.exp(-(spans**2) / 2) * (spans < reach))


class Occupancy(nn.Module):
    """From masks (batch, atoms) to standardised counts (atoms, kinds, batch)."""

    mean: Tensor
    scale: Tensor

    def __init__(self, graph: ProteinGraph, reach: float) -> None:
        super().__init__()
        self.reach = reach
        self.neighbours = nn.ModuleList(
            Adjacency(graph, weights) for weights in message_weights(graph, reach)
        )
        self.register_buffer("mean", torch.zeros(len(graph), KINDS, 1))
        self.register_buffer("scale", torch.ones(KINDS, 1))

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

"""Message passing for a whole batch in one matrix product, since all samples share the graph."""

import warnings
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from smapflow.surrogate.graph import ProteinGraph

# Above this share of filled entries, a dense product beats a sparse one.
DENSE_ABOVE = 0.2


class _SymmetricProduct(torch.autograd.Function):
    """Torch would transpose the sparse matrix for every backward pass."""

    @staticmethod
    def forward(context: Any, matrix: Tensor, states: Tensor) -> Tensor:
        context.matrix = matrix
        return torch.addmm(states, matrix, states, beta=0)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        gradient = gradient.contiguous()
        return None, torch.addmm(gradient, context.matrix, gradient, beta=0)


class Adjacency(nn.Module):
    """h_v → Σ_u w_uv h_u for states of shape (atoms, ...). Edges of weight zero cost nothing."""

    matrix: Tensor

    def __init__(self, graph: ProteinGraph, weights: NDArray[np.floating]) -> None:
        super().__init__()
        sources, targets = graph.edges[:, weights != 0]
        starts = np.searchsorted(sources, np.arange(len(graph) + 1))
        with warnings.catch_warnings(action="ignore"):  # torch calls CSR a beta feature
            matrix = torch.sparse_csr_tensor(
                torch.tensor(starts, dtype=torch.int32),
                torch.tensor(targets, dtype=torch.int32),
                torch.tensor(weights[weights != 0], dtype=torch.float32),
                size=(len(graph), len(graph)),
                check_invariants=True,
            )
        is_dense = len(sources) > DENSE_ABOVE * len(graph) ** 2
        self.register_buffer("matrix", matrix.to_dense() if is_dense else matrix, persistent=False)

    def forward(self, states: Tensor) -> Tensor:
        product: Tensor = _SymmetricProduct.apply(
            self.matrix, states.reshape(len(states), -1).contiguous()
        )
        return product.view(states.shape)

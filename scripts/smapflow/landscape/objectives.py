"""What the encoder is trained on: the VAMP-2 score, or cosine similarities."""

import torch
from torch import Tensor

RIDGE = 1e-5


def vamp2(now: Tensor, later: Tensor, weights: Tensor) -> Tensor:
    """The sum of a reversible process's squared eigenvalues, without the constant's 1.

    `now` and `later` are (pairs, outputs), and each pair has a weight.
    """
    both = torch.cat([now, later]).double()
    shares = weights.repeat(2)[:, None].double() / (2 * weights.sum())
    both = (both - (shares * both).sum(dim=0)) * shares.sqrt()
    instant, lagged = both.T @ both, both.T @ both.roll(len(now), 0)
    ridge = torch.eye(len(instant)).to(instant) * (RIDGE * instant.trace() + 1e-15)
    koopman = torch.linalg.solve_ex(instant + ridge, lagged).result
    return (koopman * koopman.T).sum()


def cosine_similarities(points: Tensor) -> Tensor:
    directions = torch.nn.functional.normalize(points, dim=1)
    return directions @ directions.T

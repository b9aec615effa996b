"""What the encoder is trained on: the VAMP-2 score, or cosine similarities."""

import torch
from torch import Tensor

RIDGE = 1e-5


def _moments(now: Tensor, later: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, the covariance and the time-lagged covariance of a reversible process."""
    both = torch.cat([now, later]).double()
    mean = both.mean(dim=0)
    both = (both - mean) / len(both) ** 0.5
    instant = both.T @ both
    ridge = torch.eye(len(mean)).to(mean) * (RIDGE * instant.trace() + 1e-15)
    return mean, instant + ridge, both.T @ both.roll(len(now), 0)


def vamp2(now: Tensor, later: Tensor) -> Tensor:
    """The sum of the squared eigenvalues, without the constant's 1."""
    _, instant, lagged = _moments(now, later)
    koopman = torch.linalg.solve_ex(instant, lagged).result
    return (koopman * koopman.T).sum()


def slowest_modes(now: Tensor, later: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The mean, and the eigenvectors behind `vamp2`, scaled so that distances are kinetic."""
    mean, instant, lagged = _moments(now, later)
    whitening = torch.linalg.cholesky(instant).inverse()
    values, vectors = torch.linalg.eigh(whitening @ lagged @ whitening.T)
    return mean, (whitening.T @ vectors * values).fliplr()[:, :count]


def cosine_similarities(points: Tensor) -> Tensor:
    directions = torch.nn.functional.normalize(points, dim=1)
    return directions @ directions.T

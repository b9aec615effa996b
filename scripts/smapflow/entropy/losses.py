"""The information lost when the frames of a cluster can no longer be told apart.

Giulini, Menichetti, Shell and Potestio, J. Chem. Theory Comput. 16, 6795 (2020).
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import inlined, kernel
from smapflow.units import GAS_CONSTANT


@inlined
def _cluster_means(label: NDArray[np.int32], values: NDArray[np.float64]) -> NDArray[np.float64]:
    clusters = 0
    for cluster in label:
        clusters = max(clusters, cluster + 1)
    means, sizes = np.zeros(clusters), np.zeros(clusters)
    for frame in range(len(label)):
        means[label[frame]] += values[frame]
        sizes[label[frame]] += 1
    for cluster in range(clusters):
        means[cluster] /= max(sizes[cluster], 1)
    return means


@kernel
def _within_variances(
    labels: NDArray[np.int32], energies: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Σ_c (n_c / F) Var_c(U) for each row of labels."""
    variances = np.empty(len(labels))
    for row, label in enumerate(labels):
        means, total = _cluster_means(label, energies), 0.0
        for frame in range(len(label)):
            total += (energies[frame] - means[label[frame]]) ** 2
        variances[row] = total / len(label)
    return variances


@kernel
def _divergences(labels: NDArray[np.int32], p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Σ_i p_i ln(p_i / p̄_c(i)) for each row of labels."""
    divergences = np.zeros(len(labels))
    for row, label in enumerate(labels):
        means = _cluster_means(label, p)
        for frame in range(len(label)):
            if p[frame] > 0:
                divergences[row] += p[frame] * np.log(p[frame] / means[label[frame]])
    return divergences


@dataclass(frozen=True)
class EnergyVariance:
    """½ Σ_c (n_c / F) Var_c(U) / (R T²) in kJ/mol/K, from each frame's energy U."""

    temperature: float

    def __call__(
        self, labels: NDArray[np.int32], energies: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return _within_variances(labels, energies) / (2 * GAS_CONSTANT * self.temperature**2)


@dataclass(frozen=True)
class KullbackLeibler:
    """Σ_i p_i ln(p_i / p̄_c(i)), without a unit, from each frame's weight."""

    def __call__(
        self, labels: NDArray[np.int32], weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return _divergences(labels, weights / weights.sum())


Loss: TypeAlias = EnergyVariance | KullbackLeibler

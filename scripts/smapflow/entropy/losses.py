"""The information lost when the frames of a cluster can no longer be told apart.

Giulini, Menichetti, Shell and Potestio, J. Chem. Theory Comput. 16, 6795 (2020).
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.kernel.compiled import inlined, kernel
from smapflow.units import GAS_CONSTANT

SERIES_AT_ONCE = 104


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


@kernel
def _between_clusters(
    labels: NDArray[np.int32], series: NDArray[np.float64], as_entropy: bool
) -> NDArray[np.float64]:
    """Σ_c S_c² / n_c, or else Σ_c S_c ln(S_c / n_c), where S_c sums a series over a cluster.

    Gives (rows of labels, series). A few series at a time, so that they stay in the cache.
    """
    between = np.zeros((len(labels), series.shape[1]))
    sizes = np.zeros(labels.max() + 1)
    for first in range(0, series.shape[1], SERIES_AT_ONCE):
        some = series[:, first : first + SERIES_AT_ONCE].copy()
        sums = np.zeros((len(sizes), some.shape[1]))
        for row, label in enumerate(labels):
            for frame in range(len(label)):
                total, values = sums[label[frame]], some[frame]
                sizes[label[frame]] += 1
                for column in range(len(values)):
                    total[column] += values[column]
            result = between[row, first:]
            for cluster in range(len(sizes)):
                if sizes[cluster]:
                    total, weight = sums[cluster], 1 / sizes[cluster]
                    for column in range(len(total)):
                        mean = total[column] * weight
                        factor = np.log(max(mean, 1e-300)) if as_entropy else mean
                        result[column] += total[column] * factor
                        total[column] = 0
                    sizes[cluster] = 0
    return between


@dataclass(frozen=True)
class Variance:
    """Σ_c (n_c / F) Var_c of each frame's value, summed over its components if it has several."""

    def __call__(
        self, labels: NDArray[np.int32], values: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """One loss for each row of labels."""
        if values.ndim > 1:
            return self.of_series(labels, values[:, None])[:, 0]
        return _within_variances(labels, values) / self._unit()

    def of_series(
        self, labels: NDArray[np.int32], series: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """(rows of labels, series), from values of shape (frames, series[, components])."""
        centred = np.ascontiguousarray(series - series.mean(axis=0)).reshape(len(series), -1)
        within = np.square(centred).sum(axis=0) - _between_clusters(labels, centred, False)
        summed = within.reshape(len(labels), series.shape[1], -1).sum(axis=2)
        return np.asarray(summed / (len(series) * self._unit()))

    def _unit(self) -> float:
        return 1.0


@dataclass(frozen=True)
class EnergyVariance(Variance):
    """½ Σ_c (n_c / F) Var_c(U) / (R T²) in kJ/mol/K, from each frame's energy U."""

    temperature: float

    def _unit(self) -> float:
        return 2 * GAS_CONSTANT * self.temperature**2


@dataclass(frozen=True)
class KullbackLeibler:
    """Σ_i p_i ln(p_i / p̄_c(i)), without a unit, from each frame's weight."""

    def __call__(
        self, labels: NDArray[np.int32], weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return _divergences(labels, weights / weights.sum())

    def of_series(
        self, labels: NDArray[np.int32], series: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        p = np.ascontiguousarray(series / np.maximum(series.sum(axis=0), 1e-300))
        own = (p * np.log(np.maximum(p, 1e-300))).sum(axis=0)
        return np.asarray(own - _between_clusters(labels, p, True))


Loss: TypeAlias = Variance | KullbackLeibler

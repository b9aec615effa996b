"""The mapping entropy of a trajectory, as a function of the atoms kept."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from smapflow.entropy.kernel.linkage import average_linkage, cut
from smapflow.entropy.kernel.matrix import RmsdMatrix
from smapflow.entropy.kernel.rmsd import PairwiseRmsd
from smapflow.entropy.kernel.running_sums import RunningRmsd
from smapflow.entropy.kernel.simd import LANES, aligned_zeros
from smapflow.entropy.limits import check_memory, default_clusters, fits
from smapflow.entropy.losses import EnergyVariance, KullbackLeibler, Loss
from smapflow.errors import InputError
from smapflow.mappings import checked_mappings
from smapflow.progress import Progress

log = logging.getLogger(__name__)


class MappingEntropy:
    """S_map in kJ/mol/K: call it with the indices of the atoms to keep.

    Frames are clustered by average linkage on their RMSD over those atoms, and S_map measures how
    much the energy varies within the clusters.

    Args:
        coordinates: (frames, atoms, 3) in Å, with the protein whole. Used in place, not copied.
        energies: the protein's potential energy in each frame, in kJ/mol: (frames,), or
            (frames, components).
        temperature: in K. Needed with `energies`.
        clusters: the numbers of clusters to average over. Default: five, by the number of frames.
        threads: the cores to use. The result does not depend on it.
        cut_distance: cut the tree at this RMSD in Å, in place of `clusters`.
        probabilities: each frame's weight, in place of `energies`, for the Kullback-Leibler form.
        loss: what to measure of `energies`, in place of their variance. Needs no `temperature`.
    """

    def __init__(
        self,
        coordinates: ArrayLike,
        energies: ArrayLike | None = None,
        temperature: float | None = None,
        clusters: Sequence[int] | None = None,
        threads: int = 1,
        *,
        cut_distance: float | None = None,
        probabilities: ArrayLike | None = None,
        loss: Loss | None = None,
    ) -> None:
        self.coordinates = _checked_coordinates(coordinates)
        self.frames, self.atoms = self.coordinates.shape[:2]
        self.values = _checked_values(energies, probabilities, self.frames)
        self.loss = loss or (
            _energy_variance(temperature) if probabilities is None else KullbackLeibler()
        )
        self.clusters = _checked_cuts(clusters, cut_distance, self.frames)
        self.cut_distance = cut_distance
        if threads < 1:
            raise InputError(f"`threads` is {threads}. Give 1 or more.")
        self._matrix = RmsdMatrix(self.frames, threads)
        self._rmsd = PairwiseRmsd(self.coordinates, self._matrix)
        self._scratch_row = aligned_zeros((-(-self.frames // LANES) * LANES,), np.float32)
        self._buffers_in_use = threading.Lock()

    def __call__(self, atoms: ArrayLike) -> float:
        return self._mean_loss(self.partitions(atoms))

    def many(self, mappings: NDArray[np.int64]) -> NDArray[np.float64]:
        """S_map of each row."""
        values, progress = np.empty(len(mappings)), Progress("mappings", len(mappings))
        for index, atoms in enumerate(mappings):
            values[index] = self(atoms)
            progress.report(index + 1)
        return values

    def partitions(self, atoms: ArrayLike) -> NDArray[np.int32]:
        """The cluster of each frame, (cuts, frames), as seen through `atoms`."""
        kept = checked_mappings(atoms, self.atoms)
        if kept.ndim != 1:
            raise InputError("Give one mapping, as a flat list of atom indices, or call `many`.")
        return self._clustered(self._rmsd, kept)

    def for_swaps(
        self, pool: NDArray[np.int64], sites: int, needed_bytes: int = 0
    ) -> Callable[[NDArray[np.int64], NDArray[np.int64]], float]:
        """From a mapping and another a few swaps away, both in `pool`, to the S_map of the second.

        Along a walk, its time does not grow with the sites, if `needed_bytes` of memory are free.
        """
        keep = fits(needed_bytes)
        if not keep:
            log.warning(
                "Annealing would be far faster with %.1f GB more of free memory. Its result is the"
                " same.",
                needed_bytes / 1e9,
            )
        rmsd = RunningRmsd(self.coordinates, self._matrix, pool, sites, keep)
        return lambda current, proposed: self._mean_loss(self._clustered(rmsd, current, proposed))

    def _mean_loss(self, partitions: NDArray[np.int32]) -> float:
        losses = self.loss(partitions, self.values)
        return float(losses.sum()) / len(losses)

    def _clustered(
        self, rmsd: Callable[..., NDArray[np.float32]], *mappings: NDArray[np.int64]
    ) -> NDArray[np.int32]:
        with self._buffers_in_use:
            merges, heights = average_linkage(rmsd(*mappings), self.frames, self._scratch_row)
        clusters = self.clusters
        if self.cut_distance is not None:
            clusters = np.array([1 + np.count_nonzero(heights > self.cut_distance)])
        return cut(merges, np.argsort(heights, kind="stable"), clusters)

    @property
    def inputs(self) -> tuple[Any, ...]:
        """Everything that the values depend on."""
        return self.coordinates, self.values, self.loss, self.clusters, self.cut_distance


def _checked_coordinates(coordinates: ArrayLike) -> NDArray[np.floating]:
    given = np.asarray(coordinates)
    if given.ndim != 3 or given.shape[2] != 3 or len(given) < 2 or given.shape[1] < 1:
        raise InputError(
            f"The coordinates have shape {given.shape}. Give (frames, atoms, 3), with 2 frames or"
            " more."
        )
    check_memory(len(given))
    view: NDArray[Any] = np.ascontiguousarray(
        given, np.float32 if given.dtype == np.float32 else np.float64
    ).view()
    view.flags.writeable = (
        False  # one array type for numba, whether or not the caller's is writeable
    )
    broken = np.flatnonzero(~np.isfinite(view.sum(axis=(1, 2))))
    if len(broken):
        raise InputError(f"Frame {broken[0]} has coordinates that are not finite. Leave it out.")
    return view


def _checked_values(
    energies: ArrayLike | None, probabilities: ArrayLike | None, frames: int
) -> NDArray[np.float64]:
    if (energies is None) == (probabilities is None):
        raise InputError("Give either `energies` or `probabilities`.")
    name, most_axes = ("energies", 2) if probabilities is None else ("probabilities", 1)
    values = np.array(energies if probabilities is None else probabilities, np.float64, order="C")
    if values.shape[:1] != (frames,) or values.ndim > most_axes or not values.size:
        raise InputError(
            f"The {name} have shape {values.shape}, for {frames} frames. Give one per frame."
        )
    finite = np.isfinite(values).reshape(frames, -1).all(axis=1)
    if not finite.all():
        raise InputError(f"The {name} are not finite at frame {finite.argmin()}. Leave it out.")
    if probabilities is not None and (values.min() < 0 or values.sum() == 0):
        raise InputError(
            "The probabilities are negative or all zero. Give weights, not their logarithms."
        )
    return values


def _energy_variance(temperature: float | None) -> EnergyVariance:
    if temperature is None or not 0 < temperature < np.inf:
        raise InputError(f"The temperature is {temperature}. Give the simulation's, in K.")
    return EnergyVariance(float(temperature))


def _checked_cuts(
    clusters: Sequence[int] | None, cut_distance: float | None, frames: int
) -> NDArray[np.int64]:
    if cut_distance is not None and (clusters is not None or not cut_distance > 0):
        raise InputError("Give either `clusters` or a positive `cut_distance`.")
    counts = np.atleast_1d(default_clusters(frames) if clusters is None else clusters)
    if counts.dtype.kind not in "iu" or counts.min() < 1 or counts.max() > frames:
        raise InputError(
            f"`clusters` is {clusters}. Give whole numbers from 1 to the {frames} frames."
        )
    return counts.astype(np.int64)

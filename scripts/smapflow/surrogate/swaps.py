"""The embedding network's values along walks, from the few atoms that a swap reaches."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from smapflow.surrogate.embedding import EmbeddingNetwork
from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.occupancy import KINDS, message_weights

# A swap gathers the neighbours of two atoms, before and after. A whole pass gathers nothing.
WORTHWHILE_SHARE = 0.1


class SwapTables:
    """The network's first layers as tables, whose rows `embedding_bag` weighs and sums.

    An entry is a pair of atoms, of which the source enters the counts of the target. Entries are
    sorted by their source, and each atom has one for itself.
    """

    @torch.no_grad()
    def __init__(self, graph: ProteinGraph, network: EmbeddingNetwork) -> None:
        self.network, scale = network, network.occupancy.scale
        weights, own = message_weights(graph, network.occupancy.reach), np.arange(len(graph))
        is_used = weights.any(axis=0)
        sources, targets = np.hstack([graph.edges[:, is_used], [own, own]])
        to_others = np.pad(weights[:, is_used].T, ((0, 0), (1, 0)))
        amounts = np.vstack([to_others, np.ones((len(graph), KINDS))])
        order = np.argsort(sources, kind="stable")
        self.sizes = np.bincount(sources)
        self.starts = self.sizes.cumsum() - self.sizes
        self.targets = torch.tensor(targets[order], device=scale.device)
        # A last count, which is always 1, stands for the offset. The factors make σ a tanh.
        self.amounts = pad(scale.new_tensor(amounts[order]) / scale.T, (0, 1))
        self._updates = 2 * network.updates().permute(2, 3, 0, 1).contiguous().flatten(2).flatten(
            0, 1
        )
        self._embeddings = 2 * network.embeddings.permute(0, 3, 1, 2).contiguous().flatten(1, 2)
        self._update_rows = _rows_of_atoms(len(graph), KINDS + 1, scale.device)
        self._embedding_rows = _rows_of_atoms(len(graph), KINDS, scale.device)
        self.input_changes = self.inputs(self.targets, self.amounts)

    @property
    def is_worthwhile(self) -> bool:
        return bool(self.sizes.mean() < WORTHWHILE_SHARE * len(self.sizes))

    def inputs(self, atoms: Tensor, counts: Tensor) -> Tensor:
        """(atoms, members × states): what the sigmoids take."""
        rows = self._update_rows.index_select(0, atoms)
        return embedding_bag(rows, self._updates, mode="sum", per_sample_weights=counts)

    def pooled(self, atoms: Tensor, sigmoids: Tensor, firsts: Tensor) -> Tensor:
        """(members, width, walkers), where each walker's atoms start at its `firsts`."""
        rows, bags = self._embedding_rows.index_select(0, atoms).flatten(), KINDS * firsts
        sums = [
            embedding_bag(rows, table, bags, mode="sum", per_sample_weights=own.flatten())
            for table, own in zip(self._embeddings, sigmoids.split(KINDS, dim=1), strict=True)
        ]
        return torch.stack(sums).transpose(1, 2)


def _rows_of_atoms(atoms: int, each: int, device: torch.device) -> Tensor:
    return torch.arange(atoms * each, device=device).view(atoms, each)


class SwapTracker:
    """Keeps each walker's counts and its sum over atoms, and changes what a swap changes."""

    @torch.no_grad()
    def __init__(
        self, tables: SwapTables, masks: Tensor, values_of: Callable[[Tensor], NDArray[np.float64]]
    ) -> None:
        self._tables, self._values_of, network = tables, values_of, tables.network
        counts = [network.occupancy(batch) for batch in masks.split(network.rows_at_once)]
        self._pooled = self._proposed = torch.cat([network.pooled(each) for each in counts], dim=2)
        by_walker = torch.cat([each.permute(2, 0, 1) for each in counts])
        self._counts = pad(by_walker.flatten(0, 1), (0, 1), value=1.0)
        self._undoing: list[tuple[Tensor, Tensor, Tensor]] = []

    @torch.no_grad()
    def propose(
        self, mappings: NDArray[np.int64], left: NDArray[np.int64], joined: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        self._undoing = []
        self._proposed = self._pooled + self._change(left, -1) + self._change(joined, 1)
        return self._values_of(self._tables.network.readout(self._proposed))

    def accept(self, moves: NDArray[np.bool_]) -> None:
        stays = torch.from_numpy(~moves).to(self._pooled.device)
        self._pooled = torch.where(stays, self._pooled, self._proposed)
        for walkers, cells, before in reversed(self._undoing):
            rows = stays.index_select(0, walkers).nonzero()[:, 0]
            self._counts.index_copy_(0, cells.index_select(0, rows), before.index_select(0, rows))

    def _change(self, atoms: NDArray[np.int64], sign: int) -> Tensor:
        """Add or remove an atom for each walker, and give the change in its sum."""
        tables, sizes = self._tables, self._tables.sizes[atoms]
        starts = sizes.cumsum() - sizes
        walkers, entries, firsts = (
            torch.from_numpy(array).to(self._counts.device)
            for array in (
                np.repeat(np.arange(len(atoms)), sizes),
                np.repeat(tables.starts[atoms] - starts, sizes) + np.arange(sizes.sum()),
                starts,
            )
        )
        targets = tables.targets.index_select(0, entries)
        cells = targets.add(walkers, alpha=len(tables.sizes))
        counts = self._counts.index_select(0, cells)
        changed = counts.add(tables.amounts.index_select(0, entries), alpha=sign)
        self._counts.index_copy_(0, cells, changed)
        self._undoing.append((walkers, cells, counts))

        before = tables.inputs(targets, counts)
        after = before.add(tables.input_changes.index_select(0, entries), alpha=sign)
        return tables.pooled(targets, after.sigmoid_().sub_(before.sigmoid_()), firsts)

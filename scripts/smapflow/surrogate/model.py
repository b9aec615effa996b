"""A trained predictor of S_map, for one protein and one number of sites."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from smapflow.errors import InputError
from smapflow.files.storage import FilePath, restore
from smapflow.learning.devices import choose_device
from smapflow.learning.model_files import load_model, save_model
from smapflow.mappings import checked_mappings
from smapflow.search.walkers import Afresh, Tracker
from smapflow.surrogate.embedding import FIRST_RELEASE_SHAPE, EmbeddingNetwork
from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.networks import Network, Perceptron, Ridge
from smapflow.surrogate.swaps import SwapTables, SwapTracker

# Batches sized for a CPU's cache would leave a GPU waiting on launches.
GPU_BATCH_FACTOR = 32


def build_network(name: str, graph: ProteinGraph, members: int = 1) -> Network:
    """PyG takes seconds to import, so it waits for a network that needs it."""
    if name == "paper":
        from smapflow.surrogate.paper_network import PaperNetwork

        return PaperNetwork(graph)
    if name == "embedding":
        from smapflow.surrogate.graph_network import GraphNetwork

        return GraphNetwork(graph, members)
    if name == "featureless":
        return EmbeddingNetwork(graph, members)
    return {"ridge": Ridge, "mlp": Perceptron}[name](graph)


@dataclass(frozen=True)
class Surrogate:
    """The network predicts (value - mean) / scale."""

    name: str
    network: Network
    graph: ProteinGraph
    sites: int
    mean: float
    scale: float

    @staticmethod
    def load(path: FilePath, device: str = "cpu") -> "Surrogate":
        stored = load_model(path, "surrogate")
        arrays = {name: tensor.numpy() for name, tensor in stored["graph"].items()}
        graph = restore(ProteinGraph, {"grain": np.array(1.0)} | arrays)
        name, members, weights = stored["name"], stored["members"], stored["weights"]
        if name == "embedding" and "chemical_update" not in weights:  # of the first release
            network: Network = EmbeddingNetwork(graph, members, FIRST_RELEASE_SHAPE)
            weights = {"freedom": torch.ones(())} | weights
        else:
            network = build_network(name, graph, members)
        network.load_state_dict(weights)
        network.to(choose_device(device)).eval()
        return Surrogate(name, network, graph, stored["sites"], stored["mean"], stored["scale"])

    def save(self, path: FilePath) -> None:
        graph = {name: torch.tensor(np.array(array)) for name, array in vars(self.graph).items()}
        save_model(
            path,
            "surrogate",
            self.network,
            name=self.name,
            members=self.network.members,
            graph=graph,
            sites=self.sites,
            mean=self.mean,
            scale=self.scale,
        )

    def predict(self, mappings: ArrayLike) -> NDArray[np.float64]:
        """(mappings, sites) heavy-atom indices to (mappings,) values."""
        checked = np.atleast_2d(checked_mappings(mappings, len(self.graph)))
        if checked.shape[1:] != (self.sites,):
            raise InputError(
                f"This model takes mappings of {self.sites} sites, not an array of shape"
                f" {checked.shape}. Train one for that size."
            )
        return self(checked)

    @torch.no_grad()
    def __call__(self, mappings: NDArray[np.int64]) -> NDArray[np.float64]:
        """`predict` without its checks, for loops that make their own mappings."""
        if not len(mappings):
            return np.empty(0)
        return self._values(self.by_member(self._folded, self._on_device(mappings)))

    def tracker(self, mappings: NDArray[np.int64]) -> Tracker:
        """The quickest way to follow walkers that start at these mappings."""
        if not (self._swap_tables and self._swap_tables.is_worthwhile):
            return Afresh(self)
        return SwapTracker(self._swap_tables, self.masks(self._on_device(mappings)), self._values)

    def by_member(self, network: Network, mappings: Tensor) -> Tensor:
        factor = GPU_BATCH_FACTOR if mappings.is_cuda else 1
        batches = mappings.split(factor * network.rows_at_once)
        return torch.cat([network(self.masks(batch)) for batch in batches], dim=1)

    def masks(self, mappings: Tensor) -> Tensor:
        return torch.zeros(len(mappings), len(self.graph), device=mappings.device).scatter_(
            1, mappings, 1.0
        )

    @cached_property
    def _folded(self) -> Network:
        return self.network.folded(self.graph)

    @cached_property
    def _swap_tables(self) -> SwapTables | None:
        network = self._folded
        return SwapTables(self.graph, network) if isinstance(network, EmbeddingNetwork) else None

    def _on_device(self, mappings: NDArray[np.int64]) -> Tensor:
        return torch.from_numpy(mappings).to(self.network.shares.device)

    def _values(self, by_member: Tensor) -> NDArray[np.float64]:
        standardised = self.network.shares @ by_member
        return self.mean + self.scale * standardised.cpu().numpy().astype(np.float64)

"""A trained predictor of S_map, for one protein and one number of sites."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from smapflow.errors import InputError
from smapflow.files.storage import FilePath, restore
from smapflow.learning.devices import choose_device
from smapflow.learning.model_files import load_model, save_model
from smapflow.mappings import checked_mappings
from smapflow.surrogate.graph import ProteinGraph
from smapflow.surrogate.networks import EmbeddingNetwork, Network, Perceptron, Ridge

# Batches sized for a CPU's cache would leave a GPU waiting on launches.
GPU_BATCH_FACTOR = 32


def build_network(name: str, graph: ProteinGraph, members: int = 1) -> Network:
    if name == "paper":
        # PyG takes seconds to import, and no other network needs it.
        from smapflow.surrogate.paper_network import PaperNetwork

        return PaperNetwork(graph)
    if name == "embedding":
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
        graph = restore(
            ProteinGraph, {name: tensor.numpy() for name, tensor in stored["graph"].items()}
        )
        network = build_network(stored["name"], graph, stored["members"])
        network.load_state_dict(stored["weights"])
        network.to(choose_device(device)).eval()
        return Surrogate(
            stored["name"], network, graph, stored["sites"], stored["mean"], stored["scale"]
        )

    def save(self, path: FilePath) -> None:
        graph = {name: torch.tensor(array) for name, array in vars(self.graph).items()}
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
        return self.predict_unchecked(checked)

    @torch.no_grad()
    def predict_unchecked(self, mappings: NDArray[np.int64]) -> NDArray[np.float64]:
        """For loops that make their own mappings."""
        if not len(mappings):
            return np.empty(0)
        standardised = self.network.shares @ self.by_member(
            torch.from_numpy(mappings).to(self.network.shares.device)
        )
        return self.mean + self.scale * standardised.cpu().numpy().astype(np.float64)

    def by_member(self, mappings: Tensor) -> Tensor:
        factor = GPU_BATCH_FACTOR if mappings.is_cuda else 1
        batches = mappings.split(factor * self.network.rows_at_once)
        return torch.cat([self.network(self.masks(batch)) for batch in batches], dim=1)

    def masks(self, mappings: Tensor) -> Tensor:
        return torch.zeros(len(mappings), len(self.graph), device=mappings.device).scatter_(
            1, mappings, 1.0
        )

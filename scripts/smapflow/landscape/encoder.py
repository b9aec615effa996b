"""A trained encoder: from frames to coordinates that do not change when the protein turns."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from smapflow.errors import InputError
from smapflow.files.storage import FilePath
from smapflow.landscape.backbone import NEXT_CA
from smapflow.landscape.vector_network import VectorNetwork, residue_graphs
from smapflow.learning.devices import choose_device
from smapflow.learning.model_files import load_model, save_model

RESIDUES_AT_ONCE = 5000


class Encoder(nn.Module):
    """`backbone` is the table of `backbone_atoms`, for a protein of `atoms` heavy atoms."""

    def __init__(self, backbone: NDArray[np.int64], atoms: int, outputs: int) -> None:
        super().__init__()
        self.backbone, self.atoms, self.outputs = backbone[:, : NEXT_CA + 1], atoms, outputs
        self.network = VectorNetwork(len(backbone), outputs)

    @staticmethod
    def load(path: FilePath, device: str = "cpu") -> "Encoder":
        stored = load_model(path, "encoder")
        encoder = Encoder(stored["backbone"].numpy(), stored["atoms"], stored["outputs"])
        encoder.load_state_dict(stored["weights"])
        return encoder.to(choose_device(device)).eval()

    def save(self, path: FilePath) -> None:
        save_model(
            path,
            "encoder",
            self,
            backbone=torch.tensor(self.backbone),
            atoms=self.atoms,
            outputs=self.outputs,
        )

    def transform(self, coordinates: ArrayLike) -> NDArray[np.float32]:
        """(frames, heavy atoms, 3) in Å, with the protein whole, to (frames, outputs)."""
        frames = np.asarray(coordinates)
        if frames.shape[1:] != (self.atoms, 3):
            raise InputError(
                f"The coordinates have shape {frames.shape}. This encoder takes (frames,"
                f" {self.atoms}, 3): its protein's heavy atoms."
            )
        return self.embed(frames, np.arange(len(frames))).cpu().numpy()

    @torch.no_grad()
    def embed(self, coordinates: NDArray[np.floating], frames: NDArray[np.int64]) -> Tensor:
        chunks = np.array_split(frames, len(frames) * len(self.backbone) // RESIDUES_AT_ONCE + 1)
        embedded = [self(coordinates, chunk) for chunk in chunks if len(chunk)]
        return torch.cat(embedded) if embedded else torch.empty(0, self.outputs)

    def forward(self, coordinates: NDArray[np.floating], frames: NDArray[np.int64]) -> Tensor:
        """Only these frames' backbones are read, so that `coordinates` may stay on disk."""
        atoms = coordinates[frames].take(self.backbone, axis=1)
        centred = torch.from_numpy(atoms - atoms[:, :1, :1]).to(self.network.left.weight)
        return self.network(residue_graphs(centred))

    def end_with(self, mean: Tensor, modes: Tensor) -> None:
        """Fold the map (output - mean) @ modes, given in float64, into the last layer."""
        last = self.network.head[-1]
        assert isinstance(last, nn.Linear)
        last.weight = nn.Parameter((modes.T @ last.weight.double()).float())
        last.bias = nn.Parameter((modes.T @ (last.bias - mean)).float())
        self.outputs = last.out_features = modes.shape[1]

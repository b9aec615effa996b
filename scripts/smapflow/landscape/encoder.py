"""A trained encoder: from frames to coordinates that do not change when the molecule turns."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.files.storage import FilePath
from smapflow.frames import evenly_spaced
from smapflow.landscape.features import InternalCoordinates
from smapflow.landscape.frame_network import FrameNetwork
from smapflow.landscape.skeleton import skeleton_of
from smapflow.landscape.vector_network import VectorNetwork, Widths, residue_graphs
from smapflow.learning.devices import choose_device
from smapflow.learning.model_files import load_model, save_model

MOST_NODES = 256  # the search for neighbours grows with its square
# The first format stored no widths, and its head read no internal coordinates.
FIRST_WIDTHS = Widths(neighbours=8, channels=12, blocks=2, invariants=24, head=96)


@dataclass(frozen=True)
class Inputs:
    """What an encoder reads of a molecule with `atoms` heavy atoms."""

    atoms: int
    nodes: NDArray[np.int64]  # as in `Skeleton`
    internal: InternalCoordinates
    origin: NDArray[np.float32]  # of the internal coordinates

    @staticmethod
    def of(atoms: Atoms, sample: NDArray[np.float32]) -> "Inputs":
        """The internal coordinates are centred on the frames of `sample`."""
        internal, nodes = InternalCoordinates.of(atoms), skeleton_of(atoms).nodes
        origin = internal(sample).mean(axis=0, dtype=np.float32)
        return Inputs(len(atoms), evenly_spaced(nodes, MOST_NODES), internal, origin)


class Encoder(FrameNetwork):
    def __init__(self, inputs: Inputs, outputs: int, widths: Widths) -> None:
        super().__init__(len(inputs.nodes), outputs)
        self.inputs, self.widths = inputs, widths
        self.network = VectorNetwork(len(inputs.nodes), len(inputs.internal), outputs, widths)

    @staticmethod
    def load(path: FilePath, device: str = "cpu") -> "Encoder":
        stored = load_model(path, "encoder")
        if "widths" in stored:
            widths, origin = Widths(**stored["widths"]), stored["origin"].numpy()
            internal = InternalCoordinates(stored["quartets"].numpy(), stored["couples"].numpy())
        else:
            widths, origin = FIRST_WIDTHS, np.empty(0, np.float32)
            internal = InternalCoordinates(np.empty((0, 4), np.int64), np.empty((0, 2), np.int64))
        inputs = Inputs(stored["atoms"], stored["backbone"].numpy(), internal, origin)
        encoder = Encoder(inputs, stored["outputs"], widths)
        encoder.load_state_dict(stored["weights"])
        return encoder.to(choose_device(device)).eval()

    def save(self, path: FilePath) -> None:
        save_model(
            path,
            "encoder",
            self,
            atoms=self.inputs.atoms,
            backbone=torch.tensor(self.inputs.nodes),
            quartets=torch.tensor(self.inputs.internal.quartets),
            couples=torch.tensor(self.inputs.internal.couples),
            origin=torch.tensor(self.inputs.origin),
            outputs=self.outputs,
            widths=dataclasses.asdict(self.widths),
        )

    def transform(self, coordinates: ArrayLike) -> NDArray[np.float32]:
        """(frames, heavy atoms, 3) in Å, with the molecule whole, to (frames, outputs)."""
        frames = np.asarray(coordinates)
        if frames.shape[1:] != (self.inputs.atoms, 3):
            raise InputError(
                f"The coordinates have shape {frames.shape}. This encoder takes (frames,"
                f" {self.inputs.atoms}, 3): its molecule's heavy atoms."
            )
        return self.of_every_frame(frames)

    def forward(self, frames: NDArray[np.floating]) -> Tensor:
        nodes = self.tensor(frames.take(self.inputs.nodes, axis=1))
        scalars = self.tensor(self.inputs.internal(frames) - self.inputs.origin)
        return self.network(residue_graphs(nodes, self.widths.neighbours), scalars)

    def end_with(self, mean: NDArray[np.floating], modes: NDArray[np.floating]) -> None:
        """Fold the map (output - mean) @ modes into the last layer."""
        last = self.network.head[-1]
        assert isinstance(last, nn.Linear)
        origin, axes = (
            torch.tensor(each).to(last.weight.device).double() for each in (mean, modes)
        )
        last.weight = nn.Parameter((axes.T @ last.weight.double()).float())
        last.bias = nn.Parameter((axes.T @ (last.bias - origin)).float())
        self.outputs = last.out_features = modes.shape[1]

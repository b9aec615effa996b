"""What the encoder and its baseline share: they read frames, and give a few numbers for each."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from smapflow.landscape.features import Features

RESIDUES_AT_ONCE = 10_000
BASELINE_WIDTH = 64


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.SiLU(),
        nn.Linear(width, width),
        nn.SiLU(),
        nn.Linear(width, outputs),
    )


class FrameNetwork(nn.Module):
    """`forward` takes (frames, atoms, 3) from NumPy. A frame's cost grows with `residues`."""

    def __init__(self, residues: int, outputs: int) -> None:
        super().__init__()
        self.residues, self.outputs = residues, outputs

    def tensor(self, array: NDArray[np.floating]) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()))

    @torch.no_grad()
    def embed(self, coordinates: NDArray[np.floating], frames: NDArray[np.int64]) -> Tensor:
        """Reads these frames a few at a time, so that `coordinates` may stay on disk."""
        embedded = next(self.parameters()).new_empty(len(frames), self.outputs)
        size = RESIDUES_AT_ONCE // self.residues + 1
        for start in range(0, len(frames), size):
            embedded[start : start + size] = self(coordinates[frames[start : start + size]])
        return embedded

    def of_every_frame(self, coordinates: NDArray[np.floating]) -> NDArray[np.float32]:
        return self.embed(coordinates, np.arange(len(coordinates))).cpu().numpy()


class TorsionNetwork(FrameNetwork):
    """The baseline: a VAMPnet (Mardt et al., 2018) with two hidden layers, on backbone torsions."""

    def __init__(self, torsions: Features, structure: NDArray[np.float32], outputs: int) -> None:
        inputs = torsions(structure[None]).shape[1]
        super().__init__(inputs // 4 + 1, outputs)  # a sine and a cosine each of φ and ψ
        self.torsions, self.layers = torsions, perceptron(inputs, BASELINE_WIDTH, outputs)

    def forward(self, frames: NDArray[np.floating]) -> Tensor:
        return self.layers(self.tensor(self.torsions(frames)))

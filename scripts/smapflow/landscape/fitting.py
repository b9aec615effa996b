"""Training the encoder: to find slow motions itself (VAMP-2), or to imitate TICA (cosine)."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from smapflow.atoms import Atoms
from smapflow.files.checkpoint import Checkpoint
from smapflow.frames import evenly_spaced
from smapflow.landscape.backbone import backbone_atoms
from smapflow.landscape.encoder import Encoder
from smapflow.landscape.objectives import cosine_similarities, slowest_modes, vamp2
from smapflow.landscape.pairs import NONE, Pairs
from smapflow.learning.training import Fitting, Schedule, fit
from smapflow.settings import LandscapeSettings

COSINE_OUTPUTS = 16
# Spare outputs let a slow process be found late, without first displacing a faster one.
SPARE_OUTPUTS = 4
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.01
STEPS_PER_EPOCH = 25
RESIDUES_PER_BATCH, FEWEST_FRAMES, MOST_FRAMES = 10_000, 128, 2048
# Frames one lag apart. Each but the ends serves two pairs.
STRAND = 4
VALIDATION_BLOCKS, VALIDATION_EVERY, VALIDATION_BATCHES = 100, 10, 6


@dataclass(frozen=True)
class Embedded:
    embedding: NDArray[np.float32]  # (frames, outputs)
    history: NDArray[np.float64]  # (epochs, 2): training and validation loss


def fit_encoder(
    protein: Atoms,
    coordinates: NDArray[np.float32],
    pairs: Pairs,
    tica: NDArray[np.float64],
    settings: LandscapeSettings,
    fitting: Fitting,
) -> tuple[Encoder, Embedded]:
    """Training and early stopping see the fitted frames alone."""
    objective, dimensions = settings.objective, settings.dimensions
    seed, device = fitting.seed, fitting.device
    torch.manual_seed(seed)
    outputs = dimensions + SPARE_OUTPUTS if objective == "vamp" else COSINE_OUTPUTS
    encoder = Encoder(backbone_atoms(protein), len(protein), outputs).to(device)
    targets = torch.tensor(tica, dtype=torch.float32, device=device)
    training, validation = _strands(pairs, STRAND if objective == "vamp" else 1)
    frames = int(np.clip(RESIDUES_PER_BATCH // len(encoder.backbone), FEWEST_FRAMES, MOST_FRAMES))
    batch_size = min(frames // STRAND, len(training))
    validation = evenly_spaced(validation, VALIDATION_BATCHES * batch_size)

    def loss_of(strands: NDArray[np.int64], embedded: Tensor) -> Tensor:
        if objective == "cosine":
            return (
                (cosine_similarities(embedded) - cosine_similarities(targets[strands[:, 0]]))
                .square()
                .mean()
            )
        along = embedded.view(*strands.shape, -1)
        return -vamp2(along[:, :-1].flatten(0, 1), along[:, 1:].flatten(0, 1))

    def loss(rows: Tensor) -> Tensor:
        strands = training[rows.cpu().numpy()]
        return loss_of(strands, encoder(coordinates, strands.ravel()))

    epochs = -(-settings.steps // STEPS_PER_EPOCH)
    schedule = Schedule(epochs, batch_size, LEARNING_RATE, max(epochs // 3, 10), WEIGHT_DECAY)
    data = coordinates, training, validation, tica
    history = fit(
        encoder,
        lambda rng: rng.integers(len(training), size=STEPS_PER_EPOCH * batch_size),
        loss,
        lambda: loss_of(validation, encoder.embed(coordinates, validation.ravel())),
        schedule=schedule,
        seed=seed,
        checkpoint=Checkpoint(fitting.checkpoint, *data, objective, outputs, schedule, seed),
    )
    embedding = encoder.embed(coordinates, np.arange(len(coordinates)))
    if objective == "vamp":
        mean, modes = slowest_modes(
            embedding[pairs.fitted], embedding[pairs.successors[pairs.fitted]], dimensions
        )
        encoder.end_with(mean, modes)
        embedding = ((embedding - mean) @ modes).float()
    return encoder, Embedded(embedding.cpu().numpy(), history)


def _strands(pairs: Pairs, length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """(strands, length) frames for training and for validation, shorter where the runs are.

    Validation takes blocks from all over the fitted frames, so that it meets the rare states too.
    """
    strands = pairs.fitted[:, None]
    while strands.shape[1] < length:
        following = pairs.successors[strands[:, -1]]
        if (following != NONE).sum() < 0.8 * len(pairs.fitted):
            break
        strands = np.column_stack([strands, following])[following != NONE]
    span = int((strands[:, -1] - strands[:, 0]).max()) + 1
    block = max(len(pairs.fitted) // VALIDATION_BLOCKS, 2 * span)
    validates = np.searchsorted(pairs.fitted, strands) // block % VALIDATION_EVERY == 0
    training, validation = strands[~validates.any(axis=1)], strands[validates.all(axis=1)]
    return (training, validation) if len(training) > 1 else (strands[1::2], strands[::2])

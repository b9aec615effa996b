"""Training a network: to find slow motions itself (VAMP-2), or to imitate TICA (cosine)."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from smapflow.atoms import Atoms
from smapflow.files.checkpoint import Checkpoint
from smapflow.files.storage import FilePath
from smapflow.frames import evenly_spaced
from smapflow.landscape.encoder import Encoder, Inputs
from smapflow.landscape.features import named_features
from smapflow.landscape.frame_network import FrameNetwork, TorsionNetwork
from smapflow.landscape.objectives import cosine_similarities, vamp2
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.strands import Strands, for_training_and_validation, rarity, strands_of
from smapflow.landscape.tica import STATE_DIMENSIONS, fit_tica
from smapflow.landscape.vector_network import Widths
from smapflow.learning.training import Schedule, fit
from smapflow.settings import LandscapeSettings

COSINE_OUTPUTS = 16
# Spare outputs let a slow process be found late, without first displacing a faster one.
SPARE_OUTPUTS = 4
LEARNING_RATE, WEIGHT_DECAY = 1e-2, 0.01
STEPS_PER_EPOCH = 25
RESIDUES_PER_BATCH, FEWEST_FRAMES, MOST_FRAMES = 5120, 256, 1024
STRAND = 4  # each frame but the ends serves two pairs
VALIDATION_BATCHES, CENTRING_FRAMES = 4, 200
# The refit on all frames, as shares of the useful epochs and of the learning rate.
REFIT_LENGTH, REFIT_RATE = 0.25, 0.3


@dataclass(frozen=True)
class Lesson:
    """What the networks learn from. `tica` and `guide` are TICA coordinates of every frame."""

    atoms: Atoms
    coordinates: NDArray[np.float32]
    pairs: Pairs
    tica: NDArray[np.floating]  # what `cosine` imitates
    guide: NDArray[np.floating]  # tells which frames are rare
    settings: LandscapeSettings
    seed: int
    device: torch.device

    @property
    def outputs(self) -> int:
        return max(self.settings.dimensions + SPARE_OUTPUTS, STATE_DIMENSIONS)


@dataclass(frozen=True)
class Learned:
    """A network's outputs for every frame."""

    before_refit: NDArray[np.float32]  # having seen no held-out frame
    outputs: NDArray[np.float32]
    history: NDArray[np.float64]  # (epochs, 2): the training and validation loss before the refit


def fit_encoder(
    lesson: Lesson, checkpoints: tuple[FilePath | None, FilePath | None] = (None, None)
) -> tuple[Encoder, Learned]:
    """With `vamp`, the slowest modes of the outputs become the encoder's last layer."""
    imitates = lesson.settings.objective == "cosine"
    sample = lesson.coordinates[evenly_spaced(lesson.pairs.fitted, CENTRING_FRAMES)]
    torch.manual_seed(lesson.seed)
    outputs = COSINE_OUTPUTS if imitates else lesson.outputs
    encoder = Encoder(Inputs.of(lesson.atoms, sample), outputs, Widths()).to(lesson.device)
    learned = _Training(encoder, lesson, imitates).run(*checkpoints)
    if not imitates:
        modes = fit_tica(learned.outputs, lesson.pairs.undivided(), outputs)
        encoder.end_with(modes.mean, modes.vectors[:, : lesson.settings.dimensions])
    return encoder, learned


def fit_baseline(lesson: Lesson) -> Learned | None:
    """Trained just as the encoder is. None for a molecule without torsions."""
    torsions = named_features(lesson.atoms).get("torsions")
    if torsions is None:
        return None
    torch.manual_seed(lesson.seed)
    network = TorsionNetwork(torsions, lesson.atoms.positions, lesson.outputs).to(lesson.device)
    return _Training(network, lesson, imitates=False).run(None, None)


@dataclass(frozen=True)
class _Training:
    network: FrameNetwork
    lesson: Lesson
    imitates: bool

    def run(self, first: FilePath | None, second: FilePath | None) -> Learned:
        """Train on the fitted frames, then go on with all. Each has its checkpoint."""
        pairs, coordinates = self.lesson.pairs, self.lesson.coordinates
        training, validation = for_training_and_validation(self._strands(pairs), pairs)
        epochs = math.ceil(self.lesson.settings.steps / STEPS_PER_EPOCH)
        history = self._fit(training, validation, epochs, LEARNING_RATE, first)
        before_refit = self.network.of_every_frame(coordinates)

        # Nothing is left to stop the refit early, so its length follows from the first fit's.
        useful = int(np.nan_to_num(history[:, 1], nan=np.inf).argmin()) + 1
        strands, epochs = self._strands(pairs.undivided()), math.ceil(REFIT_LENGTH * useful)
        self._fit(strands, strands, epochs, REFIT_RATE * LEARNING_RATE, second)
        return Learned(before_refit, self.network.of_every_frame(coordinates), history)

    def _strands(self, pairs: Pairs) -> Strands:
        if self.imitates:
            return strands_of(pairs, 1, np.ones(len(pairs.successors)))
        return strands_of(pairs, STRAND, rarity(self.lesson.guide, pairs))

    def _loss(self, strands: Strands, embedded: Tensor) -> Tensor:
        if self.imitates:
            targets = self.network.tensor(self.lesson.tica[strands.frames[:, 0]])
            return (cosine_similarities(embedded) - cosine_similarities(targets)).square().mean()
        along = embedded.view(*strands.frames.shape, -1)
        weights = self.network.tensor(1 / strands.odds.repeat(along.shape[1] - 1))
        return -vamp2(along[:, :-1].flatten(0, 1), along[:, 1:].flatten(0, 1), weights)

    def _fit(
        self, training: Strands, checked: Strands, epochs: int, rate: float, path: FilePath | None
    ) -> NDArray[np.float64]:
        network, coordinates, seed = self.network, self.lesson.coordinates, self.lesson.seed
        frames = min(max(RESIDUES_PER_BATCH // network.residues, FEWEST_FRAMES), MOST_FRAMES)
        batch_size = min(frames // STRAND, len(training))
        validation = checked.thinned(VALIDATION_BATCHES * batch_size)
        schedule = Schedule(epochs, batch_size, rate, max(epochs // 3, 10), WEIGHT_DECAY)
        data = coordinates, training.frames, training.odds, self.lesson.tica

        def loss(rows: Tensor) -> Tensor:
            strands = training[rows.cpu().numpy()]
            return self._loss(strands, network(coordinates[strands.frames.ravel()]))

        return fit(
            network,
            lambda rng: training.draw(STEPS_PER_EPOCH * batch_size, rng),
            loss,
            lambda: self._loss(validation, network.embed(coordinates, validation.frames.ravel())),
            schedule=schedule,
            seed=seed,
            checkpoint=Checkpoint(path, *data, self.imitates, network.outputs, schedule, seed),
        )

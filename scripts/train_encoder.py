"""Train the equivariant encoder, and embed every frame."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.files import storage
from smapflow.landscape.objectives import train_encoder
from smapflow.landscape.pairs import Pairs
from smapflow.learning.training import choose_device, history_table
from smapflow.pipeline.job import checkpoint_beside, logged_to

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]), checkpoint_beside(output.encoder) as checkpoint:
    encoder, embedded = train_encoder(
        storage.load(inputs.protein, Atoms),
        storage.open_array(inputs.coordinates),
        storage.load(inputs.pairs, Pairs),
        storage.read_arrays(inputs.tica)["coordinates"],
        params.objective,
        params.dimensions,
        params.steps,
        params.seed,
        choose_device(params.device, params.threads),
        checkpoint,
    )
    encoder.save(output.encoder)
    storage.write_arrays(output.embedding, {"embedding": embedded.embedding})
    storage.write_table(output.history, history_table(embedded.history))

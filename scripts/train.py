"""Fit one model of S_map."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.files import storage
from smapflow.learning.training import choose_device, history_table
from smapflow.pipeline.job import checkpoint_beside, logged_to
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.graph import protein_graph
from smapflow.surrogate.labels import LabelledSet

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]), checkpoint_beside(output.model) as checkpoint:
    device = choose_device(params.device, params.threads)
    graph = protein_graph(storage.load(inputs.protein, Atoms))
    labels = storage.load(inputs.labels, LabelledSet)
    model, history = train_surrogate(
        snakemake.wildcards.model,
        graph,
        labels,
        labels.split(params.seed),
        params.seed,
        device,
        checkpoint,
        **params.budget,
    )
    model.save(output.model)
    storage.write_table(output.history, history_table(history))

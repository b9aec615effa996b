"""Fit one model of S_map."""

from typing import Any

from smapflow import storage
from smapflow.job import checkpoint_beside, logged_to
from smapflow.protein import Protein
from smapflow.surrogate.fitting import train_surrogate
from smapflow.surrogate.graph import protein_graph
from smapflow.surrogate.labels import LabelledSet
from smapflow.training import choose_device, history_table

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]), checkpoint_beside(output.model) as checkpoint:
    device = choose_device(params.device, params.threads)
    graph = protein_graph(storage.load(inputs.protein, Protein))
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

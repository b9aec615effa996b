"""Score every model, and choose the one that validates best."""

from typing import Any

from smapflow.files import storage
from smapflow.learning.training import choose_device
from smapflow.pipeline.job import logged_to
from smapflow.surrogate.evaluation import evaluate
from smapflow.surrogate.labels import LabelledSet
from smapflow.surrogate.model import Surrogate

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]):
    choose_device("cpu", params.threads)
    labels = storage.load(inputs.labels, LabelledSet)
    models = {model.name: model for model in map(Surrogate.load, inputs.models)}
    summary, predictions = evaluate(models, labels, labels.split(params.seed))
    models[summary["chosen"]].save(output.model)
    storage.write_table(output.predictions, predictions)
    storage.write_summary(output.summary, summary)

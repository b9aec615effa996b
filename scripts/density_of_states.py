"""Count the mappings at each S_map, by Wang-Landau sampling on the surrogate."""

from typing import Any

from smapflow.files import storage
from smapflow.learning.training import choose_device
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import checkpoint_beside, logged_to
from smapflow.surrogate.labels import LabelledSet
from smapflow.surrogate.model import Surrogate
from smapflow.surrogate.wang_landau import NOT_SAMPLED, wang_landau

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]), checkpoint_beside(output.table) as checkpoint:
    predict = Surrogate.load(
        inputs.model, choose_device(params.device, params.threads).type
    ).predict_unchecked
    space = storage.load(inputs.space, MappingSpace)
    known = storage.load(inputs.labels, LabelledSet).mappings
    is_useful = storage.read_summary(inputs.summary)["better_than_mean"]
    density, samples = (
        wang_landau(
            predict,
            space,
            known,
            params.bins,
            params.final_ln_f,
            params.sweeps,
            params.seed,
            checkpoint,
        )
        if is_useful
        else NOT_SAMPLED
    )
    storage.save(output.samples, samples)
    storage.write_table(output.table, density.columns())
    storage.write_summary(output.summary, {"sampled": is_useful}, density.summary())

"""Score Cα, the backbone and the user's own mappings."""

from typing import Any

from smapflow import storage
from smapflow.entropy.comparison import compare
from smapflow.entropy.scores import Scored
from smapflow.entropy.study import Study
from smapflow.job import logged_to
from smapflow.mappings import MappingSpace

snakemake: Any
inputs, params = snakemake.input, snakemake.params

with logged_to(snakemake.log[0]):
    study = Study.open(inputs.study, params.temperature, snakemake.threads)
    mappings = storage.read_summary(inputs.mappings)["mappings"]
    random = Scored.from_shards(inputs.shards)
    space = storage.load(inputs.space, MappingSpace)
    storage.write_table(
        snakemake.output.table, compare(study, mappings, space, random, params.seed)
    )

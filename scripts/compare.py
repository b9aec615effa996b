"""Score Cα, the backbone and the user's own mappings."""

from typing import Any

from smapflow.evidence.baselines import compare
from smapflow.evidence.scorer import Study
from smapflow.evidence.scores import Scored
from smapflow.files import storage
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import logged_to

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

"""Score one shard of the random mappings."""

from typing import Any

from smapflow import storage
from smapflow.entropy.study import Study
from smapflow.job import logged_to
from smapflow.mappings import MappingSpace

snakemake: Any
inputs, params = snakemake.input, snakemake.params

with logged_to(snakemake.log[0]):
    study = Study.open(inputs.study, params.temperature, snakemake.threads)
    mappings = storage.load(inputs.space, MappingSpace).random(params.seed, range(*params.numbers))
    storage.save(snakemake.output.scored, study.score(mappings))

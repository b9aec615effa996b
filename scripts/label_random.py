"""Score one shard of the random mappings."""

from typing import Any

from smapflow.evidence.scorer import Study
from smapflow.files import storage
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import logged_to

snakemake: Any
inputs, params = snakemake.input, snakemake.params

with logged_to(snakemake.log[0]):
    study = Study.open(inputs.study, params.temperature, snakemake.threads)
    mappings = storage.load(inputs.space, MappingSpace).random(params.seed, range(*params.numbers))
    storage.save(snakemake.output.scored, study.score(mappings))

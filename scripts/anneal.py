"""One independent annealing run."""

from typing import Any

from smapflow.evidence.scorer import Study
from smapflow.files import storage
from smapflow.mappings import MappingSpace, Stream
from smapflow.pipeline.job import checkpoint_beside, logged_to
from smapflow.search.annealing import anneal

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]), checkpoint_beside(output.run) as checkpoint:
    study = Study.open(inputs.study, params.temperature, snakemake.threads)
    space = storage.load(inputs.space, MappingSpace)
    seed = [params.seed, Stream.ANNEALING, int(snakemake.wildcards.run)]
    run = anneal(
        study.searched,
        space.sites,
        params.steps,
        seed,
        candidates=space.candidates,
        forced=space.forced,
        checkpoint=checkpoint,
    )
    storage.save(output.run, run)

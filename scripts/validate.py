"""Test the optimised mappings of one size on the held-out frames."""

from typing import Any

import numpy as np

from smapflow.evidence.scorer import Study
from smapflow.evidence.scores import Scored, overview
from smapflow.evidence.verdict import validate
from smapflow.files import storage
from smapflow.pipeline.job import logged_to
from smapflow.search.annealing import Annealed

snakemake: Any
inputs, output = snakemake.input, snakemake.output

with logged_to(snakemake.log[0]):
    study = Study.open(inputs.study, snakemake.params.temperature, snakemake.threads)
    random = Scored.from_shards(inputs.shards)
    optimised = study.score(np.array([storage.load(path, Annealed).atoms for path in inputs.runs]))
    validation = validate(study.held_out, optimised.mappings, random.mappings)
    storage.save(output.random, random)
    storage.save(output.optimised, optimised)
    storage.write_summary(output.summary, overview(optimised, random), validation)

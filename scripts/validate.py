"""Test the optimised mappings of one size on the held-out frames."""

from typing import Any

import numpy as np

from smapflow import storage
from smapflow.entropy.annealing import Annealed
from smapflow.entropy.scores import Scored, overview
from smapflow.entropy.study import Study
from smapflow.entropy.validation import validate
from smapflow.job import logged_to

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

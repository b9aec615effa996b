"""Gather the random, intermediate and optimised mappings into the labelled set."""

from typing import Any

from smapflow.evidence.scores import Scored
from smapflow.files import storage
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import logged_to
from smapflow.search.annealing import Annealed
from smapflow.surrogate.labels import labels_from_search

snakemake: Any
inputs, output = snakemake.input, snakemake.output

with logged_to(snakemake.log[0]):
    random = Scored.from_shards(inputs.shards)
    runs = [storage.load(path, Annealed) for path in inputs.runs]
    storage.save(output.labels, labels_from_search(random.mappings, random.smaps, runs))
    storage.save(output.space, storage.load(inputs.space, MappingSpace))

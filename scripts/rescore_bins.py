"""Compute the exact S_map of mappings from each bin of the density of states."""

from typing import Any

from smapflow.evidence.scorer import Study
from smapflow.evidence.scores import Scored
from smapflow.files import storage
from smapflow.pipeline.job import logged_to
from smapflow.search.walkers import timed
from smapflow.surrogate.rescoring import trusted_range
from smapflow.surrogate.wang_landau import BinSamples

snakemake: Any
inputs, output = snakemake.input, snakemake.output

with logged_to(snakemake.log[0]):
    study = Study.open(inputs.study, snakemake.params.temperature, snakemake.threads)
    samples = storage.load(inputs.samples, BinSamples)
    exact, seconds_each = timed(study.searched.many, samples.mappings)
    storage.write_table(
        output.table,
        {
            "bin": samples.bins + 1,
            "predicted": samples.predicted,
            "smap": exact,
            "atoms": samples.mappings,
        },
    )
    storage.write_summary(
        output.summary,
        trusted_range(samples, exact, storage.load(inputs.shard, Scored).smaps),
        {"seconds_per_mapping": seconds_each},
    )

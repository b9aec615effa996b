"""Ask how much of the slow dynamics each mapping's atoms can see."""

from typing import Any

from smapflow.evidence.scores import Scored
from smapflow.files import storage
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.tables import mapping_table
from smapflow.pipeline.job import logged_to

snakemake: Any
inputs = snakemake.input

with logged_to(snakemake.log[0]):
    table = mapping_table(
        storage.open_array(inputs.coordinates),
        storage.load(inputs.pairs, Pairs),
        snakemake.params.dimensions,
        storage.load(inputs.optimised, Scored).mappings,
        storage.load(inputs.random, Scored).mappings,
        storage.read_summary(inputs.compared)["mappings"],
    )
    storage.write_table(snakemake.output.table, table)

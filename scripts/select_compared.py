"""Find the atoms of the mappings to compare."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.files import storage
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import logged_to
from smapflow.trajectory.selection import mappings_to_compare

snakemake: Any
inputs = snakemake.input

with logged_to(snakemake.log[0]):
    protein, space = storage.load(inputs.protein, Atoms), storage.load(inputs.space, MappingSpace)
    mappings = mappings_to_compare(protein, space, snakemake.params.compare)
    storage.write_summary(snakemake.output.mappings, {"mappings": mappings})

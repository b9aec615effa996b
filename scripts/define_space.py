"""Turn the selections into the mappings to search."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.files import storage
from smapflow.pipeline.job import logged_to
from smapflow.trajectory.selection import mapping_space

snakemake: Any
params = snakemake.params

with logged_to(snakemake.log[0]):
    protein = storage.load(snakemake.input.protein, Atoms)
    storage.save(
        snakemake.output.space,
        mapping_space(protein, params.selection, params.forced, params.sites),
    )

"""Read the protein of a system that comes with labels in place of trajectories."""

from typing import Any

from smapflow.pipeline.job import logged_to
from smapflow.trajectory.prepare import prepare_structure, write_protein

snakemake: Any
output = snakemake.output

with logged_to(snakemake.log[0]):
    write_protein(
        prepare_structure(snakemake.input.topology),
        output.protein,
        output.pdb,
        output.atoms,
        output.summary,
    )

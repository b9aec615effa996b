"""Make the protein whole in every frame."""

from typing import Any

from smapflow.files import storage
from smapflow.pipeline.job import logged_to
from smapflow.trajectory.prepare import prepare, write_protein
from smapflow.trajectory.runs import Window

snakemake: Any
params, output = snakemake.params, snakemake.output

with logged_to(snakemake.log[0]):
    prepared = prepare(
        snakemake.input.topology,
        params.runs,
        Window(**params.window),
        output.coordinates,
        output.hydrogens,
    )
    write_protein(prepared, output.protein, output.pdb, output.atoms, output.summary)
    storage.save(output.all_atoms, prepared.protein)
    storage.save(output.frames, prepared.frames)

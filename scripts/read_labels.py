"""Read the labelled set from the user's files."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.files import storage
from smapflow.pipeline.job import logged_to
from smapflow.surrogate.labels import labels_from_files

snakemake: Any

with logged_to(snakemake.log[0]):
    labels = labels_from_files(
        storage.load(snakemake.input.protein, Atoms), **snakemake.params.labels
    )
    storage.save(snakemake.output.labels, labels)
    storage.save(snakemake.output.space, labels.space())

"""Write the best mapping in the formats of other tools."""

from typing import Any

import numpy as np

from smapflow.atoms import Atoms
from smapflow.evidence.scores import Scored
from smapflow.files import storage
from smapflow.files.mapping_files import index_group, index_list
from smapflow.frames import Frames
from smapflow.pipeline.job import logged_to
from smapflow.trajectory.writing import write_trajectory

snakemake: Any
inputs, output = snakemake.input, snakemake.output

with logged_to(snakemake.log[0]):
    protein, frames = storage.load(inputs.protein, Atoms), storage.load(inputs.frames, Frames)
    optimised = storage.load(inputs.optimised, Scored)
    atoms = optimised.mappings[optimised.best]
    storage.write_text(output.indices, index_list(atoms))
    storage.write_text(output.group, index_group(atoms, protein))
    storage.write_text(output.pdb, protein.subset(atoms).pdb())
    write_trajectory(
        output.trajectory,
        storage.open_array(inputs.coordinates),
        atoms,
        np.arange(len(frames)),
        frames.times,
    )

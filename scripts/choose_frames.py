"""Choose the frames to search and those to hold out."""

from typing import Any

from smapflow.evidence.sampling import choose_sample
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.pipeline.job import logged_to

snakemake: Any
inputs, params = snakemake.input, snakemake.params

with logged_to(snakemake.log[0]):
    coordinates = storage.open_array(inputs.coordinates)
    frames = storage.load(inputs.frames, Frames)
    sample = choose_sample(
        coordinates,
        frames.runs,
        params.frames,
        params.holdout,
        params.clusters,
        params.cut_distance,
    )
    storage.save(snakemake.output.sample, sample)

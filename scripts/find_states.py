"""Score the encoder, and cluster its landscape into states."""

from pathlib import Path
from typing import Any

from smapflow.atoms import Atoms
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.landscape import tables
from smapflow.landscape.pairs import Pairs
from smapflow.landscape.states import find_states
from smapflow.landscape.surface import surface_table
from smapflow.landscape.tica import slow_coordinates
from smapflow.pipeline.job import logged_to

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]):
    protein = storage.load(inputs.protein, Atoms)
    frames = storage.load(inputs.frames, Frames)
    pairs = storage.load(inputs.pairs, Pairs)
    tica = storage.read_arrays(inputs.tica)["coordinates"]
    embedding = storage.read_arrays(inputs.embedding)["embedding"]
    learned, timescales = slow_coordinates(embedding, pairs, params.dimensions)
    states = find_states(learned, pairs, params.states, params.seed)
    storage.write_table(output.states, tables.state_table(states, frames, params.temperature))
    storage.write_table(output.frames, tables.frame_table(states, frames, tica, learned))
    storage.write_table(output.surface, surface_table(learned, params.temperature))
    with storage.replacing(output.structures) as folder:
        for name, text in tables.structures(
            states, protein, storage.open_array(inputs.coordinates)
        ):
            storage.write_text(Path(folder, name), text)
    baselines = storage.read_summary(inputs.tica_summary)
    scores = tables.summary(baselines, pairs, states, tica, embedding, learned, timescales)
    storage.write_summary(output.summary, {"objective": params.objective}, scores)

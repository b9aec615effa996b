"""Choose the lag, and fit TICA on positions and on torsions."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.landscape.features import named_features
from smapflow.landscape.lag import plan_pairs
from smapflow.landscape.tica import held_out_vamp2, slow_coordinates
from smapflow.pipeline.job import logged_to

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]):
    protein, frames = storage.load(inputs.protein, Atoms), storage.load(inputs.frames, Frames)
    coordinates = storage.open_array(inputs.coordinates)
    pairs, scan = plan_pairs(
        protein,
        coordinates,
        frames,
        params.lag,
        params.dimensions,
        params.holdout,
        params.holdout_runs,
    )
    models = {}
    for name in dict.fromkeys([params.features, "backbone", "torsions"]):
        slow, timescales = slow_coordinates(
            coordinates, pairs, params.dimensions, named_features(name, protein)
        )
        models[f"tica_{name}"] = {"vamp2": held_out_vamp2(slow, pairs), "timescales": timescales}
        if name == params.features:
            storage.write_arrays(output.tica, {"coordinates": slow})
    storage.save(output.pairs, pairs)
    storage.write_table(output.scan, scan.columns())
    storage.write_summary(
        output.summary,
        {"features": params.features, "lag_given": params.lag is not None, "models": models},
    )

"""Read or recompute the energy of each frame that is used."""

from typing import Any

import numpy as np

from smapflow.atoms import Atoms
from smapflow.errors import InputError
from smapflow.evidence.sample import Energies, Sample
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.pipeline.job import logged_to
from smapflow.trajectory.energies import EnergySettings, Simulation, frame_energies

snakemake: Any
inputs, params = snakemake.input, snakemake.params

with logged_to(snakemake.log[0]):
    named = params.energies["forcefield"] or []
    settings = EnergySettings(
        **{**params.energies, "forcefield": [named] if isinstance(named, str) else named}
    )
    frames, sample = storage.load(inputs.frames, Frames), storage.load(inputs.sample, Sample)
    heavy, hydrogens = map(storage.open_array, (inputs.coordinates, inputs.hydrogens))
    simulation = Simulation(
        inputs.topology, storage.load(inputs.all_atoms, Atoms), frames, heavy, hydrogens
    )
    found = frame_energies(
        settings, params.probabilities, simulation, np.sort(sample.used), snakemake.threads
    )
    if len(found.frames) < len(sample.used):
        raise InputError(" ".join([*found.notes, "Cut them with `start` or `stop`."]))
    energies = Energies(
        found.values[np.searchsorted(found.frames, sample.used)],
        found.source,
        found.own_forcefield,
        found.are_probabilities,
    )
    storage.save(snakemake.output.energies, energies)
    storage.write_table(snakemake.output.table, energies.columns(sample, frames))

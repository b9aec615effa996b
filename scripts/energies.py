"""Read or recompute the energy of each frame that is used."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.evidence.sample import Sample
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.pipeline.job import logged_to
from smapflow.trajectory.energies import (
    EnergySettings,
    energies_from_files,
    probabilities_from_files,
    recomputed_energies,
)

snakemake: Any
inputs, params = snakemake.input, snakemake.params

with logged_to(snakemake.log[0]):
    settings, protein = EnergySettings(**params.energies), storage.load(inputs.all_atoms, Atoms)
    frames, sample = storage.load(inputs.frames, Frames), storage.load(inputs.sample, Sample)
    if params.probabilities:
        energies = probabilities_from_files(params.probabilities, frames, sample.used)
    elif settings.files:
        energies = energies_from_files(settings, frames, sample.used, protein.is_heavy.sum())
    else:
        heavy, hydrogens = map(storage.open_array, (inputs.coordinates, inputs.hydrogens))
        energies = recomputed_energies(
            settings, inputs.topology, protein, heavy, hydrogens, sample.used, snakemake.threads
        )
    storage.save(snakemake.output.energies, energies)
    storage.write_table(snakemake.output.table, energies.columns(sample, frames))

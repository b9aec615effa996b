"""Write the tables and the summary of the optimised mappings."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.evidence import conservation, tables
from smapflow.evidence.sample import Energies, Sample
from smapflow.evidence.scores import Scored
from smapflow.files import storage
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import logged_to
from smapflow.search.annealing import Annealed

snakemake: Any
inputs, output = snakemake.input, snakemake.output

with logged_to(snakemake.log[0]):
    protein, space = storage.load(inputs.protein, Atoms), storage.load(inputs.space, MappingSpace)
    optimised, random = storage.load(inputs.optimised, Scored), storage.load(inputs.random, Scored)
    sample, energies = storage.load(inputs.sample, Sample), storage.load(inputs.energies, Energies)
    per_atom = conservation.atom_conservation(protein, space, optimised.mappings)
    storage.write_table(output.atoms, per_atom)
    storage.write_text(output.pdb, protein.pdb(b_factors=per_atom["probability"]))
    storage.write_table(
        output.residues, conservation.residue_conservation(protein, space, optimised.mappings)
    )
    storage.write_table(output.optimised, tables.optimised_table(optimised, random, protein))
    storage.write_table(output.random, random.columns(random))
    storage.write_table(output.distances, tables.distance_table(optimised, protein))
    storage.write_table(
        output.annealing,
        tables.annealing_table([storage.load(path, Annealed) for path in inputs.runs]),
    )
    storage.write_table(output.scan, tables.scan_table([*map(storage.read_summary, inputs.sizes)]))
    storage.write_summary(
        output.summary,
        storage.read_summary(inputs.sizes[0]),
        conservation.agreement(space, optimised.mappings),
        tables.provenance(sample, energies, len(optimised)),
    )

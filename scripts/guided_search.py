"""Search for mappings with the surrogate as a guide."""

from typing import Any

from smapflow.atoms import Atoms
from smapflow.evidence.scorer import Study
from smapflow.evidence.scores import Scored, overview
from smapflow.files import storage
from smapflow.learning.training import choose_device
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import checkpoint_beside, logged_to
from smapflow.search.guided import guided_search
from smapflow.surrogate.graph import protein_graph

snakemake: Any
inputs, params, output = snakemake.input, snakemake.params, snakemake.output

with logged_to(snakemake.log[0]), checkpoint_beside(output.table) as checkpoint:
    device = choose_device(params.device, params.threads)
    study = Study.open(inputs.study, params.temperature, snakemake.threads)
    graph = protein_graph(storage.load(inputs.protein, Atoms))
    space = storage.load(inputs.space, MappingSpace)
    random = Scored.from_shards(inputs.shards)
    search = guided_search(
        study.searched.many,
        graph,
        space,
        random.mappings,
        random.smaps,
        params.mappings,
        params.evaluations,
        params.seed,
        device,
        checkpoint,
    )
    found = study.score(search.mappings[search.best] if search else random.mappings[:0])
    storage.write_table(output.table, found.columns(random))
    details = {"evaluations": len(search.values), **overview(found, random)} if search else {}
    storage.write_summary(output.summary, {"searched": search is not None}, details)

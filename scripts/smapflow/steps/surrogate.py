"""Models that predict S_map, and what they say of all mappings."""

import logging
import shutil
from typing import TYPE_CHECKING

import numpy as np

from smapflow.evidence.scores import Scored, overview
from smapflow.files.storage import replacing
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import Job
from smapflow.settings import MAIN, SurrogateSettings, models, searches
from smapflow.steps import search
from smapflow.steps.scoring import atoms_of, random_of, scorer_of, space_of
from smapflow.steps.search import found_by
from smapflow.summaries.surrogate import GuidedSummary, RescoredSummary, SurrogateSummary
from smapflow.surrogate.evaluation import Predictions, evaluate_models
from smapflow.surrogate.further_labels import (
    further_count,
    further_numbers,
    further_shards,
    further_wanted,
)
from smapflow.surrogate.labels import LabelledSet, labels_from_files, labels_from_search
from smapflow.surrogate.rescoring import timed, trusted_range
from smapflow.surrogate.wang_landau import NOT_SAMPLED, BinSamples, wang_landau

if TYPE_CHECKING:
    from smapflow.pipeline.workspace import Workspace

log = logging.getLogger(__name__)


def run(workspace: "Workspace") -> None:
    settings = workspace.settings
    if settings.mappings:
        search.run(workspace)
        workspace.run_each(label_further, ({"shard": n} for n in further_shards(settings)))
    workspace.run(read_labels if settings.labels else collect_labels)
    for model in models(settings):
        workspace.run(train, model=model)
    workspace.run(evaluate)
    if settings.explore:
        workspace.run(density_of_states)
    if settings.explore and settings.mappings:
        workspace.run(rescore_bins)
    if "guided" in searches(settings):
        workspace.run(summarise_guided)


def label_further(job: Job, shard: str) -> None:
    """Score further random mappings to learn from."""
    settings, space, exact = job.settings, space_of(job), scorer_of(job).searched
    count = further_count(settings, [len(frames) for frames in exact.subsets], space.sites)
    if count < further_wanted(settings):
        log.info(
            "These frames and sites make a label slow, so there are %d in all. Raise"
            " `random_mappings` for more.",
            settings.random_mappings + count,
        )
    numbers = further_numbers(settings, count, int(shard))
    mappings = space.random(settings.seed, numbers) if numbers else np.empty((0, space.sites), int)
    not_held_out = np.full(len(mappings), np.nan)
    job.save(f"work/further-{shard}.npz", Scored(mappings, exact.many(mappings), not_held_out))


def collect_labels(job: Job) -> None:
    """Gather the mappings to learn from."""
    further = (job.load(f"work/further-{n}.npz", Scored) for n in further_shards(job.settings))
    random = Scored.joined([random_of(job), *further])
    labels = labels_from_search(random, found_by(job, "annealing"), scorer_of(job).searched.many)
    job.save("work/labels.npz", labels)
    job.save("work/label_space.npz", space_of(job))


def read_labels(job: Job) -> None:
    """Read the mappings to learn from."""
    files = job.settings.labels
    assert files
    job.uses([files.mappings, files.values, files.runs])
    labels = labels_from_files(
        atoms_of(job), files.mappings, files.values, files.runs, files.optimised
    )
    job.save("work/labels.npz", labels)
    job.save("work/label_space.npz", labels.space())


def train(job: Job, model: str) -> None:
    """Fit a model of S_map."""
    from smapflow.learning.devices import choose_device
    from smapflow.learning.training import Fitting, history_table
    from smapflow.surrogate.fitting import train_surrogate
    from smapflow.surrogate.graph import protein_graph
    from smapflow.surrogate.model import Surrogate

    settings, seed = job.settings.surrogate, job.settings.seed
    assert settings
    labels, name = job.load("work/labels.npz", LabelledSet), f"surrogate/models/{model}"
    with job.checkpoint(f"{name}.pt") as checkpoint:
        fitting = Fitting(seed, choose_device(job.settings.device, settings.threads), checkpoint)
        graph = protein_graph(atoms_of(job))
        fitted, history = train_surrogate(
            model, graph, labels, labels.split(seed), fitting, **_budget(model, settings)
        )
        fitted.save(job.target(f"{name}.pt"))
        job.write_table(f"{name}.tsv", history_table(history))
    on_cpu = Surrogate.load(job.target(f"{name}.pt"))
    job.save(f"work/predictions-{model}.npz", Predictions(*timed(on_cpu, labels.mappings)))


def _budget(model: str, settings: SurrogateSettings) -> dict[str, int]:
    """Reads a model's own settings alone, so that another's do not have it trained again."""
    if model == "ridge":
        return {}
    epochs = settings.paper_epochs if model == "paper" else settings.epochs
    return {"epochs": epochs, "members": settings.members if model == "embedding" else 1}


def evaluate(job: Job) -> None:
    """Score the models, and choose one."""
    labels = job.load("work/labels.npz", LabelledSet)
    fitted = {
        name: job.load(f"work/predictions-{name}.npz", Predictions) for name in models(job.settings)
    }
    summary, predictions = evaluate_models(fitted, labels, labels.split(job.settings.seed))
    with replacing(job.target("surrogate/model.pt")) as partial:
        shutil.copyfile(job.source(f"surrogate/models/{summary.chosen}.pt"), partial)
    job.write_table("surrogate/predictions.tsv", predictions)
    job.write_summary("surrogate/summary.json", summary)


def density_of_states(job: Job) -> None:
    """Count the mappings at each S_map."""
    from smapflow.learning.devices import choose_device
    from smapflow.surrogate.model import Surrogate

    settings = job.settings
    assert settings.surrogate and settings.explore
    density, samples = NOT_SAMPLED
    with job.checkpoint("surrogate/density.tsv") as checkpoint:
        if job.summary("surrogate/summary.json", SurrogateSummary).better_than_mean:
            device = choose_device(settings.device, settings.surrogate.threads)
            density, samples = wang_landau(
                Surrogate.load(job.source("surrogate/model.pt"), device.type),
                job.load("work/label_space.npz", MappingSpace),
                job.load("work/labels.npz", LabelledSet).mappings,
                settings.explore,
                settings.seed,
                checkpoint,
            )
        job.save("work/density_samples.npz", samples)
        job.write_table("surrogate/density.tsv", density.columns())
        job.write_summary("surrogate/density.json", density.summary())


def rescore_bins(job: Job) -> None:
    """Check the model against exact values."""
    samples = job.load("work/density_samples.npz", BinSamples)
    exact, seconds = timed(scorer_of(job).searched.many, samples.mappings)
    table = {"bin": samples.bins + 1, "predicted": samples.predicted, "smap": exact}
    job.write_table("surrogate/rescored.tsv", table | {"atoms": samples.mappings})
    trusted = trusted_range(samples, exact, random_of(job).smaps)
    summary = RescoredSummary(trusted_range=trusted, seconds_per_mapping=seconds)
    job.write_summary("surrogate/rescored.json", summary)


def summarise_guided(job: Job) -> None:
    """Write the table of guided search."""
    (found,), random = found_by(job, "guided", MAIN), random_of(job)
    scored = scorer_of(job).score(found.mappings)
    summary = GuidedSummary(
        **vars(overview(scored, random)), searched=len(scored) > 0, evaluations=found.evaluations
    )
    job.write_table("surrogate/guided.tsv", scored.columns(random))
    job.write_summary("surrogate/guided.json", summary)

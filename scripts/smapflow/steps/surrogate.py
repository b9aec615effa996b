"""Models that predict S_map, and what they say of all mappings."""

from typing import TYPE_CHECKING

from smapflow.evidence.scores import overview
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import Job
from smapflow.settings import MAIN, SurrogateSettings, models, searches
from smapflow.steps import search
from smapflow.steps.scoring import atoms_of, random_of, scorer_of, space_of
from smapflow.steps.search import found_by
from smapflow.summaries.surrogate import GuidedSummary, RescoredSummary, SurrogateSummary
from smapflow.surrogate.labels import LabelledSet, labels_from_files, labels_from_search
from smapflow.surrogate.wang_landau import NOT_SAMPLED, BinSamples, wang_landau

if TYPE_CHECKING:
    from smapflow.pipeline.workspace import Workspace


def run(workspace: "Workspace") -> None:
    settings = workspace.settings
    if settings.mappings:
        search.run(workspace)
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


def collect_labels(job: Job) -> None:
    """Gather the mappings to learn from."""
    exact = scorer_of(job).searched.many
    labels = labels_from_search(random_of(job), found_by(job, "annealing"), exact)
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


def _budget(model: str, settings: SurrogateSettings) -> dict[str, int]:
    """Reads a model's own settings alone, so that another's do not have it trained again."""
    if model == "ridge":
        return {}
    epochs = settings.paper_epochs if model == "paper" else settings.epochs
    return {"epochs": epochs, "members": settings.members if model == "embedding" else 1}


def evaluate(job: Job) -> None:
    """Score the models, and choose one."""
    from smapflow.learning.devices import choose_device
    from smapflow.surrogate.evaluation import evaluate_models
    from smapflow.surrogate.model import Surrogate

    assert job.settings.surrogate
    choose_device("cpu", job.settings.surrogate.threads)
    labels = job.load("work/labels.npz", LabelledSet)
    fitted = {
        name: Surrogate.load(job.source(f"surrogate/models/{name}.pt"))
        for name in models(job.settings)
    }
    summary, predictions = evaluate_models(fitted, labels, labels.split(job.settings.seed))
    fitted[summary.chosen].save(job.target("surrogate/model.pt"))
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
                Surrogate.load(job.source("surrogate/model.pt"), device.type).predict_unchecked,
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
    from smapflow.surrogate.rescoring import timed, trusted_range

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

"""Slow coordinates, and the states that the molecule visits."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import InputError, Skipped
from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.landscape.pairs import Pairs
from smapflow.pipeline.job import Job
from smapflow.steps.mappings import optimised_of
from smapflow.steps.scoring import atoms_of, random_of
from smapflow.summaries.landscape import NOTHING, LandscapeSummary, NetworkSummary, TicaSummary
from smapflow.summaries.mappings import NamedMappings

if TYPE_CHECKING:
    from smapflow.pipeline.workspace import Workspace

COORDINATES = "prepared/coordinates.npy"
# TICA is always fitted on these, where the molecule has them.
BASELINES = ("backbone", "torsions", "distances", "internal")


def run(workspace: "Workspace") -> None:
    for step in tica, train_encoder, find_states:
        workspace.run(step)
    if workspace.settings.mappings:
        workspace.run(score_mappings_dynamics)


def tica(job: Job) -> None:
    """Choose the lag, and fit TICA."""
    from smapflow.landscape.features import named_features
    from smapflow.landscape.lag import held_out_frames, held_out_of_both, plan_pairs
    from smapflow.landscape.scores import scored
    from smapflow.landscape.skeleton import is_bare
    from smapflow.landscape.tica import slow_modes

    settings, atoms, coordinates = job.settings.landscape, atoms_of(job), job.array(COORDINATES)
    assert settings
    if is_bare(atoms):
        raise Skipped(
            "The landscape needs residues, and bare coordinates have none. Give a topology."
        )
    features, frames = named_features(atoms), job.load("prepared/frames.npz", Frames)
    if settings.features not in features:
        raise InputError(
            f"This molecule has no {settings.features}. Set `landscape.features: heavy`."
        )
    if job.settings.comparison:
        first = job.load(f"../{job.settings.comparison[0]}/prepared/frames.npz", Frames)
        split = held_out_of_both(coordinates, frames, job.settings.holdout, len(first))
    else:
        split = held_out_frames(coordinates, frames, job.settings.holdout, settings.holdout_runs)
    pairs, scan = plan_pairs(coordinates, atoms, frames, split, settings.lag)
    models, kept = {}, {}
    for name in filter(features.get, dict.fromkeys([settings.features, *BASELINES])):
        slow = slow_modes(coordinates, pairs, settings.dimensions, features[name])
        models[f"tica_{name}"] = scored(slow, pairs, settings.dimensions)
        if name in (settings.features, "internal"):
            kept[name] = slow.astype(np.float32)
    summary = TicaSummary(features=settings.features, lag_given=bool(settings.lag), models=models)
    storage.write_arrays(
        job.target("work/tica.npz"),
        {"tica": kept[settings.features][:, : settings.dimensions], "guide": kept["internal"]},
    )
    job.save("work/pairs.npz", pairs)
    job.write_table("landscape/implied_timescales.tsv", scan.columns(settings.dimensions))
    job.write_summary("work/tica.json", summary)


def train_encoder(job: Job) -> None:
    """Train the encoder and its baseline."""
    from smapflow.landscape.fitting import Lesson, fit_baseline, fit_encoder
    from smapflow.landscape.scores import held_out_cosine_correlation, scored
    from smapflow.landscape.tica import slow_modes
    from smapflow.learning.devices import choose_device
    from smapflow.learning.training import history_table

    settings, pairs = job.settings.landscape, _pairs_of(job)
    assert settings
    lesson = Lesson(
        atoms=atoms_of(job),
        coordinates=job.array(COORDINATES),
        pairs=pairs,
        **storage.read_arrays(job.source("work/tica.npz")),
        settings=settings,
        seed=job.settings.seed,
        device=choose_device(job.settings.device, settings.threads),
    )
    with (
        job.checkpoint("landscape/encoder.pt") as first,
        job.checkpoint("work/embedding.npz") as second,
    ):
        encoder, learned = fit_encoder(lesson, (first, second))
        networks, dimensions = {"encoder": learned}, settings.dimensions
        if baseline := fit_baseline(lesson):
            networks["vampnet_torsions"] = baseline
        slow = {
            name: slow_modes(each.before_refit, pairs, dimensions)
            for name, each in networks.items()
        }
        imitates = settings.objective == "cosine"
        compared = learned.before_refit if imitates else slow["encoder"][:, :dimensions]
        summary = NetworkSummary(
            models={name: scored(each, pairs, dimensions) for name, each in slow.items()},
            cosine_correlation=held_out_cosine_correlation(compared, lesson.tica, pairs),
        )
        outputs = {name: each.outputs for name, each in networks.items()}
        storage.write_arrays(job.target("work/embedding.npz"), outputs)
        encoder.save(job.target("landscape/encoder.pt"))
        job.write_table("landscape/training.tsv", history_table(learned.history))
        job.write_summary("work/networks.json", summary)


def find_states(job: Job) -> None:
    """Find the states, with the model that scored best."""
    from smapflow.landscape import descriptions, tables
    from smapflow.landscape.analysis import analyse
    from smapflow.landscape.surface import surface_table

    settings, temperature, pairs = job.settings.landscape, job.settings.temperature, _pairs_of(job)
    assert settings
    atoms, coordinates = atoms_of(job), job.array(COORDINATES)
    frames = job.load("prepared/frames.npz", Frames)
    baselines = job.summary("work/tica.json", TicaSummary)
    networks = job.summary("work/networks.json", NetworkSummary)
    models = networks.models | baselines.models
    chosen = max(models, key=lambda name: models[name].vamp2)
    shown = "encoder", f"tica_{baselines.features}"
    slow = {name: _refitted(job, name) for name in {chosen, *shown}}
    learned, linear = (slow[name][:, : settings.dimensions] for name in shown)
    found = analyse(slow[chosen], models[chosen].confirmed or 0, pairs, settings, job.settings.seed)
    states, has_surface = (
        found.states,
        found.resolution != NOTHING and bool(models["encoder"].confirmed),
    )
    summary = LandscapeSummary(
        features=baselines.features,
        lag_given=baselines.lag_given,
        models=models,
        objective=settings.objective,
        lag=pairs.lag,
        time_unit=pairs.unit,
        dimensions=learned.shape[1],
        held_out=pairs.description,
        pairs_fitted=len(pairs.fitted),
        pairs_held_out=len(pairs.held_out),
        cosine_correlation=networks.cosine_correlation,
        states=len(states),
        markov_timescales=[found.timescale_of(each + 1) for each in range(learned.shape[1])],
        chosen=chosen,
        states_given=bool(settings.states),
        excursions=int(states.excursions.sum()),
        resolution=found.resolution,
        timescales=found.timescales,
        chapman_kolmogorov=found.test.passed,
    )
    shapes = descriptions.shape_columns(states, atoms, coordinates)
    for name, table in {
        "states": tables.state_table(states, frames, temperature) | shapes,
        "differences": descriptions.difference_table(states, atoms, coordinates),
        "frames": tables.frame_table(states, frames, linear, learned),
        "free_energy": surface_table(learned, temperature, has_surface),
        "chapman_kolmogorov": found.test.columns(),
    }.items():
        job.write_table(f"landscape/{name}.tsv", table)
    job.write_folder("landscape/states", tables.structures(states, atoms, coordinates))
    job.write_summary("landscape/summary.json", summary)


def score_mappings_dynamics(job: Job) -> None:
    """Ask how much of the slow motion each mapping sees."""
    from smapflow.landscape.tables import mapping_table

    assert job.settings.landscape
    table = mapping_table(
        job.array(COORDINATES),
        _pairs_of(job),
        job.settings.landscape.dimensions,
        optimised_of(job).mappings,
        random_of(job).mappings,
        job.summary("work/compared.json", NamedMappings).mappings,
    )
    job.write_table("landscape/mappings.tsv", table)


def _pairs_of(job: Job) -> Pairs:
    job.summary("work/tica.json", TicaSummary)  # skips this step if that one was skipped
    return job.load("work/pairs.npz", Pairs)


def _refitted(job: Job, model: str) -> NDArray[np.float64]:
    """A model's slow coordinates, now that no frame need be held out."""
    from smapflow.landscape.features import named_features
    from smapflow.landscape.tica import slow_modes

    assert job.settings.landscape
    pairs, dimensions = _pairs_of(job).undivided(), job.settings.landscape.dimensions
    if not model.startswith("tica_"):
        outputs = storage.read_arrays(job.source("work/embedding.npz"))[model]
        return slow_modes(outputs, pairs, dimensions)
    features = named_features(atoms_of(job))[model.removeprefix("tica_")]
    return slow_modes(job.array(COORDINATES), pairs, dimensions, features)

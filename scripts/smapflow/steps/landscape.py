"""Slow coordinates, and the states that the molecule visits."""

from typing import TYPE_CHECKING

from smapflow.files import storage
from smapflow.frames import Frames
from smapflow.landscape.pairs import Pairs
from smapflow.pipeline.job import Job
from smapflow.steps.mappings import optimised_of
from smapflow.steps.scoring import atoms_of, random_of
from smapflow.summaries.landscape import LandscapeSummary, SlowModel, TicaSummary
from smapflow.summaries.mappings import NamedMappings

if TYPE_CHECKING:
    from smapflow.pipeline.workspace import Workspace


def run(workspace: "Workspace") -> None:
    for step in tica, train_encoder, find_states:
        workspace.run(step)
    if workspace.settings.mappings:
        workspace.run(score_mappings_dynamics)


def tica(job: Job) -> None:
    """Choose the lag, and fit TICA."""
    from smapflow.landscape.features import named_features
    from smapflow.landscape.lag import plan_pairs
    from smapflow.landscape.tica import held_out_vamp2, slow_coordinates

    settings, atoms = job.settings.landscape, atoms_of(job)
    assert settings
    coordinates, frames = (
        job.array("prepared/coordinates.npy"),
        job.load("prepared/frames.npz", Frames),
    )
    pairs, scan = plan_pairs(
        atoms,
        coordinates,
        frames,
        settings.lag,
        settings.dimensions,
        job.settings.holdout,
        settings.holdout_runs,
    )
    models = {}
    for name in dict.fromkeys([settings.features, "backbone", "torsions"]):
        features = named_features(name, atoms)
        slow, timescales = slow_coordinates(coordinates, pairs, settings.dimensions, features)
        vamp2 = held_out_vamp2(slow, pairs)
        models[f"tica_{name}"] = SlowModel(vamp2=vamp2, timescales=timescales.tolist())
        if name == settings.features:
            storage.write_arrays(job.target("work/tica.npz"), {"coordinates": slow})
    summary = TicaSummary(features=settings.features, lag_given=bool(settings.lag), models=models)
    job.save("work/pairs.npz", pairs)
    job.write_table("landscape/implied_timescales.tsv", scan.columns())
    job.write_summary("work/tica.json", summary)


def train_encoder(job: Job) -> None:
    """Train the encoder."""
    from smapflow.landscape.fitting import fit_encoder
    from smapflow.learning.devices import choose_device
    from smapflow.learning.training import Fitting, history_table

    settings, pairs = job.settings.landscape, _pairs_of(job)
    assert settings
    with job.checkpoint("landscape/encoder.pt") as checkpoint:
        device = choose_device(job.settings.device, settings.threads)
        encoder, embedded = fit_encoder(
            atoms_of(job),
            job.array("prepared/coordinates.npy"),
            pairs,
            storage.read_arrays(job.source("work/tica.npz"))["coordinates"],
            settings,
            Fitting(job.settings.seed, device, checkpoint),
        )
        encoder.save(job.target("landscape/encoder.pt"))
        storage.write_arrays(job.target("work/embedding.npz"), {"embedding": embedded.embedding})
        job.write_table("landscape/training.tsv", history_table(embedded.history))


def find_states(job: Job) -> None:
    """Find the states."""
    from smapflow.landscape import states as clustering
    from smapflow.landscape import tables
    from smapflow.landscape.surface import surface_table
    from smapflow.landscape.tica import held_out_vamp2, slow_coordinates

    settings, temperature, pairs = job.settings.landscape, job.settings.temperature, _pairs_of(job)
    assert settings
    frames, baselines = (
        job.load("prepared/frames.npz", Frames),
        job.summary("work/tica.json", TicaSummary),
    )
    linear = storage.read_arrays(job.source("work/tica.npz"))["coordinates"]
    embedding = storage.read_arrays(job.source("work/embedding.npz"))["embedding"]
    learned, timescales = slow_coordinates(embedding, pairs, settings.dimensions)
    states = clustering.find_states(learned, pairs, settings.states, job.settings.seed)
    structures = tables.structures(states, atoms_of(job), job.array("prepared/coordinates.npy"))
    encoder = SlowModel(vamp2=held_out_vamp2(learned, pairs), timescales=timescales.tolist())
    summary = LandscapeSummary(
        features=baselines.features,
        lag_given=baselines.lag_given,
        models={"encoder": encoder, **baselines.models},
        objective=settings.objective,
        lag=pairs.lag,
        time_unit=pairs.unit,
        dimensions=learned.shape[1],
        held_out=pairs.description,
        pairs_fitted=len(pairs.fitted),
        pairs_held_out=len(pairs.held_out),
        cosine_correlation=tables.held_out_cosine_correlation(embedding, linear, pairs),
        states=len(states.representatives),
        markov_timescales=states.timescales.tolist(),
    )
    job.write_table("landscape/states.tsv", tables.state_table(states, frames, temperature))
    job.write_table("landscape/frames.tsv", tables.frame_table(states, frames, linear, learned))
    job.write_table("landscape/free_energy.tsv", surface_table(learned, temperature))
    job.write_folder("landscape/states", structures)
    job.write_summary("landscape/summary.json", summary)


def score_mappings_dynamics(job: Job) -> None:
    """Ask how much of the slow motion each mapping sees."""
    from smapflow.landscape.tables import mapping_table

    assert job.settings.landscape
    table = mapping_table(
        job.array("prepared/coordinates.npy"),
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

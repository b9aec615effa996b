"""All that comes before a search: the frames, their energies, the space, and random mappings."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from smapflow.atoms import Atoms
from smapflow.evidence.sample import Sample
from smapflow.evidence.scores import Scored
from smapflow.frames import Frames
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import Job
from smapflow.settings import MAIN, SHARD_SIZE, shards
from smapflow.trajectory.frame_values import Energies

if TYPE_CHECKING:
    from smapflow.evidence.scorer import Scorer
    from smapflow.pipeline.workspace import Workspace


def run(workspace: "Workspace", size: str = MAIN) -> None:
    workspace.run(define_space, size=size)
    run_energies(workspace)
    workspace.run_each(
        label_random, ({"size": size, "shard": n} for n in shards(workspace.settings))
    )


def run_energies(workspace: "Workspace") -> None:
    workspace.run(choose_frames)
    has_observable = workspace.settings.observable or workspace.in_memory.observable is not None
    workspace.run(observe if has_observable else energies)


def define_space(job: Job, size: str) -> None:
    """Turn the selections into the mappings to search."""
    from smapflow.trajectory.selection import mapping_space

    settings = job.settings
    job.uses([settings.selection, settings.forced])
    sites = settings.sites if size == MAIN else int(size)
    space = mapping_space(atoms_of(job), settings.selection, settings.forced, sites)
    job.save(f"work/{size}/space.npz", space)


def choose_frames(job: Job) -> None:
    """Choose the frames to search, and those to hold out."""
    from smapflow.evidence.sampling import choose_sample

    runs = job.load("prepared/frames.npz", Frames).runs
    job.save(
        "work/wanted.npz", choose_sample(job.array("prepared/coordinates.npy"), runs, job.settings)
    )


def energies(job: Job) -> None:
    """Find the energy of each frame."""
    _keep_values(job, _energies)


def observe(job: Job) -> None:
    """Find the observable of each frame."""
    _keep_values(job, _observable)


def _keep_values(job: Job, find: Callable[[Job, Frames, Sample], Energies]) -> None:
    frames, wanted = job.load("prepared/frames.npz", Frames), job.load("work/wanted.npz", Sample)
    found = find(job, frames, wanted)
    job.uses(found.files_read)
    sample = wanted.within(found.frames)
    job.save("work/energies.npz", found)
    job.save("work/sample.npz", sample)
    job.write_table("mappings/frames.tsv", sample.columns(frames, found))


def _observable(job: Job, frames: Frames, wanted: Sample) -> Energies:
    from smapflow.trajectory import observables
    from smapflow.trajectory.slow_observable import slow_observable

    if job.in_memory.observable is not None:
        return observables.given_observable(job.in_memory.observable, wanted)
    settings = job.settings.observable
    assert settings
    if settings.kind == "files":
        job.uses(path for run in settings.files for path in run)
        return observables.read_observable(settings, frames, wanted)
    coordinates = job.array("prepared/coordinates.npy")
    if settings.kind == "slow":
        return slow_observable(coordinates, atoms_of(job), frames, wanted, job.settings.landscape)
    return observables.structure_observable(coordinates, wanted)


def _energies(job: Job, frames: Frames, wanted: Sample) -> Energies:
    from smapflow.trajectory.energies import frame_energies, given_energies
    from smapflow.trajectory.simulation import Simulation

    settings, given = job.settings, job.in_memory
    simulation = Simulation(
        settings.topology,
        job.load("work/all_atoms.npz", Atoms),
        frames,
        job.array("prepared/coordinates.npy"),
        job.array("work/hydrogens.npy"),
    )
    tables = [path for run in settings.energies.files + settings.probabilities for path in run]
    job.uses([settings.topology, *tables])
    if given.probabilities is not None:
        return given_energies(given.probabilities, simulation, wanted.used, are_probabilities=True)
    if given.energies is not None:
        return given_energies(given.energies, simulation, wanted.used)
    return frame_energies(
        settings.energies, settings.probabilities, simulation, wanted.used, job.threads
    )


def label_random(job: Job, size: str, shard: str) -> None:
    """Score random mappings."""
    start = int(shard) * SHARD_SIZE
    numbers = range(start, min(start + SHARD_SIZE, job.settings.random_mappings))
    mappings = space_of(job, size).random(job.settings.seed, numbers)
    job.save(f"work/{size}/random-{shard}.npz", scorer_of(job).score(mappings))


def atoms_of(job: Job) -> Atoms:
    return job.load("prepared/protein.npz", Atoms)


def space_of(job: Job, size: str = MAIN) -> MappingSpace:
    return job.load(f"work/{size}/space.npz", MappingSpace)


def random_of(job: Job, size: str = MAIN) -> Scored:
    return Scored.joined(
        [job.load(f"work/{size}/random-{shard}.npz", Scored) for shard in shards(job.settings)]
    )


def scorer_of(job: Job) -> "Scorer":
    from smapflow.evidence.scorer import Scorer

    return Scorer(
        job.array("prepared/coordinates.npy"),
        job.load("work/sample.npz", Sample),
        job.load("work/energies.npz", Energies),
        job.settings.temperature,
        job.threads,
    )

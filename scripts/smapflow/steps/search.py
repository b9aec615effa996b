"""A step for each search method. Each leaves what it found in a file of the same form."""

from typing import TYPE_CHECKING

from smapflow.pipeline.job import Job, Step
from smapflow.search.annealing import annealing
from smapflow.search.interface import Budget, Found, Method
from smapflow.settings import MAIN, annealing_steps, searches
from smapflow.steps import scoring
from smapflow.steps.scoring import atoms_of, random_of, scorer_of, space_of

if TYPE_CHECKING:
    from smapflow.pipeline.workspace import Workspace


def run(workspace: "Workspace", size: str = MAIN) -> None:
    scoring.run(workspace, size)
    for method, runs in searches(workspace.settings).items():
        workspace.run_each(METHODS[method], ({"size": size, "run": run} for run in runs))


def anneal(job: Job, size: str, run: str) -> None:
    """Search by annealing."""
    settings, number = job.settings, int(run)
    assert settings.annealing
    space = space_of(job, size)
    steps = annealing_steps(settings.annealing, space.sites)
    with job.checkpoint(f"work/{size}/run-{run}.npz") as checkpoint:
        budget = Budget(
            range(number, number + 1),
            steps,
            settings.seed,
            checkpoint,
            blocks=settings.annealing.blocks,
        )
        found = annealing(scorer_of(job).searched.subset(number - 1), space, budget)
        job.save(f"work/{size}/annealing-{run}.npz", found)


def guided_search(job: Job, size: str, run: str) -> None:
    """Search with a network as a guide."""
    from smapflow.learning.devices import choose_device
    from smapflow.search.guided import Guided
    from smapflow.surrogate.graph import protein_graph

    settings, random = job.settings, random_of(job, size)
    assert settings.explore
    device = choose_device(settings.device, threads=1)
    guided: Method = Guided(protein_graph(atoms_of(job)), random.mappings, random.smaps, device)
    with job.checkpoint(f"work/{size}/guided-{run}.npz") as checkpoint:
        runs = range(settings.explore.runs)
        budget = Budget(runs, settings.explore.evaluations, settings.seed, checkpoint)
        found = guided(scorer_of(job).searched, space_of(job, size), budget)
        job.save(f"work/{size}/guided-{run}.npz", found)


METHODS: dict[str, Step] = {"annealing": anneal, "guided": guided_search}


def found_by(job: Job, method: str, size: str = MAIN) -> list[Found]:
    runs = searches(job.settings).get(method, [])
    return [job.load(f"work/{size}/{method}-{run}.npz", Found) for run in runs]

"""From the user's files to the whole molecule in every frame."""

from typing import TYPE_CHECKING

import numpy as np

from smapflow.errors import InputError
from smapflow.pipeline.job import Job
from smapflow.summaries.prepared import PreparedSummary
from smapflow.trajectory import prepare as preparing
from smapflow.trajectory.runs import Window

if TYPE_CHECKING:
    from smapflow.pipeline.workspace import Workspace


def run(workspace: "Workspace") -> None:
    workspace.run(prepare_structure if workspace.settings.labels else make_whole)


def make_whole(job: Job) -> None:
    """Read the frames, and make the molecule whole."""
    settings, given = job.settings, job.in_memory
    job.uses([settings.topology, *(path for run in settings.trajectories for path in run)])
    arrays = job.target("prepared/coordinates.npy"), job.target("work/hydrogens.npy")
    if given.coordinates is not None:
        if settings.solute:
            raise InputError("Bare arrays have no names for `solute`. Give only the atoms wanted.")
        prepared = preparing.prepare_arrays(given.coordinates, given.runs, *arrays)
    else:
        topology = settings.topology if given.simulation is None else given.simulation
        window = Window(settings.start, settings.stop, settings.stride, settings.timestep)
        prepared = preparing.prepare(
            topology, settings.trajectories, window, *arrays, settings.solute
        )
    job.save("work/all_atoms.npz", prepared.protein)
    job.save("prepared/frames.npz", prepared.frames)
    describe(job, prepared)


def prepare_structure(job: Job) -> None:
    """Read the structure that a set of labels belongs to."""
    job.uses([job.settings.topology])
    describe(job, preparing.prepare_structure(job.settings.topology, job.settings.solute))


def describe(job: Job, prepared: preparing.Prepared) -> None:
    heavy = prepared.protein.subset(prepared.protein.is_heavy)
    if job.in_memory.simulation is None:
        job.uses(prepared.files_read)
    job.save("prepared/protein.npz", heavy)
    job.write_text("prepared/protein.pdb", heavy.pdb())
    job.write_table("prepared/atoms.tsv", {**heavy.columns(), "element": heavy.elements})
    summary = PreparedSummary(
        atoms=len(heavy),
        hydrogens=len(prepared.protein) - len(heavy),
        residues=len(set(heavy.residues)) if heavy.has_names else 0,
        chains=len(set(heavy.chains[heavy.is_polymer])) or 1,
        frames=len(prepared.frames),
        frames_per_run=np.bincount(prepared.frames.runs).tolist(),
        left_out=prepared.left_out,
        bound=prepared.bound,
        notes=prepared.notes,
    )
    job.write_summary("prepared/summary.json", summary)

"""The geometry of the best mapping and of the user's own, over the trajectory."""

from smapflow.errors import Skipped
from smapflow.evidence.overlaps import norms_and_overlaps
from smapflow.evidence.scores import Optimised
from smapflow.frames import Frames
from smapflow.pipeline.job import Job
from smapflow.settings import MAIN
from smapflow.summaries.mappings import NamedMappings


def measure_geometry(job: Job) -> None:
    """Measure norms, cosines and distances of mappings."""
    found, own = job.load(f"work/{MAIN}/optimised.npz", Optimised), job.settings.compare
    named = {"optimised": found.mappings[found.best].tolist()} if len(found) else {}
    named |= {
        name: atoms
        for name, atoms in job.summary("work/compared.json", NamedMappings).mappings.items()
        if name in own or name.rpartition("_")[0] in own  # a file's rows are numbered
    }
    if not named:
        raise Skipped("There is no mapping to measure.")
    frames = job.load("prepared/frames.npz", Frames)
    both = norms_and_overlaps(job.array("prepared/coordinates.npy"), frames, named)
    for name, measured in zip(("norms", "overlaps"), both, strict=True):
        job.write_table(f"mappings/{name}.tsv", measured.means())
        job.write_table(f"mappings/{name}_frames.tsv", measured.per_frame())

"""Choosing the frames to search, and those to hold out."""

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.limits import check_memory, default_clusters
from smapflow.evidence.correlation import structural_inefficiency
from smapflow.evidence.repeats import Repeats
from smapflow.evidence.sample import Sample
from smapflow.evidence.split import Split, split_frames
from smapflow.frames import evenly_spaced
from smapflow.settings import System


def choose_sample(
    coordinates: NDArray[np.float32], runs: NDArray[np.int64], settings: System
) -> Sample:
    """The choice looks at structures alone, so the energies cannot bias it."""
    correlation_frames, notes = structural_inefficiency(coordinates), list[str]()
    split = split_frames(runs, settings.holdout, correlation_frames)
    searched, held_out, counts = _thinned(split, settings)
    if settings.holdout:
        repeats = Repeats(coordinates)
        repeats.refuse_copied_runs(runs)
        if (seen := np.isin(repeats.of(held_out), split.fitted).any(axis=1)).any():
            notes.append(f"{seen.sum():,} frames were not held out, as they repeat searched ones.")
            held_out = held_out[~seen]
    fewest = min(len(searched), len(held_out))
    if settings.holdout and not settings.clusters and fewest <= max(counts, default=2):
        notes.append(f"{len(runs)} frames are too few to hold any out, so all were searched.")
        split = split_frames(runs, 0, correlation_frames)
        searched, held_out, counts = _thinned(split, settings)
    check_memory(min(max(len(searched), len(held_out)), settings.frames))
    return Sample(
        searched=searched,
        held_out=held_out,
        clusters=counts,
        cut_distance=settings.cut_distance or 0.0,
        most_clustered=settings.frames,
        prepared_frames=len(runs),
        independent_frames=len(runs) / correlation_frames,
        searchable_frames=len(split.fitted),
        split=split.description,
        notes=notes,
    )


def _thinned(
    split: Split, settings: System
) -> tuple[NDArray[np.int64], NDArray[np.int64], list[int]]:
    """The frames to search and to hold out, and the numbers of clusters for one subset of them."""
    searched = evenly_spaced(split.fitted, settings.frames * settings.subsets)
    share = len(searched) / max(len(split.fitted), 1)
    held_out = evenly_spaced(split.held_out, round(share * len(split.held_out)))
    clustered = len(searched) // max(-(-len(searched) // settings.frames), 1)
    counts = settings.clusters or default_clusters(clustered)
    return searched, held_out, [] if settings.cut_distance else counts

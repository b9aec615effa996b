"""Choosing the frames to search, and those to hold out."""

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.limits import check_memory, default_clusters
from smapflow.errors import InputError
from smapflow.evidence.correlation import structural_inefficiency
from smapflow.evidence.sample import Sample
from smapflow.evidence.split import split_frames
from smapflow.frames import evenly_spaced


def choose_sample(
    coordinates: NDArray[np.float32],
    runs: NDArray[np.int64],
    most_frames: int,
    holdout: float,
    clusters: list[int] | None,
    cut_distance: float | None,
) -> Sample:
    """The choice looks at structures alone, so the energies cannot bias it."""
    correlation_frames = structural_inefficiency(coordinates)
    split = split_frames(runs, holdout, correlation_frames)
    searched = evenly_spaced(split.fitted, most_frames)
    held_out = evenly_spaced(
        split.held_out, round(len(split.held_out) * len(searched) / max(len(split.fitted), 1))
    )
    check_memory(max(len(searched), len(held_out)))

    counts = [] if cut_distance else clusters or default_clusters(len(searched))
    fewest = min(len(searched), len(held_out)) if holdout else len(searched)
    if fewest <= max(counts, default=2):
        raise InputError(
            f"Of {len(runs)} frames, {len(searched)} would be searched and {len(held_out)} held"
            f" out: too few for {max(counts, default=2)} clusters. Give more frames, fewer"
            " `clusters`, or `holdout: 0`."
        )
    thinned = (
        f", thinned evenly from {len(split.fitted):,}" if len(searched) < len(split.fitted) else ""
    )
    held = f"{len(held_out):,} held out ({split.description})" if holdout else "none held out"
    description = f"{len(searched):,} frames searched{thinned}; {held}"
    return Sample(
        searched,
        held_out,
        counts,
        cut_distance or 0.0,
        len(runs),
        len(runs) / correlation_frames,
        description,
    )

"""Do the optimised mappings beat random ones on frames that the search never saw?

The statistic is the optimised mappings' mean S_map less the random ones', on held-out frames. Its
null distribution comes from rotating the held-out energies in time against the structures. That
keeps the slow drift of both, and breaks only their connection. All runs enter one statistic, since
they share their frames and are not independent evidence.
"""

import numpy as np
from numpy.typing import NDArray

from smapflow.entropy.smap import MappingEntropy
from smapflow.evidence.scorer import Scorer
from smapflow.evidence.scores import Scored, overview
from smapflow.frames import evenly_spaced
from smapflow.summaries.mappings import Test, Verdict

SIGNIFICANCE = 0.025  # one-sided, as the lower end of a 95% range
MOST_SHIFTS = 1000
MOST_RANDOM_MAPPINGS = 200
JACKKNIFE_BLOCKS = 10


def judge(scorer: Scorer, found: Scored, random: Scored) -> Verdict:
    held_out = scorer.held_out.subset(0) if scorer.held_out else None
    test = validate(held_out, found.mappings, random.mappings) if len(found) else Test()
    return Verdict(**vars(overview(found, random)), **vars(test))


def validate(
    held_out: MappingEntropy | None, optimised: NDArray[np.int64], random: NDArray[np.int64]
) -> Test:
    if held_out is None:
        return Test()
    # Clusters do not depend on the energies, so each mapping is clustered once for all shifts.
    mappings = [*optimised, *random[:MOST_RANDOM_MAPPINGS]]
    labels = np.concatenate([held_out.partitions(atoms) for atoms in mappings])

    def compare(labels: NDArray[np.int32], values: NDArray[np.float64]) -> tuple[float, float]:
        smaps = held_out.loss(labels, values).reshape(len(mappings), -1).mean(axis=1)
        ours, baseline = np.split(smaps, [len(optimised)])
        return ours.mean() - baseline.mean(), baseline.std(ddof=1) or np.nan

    frames = np.arange(held_out.frames)
    shifts = evenly_spaced(frames, MOST_SHIFTS)
    differences, spreads = np.array(
        [compare(labels, np.roll(held_out.values, shift)) for shift in shifts]
    ).T
    p_value = float(np.mean(differences <= differences[0]))
    shifted = differences[1:] / spreads[0]  # on the scale of the Z that it is compared with

    remainders = [
        np.delete(frames, block)
        for block in np.array_split(frames, min(JACKKNIFE_BLOCKS, len(frames)))
    ]
    jackknife = [
        np.divide(*compare(labels.take(kept, axis=1), held_out.values[kept])) for kept in remainders
    ]
    low, high = np.quantile(shifted, [SIGNIFICANCE, 1 - SIGNIFICANCE])
    return Test(
        validated=bool(p_value <= SIGNIFICANCE and differences[0] < 0),
        p_value=p_value,
        z_holdout_error=float(np.std(jackknife) * np.sqrt(len(jackknife) - 1)),
        z_shifted=float(shifted.mean()),
        z_shifted_range=[low, high],
    )

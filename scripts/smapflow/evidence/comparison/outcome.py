"""The answer to "do they differ?": yes, no, or the reason why these data cannot tell."""

import numpy as np

from smapflow.evidence.comparison.differences import Differences
from smapflow.summaries.comparison import Outcome, Side

_CURE = "Simulate for longer, or better, give four or more independent simulations of each."


def judge(found: Differences, sides: list[Side]) -> Outcome:
    score, threshold = found.between.score, found.threshold
    doubts = _doubts(found, sides)
    differ: bool | None = None
    if score > threshold:
        differ, reason = True, "They differ by more than each differs from itself."
    elif doubts:
        reason, doubts = " ".join([*doubts, _CURE]), []
    elif score > found.between.threshold:
        reason = f"They differ, but not clearly more than two halves of one system do. {_CURE}"
    else:
        differ, reason = False, "They differ by no more than each differs from itself."
    if differ and not all(side.samples_are_runs for side in sides):
        doubts.append(
            "With fewer than four independent simulations of a system, a rare event in one can pass"
            " for a difference between the systems."
        )
    return Outcome(
        differ=differ,
        reason=reason,
        score=score,
        threshold=threshold,
        p_value=float(found.between.p_values.min()),
        own_scores=[each.score if each else None for each in found.drifts],
        distances=len(found.distances.pairs),
        noise=float(np.nanmedian(found.residues.noise)),
        significant_atoms=int((found.atoms.score > threshold).sum()),
        significant_residues=int((found.residues.score > threshold).sum()),
        cautions=doubts,
    )


def _doubts(found: Differences, sides: list[Side]) -> list[str]:
    doubts = []
    for side, drift in zip(sides, found.drifts, strict=True):
        if drift and drift.halves_differ:
            doubts.append(f"The first and second halves of {side.name} differ from each other.")
        elif drift and drift.is_thin:
            doubts.append(
                f"The largest motions of {side.name} decorrelate only about"
                f" {side.independent_frames:.0f} times."
            )
    return doubts

"""The effects as people read them: ranked with ties, and with what they are worth."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.evidence.effects import Effects, Survey
from smapflow.evidence.split import halves
from smapflow.summaries.mappings import EffectsSummary
from smapflow.trajectory.frame_values import MEDIA, Energies


@dataclass(frozen=True)
class Findings:
    atoms: Effects
    residues: Effects
    summary: EffectsSummary


def find_effects(survey: Survey, runs: NDArray[np.int64]) -> Findings:
    """On every frame that has an energy. `runs` is the run of each prepared frame."""
    energies = survey.scorer.energies
    variants = dict(zip(energies.variant_names, energies.variants, strict=True))
    terms = [name for name in variants if name not in MEDIA]
    media = [name for name in variants if name in MEDIA and np.isfinite(variants[name]).all()]
    others = [variants[name] for name in (*terms, *media)]
    others += [energies.values - variants[name] for name in terms]
    contrasts = survey.contrasts(energies.frames, others)
    atoms, residues = survey.effects(contrasts)

    total = contrasts.shifted[:, 0]
    of_terms, of_media, of_rests = np.split(contrasts.others.T, np.cumsum([len(terms), len(media)]))
    # Var(total) + Var(term) - Var(rest) = 2 Cov(term, total), and the covariances add up.
    shares = (total + of_terms - of_rests) / 2 @ total / (total @ total or np.nan)
    summary = EffectsSummary(
        significant_atoms=int(atoms.significant.sum()),
        significant_residues=int(residues.significant.sum()),
        halves_agreement=_halves_agreement(survey, runs),
        term_shares=dict(zip(terms, shares.round(9).tolist(), strict=True)),
        driving_term=terms[shares.argmax()] if terms else None,
        solvent_agreement=_correlation(total, of_media[0]) if media else None,
    )
    return Findings(atoms, residues, summary)


def _halves_agreement(survey: Survey, runs: NDArray[np.int64]) -> float | None:
    frames = survey.scorer.energies.frames
    parts = [frames[half] for half in halves(runs[frames])]
    if min(map(len, parts)) < 2 * max(survey.scorer.sample.clusters, default=3):
        return None
    # Each with random mappings of its own, or their luck would pass for agreement.
    surveys = [replace(survey, seed=survey.seed + n) for n in (1, 2)]
    first, second = (
        each.contrasts(part, share=0.5).shifted[:, 0]
        for each, part in zip(surveys, parts, strict=True)
    )
    return _correlation(first, second)


def _correlation(first: NDArray[np.float64], second: NDArray[np.float64]) -> float | None:
    return round(float(np.corrcoef(first, second)[0, 1]), 9) if first.std() * second.std() else None


def tied_ranks(effects: Effects) -> NDArray[np.float64]:
    """From 1 for the largest. An effect ties with its group's leader if its interval holds it."""
    ranks, leader = np.full(len(effects.effect), np.nan), None
    order = np.argsort(-effects.effect, kind="stable")[: np.isfinite(effects.effect).sum()]
    for place, row in enumerate(order, 1):
        if leader is None or effects.effect[row] + effects.margin[row] < effects.effect[leader]:
            leader, ranks[row] = row, place
        ranks[row] = ranks[leader]
    return ranks


def _columns(effects: Effects) -> dict[str, Any]:
    return {
        "effect": effects.effect,
        "low": (effects.effect - effects.margin).round(9),
        "high": (effects.effect + effects.margin).round(9),
        "significant": effects.significant,
        "p_value": effects.p_value,
        "rank": [None if np.isnan(rank) else int(rank) for rank in tied_ranks(effects)],
    }


def atom_table(atoms: Atoms, findings: Findings) -> dict[str, Any]:
    return atoms.columns() | {"element": atoms.elements} | _columns(findings.atoms)


def residue_table(atoms: Atoms, findings: Findings) -> dict[str, Any]:
    return residue_names(atoms) | _columns(findings.residues)


def residue_names(atoms: Atoms) -> dict[str, Any]:
    firsts = np.unique(atoms.residues, return_index=True)[1]
    return {name: atoms.columns()[name][firsts] for name in ("chain", "residue", "residue_name")}


def variance_shares(energies: Energies) -> dict[str, float]:
    """Each term's covariance with the energy, over the energy's variance. They add up to 1."""
    centred = energies.values - energies.values.mean()
    return {
        name: float(values @ centred / (centred @ centred))
        for name, values in zip(energies.variant_names, energies.variants, strict=True)
        if name not in MEDIA
    }

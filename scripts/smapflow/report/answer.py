"""The answer of the mapping stage, in plain words, for the page and the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass

from smapflow.report.effects import coarsest, findings
from smapflow.report.names import atom_noun, mapping_name
from smapflow.report.wording import (
    SUBJECTS,
    counted,
    listing,
    number,
    percent,
    points,
    rounded,
    sentence_case,
)
from smapflow.results import Results
from smapflow.settings import System
from smapflow.summaries.mappings import MappingSummary
from smapflow.trajectory.frame_values import MEDIA

MOST_NAMED = 5
CORRELATION_ERROR = 0.2  # a correlation between noisy halves deserves one decimal


@dataclass(frozen=True)
class Paragraph:
    lead: str  # in bold on the page; may be empty
    rest: list[str]

    def __str__(self) -> str:
        return " ".join([self.lead, *self.rest]).strip()


def answer(results: Results, settings: System) -> list[str]:
    """A few short paragraphs of plain text, or none if the mapping stage has not run."""
    if not settings.mappings or not results.mappings:
        return []
    return [*map(str, paragraphs(results)), *results.mappings.summary.cautions]


def paragraphs(results: Results) -> list[Paragraph]:
    assert results.mappings
    summary, noun = results.mappings.summary, atom_noun(results.atoms)
    found, verdict = _findings(results, summary, noun), _verdict(summary, noun)
    main = [verdict, found] if summary.validated is False else [found, verdict]
    limits = Paragraph("", list(_limits(summary)))
    return [_question(summary, noun), *main, *([limits] if limits.rest else [])]


def other_medium(summary: MappingSummary) -> str | None:
    """Vacuum or implicit solvent: the one that was not searched."""
    return next((name for name in summary.variants if name in MEDIA), None)


def _question(summary: MappingSummary, noun: str) -> Paragraph:
    subject = SUBJECTS[summary.quantity]
    question = (
        f"Which {noun}s tell most about {subject.name}? To find out, the frames were grouped by the"
        f" shape of one set of {summary.sites:,} {noun}s after another. The better a set, the"
        f" more of {subject.spread} its groups explain."
    )
    return Paragraph("", [question])


def _findings(results: Results, summary: MappingSummary, noun: str) -> Paragraph:
    found, atoms = findings(results, coarsest(results)), findings(results, "atoms")
    kind = "residue" if results.atoms.has_names else noun
    if found.empty:
        return Paragraph(
            f"No {kind} stands out from chance.",
            ["That does not show that all are alike: more frames may tell them apart."],
        )
    named = found[:MOST_NAMED]
    unnamed = [counted(len(found) - len(named), f"more {kind}")] * (len(found) > len(named))
    lead = f"{listing([*named['label'], *unnamed])} stand{'s' * (len(found) == 1)} out from chance"
    first = (found if atoms.empty else atoms).iloc[0]
    label = f"the best {noun} of {first['label']}" if atoms.empty else first["label"]
    effect, interval = points(first["effect"], first["low"], first["high"])
    rest = [
        f"Sets that include {label} explain"
        f" {effect} percentage points more than sets without it (95% interval {interval})."
    ]
    if first["low"] <= 0:
        rest.append("That it helps is surer than by how much.")
    if len(tied := named[named["rank"] == named["rank"].iloc[0]]) > 1:
        which = "them" if len(tied) == len(named) else listing(tied["label"])
        rest.insert(0, f"The data cannot rank {which}.")
    if summary.halves_agreement is not None:
        rest.append(
            f"Two separate halves of the data agree on which {noun}s matter with a correlation of"
            f" {rounded(summary.halves_agreement, CORRELATION_ERROR)}, where 1 would be perfect."
        )
    if summary.validated is False:
        return Paragraph("", [f"In a separate test on all frames, {lead}.", *rest])
    return Paragraph(f"{sentence_case(lead)}.", rest)


def _verdict(summary: MappingSummary, noun: str) -> Paragraph:
    if not summary.runs:
        return Paragraph("", [f"No search was run for the best set of {noun}s."])
    if summary.validated is None:
        lead = f"The best sets of {noun}s from a search are untested, and may fit noise."
        return Paragraph(lead, [summary.reason])
    error = summary.explained_error
    shares = (
        f"There they explain {percent(summary.explained, error, shows_error=True)} of"
        f" {SUBJECTS[summary.quantity].spread}, against {percent(summary.explained_random, error)}"
        f" for random sets, and {percent(summary.explained_shifted, error)} when the"
        f" {SUBJECTS[summary.quantity].values} are paired with the wrong frames."
    )
    outcome = "pass" if summary.validated else "fail"
    lead = f"The best sets of {noun}s from a search {outcome} the test on frames it never saw."
    rest = [shares]
    if not summary.validated:
        rest.append("Luck could give that, so do not rely on these sets.")
    elif (summary.explained or 0) - (summary.explained_random or 0) < (error or 0):
        rest.append("The lead over random sets is small, but more than luck gives.")
    if summary.more_simulation:
        times = number(round(summary.more_simulation), 2)
        rest.append(f"Settling it would take roughly {times} times as much simulation.")
    return Paragraph(lead, rest)


def _limits(summary: MappingSummary) -> Iterator[str]:
    """What a reader should know before building on a positive answer."""
    if summary.validated and summary.matched_by:
        simple = listing(map(mapping_name, summary.matched_by), "or")
        yield f"Simply taking {simple} does as well as the search, within the error."
    if summary.driving_term and summary.significant_residues:
        yield f"Of the energy's terms, the {summary.driving_term} one counts most."
    if summary.survives_solvent is not None:
        outcome = "also pass" if summary.survives_solvent else "fail"
        yield f"With the energy computed in {other_medium(summary)}, the sets {outcome} the test."

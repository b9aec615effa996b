"""What differs between two systems. Their results lie beside the comparison's own."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.errors import Skipped
from smapflow.evidence.comparison import tables
from smapflow.evidence.comparison.changes import Estimates, change_columns, state_shares
from smapflow.evidence.comparison.differences import find_differences
from smapflow.evidence.comparison.distances import choose_distances
from smapflow.evidence.comparison.matching import Matching, match
from smapflow.evidence.comparison.outcome import judge
from smapflow.evidence.comparison.pair import Pair, clock_notes, joined_frames
from smapflow.evidence.comparison.samples import FEWEST_FRAMES, Samples, cut_into_samples
from smapflow.evidence.series import BLOCKS
from smapflow.files.storage import GrowingArray
from smapflow.frames import Frames
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import Job, Kind
from smapflow.results import read_table
from smapflow.settings import MAIN
from smapflow.steps.prepare import describe
from smapflow.summaries.comparison import (
    ChangedEffectsSummary,
    ComparisonSummary,
    Outcome,
)
from smapflow.summaries.landscape import LandscapeSummary
from smapflow.summaries.prepared import PreparedSummary
from smapflow.trajectory.frame_values import Energies
from smapflow.trajectory.prepare import Prepared

_SAMPLES = "work/samples_first.npz", "work/samples_second.npz"


def match_atoms(job: Job) -> None:
    """Match the atoms, and join the frames of both systems."""
    names, systems = job.settings.comparison, _of_both(job, "prepared/protein.npz", Atoms)
    pair = Pair(names, systems, match(*systems))
    frames = _of_both(job, "prepared/frames.npz", Frames)
    rows = (
        positions.take(matched, axis=0)
        for name, matched in zip(names, pair.matching.atoms, strict=True)
        for positions in job.array(f"../{name}/prepared/coordinates.npy")
    )
    with (
        GrowingArray(job.target("prepared/coordinates.npy"), (len(pair.shared), 3)) as heavy,
        GrowingArray(job.target("work/hydrogens.npy"), (0, 3)) as hydrogens,
    ):
        for row, positions in enumerate(rows):
            heavy.put(row, positions)
            hydrogens.put(row, positions[:0])
    notes = [
        f"{name}: {note}"
        for name in names
        for note in job.summary(f"../{name}/prepared/summary.json", PreparedSummary).notes
    ]
    joined = joined_frames(*frames)
    job.save("work/all_atoms.npz", pair.shared)
    job.save("work/matching.npz", pair.matching)
    job.save("prepared/frames.npz", joined)
    job.write_table("unmatched.tsv", pair.unmatched_table())
    describe(job, Prepared(pair.shared, joined, {}, [], notes + clock_notes(names, frames), []))


def compare_ensembles(job: Job) -> None:
    """Test whether the two ensembles differ, and where."""
    pair, coordinates = _pair_of(job), job.array("prepared/coordinates.npy")
    runs = [each.runs for each in _of_both(job, "prepared/frames.npz", Frames)]
    samples = list(map(cut_into_samples, np.split(coordinates, [len(runs[0])]), runs))
    pairing = pair.summary(samples, runs)
    distances = choose_distances(pair.shared, coordinates)
    of_atoms = tables.untested_columns(pairing.matched_atoms)
    of_residues = tables.untested_columns(pairing.matched_residues)
    if min(map(len, runs)) < FEWEST_FRAMES:
        outcome = Outcome(reason=f"A test needs at least {FEWEST_FRAMES} frames of each system.")
    elif not len(distances.pairs):
        outcome = Outcome(differ=False, reason="Both hold one and the same rigid structure.")
    else:
        found = find_differences(pair.shared, distances, coordinates, samples, job.settings.seed)
        outcome = judge(found, pairing.systems)
        of_atoms = tables.atom_columns(pair.shared, found)
        of_residues = tables.residue_columns(pair.shared, found)
    for name, each in zip(_SAMPLES, samples, strict=True):
        job.save(name, each)
    scores = np.nan_to_num(np.array(of_atoms["score"], float)).clip(max=999)
    job.write_table("differences_atoms.tsv", pair.atom_columns() | of_atoms)
    job.write_table("differences_residues.tsv", pair.residue_columns() | of_residues)
    job.write_text("differences.pdb", pair.shared.pdb(b_factors=scores))
    job.write_summary("summary.json", ComparisonSummary(**vars(pairing), **vars(outcome)))


def compare_effects(job: Job) -> None:
    """Find the effects that changed."""
    pair = _pair_of(job)
    residues = [
        np.searchsorted(np.unique(atoms.residues), atoms.residues[members])
        for atoms, members in zip(pair.systems, pair.residue_atoms, strict=True)
    ]
    tests, changed = len(pair.shared) + len(residues[0]), {}
    for level, names, rows in (
        ("atoms", pair.atom_columns(), pair.matching.atoms),
        ("residues", pair.residue_columns(), residues),
    ):
        first, second = (
            _effects(job.source(f"../{name}/mappings/effects_{level}.tsv"), its_rows)
            for name, its_rows in zip(pair.names, rows, strict=True)
        )
        columns = change_columns("effect", first, second, tests)
        changed[f"changed_{level}"] = int(columns["significant"].sum())
        job.write_table(f"changed_effects_{level}.tsv", names | columns)
    summary = ChangedEffectsSummary(**changed, cautions=_unlike_questions(job))
    job.write_summary("changed_effects.json", summary)


def share_states(job: Job) -> None:
    """Measure each system's share of the states."""
    count = job.summary("landscape/summary.json", LandscapeSummary).states
    states = read_table(job.source("landscape/frames.tsv"))["state"].to_numpy() - 1
    samples = [job.load(name, Samples) for name in _SAMPLES]
    if min(map(len, samples)) < 2:
        raise Skipped("A single frame has no share of the states.")
    parts = zip(np.split(states, samples[0].edges[-1:]), samples, strict=True)
    first, second = (state_shares(labels, count, cut) for labels, cut in parts)
    columns = change_columns("share", first, second, count)
    # A run can sit in one state by chance, which the test of the ensembles allows for.
    columns["significant"] &= bool(job.summary("summary.json", ComparisonSummary).differ)
    job.write_table("state_shares.tsv", {"state": np.arange(count) + 1} | columns)


def _of_both(job: Job, name: str, kind: type[Kind]) -> list[Kind]:
    return [job.load(f"../{system}/{name}", kind) for system in job.settings.comparison]


def _pair_of(job: Job) -> Pair:
    systems = _of_both(job, "prepared/protein.npz", Atoms)
    return Pair(job.settings.comparison, systems, job.load("work/matching.npz", Matching))


def _effects(path: Path, rows: NDArray[np.int64]) -> Estimates:
    effect, high = read_table(path)[["effect", "high"]].to_numpy(float)[rows].T
    return Estimates.from_margins(effect, high - effect, BLOCKS)


def _unlike_questions(job: Job) -> list[str]:
    """Why an effect might change though the molecule did not."""
    names, cautions = job.settings.comparison, []
    sources = [each.source for each in _of_both(job, "work/energies.npz", Energies)]
    sites = [each.sites for each in _of_both(job, f"work/{MAIN}/space.npz", MappingSpace)]
    if sources[0] != sources[1]:
        cautions.append(
            "The effects may refer to different quantities, which alone can change them. For"
            f" {names[0]}: {sources[0]}. For {names[1]}: {sources[1]}."
        )
    if sites[0] != sites[1]:
        cautions.append(
            f"Mappings keep {sites[0]} atoms of {names[0]} and {sites[1]} of {names[1]}, which"
            " alters the scale of the effects. Give both the same `sites`."
        )
    return cautions

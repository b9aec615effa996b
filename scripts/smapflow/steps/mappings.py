"""What the mappings say: the verdict, the comparisons, and the tables."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from smapflow.errors import Skipped
from smapflow.evidence.sample import Sample
from smapflow.evidence.scores import Optimised
from smapflow.files import viewers
from smapflow.files.mapping_files import index_group, index_list
from smapflow.frames import Frames
from smapflow.pipeline.job import Job
from smapflow.settings import MAIN, searches, sizes
from smapflow.steps import search
from smapflow.steps.scoring import atoms_of, random_of, scorer_of, space_of
from smapflow.steps.search import found_by
from smapflow.summaries.mappings import (
    ComparedScores,
    EffectsSummary,
    MappingSummary,
    NamedMappings,
    Verdict,
)
from smapflow.trajectory.frame_values import MEDIA, Energies

if TYPE_CHECKING:
    from smapflow.pipeline.workspace import Workspace


def run(workspace: "Workspace") -> None:
    from smapflow.steps.geometry import measure_geometry

    for size in sizes(workspace.settings):
        search.run(workspace, size)
        workspace.run(validate, size=size)
    for step in effects, select_compared, compare, summarise_mappings:
        workspace.run(step)
    if len(optimised_of(workspace.job())):
        workspace.run(summarise_search)
        workspace.run(export_best)
    if len(optimised_of(workspace.job())) or workspace.settings.compare:
        workspace.run(measure_geometry)


def validate(job: Job, size: str) -> None:
    """Test the mappings found on the held-out frames."""
    from smapflow.evidence.verdict import judge

    scorer, random = scorer_of(job), random_of(job, size)
    found = [(name, each) for name in searches(job.settings) for each in found_by(job, name, size)]
    mappings = np.concatenate([random.mappings[:0], *(each.mappings for _, each in found)])
    methods = np.array([name for name, each in found for _ in each.mappings], str)
    optimised = Optimised(**vars(scorer.score(mappings)), methods=methods)
    job.save(f"work/{size}/optimised.npz", optimised)
    job.write_summary(f"work/{size}/summary.json", judge(scorer, optimised, random))


def effects(job: Job) -> None:
    """Measure the effect of each atom."""
    from smapflow.evidence import findings
    from smapflow.evidence.effects import Survey

    atoms = atoms_of(job)
    survey = Survey(scorer_of(job), space_of(job), atoms.residues, job.settings.seed)
    found = findings.find_effects(survey, job.load("prepared/frames.npz", Frames).runs)
    job.write_table("mappings/effects_atoms.tsv", findings.atom_table(atoms, found))
    job.write_table("mappings/effects_residues.tsv", findings.residue_table(atoms, found))
    job.write_text(
        "mappings/effects.pdb", atoms.pdb(b_factors=viewers.b_factors(found.atoms.effect))
    )
    job.save("work/effects.npz", found.atoms)
    job.write_summary("work/effects.json", found.summary)


def select_compared(job: Job) -> None:
    """Find the atoms of the mappings to compare."""
    from smapflow.evidence.simple_mappings import simple_mappings
    from smapflow.trajectory.selection import mappings_to_compare

    job.uses(job.settings.compare.values())
    atoms, space, searched = (
        atoms_of(job),
        space_of(job),
        job.load("work/wanted.npz", Sample).searched,
    )
    mappings = mappings_to_compare(atoms, space, job.settings.compare)
    mappings |= simple_mappings(atoms, space, job.array("prepared/coordinates.npy"), searched)
    named = NamedMappings({name: each.tolist() for name, each in mappings.items()})
    job.write_summary("work/compared.json", named)


def compare(job: Job) -> None:
    """Score the simple mappings, and the user's own."""
    from smapflow.evidence.baselines import comparison_table

    mappings = job.summary("work/compared.json", NamedMappings).mappings
    table = comparison_table(
        scorer_of(job), mappings, space_of(job), random_of(job), job.settings.seed
    )
    job.write_table("mappings/compared.tsv", table)
    scores = ComparedScores(dict(zip(table["name"], table["z_holdout"], strict=True)))
    job.write_summary("work/compared_scores.json", scores)


def summarise_mappings(job: Job) -> None:
    """Write the summary of the mappings."""
    from smapflow.evidence import conservation, tables

    space, random, optimised = space_of(job), random_of(job), optimised_of(job)
    verdicts = [job.summary(f"work/{size}/summary.json", Verdict) for size in sizes(job.settings)]
    verdict, found = verdicts[0], job.summary("work/effects.json", EffectsSummary)
    energies = job.load("work/energies.npz", Energies)
    other_medium = [test.validated for name, test in verdict.variants.items() if name in MEDIA]
    summary = MappingSummary(
        **vars(verdict),
        **vars(found),
        **vars(tables.frames_used(job.load("work/sample.npz", Sample), energies)),
        survives_solvent=other_medium[0] if other_medium and verdict.validated else None,
        matched_by=tables.matched_by(
            verdict, job.summary("work/compared_scores.json", ComparedScores)
        ),
        recommended_sites=tables.recommended_sites(verdicts),
        best_method=optimised.methods[optimised.best] if len(optimised) else None,
        agreement=conservation.agreement(space, optimised.mappings),
        agreement_by_chance=space.free_sites / len(space.optional),
    )
    job.write_table("mappings/random.tsv", random.columns(random))
    job.write_table("mappings/scan.tsv", tables.scan_table(verdicts))
    job.write_table("mappings/energy_terms.tsv", tables.variant_table(verdict, found, energies))
    job.write_summary("mappings/summary.json", summary)
    _write_scripts(job, optimised.mappings[optimised.best] if len(optimised) else None)


def _write_scripts(job: Job, best: NDArray[np.int64] | None) -> None:
    from smapflow.evidence.effects import Effects

    atoms, of_atoms = atoms_of(job), job.load("work/effects.npz", Effects).effect
    job.write_text("mappings/view.pml", viewers.pymol_script(atoms, best, of_atoms))
    job.write_text("mappings/view.cxc", viewers.chimerax_script(atoms, best, of_atoms))
    job.write_text("mappings/plumed.dat", viewers.plumed_input(atoms, best))


def summarise_search(job: Job) -> None:
    """Write the tables of the mappings found."""
    from smapflow.evidence import conservation, tables

    atoms, space, optimised = atoms_of(job), space_of(job), _found_of(job)
    per_atom = conservation.atom_conservation(atoms, space, optimised.mappings)
    per_residue = conservation.residue_conservation(atoms, space, optimised.mappings)
    job.write_table("mappings/conservation_atoms.tsv", per_atom)
    job.write_table("mappings/conservation_residues.tsv", per_residue)
    job.write_text("mappings/conservation.pdb", atoms.pdb(b_factors=per_atom["probability"]))
    job.write_table("mappings/optimised.tsv", tables.found_table(optimised, random_of(job), atoms))
    job.write_table("mappings/distances.tsv", tables.distance_table(optimised, atoms))
    job.write_table("mappings/annealing.tsv", tables.trace_table(found_by(job, "annealing")))


def export_best(job: Job) -> None:
    """Write the best mapping for other programs."""
    from smapflow.trajectory.writing import write_trajectory

    atoms, optimised = atoms_of(job), _found_of(job)
    best, times = optimised.mappings[optimised.best], job.load("prepared/frames.npz", Frames).times
    job.write_text("mappings/best.txt", index_list(best))
    job.write_text("mappings/best.ndx", index_group(best, atoms))
    job.write_text("mappings/best.pdb", atoms.subset(best).pdb())
    coordinates = job.array("prepared/coordinates.npy")
    write_trajectory(
        job.target("mappings/best.xtc"), coordinates, best, np.arange(len(times)), times
    )


def _found_of(job: Job) -> Optimised:
    if not len(optimised := optimised_of(job)):
        raise Skipped("No search found a mapping.")
    return optimised


def optimised_of(job: Job) -> Optimised:
    return job.load(f"work/{MAIN}/optimised.npz", Optimised)

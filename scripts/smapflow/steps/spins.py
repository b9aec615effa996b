"""Spin systems. Their results take the form of a molecule's, with an atom for each spin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import unnamed_atoms
from smapflow.entropy.spins import SpinEntropy
from smapflow.errors import InputError
from smapflow.evidence import conservation, tables
from smapflow.evidence.baselines import MOST_RANDOM_MAPPINGS
from smapflow.evidence.scores import Optimised, Scored, overview
from smapflow.files import storage
from smapflow.files.mapping_files import index_list
from smapflow.files.spin_files import read_states
from smapflow.files.text_tables import read_column
from smapflow.mappings import MappingSpace
from smapflow.pipeline.job import Job
from smapflow.search.annealing import annealing
from smapflow.search.enumeration import count_mappings, enumeration
from smapflow.search.interface import Budget, values_of
from smapflow.settings import MAIN, sizes
from smapflow.steps.scoring import atoms_of
from smapflow.summaries.mappings import MappingSummary, Verdict
from smapflow.summaries.prepared import PreparedSummary

NOT_TESTED = "The states are taken as the whole distribution, so none were held out for a test."


@dataclass(frozen=True)
class _Searched:
    """Of one size."""

    space: MappingSpace
    random: Scored
    found: Optimised

    @staticmethod
    def of(job: Job, size: str = MAIN) -> "_Searched":
        random = job.load(f"work/{size}/random_spins.npz", Scored)
        found = job.load(f"work/{size}/found_spins.npz", Optimised)
        return _Searched(job.load(f"work/{size}/spin_space.npz", MappingSpace), random, found)

    @property
    def verdict(self) -> Verdict:
        return Verdict(**vars(overview(self.found, self.random)), reason=NOT_TESTED)


def read_spins(job: Job) -> None:
    """Read the states and their probabilities."""
    files = job.settings.spins
    assert files
    job.uses([files.states, files.probabilities])
    rows = read_states(files.states)
    weights = read_column(files.probabilities) if files.probabilities else None
    origin = " and ".join(filter(None, [files.states, files.probabilities]))
    try:
        entropy = SpinEntropy(rows, weights)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    if np.allclose(entropy.probabilities, entropy.probabilities[0], rtol=1e-9, atol=0):
        raise InputError(
            f"{origin}: all states are equally probable, so every mapping has an S_map of 0. Give"
            " their `probabilities`, or samples in which states recur."
        )
    spins, states = np.arange(entropy.atoms), len(entropy.states)
    in_a_row = np.outer(spins, [1, 0, 0]).astype(np.float32)
    atoms = unnamed_atoms(in_a_row, np.char.add("S", spins.astype(str)), np.zeros(len(spins), bool))
    merged = f"The {len(rows):,} rows hold {states:,} different states. Equal rows were added up."
    summary = PreparedSummary(
        atoms=len(spins),
        hydrogens=0,
        residues=0,
        chains=1,
        frames=states,
        frames_per_run=[states],
        left_out={},
        bound=[],
        notes=[merged] if states < len(rows) else [],
    )
    arrays = {"states": entropy.states, "probabilities": entropy.probabilities}
    storage.write_arrays(job.target("work/spins.npz"), arrays)
    job.save("prepared/protein.npz", atoms)
    job.write_text("prepared/protein.pdb", atoms.pdb())
    job.write_table("prepared/atoms.tsv", {**atoms.columns(), "element": atoms.elements})
    job.write_summary("prepared/summary.json", summary)


def search_spins(job: Job, size: str) -> None:
    """Score random mappings, and find the best ones."""
    settings, entropy, space = job.settings, _entropy_of(job), _space(job, size)
    random = _scored(entropy, space.random(settings.seed, range(settings.random_mappings)))
    best, name = random.mappings[:0], ""
    if search := settings.annealing:
        budget = Budget(range(1, search.runs + 1), search.runs * search.steps, settings.seed)
        method = enumeration if count_mappings(space) <= budget.evaluations else annealing
        best, name = method(entropy, space, budget).mappings, method.__name__
    found = Optimised(**vars(_scored(entropy, best)), methods=np.full(len(best), name))
    job.save(f"work/{size}/spin_space.npz", space)
    job.save(f"work/{size}/random_spins.npz", random)
    job.save(f"work/{size}/found_spins.npz", found)


def summarise_spins(job: Job) -> None:
    """Write the summary, and score the user's own mappings."""
    main, states = _Searched.of(job), len(_entropy_of(job).states)
    assert job.settings.spins
    weights = job.settings.spins.probabilities
    summary = MappingSummary(
        **vars(main.verdict),
        unit="",
        quantity="probability",
        energy=f"probabilities read from {weights}" if weights else "frequencies of the rows",
        own_forcefield=False,
        frames=f"{states:,} states",
        frames_prepared=states,
        frames_used=states,
        frames_searched=states,
        frames_held_out=0,
        independent_frames=states,
        clusters=[],
        cut_distance=None,
        cautions=[],
        best_method=main.found.methods[0] if len(main.found) else None,
        agreement=conservation.agreement(main.space, main.found.mappings),
        agreement_by_chance=main.space.free_sites / len(main.space.optional),
    )
    scan = {each.space.sites: each for each in (_Searched.of(job, n) for n in sizes(job.settings))}
    found = [scan[sites].found for sites in sorted(scan)]
    best = {"atoms": [each.mappings[each.best] if len(each) else None for each in found]}
    verdicts = [each.verdict for each in scan.values()]
    job.write_table("mappings/scan.tsv", tables.scan_table(verdicts) | best)
    job.write_table("mappings/random.tsv", main.random.columns(main.random))
    job.write_table("mappings/compared.tsv", _compared_table(job, main))
    job.write_summary("mappings/summary.json", summary)


def export_spins(job: Job) -> None:
    """Write the mappings found."""
    atoms, main = atoms_of(job), _Searched.of(job)
    kept = conservation.atom_conservation(atoms, main.space, main.found.mappings)
    if main.found.methods[0] == enumeration.__name__:  # nothing was left to luck
        shares = kept["probability"]
        kept |= {"low": shares, "high": shares, "above_chance": shares > kept["chance"]}
    job.write_table("mappings/conservation_atoms.tsv", kept)
    job.write_table("mappings/optimised.tsv", tables.found_table(main.found, main.random, atoms))
    job.write_text("mappings/best.txt", index_list(main.found.mappings[main.found.best]))


def _entropy_of(job: Job) -> SpinEntropy:
    return SpinEntropy(**storage.read_arrays(job.source("work/spins.npz")))


def _scored(entropy: SpinEntropy, mappings: NDArray[np.int64]) -> Scored:
    return Scored(mappings, values_of(entropy, mappings), np.full(len(mappings), np.nan))


def _space(job: Job, size: str) -> MappingSpace:
    """Unlike a structure's RMSD, a single spin tells states apart."""
    settings, atoms = job.settings, atoms_of(job)
    job.uses([settings.selection, settings.forced])

    def spins(selection: str | None, otherwise: NDArray[np.int64]) -> NDArray[np.int64]:
        if not selection:
            return otherwise
        from smapflow.trajectory.selection import select

        return np.unique(select(atoms, selection))

    candidates = spins(settings.selection, np.arange(len(atoms)))
    forced = spins(settings.forced, candidates[:0])
    sites, most = settings.sites if size == MAIN else int(size), len(np.union1d(candidates, forced))
    if not sites or not len(forced) < sites < most:
        raise InputError(
            f"Of {most} spins, {len(forced)} are forced, so a search needs from {len(forced) + 1}"
            f" to {most - 1} sites. Set `sites`, and any `scan`, within that."
        )
    return MappingSpace(sites, candidates, forced)


def _compared_table(job: Job, main: _Searched) -> dict[str, list[Any]]:
    """Each against random mappings of its own size."""
    settings, entropy, rows = job.settings, _entropy_of(job), []
    named, baselines = {}, {main.space.sites: main.random}
    if settings.compare:
        from smapflow.trajectory.selection import mappings_to_compare

        job.uses(settings.compare.values())
        named = mappings_to_compare(atoms_of(job), main.space, settings.compare)
    for spins in named.values():
        if len(spins) not in baselines:
            space = MappingSpace(len(spins), np.arange(entropy.atoms))
            drawn = space.random(settings.seed, range(MOST_RANDOM_MAPPINGS))
            baselines[len(spins)] = _scored(entropy, drawn)
        rows.append(_scored(entropy, spins[None]).columns(baselines[len(spins)]))
    names = main.random.columns(main.random)
    return {"name": list(named), **{name: [row[name][0] for row in rows] for name in names}}

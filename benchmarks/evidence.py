"""Whether the answer repeats, and whether the tests fail when they should.

Usage: python benchmarks/evidence.py [halves] [calibration] [subsets] [scaling] [search]
"""

import functools
import sys
import time
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from common import reference_data
from smapflow import MappingEntropy, Study, anneal
from smapflow.evidence.effects import Survey
from smapflow.evidence.scorer import Scorer
from smapflow.evidence.verdict import judge
from smapflow.frames import evenly_spaced
from smapflow.mappings import MappingSpace
from smapflow.trajectory.frame_values import Energies

EXAMPLE = Path(__file__).resolve().parents[1] / "config" / "example"
SYSTEMS = {
    "trp-cage": ("trpcage_solvated/protein.gro", "trpcage_solvated/protein.xtc", 310),
    "trp-cage, OPLS": ("trpcage_opls/system.tpr", "trpcage_opls/protein.xtc", 300),
    "trpzip2": ("trpzip2/trpzip2.parm7", "trpzip2/trpzip2.nc", 300),
    "chignolin": (EXAMPLE / "chignolin.pdb", EXAMPLE / "run*.xtc", 340),
    "pentapeptide": ("pentapeptide/wlall.pdb", "pentapeptide/run*.xtc", 300),
}
QUIETLY = {"cores": 1, "progress": False}
SPLITS, TRIALS = 5, 20  # for each system


@functools.cache
def loaded(name):
    """Coordinates, energies, runs and residues of every frame."""
    topology, runs, temperature = SYSTEMS[name]
    files = reference_data() / topology, reference_data() / runs
    study = Study(*files, temperature=temperature, holdout=0, subsets=100, **QUIETLY)
    study.smap([0, 1, 2])
    frames = study.results.table("mappings/frames")
    return (
        study.results.prepared.coordinates[frames["frame"]],
        frames["energy_kj_per_mol"].to_numpy(),
        frames["run"].to_numpy() - 1,
        study.results.atoms.residues,
    )


def scorer_of(name, frames=slice(None), **settings):
    coordinates, energies, runs, _ = loaded(name)
    given = {"temperature": SYSTEMS[name][2], "runs": runs[frames], **QUIETLY, **settings}
    return Study.from_arrays(coordinates[frames], energies[frames], **given)._scored()


def survey_of(name, scorer, seed=0):
    residues = loaded(name)[3]
    return Survey(
        scorer, MappingSpace(residues.max() + 1, np.arange(len(residues))), residues, seed
    )


def two_halves(name, split):
    """Many runs are dealt at random. Otherwise 4, 8 or 10 stretches of time alternate, or twelve
    are dealt at random."""
    runs = loaded(name)[2]
    count = (4, 8, 10, 12, 12)[split]
    pieces = runs if runs.max() > 10 else np.arange(len(runs)) * count // len(runs)
    if runs.max() > 10 or count == 12:
        pieces = np.random.default_rng(100 + split).permutation(pieces.max() + 1)[pieces]
    return np.flatnonzero(pieces % 2 == 0), np.flatnonzero(pieces % 2 == 1)


def halves():
    means = []
    for name in SYSTEMS:
        scorer, correlations, covered = scorer_of(name, holdout=0, subsets=100), [], []
        for seed in range(SPLITS):
            surveys = [survey_of(name, scorer, 2 * seed + half) for half in (0, 1)]
            parts = [np.intersect1d(p, scorer.energies.frames) for p in two_halves(name, seed)]
            start = time.process_time()
            one, other = (s.effects(s.contrasts(p))[0] for s, p in zip(surveys, parts, strict=True))
            seconds = time.process_time() - start  # as much as the effects and their halves take
            correlations.append(np.corrcoef(one.effect, other.effect)[0, 1])
            covered.append(
                np.mean(abs(one.effect - other.effect) < np.hypot(one.margin, other.margin))
            )
        smap, start = scorer_of(name, preset="quick").searched.subset(0), time.process_time()
        anneal(smap, surveys[0].space.sites, 150)
        annealing = (time.process_time() - start) / 200 * 48 * 2000
        means.append(np.mean(correlations))
        print(
            f"{name}: r = {means[-1]:.2f}, of {np.round(correlations, 2)}; intervals agree for"
            f" {np.mean(covered):.0%} of atoms, worst {min(covered):.0%};"
            f" {seconds / annealing:.1%} of the annealing's time",
            flush=True,
        )
    print(f"Mean: {np.mean(means):.3f}")


@dataclass(frozen=True)
class Remembering(Scorer):
    """Clusters do not depend on the energies, so the trials on one system can share them."""

    known: dict = field(default_factory=dict)

    def on(self, frames):
        smap, known = super().on(frames), self.known.setdefault(frames.tobytes(), {})

        def partitions(atoms):
            if (key := tuple(atoms)) not in known:
                known[key] = MappingEntropy.partitions(smap, atoms)
            return known[key]

        smap.partitions = partitions
        return smap


def other_run(name, frames, rng):
    """Energies of as many frames from another simulation, or from other runs of this one."""
    _, energies, runs, _ = loaded(name)
    if name == "pentapeptide":
        return np.roll(energies, -5001 * rng.integers(2, 23))[5 * frames]
    if runs.max():
        while ((order := rng.permutation(runs.max() + 1)) == np.arange(runs.max() + 1)).any():
            pass
        return np.concatenate([energies[runs == run] for run in order])[frames]
    source = rng.choice([each for each in SYSTEMS if each != name])
    values = loaded(source)[1]
    return np.resize(np.roll(values, -rng.integers(max(len(values) - frames.max(), 1))), len(runs))[
        frames
    ]


def planted(scorer, residues, rng):
    """The distance between the ends of two mobile side chains, with noise of half its spread."""
    shapes = scorer.coordinates[scorer.energies.frames]
    alphas = np.minimum(np.unique(residues, return_index=True)[1] + 1, len(residues) - 1)
    reach = np.linalg.norm(shapes[0] - shapes[0, alphas[residues]], axis=1)
    tips = [
        np.flatnonzero(residues == r)[reach[residues == r].argmax()] for r in np.unique(residues)
    ]
    tips = [tip for tip in tips if reach[tip] > 3]
    distances = np.linalg.norm(shapes[:, tips, None] - shapes[:, None, tips], axis=3)
    spreads = distances.std(axis=0)
    # Both ends must move, or only one of the two residues would hold the signal.
    mobile = np.argsort(-np.median(spreads, axis=1))[: max(len(tips) // 2, 3)]
    first, second = rng.choice(mobile, 2, replace=False)
    distance, pair = distances[:, first, second], [tips[first], tips[second]]
    return distance + rng.normal(0, distance.std() / 2, len(distance)), residues[pair]


def trial(name, base, kind, number):
    rng, frames = np.random.default_rng([1, number, len(name)]), base.energies.frames
    values, signal = base.energies.values, None
    if kind == "shifted":
        values = np.roll(values, rng.integers(len(values) // 10, len(values) * 9 // 10))
    elif kind == "another run":
        values = other_run(name, frames, rng)
    elif kind == "planted":
        values, signal = planted(base, loaded(name)[3], rng)
    survey = survey_of(name, scorer := replace(base, energies=Energies(frames, values, kind)))
    random = scorer.score(survey.space.random(0, range(200)))
    if kind == "random mappings":
        found = scorer.score(survey.space.random(number + 1, range(8)))
        return judge(scorer, found, random).validated, 0, 0
    # Short runs on few frames each, which keeps 400 trials affordable.
    parts = (evenly_spaced(scorer.sample.searched[run:], 300) for run in range(4))
    smaps = (Scorer.on(scorer, part) for part in parts)
    runs = [
        anneal(smap, survey.space.sites, 400, [number, n]).atoms for n, smap in enumerate(smaps)
    ]
    atoms, residues = survey.effects(survey.contrasts(frames))
    verdict = judge(scorer, scorer.score(np.array(runs)), random)
    if signal is None:
        return verdict.validated, atoms.significant.any(), 0
    return verdict.validated, residues.significant[signal].any(), residues.significant[signal].all()


def calibration(kinds=("random mappings", "shifted", "another run", "planted")):
    totals = dict.fromkeys(kinds, 0)
    for name in SYSTEMS:
        frames = slice(0, 10_002, 5) if name == "pentapeptide" else slice(None)
        scorer = scorer_of(name, frames, preset="quick")
        base = Remembering(scorer.coordinates, scorer.sample, scorer.energies, scorer.temperature)
        for kind in kinds:
            counts = np.sum([trial(name, base, kind, number) for number in range(TRIALS)], axis=0)
            totals[kind] = totals[kind] + counts
            print(f"{name}, {kind}: validated, flagged, both flagged: {counts}", flush=True)
    print(totals)


def subsets():
    mappings = MappingSpace(5, np.arange(44)).random(0, range(80))
    for seed in range(SPLITS):
        scorers = [scorer_of("pentapeptide", half) for half in two_halves("pentapeptide", seed)]
        thinned = [each.on(evenly_spaced(each.sample.searched, 2000)) for each in scorers]
        covering, thinning = (
            np.corrcoef([smap.many(mappings) for smap in pair])[0, 1]
            for pair in ([each.searched for each in scorers], thinned)
        )
        print(f"Split {seed}: r = {covering:.3f} with subsets, {thinning:.3f} thinned", flush=True)


def scaling():
    mappings = MappingSpace(5, np.arange(44)).random(0, range(30))
    for frames in 4000, 40_000:
        smap = scorer_of("pentapeptide", slice(frames), holdout=0).searched
        smap(mappings[0])
        start = time.process_time()
        smap.many(mappings)
        print(f"{frames:,} frames: {1e3 * (time.process_time() - start) / 30:.0f} ms a mapping")


def search():
    """Beside the same annealing on one thinned set of frames, on the same held-out frames."""
    coordinates, energies, runs, _ = loaded("pentapeptide")
    budget = {"annealing": {"runs": 4, "steps": 1500}, "explore": {"evaluations": 500}}
    study = Study.from_arrays(
        coordinates,
        energies,
        temperature=300,
        runs=runs,
        sites=5,
        random_mappings=200,
        **budget,
        **QUIETLY,
    )
    scorer = study._scored()
    thinned = scorer.on(evenly_spaced(scorer.sample.searched, 2000))
    found = {"thinned": [anneal(thinned, 5, 1500, run).atoms for run in range(3)]}
    found |= {method: study.search(method).mappings for method in ("annealing", "guided")}
    for name, mappings in found.items():
        print(name, scorer.held_out.many(np.array(mappings)).round(4), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ("halves", "calibration", "subsets", "scaling", "search"):
        globals()[part]()

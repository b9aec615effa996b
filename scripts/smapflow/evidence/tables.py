"""What the mapping stage tells people."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from smapflow.atoms import Atoms
from smapflow.entropy.geometry import MappingGeometry
from smapflow.evidence.findings import variance_shares
from smapflow.evidence.sample import Sample
from smapflow.evidence.scores import Optimised, Scored
from smapflow.frames import evenly_spaced
from smapflow.search.interface import Found
from smapflow.summaries.mappings import ComparedScores, EffectsSummary, FramesUsed, Test, Verdict
from smapflow.trajectory.frame_values import Energies

MOST_STEPS_LISTED = 200
FEWEST_INDEPENDENT_FRAMES = 100
_VARIANT_COLUMNS = "explained explained_error explained_random p_value validated"
_SCAN_COLUMNS = (
    "sites smap z smap_holdout z_holdout z_holdout_error p_value validated "
    "random_smap random_smap_sd random_smap_holdout random_smap_holdout_sd "
    "explained explained_error explained_random"
)


def found_table(found: Optimised, random: Scored, atoms: Atoms) -> dict[str, Any]:
    names = [" ".join(map(atoms.label, mapping)) for mapping in found.mappings]
    runs = range(1, len(found) + 1)
    return {"run": runs, **found.columns(random), "names": names, "method": found.methods}


def distance_table(optimised: Scored, protein: Atoms) -> dict[str, Any]:
    distances = MappingGeometry(protein.positions).distances(optimised.mappings)
    return {
        "run": range(1, len(optimised) + 1),
        **{str(run): row for run, row in enumerate(distances, 1)},
    }


def trace_table(found: Sequence[Found]) -> dict[str, Any]:
    traces = [trace for each in found for trace in each.traces]
    steps = evenly_spaced(np.arange(len(traces[0]) if traces else 0), MOST_STEPS_LISTED)
    return {"step": steps + 1, **{f"run_{n}": trace[steps] for n, trace in enumerate(traces, 1)}}


def scan_table(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    by_size = {verdict.sites: verdict for verdict in verdicts}
    return {
        name: [getattr(by_size[sites], name) for sites in sorted(by_size)]
        for name in _SCAN_COLUMNS.split()
    }


def recommended_sites(verdicts: Sequence[Verdict]) -> int | None:
    """The smallest size whose held-out share is within the error of the best one's."""
    shares = {each.sites: each.explained for each in verdicts if each.explained is not None}
    if len(shares) < 2:
        return None
    best = max(verdicts, key=lambda each: shares.get(each.sites, -np.inf))
    enough = shares[best.sites] - (best.explained_error or 0)
    return min(sites for sites, share in shares.items() if share >= enough)


def matched_by(verdict: Verdict, compared: ComparedScores) -> list[str]:
    """The compared mappings whose held-out Z is within the error of the search's, or better."""
    if verdict.z_holdout is None:
        return []
    reach = verdict.z_holdout + (verdict.z_holdout_error or 0)
    return [name for name, z in compared.z_holdout.items() if z is not None and z <= reach]


def variant_table(verdict: Verdict, effects: EffectsSummary, energies: Energies) -> dict[str, Any]:
    """The energy that was searched, its other medium, and its terms, on the same clusters."""
    names = energies.variant_names
    tests = [verdict, *(verdict.variants.get(name, Test()) for name in names)]
    of_variance = variance_shares(energies) if names else {}
    return {
        "name": ["searched", *names],
        "share_of_variance": [1.0, *map(of_variance.get, names)],
        "share_of_effects": [1.0, *map(effects.term_shares.get, names)],
        **{name: [getattr(test, name) for test in tests] for name in _VARIANT_COLUMNS.split()},
    }


def frames_used(sample: Sample, energies: Energies) -> FramesUsed:
    cautions = []
    if sample.independent_frames < FEWEST_INDEPENDENT_FRAMES and not sample.are_independent:
        cautions.append(
            "The sampling is thin: the molecule's largest motions decorrelate only about"
            f" {sample.independent_frames:.0f} times in these {sample.prepared_frames:,} frames. A"
            " longer simulation may give other atoms."
        )
    quantity = "probability" if energies.are_probabilities else "energy"
    quantity = "observable" if energies.is_observable else quantity
    return FramesUsed(
        unit="kJ/mol/K" if quantity == "energy" else "",
        quantity=quantity,
        energy=energies.source,
        own_forcefield=energies.own_forcefield,
        frames=sample.description,
        frames_prepared=sample.prepared_frames,
        frames_used=len(sample.used),
        subsets=len(sample.subsets(sample.searched)),
        frames_searched=len(sample.searched),
        frames_held_out=len(sample.held_out),
        independent_frames=sample.independent_frames,
        clusters=sample.clusters,
        cut_distance=sample.cut_distance or None,
        cautions=cautions,
        notes=[*sample.notes, *energies.notes],
    )

"""What the mapping stage tells people."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from smapflow.atoms import Atoms
from smapflow.entropy.geometry import MappingGeometry
from smapflow.evidence.sample import Sample
from smapflow.evidence.scores import Optimised, Scored
from smapflow.frames import evenly_spaced
from smapflow.search.interface import Found
from smapflow.summaries.mappings import FramesUsed, Verdict
from smapflow.trajectory.frame_values import Energies

MOST_STEPS_LISTED = 200
FEWEST_INDEPENDENT_FRAMES = 100
FEWEST_RUNS = 20
_SCAN_COLUMNS = (
    "sites smap z smap_holdout z_holdout z_holdout_error p_value validated "
    "random_smap random_smap_sd random_smap_holdout random_smap_holdout_sd"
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


def frames_used(sample: Sample, energies: Energies, runs: int) -> FramesUsed:
    cautions = []
    if sample.independent_frames < FEWEST_INDEPENDENT_FRAMES:
        cautions.append(
            "The sampling is thin: the protein's largest motions decorrelate only about"
            f" {sample.independent_frames:.0f} times in these {sample.prepared_frames:,} frames. A"
            " longer simulation may give other atoms."
        )
    if 0 < runs < FEWEST_RUNS:
        cautions.append(
            f"With {runs} search runs, conservation probabilities are rough. Use {FEWEST_RUNS}"
            " or more to rank atoms."
        )
    return FramesUsed(
        unit="" if energies.are_probabilities else "kJ/mol/K",
        energy=energies.source,
        own_forcefield=energies.own_forcefield,
        frames=sample.description,
        frames_prepared=sample.prepared_frames,
        frames_searched=len(sample.searched),
        frames_held_out=len(sample.held_out),
        independent_frames=sample.independent_frames,
        clusters=sample.clusters,
        cut_distance=sample.cut_distance or None,
        cautions=cautions,
        notes=[*sample.notes, *energies.notes],
    )

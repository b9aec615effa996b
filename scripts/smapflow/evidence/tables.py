"""What the mapping stage tells people."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from smapflow.atoms import Atoms
from smapflow.entropy.geometry import MappingGeometry
from smapflow.evidence.sample import Energies, Sample
from smapflow.evidence.scores import Scored
from smapflow.frames import evenly_spaced
from smapflow.search.annealing import Annealed

MOST_STEPS_LISTED = 200
FEWEST_INDEPENDENT_FRAMES = 100
FEWEST_RUNS = 20
_SCAN_COLUMNS = (
    "sites smap z smap_holdout z_holdout z_holdout_error p_value validated "
    "random_smap random_smap_sd random_smap_holdout random_smap_holdout_sd"
)


def optimised_table(optimised: Scored, random: Scored, protein: Atoms) -> dict[str, Any]:
    names = [" ".join(map(protein.label, atoms)) for atoms in optimised.mappings]
    return {"run": range(1, len(optimised) + 1), **optimised.columns(random), "names": names}


def distance_table(optimised: Scored, protein: Atoms) -> dict[str, Any]:
    distances = MappingGeometry(protein.positions).distances(optimised.mappings)
    return {
        "run": range(1, len(optimised) + 1),
        **{str(run): row for run, row in enumerate(distances, 1)},
    }


def annealing_table(runs: Sequence[Annealed]) -> dict[str, Any]:
    steps = evenly_spaced(np.arange(len(runs[0].trace)), MOST_STEPS_LISTED)
    return {
        "step": steps + 1,
        **{f"run_{number}": run.trace[steps] for number, run in enumerate(runs, 1)},
    }


def scan_table(summaries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    by_size = {summary["sites"]: summary for summary in summaries}
    return {
        name: [by_size[sites][name] for sites in sorted(by_size)] for name in _SCAN_COLUMNS.split()
    }


def provenance(sample: Sample, energies: Energies, runs: int) -> dict[str, Any]:
    cautions = []
    if sample.independent_frames < FEWEST_INDEPENDENT_FRAMES:
        cautions.append(
            "The sampling is thin: the protein's largest motions decorrelate only about"
            f" {sample.independent_frames:.0f} times in these {sample.prepared_frames:,} frames. A"
            " longer simulation may give other atoms."
        )
    if runs < FEWEST_RUNS:
        cautions.append(
            f"With {runs} annealing runs, conservation probabilities are rough. Use {FEWEST_RUNS}"
            " or more to rank atoms."
        )
    return {
        "unit": "" if energies.are_probabilities else "kJ/mol/K",
        "energy": energies.source,
        "own_forcefield": energies.own_forcefield,
        "frames": sample.description,
        "frames_prepared": sample.prepared_frames,
        "frames_searched": len(sample.searched),
        "frames_held_out": len(sample.held_out),
        "independent_frames": sample.independent_frames,
        "clusters": sample.clusters,
        "cut_distance": sample.cut_distance or None,
        "cautions": cautions,
    }

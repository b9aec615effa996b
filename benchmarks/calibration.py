"""How often the held-out test passes when it should, and when it should not.

Runs the `quick` protocol on trp-cage 20 times for each kind of energy.
Usage: python benchmarks/calibration.py [shuffled] [shifted] [planted]
"""

import sys

import numpy as np

from common import prepared, reference_data
from smapflow import MappingEntropy, anneal
from smapflow.evidence.sampling import choose_sample
from smapflow.evidence.verdict import validate
from smapflow.mappings import MappingSpace, masks_of

TRIALS, RUNS, STEPS, SITES = 20, 8, 1000, 20


def main(kinds: list[str]) -> None:
    folder = reference_data() / "trpcage_solvated"
    protein, frames, coordinates = prepared(folder / "protein.gro", [folder / "protein.xtc"])
    true = np.loadtxt(folder / "protein_energies.txt")
    sample = choose_sample(coordinates, frames.runs, 1200, 0.33, None, None)
    labels = [protein.label(atom) for atom in range(len(protein))]
    pair = [labels.index("A:LYS8:NZ"), labels.index("A:GLN5:NE2")]
    distance = np.linalg.norm(coordinates[:, pair[0]] - coordinates[:, pair[1]], axis=1)
    signal = (distance - distance.mean()) / distance.std() * true.std()
    makers = {
        "shuffled": lambda rng: rng.permutation(true),
        "shifted": lambda rng: np.roll(true, rng.integers(100, len(true) - 100)),
        "planted": lambda rng: signal + 0.5 * rng.permutation(true),
    }
    print(sample.description)
    for kind in kinds or makers:
        results, ranks = [], []
        for trial in range(TRIALS):
            energies = makers[kind](np.random.default_rng(trial))
            searched, held_out = (
                MappingEntropy(coordinates[part], energies[part], 310, sample.clusters)
                for part in (sample.searched, sample.held_out)
            )
            best = np.array(
                [anneal(searched, SITES, STEPS, [trial, run]).atoms for run in range(RUNS)]
            )
            random = MappingSpace(SITES, np.arange(len(protein))).random(trial, range(200))
            results.append(validate(held_out, best, random))
            kept = masks_of(best, len(protein)).sum(axis=0)
            ranks.append([1 + (kept > kept[atom]).sum() for atom in pair])
        print(
            f"{kind}: {sum(bool(result.validated) for result in results)} of {TRIALS} pass;",
            f"median ranks of the pair {np.median(ranks, axis=0)};",
            "p =",
            *sorted(f"{result.p_value:.3f}" for result in results),
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])

"""How often a comparison raises a false alarm, and whether it finds a change that was planted.

python benchmarks/comparison.py [halvings] [single] [forcefields] [effects] [cost]
"""

import sys
import time
import tracemalloc
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

import smapflow
from common import prepared, reference_data, trajectory_of
from smapflow.atoms import Atoms
from smapflow.evidence.comparison import tables
from smapflow.evidence.comparison.differences import find_differences
from smapflow.evidence.comparison.distances import choose_distances
from smapflow.evidence.comparison.matching import match
from smapflow.evidence.comparison.outcome import judge
from smapflow.evidence.comparison.pair import Pair
from smapflow.evidence.comparison.samples import cut_into_samples
from smapflow.pipeline.layout import ROOT

SINGLE_RUNS = {
    "trp-cage": ("trpcage_solvated/protein.gro", "trpcage_solvated/protein.xtc", 310),
    "trp-cage, OPLS": ("trpcage_opls/system.tpr", "trpcage_opls/protein.xtc", 300),
    "trpzip2": ("trpzip2/trpzip2.parm7", "trpzip2/trpzip2.nc", 300),
}
EXAMPLE = ROOT / "config" / "example"


@dataclass(frozen=True)
class Ensemble:
    coordinates: np.ndarray
    runs: np.ndarray

    def __getitem__(self, frames):
        return Ensemble(
            self.coordinates[frames], np.unique(self.runs[frames], return_inverse=True)[1]
        )

    def halves(self):
        middle = len(self.runs) // 2
        return self[:middle], self[middle:]

    def of_runs(self, runs):
        return self[np.isin(self.runs, runs)]


def load(topology, runs):
    atoms, frames, coordinates = prepared(topology, runs)
    return atoms, Ensemble(coordinates, frames.runs)


def pentapeptide():
    folder = reference_data() / "pentapeptide"
    return load(folder / "wlall.pdb", [folder / f"run{run}.xtc" for run in range(1, 26)])


def tested(atoms, *both):
    """The outcome, and the significant residues from the first rank on."""
    coordinates = np.concatenate([each.coordinates for each in both])
    samples = [cut_into_samples(each.coordinates, each.runs) for each in both]
    found = find_differences(atoms, choose_distances(atoms, coordinates), coordinates, samples, 0)
    pair = Pair(["first", "second"], [atoms, atoms], match(atoms, atoms))
    table = tables.residue_columns(atoms, found)
    ranked = sorted(np.flatnonzero(table["significant"]), key=table["rank"].__getitem__)
    return judge(found, pair.summary(samples, [each.runs for each in both]).systems), ranked


def turned(atoms: Atoms, frames: np.ndarray, residue: int, torsion: str, degrees) -> np.ndarray:
    """With a residue's "chi1" or "psi" turned, by one angle or by one for each frame."""
    inside = atoms.residues == residue
    if torsion == "chi1":
        tip, moved = "CB", inside & ~atoms.is_backbone & ~np.char.startswith(atoms.names, "OT")
    else:
        tip, moved = "C", (atoms.residues > residue) | inside & (atoms.names == "O")
    base, pivot = (frames[:, inside & (atoms.names == name)] for name in ("CA", tip))
    axes = (pivot - base)[:, 0] / np.linalg.norm(pivot - base, axis=2)
    turns = Rotation.from_rotvec(axes * np.reshape(degrees, (-1, 1)), degrees=True).as_matrix()
    result = frames.copy()
    result[:, moved] = (frames[:, moved] - pivot) @ turns.mT + pivot
    return result


def planted(atoms, first, second, changes):
    for (torsion, degrees), residues in changes.items():
        differ = found = 0
        for residue in residues:
            frames = turned(atoms, second.coordinates, residue, torsion, degrees)
            outcome, ranked = tested(atoms, first, Ensemble(frames, second.runs))
            differ, found = differ + bool(outcome.differ), found + (ranked[:1] == [residue])
        print(
            f"  {torsion} turned by {degrees}°, in each of {len(residues)} residues:"
            f" {differ} differ, and in {found} that residue ranks first"
        )


def tally(title, atoms, pairs):
    counts = Counter(tested(atoms, *pair)[0].differ for pair in pairs)
    print(f"{title}: {counts[True]} differ, {counts[False]} do not, {counts[None]} cannot tell")


def halvings():
    atoms, whole = pentapeptide()
    orders = [np.random.default_rng([2027, number]).permutation(25) for number in range(20)]

    def split(order, count=13):
        return whole.of_runs(order[:count]), whole.of_runs(order[count : 2 * count])

    tally("Pentapeptide, 13 runs against 12", atoms, map(split, orders))
    changes = {("chi1", 120): [0, 1, 3, 4], ("chi1", 20): [0, 1, 3, 4], ("psi", 30): [0, 1, 2, 3]}
    planted(atoms, *split(orders[0]), changes)
    for count in 4, 2, 1:
        tally(f"Pentapeptide, {count} against {count}", atoms, (split(o, count) for o in orders))

    planted(atoms, *split(orders[0], 1), {("chi1", 120): [0, 1, 3, 4]})
    pairs = ([run[-100:] for run in split(order, 1)] for order in orders)
    tally("Pentapeptide, 1 against 1, the last 10 ns alone", atoms, pairs)

    def frames_as_runs(half):
        return Ensemble(half.coordinates[:32], np.arange(32))

    pairs = (map(frames_as_runs, split(order, 1)) for order in orders)
    tally("Control, with successive frames passed off as independent runs", atoms, pairs)


def single():
    for name, (topology, trajectory, _) in SINGLE_RUNS.items():
        atoms, whole = load(reference_data() / topology, [reference_data() / trajectory])
        outcome = tested(atoms, *whole.halves())[0]
        print(f"{name}, halves: {outcome.differ}, {outcome.score:.1f} of {outcome.threshold:.1f}")
        side_chains = atoms.residues[(atoms.names == "CG") & (atoms.residue_names != "PRO")]
        planted(atoms, *whole.halves(), {("chi1", 120): side_chains})
    atoms, whole = load(EXAMPLE / "chignolin.pdb", sorted(EXAMPLE.glob("*.xtc")))
    runs = [whole.of_runs([run]) for run in range(4)]
    pairs = [(runs[one], runs[other]) for one in range(4) for other in range(one)]
    tally("Chignolin, 1 run against 1", atoms, pairs)
    pairs = [
        (one[start:][:100], other[start:][:100]) for one, other in pairs for start in (100, 400)
    ]
    tally("Chignolin, 1 against 1, a fifth of each", atoms, pairs)
    tally("Chignolin, halves of a run", atoms, (run.halves() for run in runs))


def study(name, **settings):
    topology, trajectory, temperature = SINGLE_RUNS[name]
    files = reference_data() / topology, reference_data() / trajectory
    quickly = {"preset": "quick", "cores": 1, "progress": False}
    return smapflow.Study(*files, temperature=temperature, **quickly, **settings)


def changed(comparison):
    atoms, residues = comparison.changed_effects_atoms, comparison.changed_effects_residues
    names = (residues["residue_name"] + residues["residue"])[residues["significant"]]
    return f"effects changed at {atoms['significant'].sum()} atoms, and at residues {list(names)}"


def forcefields():
    comparison = smapflow.compare(study("trp-cage"), study("trp-cage, OPLS"), progress=False)
    columns = "residue residue_name change score difference noise distance mean_first mean_second"
    table = comparison.differences_residues.sort_values("rank")[columns.split()]
    print(comparison.summary, table.head(8).round(2).to_string(), changed(comparison), sep="\n")


def effects():
    for name in SINGLE_RUNS:
        middle = study(name).results.prepared.summary.frames // 2
        halves = study(name, stop=middle), study(name, start=middle)
        print(f"{name}, halves: {changed(smapflow.compare(*halves, progress=False))}")


def cost():
    atoms = smapflow.Study(
        *[reference_data() / "adenylate_kinase" / "frame_4ake_125ns.gro"] * 2,
        temperature=300,
        progress=False,
    ).results.atoms
    for frames in 2000, 8000:
        coordinates = trajectory_of(atoms.positions, frames)
        halves, start = np.split(coordinates, 2), time.process_time()
        tracemalloc.start()
        samples = [cut_into_samples(each, np.zeros(len(each), int)) for each in halves]
        distances = choose_distances(atoms, coordinates)
        find_differences(atoms, distances, coordinates, samples, 0)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        print(
            f"{len(atoms)} atoms, {len(distances.pairs)} distances, {frames} frames:"
            f" {time.process_time() - start:.1f} s, {megabytes:.0f} MB"
        )
        tracemalloc.stop()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (halvings, single, forcefields, effects, cost)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()

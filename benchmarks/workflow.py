"""Every stage through the workflow at three sizes, beside what `smapflow estimate` expects.

A job's time less its start-up is what the same work takes through Python. The systems are copies
of the example's peptide, each at its own point of the simulation.
Usage: python benchmarks/workflow.py [small] [usual] [tenfold]
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import MDAnalysis
import numpy as np
import yaml

from smapflow.pipeline.config import resolve
from smapflow.pipeline.estimate import estimate

EXAMPLE = Path(__file__).parents[1] / "config" / "example"
SIZES = {"small": (1, 500), "usual": (2, 5000), "tenfold": (20, 50_000)}  # peptides, frames
SPACING = 28  # Å


def write_system(folder, copies, frames):
    runs = [shutil.copy(path, folder) for path in sorted(EXAMPLE.glob("*.xtc"))]
    peptide = MDAnalysis.Universe(EXAMPLE / "chignolin.pdb", *runs)
    pool = np.array([step.positions - step.positions.mean(axis=0) for step in peptide.trajectory])
    system = MDAnalysis.Merge(*[peptide.atoms] * copies)
    system.residues.resids = np.arange(len(system.residues)) + 1
    places = SPACING * np.transpose(np.unravel_index(range(copies), (3, 3, 3)))[:, None]
    starts = np.random.default_rng(0).integers(len(pool), size=(frames // len(pool) + 1, copies))
    with MDAnalysis.Writer(str(folder / "system.xtc"), len(system.atoms)) as writer:
        for frame in range(frames):
            system.atoms.positions = (
                pool[(starts[frame // len(pool)] + frame) % len(pool)] + places
            ).reshape(-1, 3)
            system.trajectory.ts.time = 4.0 * frame
            writer.write(system.atoms)
    system.atoms.write(folder / "system.gro")
    files = {"topology": str(folder / "system.gro"), "trajectories": str(folder / "system.xtc")}
    return {"preset": "quick", "device": "cpu", "systems": {"p": files | {"temperature": 340}}}


def measure(name, folder):
    config = write_system(folder, *SIZES[name])
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "smapflow", "run", "--configfile", "config.yaml"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    print(f"\n{name}: {time.perf_counter() - start:.0f} s in all")
    print("| Rule | Core-seconds | Of them start-up | Estimated | Peak MB | Estimated |")
    for rule, costs in estimate(resolve(config)["systems"]["p"]).items():
        logs = "".join(path.read_text() for path in folder.glob(f"results/p/logs/{rule}[-.]*"))
        seconds, start_up, megabytes = np.array(
            re.findall(r"Done: (\S+) core-seconds, (\S+) .*?(\d+) MB", logs), float
        ).T
        expected_seconds, expected_megabytes = np.transpose(costs)
        print(
            f"| {rule} | {seconds.sum():.1f} | {start_up.sum():.1f} | {expected_seconds.sum():.1f}"
            f" | {megabytes.max():.0f} | {expected_megabytes.max():.0f} |"
        )


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            measure(size, Path(scratch))

"""Every stage through the workflow at several sizes, beside what `smapflow estimate` expects.

A job's time less its start-up is what the same step takes in a `Study`. The systems are copies of
the example's peptide, each at its own point of the simulation.
Usage: python benchmarks/workflow.py [example] [large] [long] [huge]
"""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import mdtraj
import numpy as np
import yaml

from smapflow.pipeline.estimate import estimate

EXAMPLE = Path(__file__).resolve().parents[1] / "config" / "example"
SEARCH_ONLY = {"surrogate": False, "random_mappings": 100, "annealing": {"runs": 1, "steps": 500}}
# Peptides, frames, and settings. The larger ones get fewer runs of the same jobs.
SIZES = {
    "example": (1, 2000, {}),
    "large": (20, 2000, {"random_mappings": 200, "annealing": {"runs": 2}}),
    "long": (1, 1_000_000, SEARCH_ONLY),
    "huge": (200, 200, SEARCH_ONLY | {"observable": "structure"}),
}
SPACING = 2.8  # nm
JITTER = 0.001  # nm, so that no frame is an exact copy of another


def write_system(folder, copies, frames):
    peptide = mdtraj.load(sorted(EXAMPLE.glob("*.xtc")), top=EXAMPLE / "chignolin.pdb")
    pool, rng = peptide.center_coordinates().xyz, np.random.default_rng(0)
    places = SPACING * np.transpose(np.unravel_index(range(copies), (6, 6, 6)))[:, None]
    topology = peptide.topology
    for _ in range(copies - 1):
        topology = topology.join(peptide.topology, keep_resSeq=False)
    with mdtraj.open(str(folder / "system.xtc"), "w") as file:
        for first in range(0, frames, len(pool)):
            numbers = np.arange(first, min(first + len(pool), frames))
            rows = (numbers[:, None] + rng.integers(len(pool), size=copies)) % len(pool)
            shapes = (pool[rows] + places).reshape(len(numbers), -1, 3).astype(np.float32)
            file.write(
                shapes + JITTER * rng.standard_normal(shapes.shape, np.float32), 4.0 * numbers
            )
    mdtraj.Trajectory(shapes[:1], topology).save(folder / "system.pdb")
    return {"topology": "system.pdb", "trajectories": "system.xtc"}


def measure(name, folder):
    copies, frames, settings = SIZES[name]
    files = {"topology": str(EXAMPLE / "chignolin.pdb"), "trajectories": str(EXAMPLE / "run*.xtc")}
    system = (files if name == "example" else write_system(folder, copies, frames)) | settings
    config = {"preset": "quick", "device": "cpu", "systems": {"p": system | {"temperature": 340}}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    start = time.perf_counter()
    command = [sys.executable, "-m", "smapflow", "run", "config.yaml"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    print(f"\n{name}: {time.perf_counter() - start:.0f} s in all", done.returncode and done.stderr)
    print("| Rule | Core-seconds | Estimated | Peak MB | Estimated |")
    totals = np.zeros(2)
    with contextlib.chdir(folder):
        estimated = estimate(Path("config.yaml"))["p"]
    for rule, jobs in estimated.items():
        logs = "".join(path.read_text() for path in folder.glob(f"results/p/logs/{rule}[-.]*"))
        used = np.array(re.findall(r"Done: (\S+) core-seconds, (\d+) MB", logs) or [(0, 0)], float)
        seconds = used[:, 0].sum(), sum(job.seconds for job in jobs)
        totals += seconds
        print(
            f"| {rule} | {seconds[0]:.1f} | {seconds[1]:.1f} | {used[:, 1].max():.0f}"
            f" | {max(job.megabytes for job in jobs):.0f} |"
        )
    print(f"| All | {totals[0]:.0f} | {totals[1]:.0f} | | |", flush=True)


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            measure(size, Path(scratch))

"""Guided search beside 48 annealing runs of 2,000 steps, and what the true energies give.

Usage: python benchmarks/guided.py [trpcage] [trpzip2] [pentapeptide]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml

from common import reference_data
from smapflow.files.storage import read_table

SYSTEMS = {
    "trpcage": ("trpcage_solvated/protein.gro", "trpcage_solvated/protein.xtc", 310),
    "trpzip2": ("trpzip2/trpzip2.parm7", "trpzip2/trpzip2.nc", 300),
    "pentapeptide": ("pentapeptide/wlall.pdb", "pentapeptide/run*.xtc", 300),
}


def measure(name, folder):
    topology, trajectories, temperature = SYSTEMS[name]
    data = reference_data().resolve()
    system = {
        "topology": str(data / topology),
        "trajectories": str(data / trajectories),
        "temperature": temperature,
    }
    system |= {"frames": 1200, "annealing": {"steps": 2000}}
    (folder / "config.yaml").write_text(yaml.safe_dump({"systems": {name: system}}))
    results = folder / "results" / name
    targets = ["mappings", f"results/{name}/surrogate/guided.tsv"]
    subprocess.run(
        [sys.executable, "-m", "smapflow", "run", *targets, "--configfile", "config.yaml"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    summary = json.loads((results / "mappings/summary.json").read_text())
    print(
        name,
        {
            key: summary[key]
            for key in ("frames", "z_holdout_error", "z_shifted_range", "p_value", "validated")
        },
    )
    for method in "mappings/optimised", "surrogate/guided":
        table = read_table(results / f"{method}.tsv")
        z, held_out = np.array([table["z"], table["z_holdout"]], float)
        error = held_out.std(ddof=1) / len(held_out) ** 0.5
        print(
            f"  {method}: {len(set(table['atoms']))} distinct, Z {z.mean():.2f}, held out"
            f" {held_out.mean():.2f} ± {error:.2f}"
        )


if __name__ == "__main__":
    for system_name in sys.argv[1:] or SYSTEMS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(system_name, Path(scratch))

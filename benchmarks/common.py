"""Inputs and timing that the benchmarks share."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from smapflow.atoms import Atoms
from smapflow.frames import Frames


def reference_data() -> Path:
    folder = os.environ.get("SMAPFLOW_REFERENCE_DATA")
    return (
        Path(folder) if folder else sys.exit("Set SMAPFLOW_REFERENCE_DATA: see docs/benchmarks.md.")
    )


def prepared(topology: Path, runs: Sequence[Path]) -> tuple[Atoms, Frames, np.ndarray]:
    from smapflow.trajectory.prepare import prepare
    from smapflow.trajectory.runs import Window

    with tempfile.TemporaryDirectory() as folder:
        heavy = Path(folder, "heavy.npy")
        result = prepare(
            topology, [[str(run)] for run in runs], Window(), heavy, Path(folder, "h.npy")
        )
        return result.protein.subset(result.protein.is_heavy), result.frames, np.load(heavy)


def best_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least of several timings, after a call that warms caches and compilers."""
    work()
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        timings.append(time.perf_counter() - start)
    return min(timings)


def trajectory_of(structure: np.ndarray, frames: int) -> np.ndarray:
    """A folded protein's motion: 40 collective modes and thermal noise, about 1.5 Å of RMSD."""
    rng = np.random.default_rng(frames)
    modes = rng.normal(size=(40, structure.size)) * 0.4 / np.arange(1, 41)[:, None] ** 0.7
    motion = rng.normal(size=(frames, 40)).astype(np.float32) @ modes.astype(np.float32)
    motion += 0.1 * rng.standard_normal(motion.shape, np.float32)
    return motion.reshape(frames, -1, 3) + structure.astype(np.float32)

"""How many frames S_map can take, and into how many clusters it cuts them."""

import math

import numpy as np
import psutil

from smapflow.errors import InputError

BYTES_PER_PAIR = 4
SPARE_BYTES = 300_000_000
FEWEST_FRAMES_FOR_DEFAULT = 20


def default_clusters(frames: int) -> list[int]:
    if frames <= FEWEST_FRAMES_FOR_DEFAULT:  # as many clusters as frames would lose nothing
        return sorted(
            {round(count) for count in np.linspace(min(2, frames - 1), frames / 3 + 1, 5)}
        )
    return [round(count) for count in np.linspace(max(4, frames / 500), max(20, frames / 100), 5)]


def fits(needed_bytes: int) -> bool:
    return bool(needed_bytes + SPARE_BYTES <= psutil.virtual_memory().available)


def check_memory(frames: int) -> None:
    available = psutil.virtual_memory().available
    needed = BYTES_PER_PAIR * frames**2 + SPARE_BYTES
    if needed > available:
        fitting = math.isqrt(max(available - SPARE_BYTES, 0) // BYTES_PER_PAIR) // 100 * 100
        raise InputError(
            f"S_map on {frames:,} frames needs {needed / 1e9:.1f} GB of memory, and "
            f"{available / 1e9:.1f} GB are free. Use at most {fitting:,} frames."
        )

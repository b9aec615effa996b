"""Where along the density of states the surrogate stops being right."""

import time

import numpy as np
from numpy.typing import NDArray

from smapflow.search.walkers import Predictor
from smapflow.surrogate.wang_landau import BinSamples

# In standard deviations of the random mappings' S_map.
TOLERATED_BIAS = 1.0


def timed(predict: Predictor, mappings: NDArray[np.int64]) -> tuple[NDArray[np.float64], float]:
    """The values, and the seconds that each took once the code was warm."""
    predict(mappings[:1])
    start = time.perf_counter()
    return predict(mappings), (time.perf_counter() - start) / (len(mappings) or np.nan)


def trusted_range(
    samples: BinSamples, exact: NDArray[np.float64], random: NDArray[np.float64]
) -> list[float] | None:
    """The unbroken stretch of bins, around the random mappings, whose mean error is tolerable."""
    bins = np.unique(samples.bins)
    if not len(bins):
        return None
    predicted, actual = (
        np.array([each[samples.bins == b].mean() for b in bins])
        for each in (samples.predicted, exact)
    )
    # Three bins together, since a few samples make a noisy mean.
    bias = np.convolve(np.pad(predicted - actual, 1, "edge"), np.ones(3) / 3, "valid")
    is_wrong = np.abs(bias) > TOLERATED_BIAS * random.std()
    centre = np.abs(predicted - random.mean()).argmin()
    trusted = predicted[~is_wrong & (is_wrong.cumsum() == is_wrong.cumsum()[centre])]
    return None if is_wrong[centre] else [trusted.min(), trusted.max()]

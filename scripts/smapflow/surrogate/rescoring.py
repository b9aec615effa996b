"""Where along the density of states the surrogate stops being right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from smapflow.surrogate.wang_landau import BinSamples

# In standard deviations of the random mappings' S_map.
TOLERATED_BIAS = 1.0


def trusted_range(
    samples: BinSamples, exact: NDArray[np.float64], random: NDArray[np.float64]
) -> dict[str, Any]:
    """The unbroken stretch of bins, around the random mappings, whose mean error is tolerable."""
    bins = np.unique(samples.bins)
    if not len(bins):
        return {"trusted_range": None}
    predicted, actual = (
        np.array([each[samples.bins == b].mean() for b in bins])
        for each in (samples.predicted, exact)
    )
    # Three bins together, since a few samples make a noisy mean.
    bias = np.convolve(np.pad(predicted - actual, 1, "edge"), np.ones(3) / 3, "valid")
    is_wrong = np.abs(bias) > TOLERATED_BIAS * random.std()
    centre = np.abs(predicted - random.mean()).argmin()
    trusted = predicted[~is_wrong & (is_wrong.cumsum() == is_wrong.cumsum()[centre])]
    return {"trusted_range": None if is_wrong[centre] else [trusted.min(), trusted.max()]}

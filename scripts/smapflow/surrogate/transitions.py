"""ln g from the moves that were proposed (Wang and Swendsen, J. Stat. Phys. 106, 245, 2002)."""

import numpy as np
from numpy.typing import NDArray

# How much the rough estimate counts, where one proposal in each direction counts a half.
ROUGH_WEIGHT = 1e-3


def ln_g_from_proposals(
    proposals: NDArray[np.float64], totals: NDArray[np.float64], rough: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Up to a constant. Of `totals[i]` swaps from bin i, `proposals[i, j]` led to bin j.

    A swap is as likely as its reverse, so g_i T_ij = g_j T_ji for the shares T of the proposals,
    whatever was accepted. Each pair of bins gives a difference of ln g, and least squares weighs
    them by their counts. The `rough` estimate joins the bins that no pair does.
    """
    is_paired = (proposals > 0) & (proposals.T > 0)
    counts = np.where(is_paired, proposals, 1.0)
    ln_shares = np.log(counts / totals.clip(min=1e-12)[:, None])
    weights = is_paired / (1 / counts + 1 / counts.T)
    misses = (ln_shares.T - ln_shares) - (rough[:, None] - rough)
    laplacian = np.diag(weights.sum(axis=1) + ROUGH_WEIGHT) - weights
    return np.asarray(rough + np.linalg.solve(laplacian, (weights * misses).sum(axis=1)))

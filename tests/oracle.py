"""S_map the slow and obvious way: float64, an SVD per pair, and SciPy's clustering."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.spatial.transform import Rotation

GAS_CONSTANT = 0.008314462618


def rmsd_matrix(coordinates):
    x = np.asarray(coordinates, np.float64)
    x = x - x.mean(axis=1, keepdims=True)
    first, second = np.triu_indices(len(x), 1)
    covariances = np.einsum("isa,jsb->ijab", x, x, optimize=True)[first, second]
    singular = np.linalg.svd(covariances, compute_uv=False)
    singular[:, 2] *= np.sign(np.linalg.det(covariances))
    norms = np.square(x).sum(axis=(1, 2))
    squared = norms[first] + norms[second] - 2 * singular.sum(axis=1)
    return squareform(np.sqrt(np.maximum(squared, 0) / x.shape[1]))


def smap(coordinates, energies, temperature, clusters):
    tree = linkage(squareform(rmsd_matrix(coordinates)), "average")
    return smap_of_tree(tree, energies, temperature, clusters)


def smap_of_tree(tree, energies, temperature, clusters):
    labels = [fcluster(tree, count, "maxclust") for count in clusters]
    halves = [
        sum((label == c).mean() * energies[label == c].var() for c in set(label)) / 2
        for label in labels
    ]
    return np.mean(halves) / (GAS_CONSTANT * temperature**2)


def tumbled(coordinates, rng, spread=20.0):
    """Each frame turned and moved on its own."""
    turns = Rotation.random(len(coordinates), rng=rng).as_matrix()
    return coordinates @ turns + rng.normal(0, spread, (len(coordinates), 1, 3))


def flexible_chain(frames, atoms, rng):
    bonds = rng.normal(size=(frames, atoms, 3))
    return np.cumsum(1.5 * bonds / np.linalg.norm(bonds, axis=2, keepdims=True), axis=1)


def folded_chain(frames, atoms, rng, noise=0.3):
    modes = rng.normal(size=(6, atoms, 3))
    motion = np.tensordot(rng.normal(size=(frames, 6)), modes, 1) + rng.normal(
        size=(frames, atoms, 3)
    )
    return tumbled(2 * flexible_chain(1, atoms, rng) + noise * motion, rng)


def lattice_walks(frames, atoms):
    """Coordinates and energies in whole numbers, so that every machine makes the same bits."""
    rng = np.random.default_rng(0)
    return rng.integers(-9, 10, (frames, atoms, 3)).cumsum(axis=1), rng.integers(200, size=frames)

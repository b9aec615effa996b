"""The distances by which two ensembles are compared. They need no superposition.

A *site* is an atom with its twins. The distance between two sites is the shortest among their
atoms, so it does not matter which twin has which name. The choice of distances is blind to which
frame belongs to which system, and so cannot bias the test.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from smapflow.atoms import Atoms
from smapflow.evidence.comparison.symmetry import twin_groups
from smapflow.frames import evenly_spaced

SAMPLED_FRAMES, CONTACT_FRAMES = 200, 8
SHAPE_PAIRS_PER_SITE, RANDOM_PAIRS_PER_SITE, SEARCHED_NEIGHBOURS = 8, 3, 48
# Å. Bonds, angles and rings vary less. Each force field has its own, and they are no conformation.
LEAST_SPREAD = 0.1
CHUNK_DISTANCES = 500_000
SURROUNDINGS = -1


@dataclass(frozen=True)
class Distances:
    sites: NDArray[np.int64]  # of each atom
    pairs: NDArray[np.int64]  # (distances, 2) sites
    shape_of: NDArray[np.int64]  # the residue whose own shape each tells, or SURROUNDINGS
    typical: NDArray[np.float32]  # Å: the median over both ensembles

    @property
    def first_atoms(self) -> NDArray[np.int64]:
        """An atom of each site."""
        return np.unique(self.sites, return_index=True)[1]

    def moments(self, stretches: Sequence[NDArray[np.float32]]) -> NDArray[np.float64]:
        """(stretches, 2, distances): the mean, and the mean deviation from the typical value."""
        ruler = _Ruler(self.sites, self.pairs)
        moments = np.zeros((len(stretches), 2, len(self.pairs)))
        for (mean, deviation), frames in zip(moments, stretches, strict=True):
            for lengths in ruler.in_chunks(frames):
                mean += lengths.sum(axis=1) / len(frames)
                deviation += np.abs(lengths - self.typical[:, None]).sum(axis=1) / len(frames)
        return moments


def choose_distances(atoms: Atoms, coordinates: NDArray[np.float32]) -> Distances:
    sites, rng = twin_groups(atoms), np.random.default_rng(0)
    sample = coordinates[evenly_spaced(np.arange(len(coordinates)), SAMPLED_FRAMES)]
    residues = atoms.residues[np.unique(sites, return_index=True)[1]]
    shapes = _shape_pairs(sites[atoms.bonds], residues, rng)
    around = _surrounding_pairs(evenly_spaced(sample, CONTACT_FRAMES), sites, residues, rng)
    pairs = np.vstack([*shapes, around])
    shape_of = np.repeat([*range(len(shapes)), SURROUNDINGS], [*map(len, shapes), len(around)])
    lengths = np.hstack(list(_Ruler(sites, pairs).in_chunks(sample)))
    varies = lengths.std(axis=1) > LEAST_SPREAD
    return Distances(sites, pairs[varies], shape_of[varies], np.median(lengths[varies], axis=1))


def _shape_pairs(
    bonds: NDArray[np.int64], residues: NDArray[np.int64], rng: np.random.Generator
) -> list[NDArray[np.int64]]:
    """For each residue, among its sites and those bonded to them, which span its torsions."""
    shapes = []
    for residue in range(residues.max() + 1):
        touching = bonds[(residues[bonds] == residue).any(axis=1)]
        members = np.union1d(np.flatnonzero(residues == residue), touching)
        pairs = members[np.transpose(np.triu_indices(len(members), 1))]
        shapes.append(rng.permutation(pairs)[: SHAPE_PAIRS_PER_SITE * len(members)])
    return shapes


def _surrounding_pairs(
    frames: NDArray[np.float32],
    sites: NDArray[np.int64],
    residues: NDArray[np.int64],
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """From each site to its nearest contact in each frame, and to a few sites anywhere."""
    count = len(residues)
    partners = list(rng.integers(count, size=(RANDOM_PAIRS_PER_SITE, count)))
    for positions in frames:
        centres = np.zeros((count, 3))
        np.add.at(centres, sites, positions / np.bincount(sites)[sites, None])
        near = KDTree(centres).query(centres, range(1, min(SEARCHED_NEIGHBOURS, count) + 1))[1]
        is_contact = np.abs(residues[near] - residues[:, None]) > 1
        partners.append(near[np.arange(count), is_contact.argmax(axis=1)])
    pairs = np.column_stack([np.tile(np.arange(count), len(partners)), np.concatenate(partners)])
    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    return pairs[residues[pairs[:, 0]] != residues[pairs[:, 1]]]


class _Ruler:
    """Measures the distances between pairs of sites."""

    def __init__(self, sites: NDArray[np.int64], pairs: NDArray[np.int64]) -> None:
        members = np.split(np.argsort(sites), np.cumsum(np.bincount(sites))[:-1])
        choices = [list(itertools.product(members[one], members[other])) for one, other in pairs]
        # Layer n has the nth pair of atoms of every distance that has so many.
        counts = np.array([len(each) for each in choices], np.int64)
        self._count, self._layers = len(pairs), []
        for layer in range(counts.max(initial=0)):
            rows = np.flatnonzero(counts > layer)
            self._layers.append((rows, np.array([choices[row][layer] for row in rows]).T))

    def in_chunks(self, frames: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
        """(distances, some frames) in Å."""
        size = CHUNK_DISTANCES // max(self._count, 1) + 1
        for start in range(0, len(frames), size):
            by_atom = np.ascontiguousarray(frames[start : start + size].transpose(1, 2, 0))
            squares = np.full((self._count, by_atom.shape[2]), np.inf, np.float32)
            for rows, (first, second) in self._layers:
                vectors = by_atom[first] - by_atom[second]
                squares[rows] = np.minimum(
                    squares[rows], np.einsum("pxf,pxf->pf", vectors, vectors)
                )
            yield np.sqrt(squares)

"""Mappings that need no search. Where they do as well as the search, it has added little."""

import numpy as np
from numpy.typing import NDArray

from smapflow.atoms import Atoms
from smapflow.frames import evenly_spaced
from smapflow.mappings import MappingSpace
from smapflow.superposing import superposed

MOBILITY_FRAMES = 500


def simple_mappings(
    atoms: Atoms, space: MappingSpace, coordinates: NDArray[np.float32], frames: NDArray[np.int64]
) -> dict[str, NDArray[np.int64]]:
    """The most mobile atoms on these frames, and the charged groups, with `sites` atoms at most."""
    fluctuations = _fluctuations(coordinates[evenly_spaced(frames, MOBILITY_FRAMES)])
    mobile = space.optional[np.argsort(-fluctuations[space.optional])[: space.free_sites]]
    charged = evenly_spaced(np.intersect1d(charged_atoms(atoms), space.optional), space.free_sites)
    chosen = {"mobile": mobile, "charged": charged}
    return {name: space.complete(each) for name, each in chosen.items() if len(each) > 1}


def _fluctuations(frames: NDArray[np.float32]) -> NDArray[np.float64]:
    mean = superposed(frames, frames[0]).mean(axis=0)
    return np.asarray(superposed(frames, mean).var(axis=0).sum(axis=1))


def charged_atoms(atoms: Atoms) -> NDArray[np.int64]:
    """The outer atoms of carboxylates, phosphates, guanidinium groups and amines."""
    ends, partners = np.concatenate([atoms.bonds, atoms.bonds[:, ::-1]]).T
    is_tip = np.bincount(ends, minlength=len(atoms))[ends] == 1
    is_oxygen, is_nitrogen = atoms.elements[ends] == "O", atoms.elements[ends] == "N"

    def on_partner(kind: NDArray[np.bool_]) -> NDArray[np.float64]:
        return np.bincount(partners, kind, len(atoms))[partners]

    acid = is_oxygen & (on_partner(is_tip & is_oxygen) >= 2)
    guanidinium = on_partner(is_tip & is_nitrogen) >= 2
    amine = on_partner(is_oxygen | is_nitrogen) == 1
    return np.unique(ends[is_tip & (acid | is_nitrogen & (guanidinium | amine))])

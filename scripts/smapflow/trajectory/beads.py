"""Coarse-grained models: Martini's, and those with a bead for each Cα."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from MDAnalysis.lib.distances import calc_bonds
from numpy.typing import NDArray

from smapflow.atoms import BACKBONE_BEADS, UNKNOWN_ELEMENT, Atoms
from smapflow.trajectory.chemistry import SALT, VIRTUAL

Sample = tuple[NDArray[np.float32], NDArray[np.float32] | None]

LONGEST_LINK = 6.0  # Å between backbone beads. Their bonds are 3 to 4 Å long, and soft.
_LOOK_BACK = 20  # beads in a residue, among which each finds its partner


def with_beads(system: Atoms) -> Atoms:
    """A coarse-grained system's beads get no element, whatever their names suggest."""
    is_alone, is_alpha = np.bincount(system.residues)[system.residues] == 1, system.names == "CA"
    is_lone_alpha = is_alone & is_alpha & ~np.char.startswith(system.residue_names, "CA")
    is_martini = np.isin(system.names, BACKBONE_BEADS).any()
    is_atomistic = (is_alpha & ~is_alone).any() or np.isin(system.names, ("C4'", "C4*")).any()
    if not is_martini and (is_atomistic or not is_lone_alpha.any()):
        return system
    elements = np.where(is_alone & np.isin(system.elements, SALT), system.elements, UNKNOWN_ELEMENT)
    if is_martini:  # whose Gō models put a virtual site named CA on each backbone bead
        elements[is_alpha & ~np.char.startswith(system.residue_names, "CA")] = VIRTUAL
    return replace(system, elements=elements)


def bead_bonds(beads: Atoms, samples: Sequence[Sample]) -> NDArray[np.int64]:
    """Along the backbone, and from each bead to the nearest before it in its residue.

    A topology's own bonds are no better: they include an elastic network, and miss virtual beads.
    """

    def lengths(pairs: NDArray[np.int64]) -> NDArray[np.float64]:
        each = [calc_bonds(*positions[pairs.T], box=box) for positions, box in samples]
        return np.asarray(np.median(each, axis=0))

    partners, nearest = np.full(len(beads), -1), np.full(len(beads), np.inf)
    for back in range(1, _LOOK_BACK):
        later = back + np.flatnonzero(beads.residues[back:] == beads.residues[:-back])
        distances = lengths(np.column_stack([later - back, later]))
        is_nearer = distances < nearest[later]
        partners[later[is_nearer]] = later[is_nearer] - back
        nearest[later[is_nearer]] = distances[is_nearer]
    inner = np.column_stack([partners, np.arange(len(beads))])[partners >= 0]

    backbone = np.flatnonzero(np.isin(beads.names, (*BACKBONE_BEADS, "CA")))
    links = np.column_stack([backbone[:-1], backbone[1:]])
    first, second = links.T
    is_link = (beads.chains[first] == beads.chains[second]) & (lengths(links) < LONGEST_LINK)
    return np.unique(np.concatenate([inner, links[is_link]]), axis=0)

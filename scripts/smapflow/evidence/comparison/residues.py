"""Pairing the residues of two molecules: chains by sequence, and everything else by name."""

import functools
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from smapflow.atoms import Atoms
from smapflow.evidence.comparison.alignment import align
from smapflow.evidence.comparison.names import atom_name, residue_kind
from smapflow.frames import evenly_spaced

# Identical residues, as a share of the shorter chain.
LEAST_IDENTITY = 0.4
# One file may hold as a single chain what the other holds as two. The rest then pairs up too.
LEAST_IDENTITY_OF_A_REST, SHORTEST_REST = 0.9, 5
LANDMARKS = 200


@dataclass(frozen=True, eq=False)
class Residue:
    kind: str
    chain: str
    atoms: dict[tuple[str, int], int]  # by name, and by how often that name has come before
    centre: NDArray[np.float32]
    is_in_a_chain: bool  # and so is no cap, sugar, ligand or ion


Chain: TypeAlias = list[Residue]
Pairs: TypeAlias = list[tuple[Residue, Residue]]


def residues_of(atoms: Atoms) -> list[Residue]:
    order = np.argsort(atoms.residues, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(atoms.residues[order])) + 1)
    in_chains = atoms.is_amino_acid | atoms.is_nucleotide
    return [_residue(atoms, members, in_chains[members[0]]) for members in groups]


def _residue(atoms: Atoms, members: NDArray[np.int64], is_in_a_chain: bool) -> Residue:
    kind = residue_kind(str(atoms.residue_names[members[0]]))
    names = [atom_name(name, kind) for name in atoms.names[members].tolist()]
    element = str(atoms.elements[members[0]])
    if len(members) == 1 and len(element) == 2:  # an ion has a name in each force field
        kind, names = element, [element]
    seen, named = Counter[str](), {}
    for name, atom in zip(names, members.tolist(), strict=True):
        named[name, seen[name]] = atom
        seen[name] += 1
    centre = atoms.positions[members].mean(axis=0)
    return Residue(kind, str(atoms.chains[members[0]]), named, centre, is_in_a_chain)


def pair_residues(first: list[Residue], second: list[Residue]) -> Pairs:
    pairs = _pair_chains(_chains(first, set()), _chains(second, set()), LEAST_IDENTITY, [])
    while True:
        paired = {residue for pair in pairs for residue in pair}
        ours, theirs = (_chains(each, paired, SHORTEST_REST) for each in (first, second))
        if not (more := _pair_chains(ours, theirs, LEAST_IDENTITY_OF_A_REST, pairs)):
            return pairs + _pair_by_name(first, second, pairs)
        pairs += more


def _chains(residues: list[Residue], paired: set[Residue], shortest: int = 1) -> list[Chain]:
    chains = defaultdict(list)
    for residue in residues:
        if residue.is_in_a_chain and residue not in paired:
            chains[residue.chain].append(residue)
    return [chain for chain in chains.values() if len(chain) >= shortest]


def _pair_chains(first: list[Chain], second: list[Chain], identity: float, known: Pairs) -> Pairs:
    """The best alignments first. Among equal ones, as in a homo-oligomer, the place decides."""
    aligned = functools.cache(align)
    options: dict[tuple[int, int], dict[int, Pairs]] = defaultdict(dict)
    for ours, chain in enumerate(first):
        for theirs, other in enumerate(second):
            found = aligned(*(tuple(residue.kind for residue in each) for each in (chain, other)))
            if found.identical >= identity * min(len(chain), len(other)):
                options[-found.score, ours][theirs] = [(chain[a], other[b]) for a, b in found.pairs]
    pairs: Pairs = []
    partners: dict[int, int] = {}
    for (_, ours), candidates in sorted(options.items()):
        free = [theirs for theirs in candidates if theirs not in partners.values()]
        if free and ours not in partners:
            misfits = [_misfit(candidates[theirs], known + pairs) for theirs in free]
            partners[ours] = free[np.argmin(misfits)]
            pairs += candidates[partners[ours]]
    return pairs


def _pair_by_name(first: list[Residue], second: list[Residue], known: Pairs) -> Pairs:
    """Ligands, ions and caps. Of several copies, those in the same place pair up first."""
    ours, theirs = ([one for one in each if not one.is_in_a_chain] for each in (first, second))
    options = [(one, other) for one in ours for other in theirs if one.kind == other.kind]
    pairs, paired = [], set[Residue]()
    for pair in sorted(options, key=lambda pair: _misfit([pair], known)):
        if paired.isdisjoint(pair):
            pairs.append(pair)
            paired.update(pair)
    return pairs


def _misfit(pairs: Pairs, known: Pairs) -> float:
    """How far the two molecules disagree, in Å, on the distances from `pairs` to those `known`."""
    if not known:
        return 0.0
    new, old = _landmarks(pairs), _landmarks(known)
    return float(np.abs(cdist(new[:, 0], old[:, 0]) - cdist(new[:, 1], old[:, 1])).mean())


def _landmarks(pairs: Pairs) -> NDArray[np.float32]:
    """(some of the pairs, 2, 3)."""
    rows = evenly_spaced(np.arange(len(pairs)), LANDMARKS)
    return np.array([[residue.centre for residue in pairs[row]] for row in rows])

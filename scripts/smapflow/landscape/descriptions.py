"""What each state looks like, and what sets it apart."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from smapflow.atoms import BACKBONE, UNKNOWN_ELEMENT, Atoms
from smapflow.landscape.features import torsions
from smapflow.landscape.skeleton import Torsion, quartets, skeleton_of
from smapflow.landscape.states import States

DESCRIBED_FRAMES, LISTED = 100, 3
ATOM_CONTACT, BEAD_CONTACT = 4.5, 6.0  # Å
LEAST_SEPARATION = 3  # residues along a chain: nearer ones always touch
# Between the mean unit vectors of a torsion: 0.7 is a turn of 40° where both are sharp.
LEAST_TURN, LEAST_CONTACT_CHANGE = 0.7, 0.5
ANGSTROMS_PER_NM = 10


@dataclass(frozen=True)
class Difference:
    """A torsion's mean in degrees, or the share of frames with a contact. States count from 1."""

    state: int
    kind: str
    feature: str
    value: float
    other_state: int
    other_value: float


def shape_columns(
    states: States, atoms: Atoms, coordinates: NDArray[np.float32]
) -> dict[str, list[Any]]:
    """Each state's size and, if there is a protein, its secondary structure."""
    amino_acids, radii, codes = skeleton_of(atoms).amino_acids, [], []
    for sample in _samples(states, coordinates):
        radii.append(round(float(np.sqrt(sample.var(axis=1).sum(axis=1)).mean()), 2))
        codes += [_dssp(atoms, amino_acids, sample)] if len(amino_acids) else []
    if not codes:
        return {"radius_of_gyration": radii}
    return {
        "radius_of_gyration": radii,
        "helix": [round(float((each == "H").mean()), 3) for each in codes],
        "strand": [round(float((each == "E").mean()), 3) for each in codes],
        "secondary_structure": ["".join(map(mode, each.T.tolist())) for each in codes],
    }


def difference_table(
    states: States, atoms: Atoms, coordinates: NDArray[np.float32]
) -> dict[str, list[Any]]:
    """Each state against the most populated one, and that one against the next."""
    rows: list[Difference] = []
    if len(states) > 1:
        angles = skeleton_of(atoms).torsions
        directions, contacts = [], []
        for sample in _samples(states, coordinates):
            cosines, sines = np.split(torsions(quartets(angles))(sample).mean(axis=0), 2)
            directions.append(cosines + 1j * sines)
            contacts.append(_contact_shares(atoms, sample))
        for state in range(len(states)):
            other = int(state == 0)
            found = (
                *_turned(angles, directions[state], directions[other]),
                *_changed(atoms, contacts[state], contacts[other]),
            )
            rows += [
                Difference(state + 1, kind, name, here, other + 1, there)
                for kind, name, here, there in found
            ]
    return {field.name: [getattr(row, field.name) for row in rows] for field in fields(Difference)}


def _samples(states: States, coordinates: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    return (coordinates[states.frames_of(state, DESCRIBED_FRAMES)] for state in range(len(states)))


def _dssp(
    atoms: Atoms, amino_acids: NDArray[np.int64], sample: NDArray[np.float32]
) -> NDArray[np.str_]:
    """(frames, amino acids): H for a helix, E for a strand, and C for the rest."""
    import mdtraj

    kept = np.flatnonzero(np.isin(atoms.residues, amino_acids) & np.isin(atoms.names, BACKBONE))
    topology = mdtraj.Topology()
    chains = {name: topology.add_chain() for name in dict.fromkeys(atoms.chains[kept])}
    residues: dict[int, Any] = {}
    for atom in kept:
        name, number = str(atoms.names[atom]), atoms.residues[atom]
        if number not in residues:
            chain = chains[atoms.chains[atom]]
            residues[number] = topology.add_residue(str(atoms.residue_names[atom]), chain)
        topology.add_atom(name, mdtraj.element.get_by_symbol(name[0]), residues[number])
    codes = mdtraj.compute_dssp(mdtraj.Trajectory(sample[:, kept] / ANGSTROMS_PER_NM, topology))
    return np.where(codes == "NA", "C", codes)


def _contact_shares(atoms: Atoms, sample: NDArray[np.float32]) -> dict[tuple[int, int], float]:
    """For each two residues that touch, named by their first atoms, the share of the frames."""
    reach = BEAD_CONTACT if (atoms.elements == UNKNOWN_ELEMENT).all() else ATOM_CONTACT
    _, firsts, residues = np.unique(atoms.residues, return_index=True, return_inverse=True)
    is_linked = atoms.is_polymer | (len(atoms.bonds) == 0)
    counts: Counter[int] = Counter()
    for positions in sample:
        touching = KDTree(positions).query_pairs(reach, output_type="ndarray").T
        first, second = residues[touching]
        in_one_chain = np.equal(*atoms.chains[touching]) & is_linked[touching].all(axis=0)
        apart = np.abs(first - second) >= np.where(in_one_chain, LEAST_SEPARATION, 1)
        counts.update(np.unique((firsts[first] * len(atoms) + firsts[second])[apart]).tolist())
    return {divmod(couple, len(atoms)): count / len(sample) for couple, count in counts.items()}


def _turned(
    angles: list[Torsion], here: NDArray[np.complexfloating], there: NDArray[np.complexfloating]
) -> Iterator[tuple[str, str, float, float]]:
    turns = np.abs(here - there)
    for each in np.argsort(-turns)[:LISTED]:
        if turns[each] > LEAST_TURN:
            first, second = np.angle([here[each], there[each]], deg=True).round().tolist()
            yield "torsion", angles[each].name, first, second


def _changed(
    atoms: Atoms, here: dict[tuple[int, int], float], there: dict[tuple[int, int], float]
) -> Iterator[tuple[str, str, float, float]]:
    shares = {each: (here.get(each, 0.0), there.get(each, 0.0)) for each in sorted(here | there)}
    for couple in sorted(shares, key=lambda each: -np.ptp(shares[each]))[:LISTED]:
        if np.ptp(shares[couple]) > LEAST_CONTACT_CHANGE:
            first, second = np.round(shares[couple], 2).tolist()
            yield "contact", "–".join(map(atoms.residue_label, couple)), first, second

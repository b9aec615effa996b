"""Which atoms of two systems are partners."""

import dataclasses
import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smapflow import InputError
from smapflow.atoms import Atoms, unnamed_atoms
from smapflow.evidence.comparison import alignment
from smapflow.evidence.comparison.matching import match
from smapflow.evidence.comparison.names import residue_kind
from smapflow.evidence.comparison.pair import Pair
from smapflow.evidence.comparison.symmetry import twin_groups
from smapflow.trajectory.prepare import prepare_structure


@pytest.fixture
def atoms(chignolin):
    return chignolin[0]  # GYDPETGTWG


def joined(*parts):
    """Each part as a chain of its own."""
    pieces, atoms, residues = [], 0, 0
    for chain, part in zip("ABCDEFGH", parts, strict=False):
        numbers = np.unique(part.residues, return_inverse=True)[1] + residues
        moved = {"bonds": part.bonds + atoms, "residues": numbers}
        pieces.append(vars(part) | moved | {"chains": np.full(len(part), chain)})
        atoms, residues = atoms + len(part), numbers.max() + 1
    return Atoms(**{key: np.concatenate([each[key] for each in pieces]) for key in pieces[0]})


def moved(atoms, shift):
    return dataclasses.replace(atoms, positions=atoms.positions + np.float32(shift))


def renamed(atoms, where, **new):
    changes = {key: np.where(where, value, getattr(atoms, key)) for key, value in new.items()}
    return dataclasses.replace(atoms, **changes)


def ion(residue, element, position):
    alone = unnamed_atoms(np.float32([position]), np.array([residue]), np.array([False]))
    return renamed(alone, True, residue_names=residue, elements=element)


def pairs_like_places(first, second):
    """The number of matched atoms, each of which lies where its partner does."""
    ours, theirs = match(first, second).atoms
    assert np.array_equal(first.positions[ours], second.positions[theirs])
    return len(ours)


def without_partner(first, second):
    table = Pair(["a", "b"], [first, second], match(first, second)).unmatched_table()
    return {
        ":".join(row) for row in zip(table["system"], table["residue"], table["name"], strict=True)
    }


@given(st.text("AGS", min_size=1, max_size=14), st.text("AGS", min_size=1, max_size=14))
def test_the_alignment_is_the_best_of_all(first, second):
    def gap(length):
        return length and alignment.GAP_OPENING + alignment.GAP_STEP * length

    def gain(i, j):
        return alignment.SAME if first[i] == second[j] else alignment.OTHER

    @functools.cache
    def best(i, j):
        if not (i and j):
            return 0
        gaps = [best(k, j) - gap(i - k) for k in range(i)]
        gaps += [best(i, k) - gap(j - k) for k in range(j)]
        return max(best(i - 1, j - 1) + gain(i - 1, j - 1), *gaps)

    ends = [(len(first), j) for j in range(len(second) + 1)]
    ends += [(i, len(second)) for i in range(len(first))]
    assert alignment.align(tuple(first), tuple(second)).score == max(best(*end) for end in ends)


def test_a_loop_and_a_tag_are_stepped_over():
    first, second = "MKTAYIAKQRGSGSQISFVKSHF", "HHHMKTAWIAKQRQISFVKSHA"
    pairs = alignment.align(tuple(first), tuple(second)).pairs
    assert "".join(first[place] for place in pairs[:, 0]) == first.replace("GSGS", "")
    assert "".join(second[place] for place in pairs[:, 1]) == second[3:]


@pytest.mark.parametrize(
    "spellings",
    [
        "ASP NASP CASP ASH ASPH",
        "HIS HIE HSD HISE NHIP",
        "CYS CYX CYS2 CCYS",
        "A RA5 DA3 ADE",
        "NAG",
    ],
)
def test_force_fields_spell_one_residue(spellings):
    assert set(map(residue_kind, spellings.split())) == {spellings.split()[0]}


def test_twins_are_the_symmetric_atoms(atoms):
    groups = twin_groups(atoms)
    twins = atoms.names[np.bincount(groups)[groups] > 1]
    assert sorted(twins) == ["CD1", "CD2", "CE1", "CE2", "O", "OD1", "OD2", "OE1", "OE2", "OXT"]


def test_order_numbering_and_spelling_do_not_matter(atoms):
    other = renamed(atoms, atoms.residues == 0, residue_names="NGLY")
    other = renamed(other, atoms.names == "OXT", names="OC2")
    other = renamed(other, (atoms.residues == 9) & (atoms.names == "O"), names="OC1")
    other = renamed(other, True, residue_numbers=atoms.residue_numbers + 100, chains="Z")
    order = np.lexsort([np.random.default_rng(0).random(len(atoms)), atoms.residues])
    assert pairs_like_places(atoms, other.subset(order)) == len(atoms)


def test_a_mutant_pairs_on_common_atoms_but_not_on_half_of_a_pair_of_twins(atoms):
    mutant = renamed(atoms, atoms.residues == 2, residue_names="ASN")
    mutant = renamed(mutant, atoms.names == "OD2", names="ND2", elements="N")
    mutant = mutant.subset(atoms.residues > 0)
    lost = {"a:1:N", "a:1:CA", "a:1:C", "a:1:O"}
    assert without_partner(atoms, mutant) == lost | {"a:3:OD1", "a:3:OD2", "b:3:OD1", "b:3:ND2"}
    assert pairs_like_places(atoms, mutant) == len(atoms) - 6


def test_like_chains_and_ions_pair_by_their_places(atoms):
    a, b, c = (moved(atoms, shift) for shift in ([0, 0, 0], [20, 0, 0], [0, 45, 0]))
    here, there = [5, 0, 9], [0, 40, 9]
    first = joined(a, b, c, ion("CA", "Ca", here), ion("CA", "Ca", there))
    second = joined(a, c, b, ion("CAL", "Ca", there), ion("CAL", "Ca", here), ion("ZN", "Zn", here))
    assert pairs_like_places(first, second) == len(first)
    assert without_partner(first, second) == {"b:1:ZN"}


def test_unlike_chains_pair_by_sequence_however_they_are_labelled(atoms):
    names = np.array(["ALA", "LYS", "SER", "MET", "VAL", "ARG", "PHE", "ASN", "GLN", "HIS"])
    other = renamed(moved(atoms, 30), True, residue_names=names[atoms.residues])
    both, swapped = joined(atoms, other), joined(other, atoms)
    assert pairs_like_places(both, swapped) == len(both)
    assert pairs_like_places(both, renamed(swapped, True, chains="A")) == len(both)
    with pytest.raises(InputError, match="sequences do not align"):
        match(atoms, other)


def test_bare_coordinates_pair_by_order(atoms):
    bare = unnamed_atoms(atoms.positions, np.full(len(atoms), "X"), np.zeros(len(atoms), bool))
    assert pairs_like_places(bare, bare) == len(atoms)
    with pytest.raises(InputError, match="matched by order"):
        match(bare, atoms.subset(np.arange(9)))


def heavy_atoms(path):
    whole = prepare_structure(path).protein
    return whole.subset(whole.is_heavy)


def test_methyls_named_the_other_way_round_pair_by_geometry(reference):
    atoms = heavy_atoms(reference / "pentapeptide" / "wlall.pdb")
    is_leucine = atoms.residue_names == "LEU"
    other = renamed(atoms, is_leucine & (atoms.names == "CD1"), names="CD2")
    other = renamed(other, is_leucine & (atoms.names == "CD2"), names="CD1")
    assert pairs_like_places(atoms, other) == len(atoms)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("trpcage_solvated/protein.gro", "trpcage_opls/system.tpr"),
        ("adenylate_kinase/4ake.pdb", "adenylate_kinase/frame_4ake_125ns.gro"),
        ("tamapin/6d93.gro", "tamapin/6d93_nmr_models.pdb"),
        ("rna/sample1.pdb", "rna/sample1.pdb"),
    ],
)
def test_every_atom_of_real_files_finds_its_partner(reference, first, second):
    assert not without_partner(heavy_atoms(reference / first), heavy_atoms(reference / second))

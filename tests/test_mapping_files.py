"""Files of mappings and labels name the atoms and rows that their author meant, or are refused."""

import dataclasses
import gzip

import numpy as np
import pytest

from smapflow import InputError
from smapflow.files.mapping_files import index_group, index_list, read_mappings
from smapflow.surrogate.labels import labels_from_files
from smapflow.trajectory.selection import mapping_space, mappings_to_compare

BEST = np.array([0, 1, 9, 30])


@pytest.fixture
def protein(chignolin):
    return chignolin[0]


@pytest.fixture
def without_hydrogens(protein):
    """The same protein from a file of heavy atoms, in which every atom number is a valid one."""
    return dataclasses.replace(protein, topology_indices=np.arange(len(protein)))


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n1,5,9\n2,6,10\n", "first row counts up from 0"),
        ("1 2 3\n1 5 9\n", "first row counts up from 1"),
        (",0,1,2\n0,3,5,9\n1,4,6,10\n", "mapping 2 has 4 atoms"),
        (",a,b,c\n0,3,5,9\n1,4,6,10\n", "first column numbers the rows"),
        ("0,3,5,9\n1,7,8,10\n2,4,6,11\n", "first column counts up from 0"),
        ("best 1 5 9\n2 6 10\n", "line 1: 'best'"),
        ("my best mapping 1 5 9\n2 6 10\n", "line 1: 'my'"),
        ("1 5 9 my best mapping\n2 6 10\n", "line 1: 'my'"),
        ("best 1\n5\n9\n", "line 1: 'best'"),
        ("0\n5\n9\n", "first number, 0, could be a header"),
        ("3\n1\n5\n9\n", "first number, 3, could be a header"),
        ("24\n1\n5\n9\n12\n", "first number, 24, could be a header"),
    ],
)
def test_a_doubtful_first_row_or_column_is_refused(saved, protein, text, message):
    with pytest.raises(InputError, match=rf"m\.csv.*{message}"):
        read_mappings(saved("m.csv", text), protein)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("0\n5\n9\n", [[0, 5, 9]]),
        ("0 1 2\n", [[0, 1, 2]]),
        ("0 1 2\n3 4 5\n", [[0, 1, 2], [3, 4, 5]]),
        ("Mapping 1\n1 5 9\n", [[1, 5, 9]]),
        ("a,b,c\n1,5,9\n2,6,10\n3,7,11\n", [[1, 5, 9], [2, 6, 10], [3, 7, 11]]),
    ],
)
def test_mappings_that_merely_resemble_a_header_are_read(saved, protein, text, rows):
    assert read_mappings(saved("m.txt", text), protein).tolist() == rows


@pytest.mark.parametrize("name", ["m.ndx", "m.NDX", "m.txt"])
def test_an_index_group_is_known_whatever_its_ending(saved, protein, name):
    path = saved(name, "; by hand\n[ r_1_&_2 ]\n   1 ; the first\n   5\n")
    assert read_mappings(path, protein).tolist() == [[0, 1]]


def test_a_packed_index_group(tmp_path, protein):
    (tmp_path / "m.ndx.gz").write_bytes(gzip.compress(index_group(BEST, protein).encode()))
    assert read_mappings(tmp_path / "m.ndx.gz", protein).tolist() == [BEST.tolist()]


def test_our_index_group_refuses_another_numbering(saved, protein, without_hydrogens):
    with pytest.raises(InputError, match=r"best\.ndx was written for another.*not GLY1:CA"):
        read_mappings(saved("best.ndx", index_group(BEST, protein)), without_hydrogens)


def test_our_index_group_fits_the_protein_under_another_chain_name(saved, protein):
    renamed = dataclasses.replace(protein, chains=np.full(len(protein), "Z"))
    path = saved("best.ndx", index_group(BEST, protein))
    assert read_mappings(path, renamed).tolist() == [BEST.tolist()]


def test_a_standard_group_must_hold_the_atoms_of_its_name(saved, protein, without_hydrogens):
    carbons = np.flatnonzero(protein.names == "CA")[:4]
    path = saved("ca.ndx", "[ C-alpha ]\n" + index_list(protein.topology_indices[carbons] + 1))
    assert read_mappings(path, protein).tolist() == [carbons.tolist()]
    with pytest.raises(InputError, match=r"another topology.*not a C-alpha atom"):
        read_mappings(path, without_hydrogens)


@pytest.mark.parametrize("name", ["best.txt", "best.ndx"])
def test_bare_numbers_are_checked_against_their_structure(saved, without_hydrogens, name):
    protein = without_hydrogens
    saved("best.pdb", protein.subset(BEST).pdb())
    texts = {"best.txt": index_list(BEST), "best.ndx": "[ mapping ]\n" + index_list(BEST + 1)}
    path = saved(name, texts[name])
    assert read_mappings(path, protein).tolist() == [BEST.tolist()]
    reordered = dataclasses.replace(protein, names=np.roll(protein.names, 1))
    with pytest.raises(InputError, match=r"another topology.*best\.pdb"):
        read_mappings(path, reordered)


def test_our_list_is_read_even_if_it_starts_with_its_count(saved, protein):
    atoms = np.array([3, 5, 9, 20])
    saved("best.pdb", protein.subset(atoms).pdb())
    assert read_mappings(saved("best.txt", index_list(atoms)), protein).tolist() == [[3, 5, 9, 20]]


@pytest.fixture
def labels(saved, protein):
    mappings, values = saved("m.txt", "4 9\n2 7\n3 8\n"), saved("v.txt", "1.5\n2.5\n0.5\n")
    return lambda **settings: labels_from_files(protein, mappings, values, **settings)


@pytest.mark.parametrize("rows", [[1, 3], [3, 4], [2, 1]])
def test_optimised_rows_must_be_in_the_file(labels, rows):
    assert list(labels(optimised=[1, 2]).kinds) == ["random", "optimised", "optimised"]
    with pytest.raises(InputError, match=r"m\.txt, which count from 0 to 2"):
        labels(optimised=rows)


def test_runs_are_whole_numbers(labels, saved):
    assert list(labels(runs=saved("r.txt", "-1\n2.0\n2\n")).runs) == [-1, 2, 2]
    with pytest.raises(InputError, match=r"r\.txt: value 2 is 1\.5"):
        labels(runs=saved("r.txt", "1.0\n1.5\n2.0\n"))


@pytest.fixture
def compare(saved, protein):
    """The compared mappings for some names, of which `mine` has two rows."""
    selections = {"mine": saved("mine.txt", "4 9\n2 7\n")}
    space = mapping_space(protein, None, None, None)
    return lambda names: mappings_to_compare(
        protein, space, {name: selections.get(name, "name CB") for name in names}
    )


@pytest.mark.parametrize(
    "name", ["calpha", "Backbone", "random", "OPTIMISED", "guided", "mobile", "charged"]
)
def test_a_built_in_name_cannot_be_replaced(compare, name):
    with pytest.raises(InputError, match=f"'{name}', which belongs to a built-in"):
        compare([name])


@pytest.mark.parametrize("names", [["mine", "Mine_1"], ["mine_2", "mine"], ["cb", "CB"]])
def test_compared_rows_cannot_share_a_name(compare, names):
    with pytest.raises(InputError, match=f"belongs to the entry '{names[0]}'"):
        compare(names)


def test_each_row_of_a_compared_file_is_numbered(compare):
    assert list(compare(["mine", "mine_3"])) == ["calpha", "backbone", "mine_1", "mine_2", "mine_3"]

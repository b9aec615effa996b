"""Energy, mapping and label files as people save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smapflow import InputError
from smapflow.files.mapping_files import index_group, read_mappings
from smapflow.files.text_tables import read_column
from smapflow.trajectory.energy_files import read_energies

VALUES = [-1503.25, -331.5, 12.0]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="values.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    "text",
    [
        "-1503.25\n-331.5\n12\n",
        "\ufeff-1503.25\r\n\r\n-331.5 # odd\r\n+1.2E1",
        "-1503,25\n-331,5\n12,0\n",
        "Run 3, second try\n\nEnergy\n\u22121503,25\n\u2212331,5\n12\n",
        "1,-1503.25\n2,-331.5\n3,12\n",
        "frame energy\n0 -1503.25\n1 -331.5\n2 12\n",
        "My run;;\n;;\nStep;Kinetic;Potential\n1;5,5;-1.503,25\n2;6,5;-331,5\n;;\n3;7;12\n",
        '"Step","Energy"\n"1","-1,503.25"\n"2","-331.5"\n"3","12"\n',
        "step\tU\t\n1\t-1503.25\t\n2\t-331.5\t\n3\t1.2D+01\t\n",
        "run,U\nfirst,-1503.25\nfirst,-331.5\nlast,12\n",
        ",energy\n0,-1503.25\n1,-331.5\n2,12.0\n",
        "step,U\n1,-1503.25\nstep,U\n2,-331.5\n3,12\n",
        "Énergie\n-1503.25\n-331.5\n12\n".encode("cp1252"),
    ],
)
def test_every_spelling_gives_the_same_energies(saved, text):
    assert list(read_energies(saved(text), "kJ/mol").values) == VALUES


@given(
    st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=6),
    st.sampled_from([",", ";", "\t", " ", ", "]),
    st.booleans(),
)
def test_tables_survive_a_round_trip(tmp_path_factory, values, separator, decimal_commas):
    path = tmp_path_factory.mktemp("table") / "values.csv"
    cells = [
        f"{value:.4f}".replace(".", "," if decimal_commas and "," not in separator else ".")
        for value in values
    ]
    path.write_text(
        f"step{separator}U\n" + "".join(f"{n}{separator}{cell}\n" for n, cell in enumerate(cells))
    )
    assert read_energies(str(path), "kJ/mol").values == pytest.approx(values, abs=1e-4)


def test_a_comma_in_the_header_does_not_split_decimal_commas(saved):
    series = read_energies(saved("Potential energy, kJ/mol\n-5,25\n-7,5\n-6,75\n"))
    assert list(series.values) == [-5.25, -7.5, -6.75]


def test_the_header_gives_unit_and_time(saved):
    series = read_energies(saved("Time (ns)  Potential (kcal/mol)  T (K)\n0.1 1 300\n0.2 2 301\n"))
    assert list(series.values) == [4.184, 8.368]
    assert list(series.stamps) == [100, 200]


@pytest.mark.parametrize(
    ("text", "unit", "message"),
    [
        ("1\n2\n", None, "does not state its unit"),
        ("E (kcal/mol)\n1\n", "kJ/mol", "is in kcal/mol, but the config says kJ/mol"),
        ("step,Coulomb,LJ\n1,-5.5,3\n2,-6.5,2\n", "kJ/mol", "'Coulomb', 'LJ'"),
        ("1\nnan\n3\n", "kJ/mol", "energy 2 of 3 is missing or NaN"),
        ("NA\n2\n3\n", "kJ/mol", "energy 1 of 3 is missing or NaN"),
        ("1;5\n2;\n3;6\n", "kJ/mol", "energy 2 of 3 is missing or NaN"),
        ("1 2\n3\n", "kJ/mol", "line 2: 1 values"),
        ("-1,503\n-2,331\n", "kJ/mol", "decimals or thousands"),
        ("Time (ps),U\n1,2.5\n,3.5\n", "kJ/mol", "missing time"),
        ("1,NaN\n2,NaN\n3,NaN\n", "kJ/mol", "which column"),
        ("1,300.5,(5.5)\n2,301.5,(6.5)\n", "kJ/mol", "which column"),
        ("-1 503,25\n-1 331,5\n-1 12,5\n", "kJ/mol", "which column"),
        ("", "kJ/mol", "no row of numbers"),
        ("1\n2\n".encode("utf-16"), "kJ/mol", "not UTF-8"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(saved, text, unit, message):
    with pytest.raises(InputError, match=rf"values\.txt.*{message}"):
        read_energies(saved(text), unit)


@pytest.mark.parametrize(
    ("name", "columns", "count", "first", "second_stamp"),
    [
        ("amber.mdout", None, 100, -268.1654 * 4.184, 13.0),
        ("amber.mdout", ["1-4 NB", "BOND"], 100, (40.875 + 38.1638) * 4.184, 13.0),
        ("namd.log", None, None, -14008.4789 * 4.184, 0.002),
        ("gromacs_2legends.xvg", [2, "LJ-SR:Protein-JZ4"], None, -105.444572 - 194.945053, 10.0),
        ("openmm.csv", None, None, -322690.1797539876, None),
    ],
)
def test_the_files_of_real_engines(reference, name, columns, count, first, second_stamp):
    series = read_energies(str(reference / "energy_files" / name), columns=columns)
    assert series.values[0] == pytest.approx(first)
    assert count in (None, len(series.values))
    assert (
        series.stamps is None
        if second_stamp is None
        else series.stamps[1] == pytest.approx(second_stamp)
    )


def test_an_xvg_of_several_terms_lists_them(reference):
    with pytest.raises(
        InputError, match="'Coul-SR:2S29-2S29', 'LJ-SR:2S29-2S29', 'Coul-SR:2S29-SOL'"
    ):
        read_energies(str(reference / "energy_files" / "gromacs_4legends.xvg"))


def test_labels_may_have_a_row_counter(saved):
    assert list(read_column(saved("row,value\r\n0,1.5\r\n1,2.5\r\n"))) == [1.5, 2.5]


@pytest.mark.parametrize(
    "text",
    [
        "1 5 9",
        "9\n1\n5\n",
        "# mine\r\n1, 5, 9, # three\r\n",
        "[1, 5, 9]",
        "atom\n1.0\n5.0\n9.000000000000000000e+00\n",
        "1;5;9;;\n",
    ],
)
def test_every_spelling_gives_the_same_mapping(saved, chignolin, text):
    assert read_mappings(saved(text), chignolin[0]).tolist() == [[1, 5, 9]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 77", "no atom 77"),
        ("1 2 2", "twice"),
        ("1 2 3\n4 5", "mapping 2 has 2 atoms"),
        ("1 2.5", "not an atom index"),
        ("#DIV/0!,2,3\n4,5,6", "line 1"),
        ("x1 2 3\n4 5 6", "line 1"),
        ("1 2\n3 x", "line 2"),
    ],
)
def test_bad_mapping_files_are_refused(saved, chignolin, text, message):
    with pytest.raises(InputError, match=rf"values\.txt.*{message}"):
        read_mappings(saved(text), chignolin[0])


def test_an_index_group_counts_all_atoms_from_one(saved, chignolin):
    protein = chignolin[0]
    group = index_group(np.array([0, 1, 76]), protein)
    uncommented = [line for line in group.splitlines() if not line.startswith(";")]
    assert uncommented == ["[ mapping ]", "1 5 138"]
    assert group.partition("]")[2].split() == ["1", "5", "138"]
    assert read_mappings(saved(group, "m.ndx"), protein).tolist() == [[0, 1, 76]]


@pytest.mark.parametrize("row", ["2.0 -3.5x", "2.0x -3.5"])
def test_a_spoilt_cell_of_an_xvg_is_named_by_its_line(saved, row):
    header = '@ xaxis label "Time (ps)"\n@ s0 legend "Potential"\n'
    with pytest.raises(InputError, match=r"line 5: .*x' is not a number"):
        read_energies(saved(f"{header}0.0 -1.5\n1.0 -2.5\n{row}\n3.0 -4.5\n", "a.xvg"), "kJ/mol")

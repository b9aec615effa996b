"""What is taken as a row, a header or a number in a text table."""

import bz2
import gzip
import lzma

import numpy as np
import pytest

from smapflow import InputError
from smapflow.files.text_tables import read_column, read_numbers


@pytest.fixture
def table(tmp_path):
    def save(text):
        (tmp_path / "table.txt").write_text(text, encoding="utf-8")
        return tmp_path / "table.txt"

    return save


@pytest.mark.parametrize(("ending", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_packed_files_open_unless_cut_off(tmp_path, ending, packer):
    path, packed = tmp_path / f"u.csv.{ending}", packer.compress(b"U\r\n-1.5\r\n2.5\r\n")
    path.write_bytes(packed)
    assert list(read_column(path)) == [-1.5, 2.5]
    path.write_bytes(packed[:-9])
    with pytest.raises(InputError, match=rf"u\.csv\.{ending} cannot be read"):
        read_column(path)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_text_in_unused_columns_does_not_matter(table, separator):
    text = '#"Progress (%)"|"U"|"Speed"|"Left"\n10.0%|-32.5|0|--\n20.0%|-13.25|***|1:02:03\n'
    log = read_numbers(table(text.replace("|", separator)))
    assert log.names == ["Progress (%)", "U", "Speed", "Left"]
    assert list(log.column(1)) == [-32.5, -13.25]
    with pytest.raises(InputError, match=r"line 3: '\*\*\*' is not a number"):
        log.column(2)


@pytest.mark.parametrize("name", ["run.log", "run.log.gz"])
def test_an_openmm_log_with_progress(reference, name):
    log = read_numbers(reference / "field" / "openmm_log_progress" / name)
    assert log.column(log.names.index("Potential Energy (kJ/mole)"))[1] == -13.7404430602816


@pytest.mark.parametrize(
    "header",
    [
        "#! FIELDS time d1\n",
        "#! FIELDS time d1\n#! SET min_d1 -pi\n#! SET max_d1 pi\n",
        "time d1\n# the second try\n",
    ],
)
def test_the_header_is_found_among_comments(table, header):
    colvar = read_numbers(table(f"{header} 0.0 1.5\n{header} 1.0 2.5\n"))
    assert colvar.names == ["time", "d1"]
    assert colvar.values.tolist() == [[0, 1.5], [1, 2.5]]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("run1,5\nrun2,7\n", [5, 7]),
        ("wild type,first run,-503.2\nwild type,second run,-7\n", [-503.2, -7]),
        ("run1 -503,25\nrun2 -7,5\n", [-503.25, -7.5]),
        ("2024-01-01 12:00,5.5\n2024-01-01 12:05,4.5\n", [5.5, 4.5]),
        ("Run 3\n0.5\n12\n", [0.5, 12]),
        ("Run 3\n0 -503.2\n1 -504.0\n", [-503.2, -504]),
        ("Temperature,300\nstep,U\n0,-503.2\n1,-504.0\n", [-503.2, -504]),
        ("My run at 300 K\nfirst 0.5\nlast 12\n", [0.5, 12]),
        ("Replica 2, 300 K\n0,0.5\n1,12\n", [0.5, 12]),
        ("0.5\n12\n# Total 12.5\n", [0.5, 12]),
        ("6d93\n0.5\n12\n", [0.5, 12]),
        ("0\n0.25\n0\n0.75\n", [0, 0.25, 0, 0.75]),
        ("0.0\n0.25\n0.75\n", [0, 0.25, 0.75]),
        ("S_map, kJ/mol/K\n5,25\n7,5\n10,75\n", [5.25, 7.5, 10.75]),
    ],
)
def test_the_first_row_is_kept_and_a_title_is_not(table, text, values):
    assert list(read_column(table(text))) == values


@pytest.mark.parametrize(
    "first_lines",
    [
        "0\n-503.2\n-504.0",
        "0\n0.25\n0.75",
        "2024\n15.5\n16\n17.5",
        "2\n-503\n-504",
        "0,1\n10,-503.2\n20,-504.0",
        ",0\n0,-503.2\n1,-504.0",
        "step,300\n0,-503.2\n1,-504.0",
        "Run 3\nfirst -503.2\nlast -504.5",
        "run1,5\n7.5\n8.5",
        "run1,-503.2\n-504.5\n-505.5",
        "-503.2*\n-504.5\n-505.5",
    ],
)
def test_a_doubtful_first_row_is_refused(table, first_lines):
    with pytest.raises(InputError, match=r"table\.txt.*line 1\b.*with #"):
        read_column(table(first_lines))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# U\n1\n\n2x\n3\n", "line 4: '2x' is not a number"),
        ("a,5.5\nb,6.5\nTotal,12.0\n", "line 3 sums up the other rows"),
        ("inf\n5.5\n6.5\n", "value 1 is missing or not finite"),
        ("step,U\n1,(5.5)\n2,(6.5)\n", r"line 2: '\(5.5\)' is not a number"),
        ("1;5,5\n2;6,25\n3;1.503\n", "line 3: '1.503' is not a number like -12,5"),
        ("1,5.5,a\n2,6.5,b\n3,7\n", "line 3: 2 values, where line 1 has 3"),
        ('1,5.5\n2,"6.5\n3,7.5\n', "line 2: a quotation mark"),
    ],
)
def test_a_spoilt_line_is_named(table, text, message):
    with pytest.raises(InputError, match=message):
        read_column(table(text))


def test_a_long_table_is_read_to_the_last_digit(table):
    values = np.random.default_rng(0).normal(-1500, 50, 5000).tolist()
    text = "".join(f"{step},{value!r}\n" for step, value in enumerate(values))
    assert read_column(table(text)).tolist() == values

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from towerwatch.errors import InputError
from towerwatch.tables.layout import read_table
from towerwatch.tables.numbers import Numbers
from towerwatch.tables.text import as_text


def table(folder, text):
    path = folder / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, "table", lambda cells: "a" in cells)


def refuse(fault):
    raise InputError(fault)


def numbers(folder, text, on_fault=refuse):
    return np.concatenate(list(Numbers(table(folder, text), [0, 1], on_fault))).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,2\n-3,4000\n",
        "a,b\r\n1.5,2\r\n-3,4e3",
        "a,b\r1.5,2\r-3,4000\r",
        "\ufeffa;b;\n1,5;2;\n-3;4000;\n",
        'a,b\n"1,5","2"\n"-3","4000"\n',
        "a\tb\n1.5\t2\n-3\t4000\n",
        "a | b\n1.5 | 2\n-3 | 4000\n",
        "a   b\n 1.5  2\n-3   4000\n",
        "# a b\n1.5 2\n-3 4000\n",
        "sep=;\na;b\n1.5;2\n-3;4000\n",
        "Night shift, desk 4\n\na\n,,\n a , b \n\n1.5, 2\n,\n# pause\na,b\n-3,4000\n\n\n",
        "1.5,2\n-3,4000\n",
        "1.5,2,\n-3,4000,\n",
        "a,b\n(s),uV\n1.5,2\n-3,4000\n",
        "1,5;2\n-3;4000\n",
        "a,b\n\uff11\uff0e\uff15,2\n-3,4000\n",
        "a;b\n1,5;2.0\n−3;4.0E+03\n",
    ],
)
def test_the_same_table_as_people_save_it(tmp_path, text):
    assert numbers(tmp_path, text) == [[1.5, 2], [-3, 4000]]


def test_rows_are_trimmed_padded_and_numbered(tmp_path):
    read = table(tmp_path, 'title\na;b;c\n\n x ;"y;\nz"\n;;\n1;2;3\n')
    assert read.preamble == ("title",)
    assert list(read.rows()) == [(5, ["x", "y;\nz", ""]), (7, ["1", "2", "3"])]


def test_a_row_of_units_joins_the_header_but_a_row_of_words_does_not(tmp_path):
    assert table(tmp_path, "a,b,c(s)\n-,[mV],s\n1,2,3\n").header == ("a", "b [mV]", "c(s)")
    assert table(tmp_path, "a,b_mm\ns,mm\n1,2\n").header == ("a [s]", "b_mm")
    assert table(tmp_path, "a,b\nx,low\ny,3\n").header == ("a", "b")


def test_missing_values_and_truth(tmp_path):
    read = numbers(tmp_path, "a,b\n,TRUE\nN/A,false\ninf,1\n")
    np.testing.assert_array_equal(read, [[np.nan, 1], [np.nan, 0], [np.nan, 1]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,four\n", "line 3: 'four' under b"),
        ("a,b\n1,5,2,5\n", "line 2 has more cells"),
        ("a;b\n1.5;1,234\n", "line 2: '1,234'"),
        ("a;b\n1,5;1.234\n", "line 2: '1,5'"),
        ("a,b\n1,2\n3", "line 3 is cut short"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-8"),
        ("a,µ\n1,2\n".encode("cp1252"), "UTF-8"),
        ("a," * 100_000, "not a table"),
        ("", "empty"),
    ],
    ids=range(9),
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        numbers(tmp_path, text)


def test_a_fault_costs_its_cell_or_line_of_numbers_but_refuses_rows_of_text(tmp_path):
    text, faults = b'a,b\n1,2\n3,\xff\n\0\0\0\n7,8,9\n1,2\n3,4\n5,"x', []
    missing = [np.nan, np.nan]
    np.testing.assert_array_equal(
        numbers(tmp_path, text, faults.append),
        [[1, 2], [3, np.nan], missing, missing, [1, 2], [3, 4], [5, np.nan]],
    )
    assert [fault[:6] for fault in faults] == ["line 3", "line 4", "line 5", "line 8"]
    for text, cause in ((b"a,b\nx,M\xfcller\n", "UTF-8"), ("a,b\nx,y\nx,y,z\n", "line 3 has more cells")):
        with pytest.raises(InputError, match=cause):
            list(table(tmp_path, text).rows())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(*[st.floats(-1e19, 1e19)] * 2), min_size=1),
    st.sampled_from([",.", ";.", ";,", "\t,", "|."]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_numbers_survive_any_dialect(tmp_path, rows, marks, line_end):
    lines = [marks[0].join(repr(value).replace(".", marks[1]) for value in row) for row in rows]
    assert numbers(tmp_path, line_end.join([f"a{marks[0]}b", *lines])) == [list(row) for row in rows]


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_a_cell_never_becomes_a_formula(cell):
    assert as_text(cell) == f"'{cell}"
    assert as_text(f"x{cell}") == f"x{cell}"

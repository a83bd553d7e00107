"""Separators and compression."""

import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import r
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sample_tables import CLEAN, EXPECTED, assert_expected, read, spelled

import rangerpdp as rp
from rangerpdp.results.base import table_to_r


@pytest.mark.parametrize("label", ["A|B|C", "A;B", "A\tB", "A B C", "A;B|C;D"])
@pytest.mark.parametrize("others", [0, 3])
def test_other_separators_in_the_cells_of_a_csv(tmp_path, label, others):
    table = read(tmp_path, "year,n,tags\n" + f"1990,2,{label}\n" * 2 + "1991,3,D\n" * others)
    assert table.to_dict("list") == {
        "year": [1990] * 2 + [1991] * others,
        "n": [2] * 2 + [3] * others,
        "tags": [label.replace("\t", " ")] * 2 + ["D"] * others,
    }


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("weight, kg;height, cm\n1,5;2,5\n3,5;4,5\n", ["weight, kg", "height, cm"]),
        ("Sales, north\nSales, south\na;b\n1,5;2\n3,5;4\n", ["a", "b"]),
        ("Heart data\na\tb\n1\t2\n3\t4\n", ["a", "b"]),
        ("home street\tage\n12 Main\t3\n12 Main\t4\n", ["home street", "age"]),
        ("n,tags|more\n1,A|B\n2,A|B\n", ["n", "tags|more"]),
        ("sep=;\na;b\n1;2\n", ["a", "b"]),
        ("a|b\n1,5|2\n3,5|4\n", ["a", "b"]),
        ("# Cars sold in the north\n  a   b\n1.5  10\n  2   3  \n", ["a", "b"]),
    ],
)
def test_separators_that_have_a_rival(tmp_path, content, names):
    assert list(read(tmp_path, content).columns) == names


LABELS = ["u", "Old Town", "a|b|c", "a;b", "a, b", "12 Main St", 'say "hi"', "?"]


@settings(
    max_examples=300,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data())
def test_whatever_pandas_writes_comes_back(tmp_path, data):
    def column(values):
        return data.draw(st.lists(st.sampled_from(values), min_size=4, max_size=4))

    kinds = data.draw(st.lists(st.sampled_from([LABELS, [0.5, -12.25, 3.0]]), max_size=4))
    columns = [column([1.0, 20.0]), column([0.5, 7.25]), *map(column, kinds)]
    columns = data.draw(st.permutations(columns))
    stem = data.draw(st.sampled_from(["x", "unit price", "mass, kg"]))
    table = pd.DataFrame({f"{stem}{k}": values for k, values in enumerate(columns)})
    written = table.to_csv(
        index=False,
        sep=data.draw(st.sampled_from(",;\t| ")),
        decimal=data.draw(st.sampled_from(".,")),
    )
    title = data.draw(st.sampled_from(["", "Sales\n\n"]))
    pd.testing.assert_frame_equal(read(tmp_path, title + written), table)


def test_a_quoted_cell_after_a_space_or_over_two_lines(tmp_path):
    assert_expected(read(tmp_path, CLEAN.replace(',"', ', "')))
    assert_expected(read(tmp_path, CLEAN.replace("Driver, ", "Driver,\r\n")))


@pytest.mark.parametrize("name", ["Auto.data", "auto.txt", "auto.dat"])
def test_runs_of_spaces_and_tabs(tmp_path, name):
    content = (
        "mpg\tcylinders\thorsepower weight\torigin\tname\n"
        '18.5   8   130.0      3504.      1\t"plymouth \'cuda 340"\n'
        '25.0   4   ?          2046.      3\t"ford pinto, (sw)"\n'
        ' 9.0   8   193.0      4732.      1\t"hi 1200d" \n\n'
    )
    expected = pd.DataFrame(
        {
            "mpg": [18.5, 25, 9],
            "cylinders": [8.0, 4, 8],
            "horsepower": [130, np.nan, 193],
            "weight": [3504.0, 2046, 4732],
            "origin": [1.0, 3, 1],
            "name": ["plymouth 'cuda 340", "ford pinto, (sw)", "hi 1200d"],
        }
    )
    pd.testing.assert_frame_equal(read(tmp_path, content, name), expected)
    pd.testing.assert_frame_equal(read(tmp_path, content, name, sep="space", na=("?",)), expected)


@pytest.mark.parametrize("options", ["", ", row.names = FALSE", ", dec = ','", ", sep = ';'"])
def test_write_table(tmp_path, options):
    r(f"write.table(t, p{options})", t=table_to_r(EXPECTED), p=str(tmp_path / "a.txt"))
    assert_expected(read(tmp_path, None, "a.txt"))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.TSV.GZ", "a.txt.bz2", "a.csv.xz", "a.csv.zip"])
def test_compressed_text(tmp_path, name):
    EXPECTED.to_csv(tmp_path / name, sep=";", decimal=",", encoding="cp1252")
    assert_expected(read(tmp_path, None, name, encoding="cp1252"))
    whole = (tmp_path / name).read_bytes()
    for broken in (whole[:-12], CLEAN):
        with pytest.raises(rp.InputError, match=f"Cannot read {name}"):
            read(tmp_path, broken, name, encoding="cp1252")


def test_zstandard(tmp_path):
    assert_expected(read(tmp_path, pa.compress(CLEAN.encode(), "zstd", asbytes=True), "a.csv.zst"))


def test_an_archive_of_several_tables(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("train.csv", CLEAN)
        archive.writestr("test.csv", CLEAN)
    with pytest.raises(rp.InputError, match=r"'train.csv', 'test.csv'.*Unpack"):
        read(tmp_path, None, "a.zip")


def test_a_named_separator(tmp_path):
    assert_expected(read(tmp_path, spelled(sep="~"), sep="~"))
    assert_expected(read(tmp_path, spelled(sep="\t"), sep="tab"))
    with pytest.raises(rp.InputError, match=r"one column.*--sep"):
        read(tmp_path, "a~b\n1~2\n")
    with pytest.raises(rp.InputError, match="--sep takes one character"):
        read(tmp_path, CLEAN, sep="::")


ADULT = """\
39, State-gov, 77516, Bachelors, Never-married, White, Male, 0, 0, United-States, <=50K
50, Private, 83311, Bachelors, Married, White, Male, 0, 13, United-States, <=50K
38, ?, 215646, HS-grad, Divorced, Black, Female, 2174, 40, Cuba, >50K
53, Private, 234721, HS-grad, Married, White, Male, 0, 40, United-States, <=50K
28, State-gov, 338409, Bachelors, Never-married, Black, Female, 0, 40, Cuba, >50K

"""


@pytest.mark.parametrize("title", ["", "|1x3 Cross validator\n"])
@pytest.mark.parametrize("between", [", ", ",", "; ", " | ", "\t", " "])
def test_a_file_of_mostly_text_without_a_header(tmp_path, between, title):
    content = title + ADULT.replace(", ", between)
    for flags in ({}, {"sep": between.strip() or between}):
        with pytest.raises(rp.InputError, match=r"starts with data.*'State-gov'.*--no-header"):
            read(tmp_path, content, "adult.data", **flags)
        table = read(tmp_path, content, "adult.data", no_header=True, **flags)
        assert list(table.columns) == [f"V{k}" for k in range(1, 12)]
        assert list(table["V1"]) == [39, 50, 38, 53, 28]
        assert list(table["V2"]) == ["State-gov", "Private", "?", "Private", "State-gov"]


@pytest.mark.parametrize(
    "content", ["p,x,s\ne,x,y\np,b,s\n", "2021-03-01,u,NA\n2021-03-02,u,1\n", "1,5;2\n3,5;4\n"]
)
def test_other_first_rows_that_are_data(tmp_path, content):
    with pytest.raises(rp.InputError, match="--no-header"):
        read(tmp_path, content)
    assert len(read(tmp_path, content, no_header=True)) == content.count("\n")


def test_headers_that_resemble_their_columns(tmp_path):
    for content, known in {
        "male,smoker,age\nmale,smoker,30\nfemale,no,40\n": {},
        "male,smoker\nmale,smoker\nfemale,no\n": {"smoker": None},
        "land,region,1990\nu,v,1\nu,w,2\n": {},
    }.items():
        assert ",".join(read(tmp_path, content, known=known).columns) == content.split()[0]


def test_no_header_keeps_a_sparse_first_row_and_is_for_text_and_workbooks(tmp_path):
    table = pd.DataFrame({"V1": [1.0, 2, 3], "V2": [np.nan, 5, 6], "V3": [np.nan, 8, 9]})
    table.to_csv(tmp_path / "a.csv", header=False, index=False)
    table.to_excel(tmp_path / "a.xlsx", header=False, index=False)
    table.to_parquet(tmp_path / "a.parquet")
    for name in ("a.csv", "a.xlsx"):
        pd.testing.assert_frame_equal(read(tmp_path, None, name, no_header=True), table)
    with pytest.raises(rp.InputError, match="--no-header does not apply"):
        read(tmp_path, None, "a.parquet", no_header=True)

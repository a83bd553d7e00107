"""Data files as people save them."""

import numpy as np
import pandas as pd
import pytest
from helpers import r
from sample_tables import CLEAN, EXPECTED, assert_expected, read, spelled

import rangerpdp as rp
from rangerpdp.data.columns import Column

FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "title": "Cars sold, by month\n\n" + CLEAN,
    "padded title": "Cars sold,,,,\n,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n-3", "\n\n  \n,,,,\n-3") + "\n\n",
    "padded cells": spelled(sep=";").replace(";", " ; "),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "tabs": spelled(sep="\t"),
    "decimal commas": spelled(sep=";", decimal=","),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "index": EXPECTED.to_csv(),
    "day first": spelled(date_format="%d/%m/%Y"),
    "month first": spelled(date_format="%m/%d/%Y"),
    "dotted dates": spelled(date_format="%d.%m.%Y"),
    "month names": spelled(date_format="%b %d, %Y"),
    "midnight": spelled(date_format="%Y-%m-%dT%H:%M:%S"),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(tmp_path, form):
    assert_expected(read(tmp_path, FORMS[form], "data [1].csv"))


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        ("write.csv(t, p)", "a.csv"),
        ("write.csv2(t, p)", "a.csv"),
        ("write.table(t, p, sep = '\\t')", "a.tsv"),
        ("saveRDS(t, p)", "a.rds"),
        ("k <- 1; save(t, k, file = p)", "a.RData"),
    ],
)
def test_files_from_r(tmp_path, writer, name):
    from rangerpdp.results.base import table_to_r

    r(
        f"t$AirBags <- factor(t$AirBags, c('None', 'Driver, front')); {writer}",
        t=table_to_r(EXPECTED),
        p=str(tmp_path / name),
    )
    table = read(tmp_path, None, name)
    assert_expected(table)
    if not name.endswith("sv"):
        assert list(table["AirBags"].cat.categories) == ["None", "Driver, front"]


def test_workbooks_and_parquet(tmp_path):
    EXPECTED.to_parquet(tmp_path / "a.parquet")
    assert_expected(read(tmp_path, None, "a.parquet"))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        EXPECTED.to_excel(book, sheet_name="cars", index=False, startrow=2, startcol=1)
        book.sheets["cars"]["A1"] = "Cars sold"
        EXPECTED.head(2).to_excel(book, sheet_name="notes")
    assert_expected(read(tmp_path, None, "a.xlsx", sheet="cars"))
    with pytest.raises(rp.InputError, match=r"'cars', 'notes'.*--sheet"):
        read(tmp_path, None, "a.xlsx")


@pytest.mark.parametrize(
    ("content", "cause", "flags"),
    [
        (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (
            CLEAN.replace("\nNA", "\nn/a"),
            "'price' looks like numbers.*'n/a' in row 3.*--na",
            {"na": ("n/a",)},
        ),
        (spelled(date_format="%d/%m/%y"), "--date-format", {"date_format": "%d/%m/%y"}),
    ],
)
def test_a_flag_settles_the_doubt(tmp_path, content, cause, flags):
    with pytest.raises(rp.InputError, match=cause):
        read(tmp_path, content)
    assert_expected(read(tmp_path, content, **flags))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b\n1,500;1\n2,250;2\n", "comma is ambiguous.*--decimal"),
        ("a;b\n1.500;1\n2.250;2\n", "point is ambiguous.*--decimal"),
        ('a,b\n1.5,1\n"2,5",2\n3.5,1\n', "mixes decimal marks"),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", "day and month is ambiguous"),
        ("a,b\n" + "".join(f"p{k},1\n" for k in range(9)), "identifier.*--exclude"),
        ("a,b\n" + "".join(f"{k % 20}%,1\n" for k in range(90)), "looks like numbers"),
        ("a,b\n(1.5),1\n(2.5),2\n(1.5),3\n", "looks like numbers"),
        ("a,b\n1.5-,1\n2.5-,2\n1.5-,3\n", "looks like numbers"),
        ("a,b\n$5,1\n$7,2\n$5,3\n", "looks like numbers"),
        ("a,b\nyes,1\nYes,2\nno,3\n", "only in letter case"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Row 3 .* has 2 cells"),
        ("a,b,a\n1,2,3\n", "duplicate columns"),
        ("a,,c,d\n1,2,3,4\n", "no name"),
        ("1,2\n3,4\n", "header row"),
        ("a,b\nu,1\nu,2\nTotal,3\n", "a total"),
        ('a,b\n1,u\n2,"u\n3,u\n4,u\n', "quote"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_doubt_is_named(tmp_path, content, cause):
    with pytest.raises(rp.InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.rds", "a.RData", "a.sav"])
def test_a_file_of_another_format(tmp_path, name):
    with pytest.raises(rp.InputError, match=f"Cannot .*{name}"):
        read(tmp_path, CLEAN, name)


def test_headers_and_levels_take_the_models_spelling(tmp_path):
    known = {
        "unit.price": Column("unit.price"),
        "cyl": Column("cyl", "factor", ("4", "10")),
        "bags": Column("bags", "factor", ("None", "Driver")),
    }
    table = read(tmp_path, "Unit Price,CYL,Bags\n1,10.0,NONE\n2,4,driver\n", known=known)
    assert table.to_dict("list") == {
        "unit.price": [1, 2],
        "cyl": ["10", "4"],
        "bags": ["None", "Driver"],
    }


@pytest.mark.parametrize(("sep", "decimal"), [(";", ","), ("\t", ","), (",", ".")])
def test_files_of_numbers_alone(tmp_path, sep, decimal):
    table = pd.DataFrame({"x1": [1.5, 2.25, 3.5], "x2": [10.5, 0.75, 8.0], "y": [1.25, 2.5, 4.0]})
    found = read(tmp_path, table.to_csv(index=False, sep=sep, decimal=decimal))
    pd.testing.assert_frame_equal(found, table)


def test_a_numeric_code_for_missing(tmp_path):
    pd.DataFrame({"a": [1, -99], "b": [2, 3]}).to_parquet(tmp_path / "a.parquet")
    for content, name in (("a,b\n1,2\n-99.0,3\n", "a.csv"), (None, "a.parquet")):
        assert list(read(tmp_path, content, name, na=("-99",))["a"].isna()) == [False, True]


def test_numbers_as_a_factor_keep_their_order(tmp_path):
    table = read(tmp_path, "a,b\n10,1\n9,2\n", factors=("a",))
    assert list(table["a"].cat.categories) == ["9", "10"]


def test_numbers_are_the_nearest_doubles(tmp_path):
    generator = np.random.default_rng(1)
    values = generator.normal(size=2000) * 10.0 ** generator.integers(-300, 300, 2000)
    hard = ["2.2250738585072011e-308", "9007199254740993", "0.30000000000000004", "+3504.", "1e23"]
    text = [*map(repr, values.tolist()), *hard]
    content = "a;b\n" + "".join(f"{number};{number}\n" for number in text) + "1;1 000\n"
    for form in (content, content.replace(".", ",")):
        table = read(tmp_path, form)
        assert list(table["a"]) == [*map(float, text), 1]
        assert list(table["b"]) == [*map(float, text), 1000]


def test_an_odd_cell_far_down_is_found(tmp_path):
    rows = "a,b\n" + "1.5,2\n" * 50_000
    with pytest.raises(rp.InputError, match="'n/a' in row 50002"):
        read(tmp_path, rows + "n/a,2\n")
    with pytest.raises(rp.InputError, match=r"Row 50002 .* has 1 cells"):
        read(tmp_path, rows + "3\n")
    with pytest.raises(rp.InputError, match="mixes decimal marks"):
        read(tmp_path, rows + '1,"2,5"\n')


def test_a_question_mark_is_missing_among_numbers_only(tmp_path):
    table = read(tmp_path, "a,b\n?,?\n?,u\n1.5,u\n")
    np.testing.assert_array_equal(table["a"], [np.nan, np.nan, 1.5])
    assert list(table["b"]) == ["?", "u", "u"]


@pytest.mark.parametrize(
    ("written", "flags"),
    [
        (("2021-03-14T01:30:00-05:00", "2021-03-14T03:30:00-04:00"), {}),
        (("2021-03-14 01:30:00-05", "2021-03-14 08:30:00+01"), {}),
        (("2021-03-14 06:30:00 UTC", "2021-03-14 07:30:00 UTC"), {}),
        (("2021-03-14T06:30:00.000Z", "2021-03-14 02:30 -0500"), {}),
        (("14/03/2021 07:30 +01:00", "14/03/2021 09:30 +02:00"), {}),
        (("14.3.21 7h30 +0100", "14.3.21 9h30 +0200"), {"date_format": "%d.%m.%y %Hh%M %z"}),
    ],
)
def test_times_with_an_offset_keep_their_instant(tmp_path, written, flags):
    table = read(tmp_path, "t,y\n{},1\n{},2\n".format(*written), **flags)
    assert list(table["t"]) == [pd.Timestamp(f"2021-03-14 {h}:30Z") for h in ("06", "07")]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.dta"])
def test_times_without_a_zone_get_none(tmp_path, name):
    times = pd.DataFrame({"t": pd.to_datetime(["2021-03-14 02:30", None]), "y": [1, 2]})
    writers = {"csv": times.to_csv, "xlsx": times.to_excel, "parquet": times.to_parquet}
    writers.get(name[2:], times.to_stata)(tmp_path / name)
    known = {"t": Column("t", "datetime", timezone="America/New_York")}
    found = read(tmp_path, None, name, known=known)["t"]
    assert found.dt.tz is None
    assert list(found.dropna()) == [pd.Timestamp("2021-03-14 02:30")]


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ("2021-03-14 06:30Z", "Some times have a zone.*row 4"),
        ("2021-03-14 06:30 EST", "EST' in row 4"),
        ("today", "'today' in row 4"),
    ],
)
def test_times_are_not_guessed(tmp_path, odd, cause):
    with pytest.raises(rp.InputError, match=cause):
        read(tmp_path, f"t,y\n2021-03-14 01:30,1\n2021-03-15 01:30,2\n{odd},3\n")


def test_a_date_format_claims_the_columns_that_have_it(tmp_path):
    table = read(tmp_path, "t,n\n20210301,199011\n20211231,200012\n", date_format="%Y%m%d")
    assert list(table["t"]) == [pd.Timestamp("2021-03-01"), pd.Timestamp("2021-12-31")]
    assert list(table["n"]) == [199011, 200012]


@pytest.mark.parametrize("form", ["%Q", "%d/%d/%Y"])
def test_a_date_format_that_is_none(tmp_path, form):
    with pytest.raises(rp.InputError, match="Check --date-format"):
        read(tmp_path, CLEAN, date_format=form)

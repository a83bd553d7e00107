"""Files that have types of their own: Stata, SPSS, Parquet and workbooks."""

import datetime as dt

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import r
from sample_tables import CLEAN, EXPECTED, assert_expected, read

import rangerpdp as rp
from rangerpdp.data.columns import Column

WRITERS = {"a.dta": pyreadstat.write_dta, "a.sav": pyreadstat.write_sav}
both = pytest.mark.parametrize("name", WRITERS)


def write(tmp_path, name, codes, labels, **options):
    table = pd.DataFrame({"v": codes, "y": np.arange(len(codes), dtype=float)})
    WRITERS[name](table, str(tmp_path / name), variable_value_labels={"v": labels}, **options)


def values(tmp_path, name, column=None, **flags):
    found = read(tmp_path, None, name, known={"v": column}, **flags)["v"]
    return [None if pd.isna(value) else value for value in found]


@both
def test_the_clean_table(tmp_path, name):
    table = EXPECTED.rename(columns={"größe": "size"}).assign(
        AirBags=[0, 1, 0, np.nan, 1], sold=EXPECTED["sold"].dt.date, used=EXPECTED["used"] * 1
    )
    labels = {"AirBags": {0: "None", 1: "Driver, front", 2: "Unused"}}
    WRITERS[name](table, str(tmp_path / name), variable_value_labels=labels)
    found = read(tmp_path, None, name, known={"used": Column("used", "logical")})
    assert_expected(found.rename(columns={"size": "größe"}))
    assert list(found["AirBags"].cat.categories) == ["None", "Driver, front"]


@both
def test_labels_or_codes_as_the_model_knows_them(tmp_path, name):
    write(tmp_path, name, [2, 1, np.nan], {1: "Yes", 2: "No"})
    assert values(tmp_path, name, Column("v", "factor", ("no", "yes"))) == ["no", "yes", None]
    assert values(tmp_path, name, Column("v", "factor", ("1", "2"))) == ["2", "1", None]
    assert values(tmp_path, name, Column("v")) == [2, 1, None]
    with pytest.warns(rp.RangerPDPWarning, match="read as its codes.*--levels"):
        assert values(tmp_path, name, Column("v", open_as="date")) == [2, 1, None]


@both
def test_a_measurement_with_a_labelled_code(tmp_path, name):
    write(tmp_path, name, [34, 99, 7], {98: "Unsure", 99: "Refused"})
    with pytest.warns(rp.RangerPDPWarning, match="read as numbers.*99 = Refused.*--na"):
        assert values(tmp_path, name) == [34, 99, 7]
    for na in ("99", "Refused"):
        assert values(tmp_path, name, na=(na,)) == [34, None, 7]
    factor = read(tmp_path, None, name, factors=("v",))["v"]
    assert list(factor) == ["34", "Refused", "7"]
    assert list(factor.cat.categories) == ["7", "34", "Refused"]


def test_declared_missing_codes(tmp_path):
    labels = {1: "Yes", 2: "No", 9: "Refused"}
    ranges = {"v": [9, {"lo": -9, "hi": -1}]}
    write(tmp_path, "a.sav", [1, 9, -3, 2], labels, missing_ranges=ranges)
    assert values(tmp_path, "a.sav") == ["Yes", None, None, "No"]
    write(tmp_path, "a.sav", ["m", "x", "", "f"], {"m": "Male"}, missing_ranges={"v": ["x"]})
    assert values(tmp_path, "a.sav") == ["Male", None, None, "f"]
    write(tmp_path, "a.dta", [34, "a", 7], {"a": "Refused"}, missing_user_values={"v": ["a"]})
    assert values(tmp_path, "a.dta") == [34, None, 7]


@pytest.mark.parametrize(
    ("name", "shown", "count", "expected"),
    [
        ("a.dta", "%tdnn/dd/CCYY", 21915, "2020-01-01"),
        ("a.dta", "%tcHH:MM", 21915 * 86_400_000 + 1500, "2020-01-01 00:00:01.5"),
        ("a.sav", "EDATE10", (dt.date(2020, 1, 1) - dt.date(1582, 10, 14)).days * 86_400, "2020"),
    ],
)
def test_dates_in_any_display_format(tmp_path, name, shown, count, expected):
    table = pd.DataFrame({"v": [count, np.nan]})
    WRITERS[name](table, str(tmp_path / name), variable_format={"v": shown})
    assert values(tmp_path, name) == [pd.Timestamp(expected), None]


def test_stata_as_another_program_writes_it(tmp_path):
    levels = pd.Categorical(["high", "low", None], ["low", "high"])
    table = pd.DataFrame({"v": levels, "s": ["u", "", "u"], "n": np.array([1, 2, 3], "int8")})
    table.to_stata(tmp_path / "a.dta", write_index=False)
    found = read(tmp_path, None, "a.dta")
    assert list(found["v"].cat.categories) == ["low", "high"]
    assert found.astype(object).where(found.notna(), None).to_dict("list") == {
        "v": ["high", "low", None],
        "s": ["u", None, "u"],
        "n": [1, 2, 3],
    }


@pytest.mark.parametrize("name", ["a.dta", "a.zsav", "a.parquet.gz", "a.tar.gz", "a.json"])
def test_a_file_of_another_format(tmp_path, name):
    with pytest.raises(rp.InputError, match=f"Cannot .*{name}"):
        read(tmp_path, CLEAN, name)


@pytest.mark.parametrize(("index", "added"), [("a", []), (["a", "b"], []), ("id", ["id"])])
def test_a_parquet_index(tmp_path, index, added):
    table = pd.DataFrame({"id": [7, 9], "a": [1.5, 2.5], "b": [3, 4]})
    table.set_index(index, drop=False).drop(columns="id").to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read(tmp_path, None, "a.parquet"), table[[*added, "a", "b"]])


def test_na_takes_a_level_out_of_a_stored_factor(tmp_path):
    pd.DataFrame({"v": pd.Categorical(["u", "n/a"])}).to_parquet(tmp_path / "a.parquet")
    assert values(tmp_path, "a.parquet", na=("n/a",)) == ["u", None]


def test_flags_bear_on_a_workbooks_text_but_not_on_its_numbers_and_dates(tmp_path):
    dates = [dt.datetime(2021, 3, 4), "05/03/2021", None]
    pd.DataFrame({"a": [1.125, "2,5", "1.000"], "t": dates}).to_excel(tmp_path / "a.xlsx")
    table = read(tmp_path, None, "a.xlsx", decimal=",", date_format="%d/%m/%Y")
    assert list(table["a"]) == [1.125, 2.5, 1000]
    assert list(table["t"].dropna()) == [pd.Timestamp("2021-03-04"), pd.Timestamp("2021-03-05")]


@pytest.mark.parametrize(
    ("flag", "value", "names"),
    [
        ("sheet", "cars", "a.csv a.csv.gz a.parquet a.rds a.dta"),
        ("sep", ";", "a.xlsx a.parquet a.rds a.RData a.dta"),
        ("encoding", "cp1252", "a.xlsx a.parquet a.rds a.RData"),
        ("decimal", ",", "a.xlsx a.parquet a.rds a.RData a.dta"),
        ("date_format", "%d/%m/%Y", "a.xlsx a.parquet a.rds a.RData a.dta"),
    ],
)
def test_a_flag_that_cannot_apply(tmp_path, flag, value, names):
    table = EXPECTED[["price", "AirBags", "sold"]].dropna()
    table.to_csv(tmp_path / "a.csv")
    table.to_csv(tmp_path / "a.csv.gz")
    table.to_excel(tmp_path / "a.xlsx")
    table.to_parquet(tmp_path / "a.parquet")
    table.to_stata(tmp_path / "a.dta")
    r("saveRDS(iris, a); save(iris, file = b)", a=f"{tmp_path}/a.rds", b=f"{tmp_path}/a.RData")
    for name in names.split():
        with pytest.raises(rp.InputError, match=f"--{flag.replace('_', '-')} does not apply"):
            read(tmp_path, None, name, **{flag: value})


def test_a_sheet_of_notes_is_not_the_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Prices in euros"]}).to_excel(book, sheet_name="n", index=False)
        pd.DataFrame().to_excel(book, sheet_name="empty")
        EXPECTED.to_excel(book, sheet_name="cars")
    assert_expected(read(tmp_path, None, "a.xlsx"))


def test_lists_are_no_factor(tmp_path):
    pd.DataFrame({"v": [[1], [2]]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(rp.InputError, match="'v' holds lists"):
        values(tmp_path, "a.parquet", factors=("v",))

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import close
from openpyxl.utils.escape import unescape

import rangerpdp as rp
from rangerpdp.io.spreadsheets import write_workbook


def test_a_workbook_has_the_estimates_and_what_goes_with_them(forest, tmp_path):
    path = tmp_path / "r.xlsx"
    for result, more in (
        (rp.partial_dependence(forest, "a", observed=True), ["observed"]),
        (rp.main_effects(forest, ["a", "f"], observed=True), ["observed_a", "observed_f"]),
        (rp.subgroups(forest, "a"), ["rules"]),
        (rp.ice(forest, "f"), []),
        (rp.interactions(forest), []),
    ):
        result.save(path)
        sheets = pd.read_excel(path, sheet_name=None)
        assert list(sheets) == ["estimates", *more, "about"]
        close(sheets["estimates"].estimate, result.data.estimate)
        assert "all 120 rows" in " ".join(sheets["about"].about)


def test_text_stays_text(tmp_path):
    texts = ["=1+1", "#N/A", "007", "@a", "bell\x07", "_x0041_", "TRUE"]
    table = pd.DataFrame({"=A1": pd.Categorical(texts)})
    write_workbook({"a/b": table, "A:B": table, "x" * 40: table}, tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames == ["a_b", "A_B~2", "x" * 31]
    assert {cell.data_type for cell in book["a_b"]["A"]} == {"s"}
    assert [unescape(cell.value) for cell in book["a_b"]["A"]] == ["=A1", *texts]


def test_values_that_a_cell_cannot_hold(tmp_path):
    day = pd.to_datetime(["2024-03-01", "1850-01-01"])
    table = pd.DataFrame({"day": day, "zoned": day.tz_localize("UTC"), "x": [np.nan, np.inf]})
    write_workbook({"t": table}, tmp_path / "t.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "t.xlsx")["t"].values)[1:] == [
        (day[0], "2024-03-01T00:00:00+00:00", None),
        ("1850-01-01T00:00:00", "1850-01-01T00:00:00+00:00", "inf"),
    ]
    with pytest.raises(rp.LimitError, match="a sheet holds 1,048,575"):
        write_workbook({"t": pd.DataFrame({"x": np.zeros(2**20)})}, tmp_path / "t.xlsx")

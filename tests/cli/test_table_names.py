"""Headers, row names and the spelling of levels."""

import io
import sys

import pandas as pd
import pytest
from helpers import close, r
from sample_tables import read

import rangerpdp as rp
from rangerpdp.cli import main
from rangerpdp.data.columns import Column


def numeric(*names):
    return {name: Column(name) for name in names}


@pytest.mark.parametrize(
    "headers",
    [
        ["1stFlrSF", "_id", ".5x", ".ok", "% fat", "a (b)", "-x", "größe", "2größe", "m²", "a_b"],
        ["if", "TRUE", "NA", "function", "in", "NULL", "Inf", "NA_real_", "true"],
        ["a b", "a-b", "a.b", "a", "a", "a.1", "1", "X1", "age<30", "age>30"],
        ["", "1990", "1991", "1992"],
    ],
)
def test_headers_as_read_csv_names_them(tmp_path, headers):
    path = tmp_path / "a.csv"
    pd.DataFrame([range(len(headers))] * 2, columns=headers).to_csv(path, index=False)
    names = list(r("names(read.csv(p, encoding = 'UTF-8'))", p=str(path)))
    table = read(tmp_path, None, "a.csv", known=numeric(*names))
    assert table.iloc[0].to_dict() == {name: k for k, name in enumerate(names)}


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("X1stFlrSF", "1stFlrSF"),
        ("1STFLRSF", "X1stFlrSF"),
        ("unit\xa0price", "unit price"),
        ("unit  price", "unit.price"),
        ("unit  price", "unit..price"),
        ("unit price", "unit  price"),
        ("pri\u200bce", "price"),
        ("anne\u0301e", "ann\xe9e"),
        ("x", "X"),
    ],
)
def test_a_header_spelled_otherwise(tmp_path, header, name):
    table = read(tmp_path, f",{header},y\n1,7,8\n", known=numeric(name))
    assert table.to_dict("list") == {name: [7], "y": [8]}


def test_headers_are_not_guessed(tmp_path):
    with pytest.raises(rp.InputError, match=r"'a b', 'a-b' could each be 'a.b'"):
        read(tmp_path, "a b,a-b\n1,2\n", known=numeric("a.b"))
    with pytest.raises(rp.InputError, match="duplicate columns: 'a b'"):
        read(tmp_path, "a b,a\xa0b\n1,2\n")
    with pytest.raises(rp.InputError, match="duplicate columns: 'a'"):
        read(tmp_path, "a,a\n1,2\n", known=numeric("a"))
    assert "age<30" not in read(tmp_path, "age>30,y\n1,2\n", known=numeric("age<30"))


@pytest.mark.parametrize("header", ["row.names", "rownames", "Unnamed: 0", "...1"])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_row_names_are_a_column_only_on_request(tmp_path, header, name):
    table = pd.DataFrame({header: [261, 263, 264], "sbp": [160, 144, 118], "chd": [1, 1, 0]})
    (table.to_csv if name == "a.csv" else table.to_parquet)(tmp_path / name, index=False)
    assert list(read(tmp_path, None, name).columns) == ["sbp", "chd"]
    assert list(read(tmp_path, None, name, known=numeric(header))[header]) == [261, 263, 264]


def test_x_is_row_names_only_if_it_counts_the_rows(tmp_path):
    assert list(read(tmp_path, ",X,a,y\n1,1,5,6\n2,2,7,8\n").columns) == ["a", "y"]
    assert list(read(tmp_path, "X,a,y\n1,5,6\n4,7,8\n").columns) == ["X", "a", "y"]


TOWN = "Old Town \xe9"
ALIKE = [
    "Old\xa0Town \xe9",
    "Old  Town \xe9",
    "Old\u202fTown\u3000\xe9",
    "Old To\xadwn \xe9",
    "\ufeffOld \u200b Town \xe9\u200e",
    "Old Town e\u0301",
]


@pytest.mark.parametrize("odd", ALIKE)
def test_levels_that_look_the_same_are_one(tmp_path, odd):
    table = pd.DataFrame({"area": [TOWN, odd, "Port"], "y": [1, 2, 3]})
    table.to_csv(tmp_path / "a.csv")
    table.to_excel(tmp_path / "a.xlsx")
    table.to_parquet(tmp_path / "a.parquet")
    table.astype({"area": "category"}).to_parquet(tmp_path / "factor.parquet")
    for name in ("a.csv", "a.xlsx", "a.parquet", "factor.parquet"):
        for flags in ({}, {"factors": ("area",)}):
            assert list(read(tmp_path, None, name, **flags)["area"]) == [TOWN, TOWN, "Port"]
        for level in (TOWN, odd):
            known = {"area": Column("area", "factor", ("Port", level))}
            assert list(read(tmp_path, None, name, known=known)["area"]) == [level, level, "Port"]


def test_levels_that_a_model_tells_apart_stay_apart(tmp_path):
    known = {"a": Column("a", "factor", ("u v", "u\xa0v"))}
    assert list(read(tmp_path, "a,y\nu\xa0v,1\nu v,2\n", known=known)["a"]) == ["u\xa0v", "u v"]


@pytest.mark.parametrize(
    "pair",
    [("St John's", "St John\u2019s"), ("a-b", "a\u2013b"), ("no", "\uff4e\uff4f"), ("no", "no.")],
)
def test_levels_that_may_be_the_same_are_refused(tmp_path, pair):
    content = "a,y\n{},1\n{},2\n".format(*pair)
    with pytest.raises(rp.InputError, match=r"differ only in how they are typed.*row 3.*--factor"):
        read(tmp_path, content)
    assert tuple(read(tmp_path, content, factors=("a",))["a"]) == pair


def test_unicode_in_numbers(tmp_path):
    content = "a,y\n1\u202f200.5,1\n\u22123,2\n\uff11\uff12,3\n4\u200b,4\n"
    assert list(read(tmp_path, content)["a"]) == [1200.5, -3, 12, 4]
    with pytest.raises(rp.InputError, match="'10²' in row 6"):
        read(tmp_path, content + "10²,5\n")


def test_a_curve_from_an_untidy_file_is_rs_own(rows, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    area = rows["f"].astype(str) + " town"
    table = pd.DataFrame({"1stFlrSF": rows["a"], "area": area, "y": rows["y"]})
    table.to_csv("clean.csv", index=False)
    table.loc[table.index[0], "area"] = area.iloc[0].replace(" ", "\xa0")
    table.iloc[:, ::-1].to_csv("untidy.txt.gz", sep=" ", index_label="row.names")
    expected = r(
        """d <- read.csv(file.path(p, 'clean.csv'), stringsAsFactors = TRUE)
        saveRDS(m <- gbm(y ~ ., 'gaussian', d, interaction.depth = 2), file.path(p, 'm.rds'))
        sapply(c(2, 8), function(v) mean(predict(m, transform(d, X1stFlrSF = v), 100)))""",
        p=str(tmp_path),
    )
    line = "rangerpdp pd untidy.txt.gz --model m.rds --feature X1stFlrSF --grid 2,8"
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit, match="0"):
        main()
    close(pd.read_csv(io.StringIO(capsys.readouterr().out))["estimate"], list(expected))

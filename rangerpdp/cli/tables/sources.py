"""Opening a file: one library call for each format, and finding the table among the cells."""

from __future__ import annotations

import csv
import io
import re
import tempfile
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import duckdb
import pandas as pd

from rangerpdp.bridge.dataframes import read_r_table
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.errors import InputError, listing, unknown

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".parquet", ".rds", ".rdata", ".rda")
#: What R, readr and pandas call row names when they read and write them once more.
_ROW_NAMES = ("X", "...1", "Unnamed: 0")


def open_table(path: Path, reading: Reading) -> tuple[pd.DataFrame, Reading]:
    """The file's table, and the settings with the separator that was found.

    Columns of delimited files are still text, and the index numbers the file's rows.
    """
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"There is no data file at {path}.")
    if suffix not in SUFFIXES:
        raise InputError(
            f"Cannot tell the format of {path.name}. Data files end in {listing(SUFFIXES)}."
        )
    if suffix == ".xlsx":
        return _find_table(_sheet(path, reading), path), reading
    if suffix in (".rds", ".rdata", ".rda"):
        table = read_r_table(path.resolve(), workspace=suffix != ".rds", name=reading.sheet)
    elif suffix == ".parquet":
        try:
            table = pd.read_parquet(path)
        except (ValueError, OSError) as error:
            raise InputError(f"Cannot read {path.name} as Parquet: {error}") from error
        table = table.reset_index(drop=all(name is None for name in table.index.names))
    else:
        cells, separator = _delimited(path, reading)
        return _find_table(cells, path), replace(reading, sep=separator)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1)), reading


def _delimited(path: Path, reading: Reading) -> tuple[pd.DataFrame, str]:
    """Every cell as text, None where a row ends early; and the separator."""
    try:
        text = path.read_text(reading.encoding or "utf-8").lstrip("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {path.name} as {reading.encoding or 'UTF-8'} text ({error}). Name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    if not text.strip():
        raise InputError(f"{path.name} has no rows of data.")
    if "\0" in text:
        raise InputError(f"{path.name} is not plain text. If it is UTF-16, pass --encoding utf-16.")
    separator = "\t" if reading.sep in ("tab", r"\t") else reading.sep
    try:
        separator = separator or _sniff(text)
        # DuckDB's own reader would skip or refuse the short rows that we want to see.
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        cells = pd.DataFrame(dict(enumerate(zip_longest(*rows))), dtype=object)
    except (duckdb.Error, csv.Error, TypeError) as error:
        raise InputError(
            f"Cannot split {path.name} into columns. Check its quotes, or name the separator, "
            "one character, with --sep."
        ) from error
    swallowed = cells.map(
        lambda cell: "\n" in cell and cell.count(separator) >= cells.shape[1] - 1,
        na_action="ignore",
    )
    if (hit := swallowed.eq(True).any(axis=1)).any():
        raise InputError(
            f"Row {hit.argmax() + 1} of {path.name} opens a quote that it never closes."
        )
    return cells, separator


def _sniff(text: str) -> str:
    # A comma between digits may be a decimal mark, so it is no evidence; the header's commas are.
    text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        (copy := Path(folder, "data.csv")).write_text(text, "utf-8")
        query = "select Delimiter from sniff_csv(?, null_padding = true)"
        return str(database.execute(query, [str(copy)]).fetchall()[0][0])


def _sheet(path: Path, reading: Reading) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise InputError(f"Cannot read {path.name} as an Excel workbook: {error}") from error
    if reading.sheet is not None:
        if reading.sheet not in sheets:
            raise InputError(unknown("sheet", reading.sheet, sheets))
        return sheets[reading.sheet]
    filled = {name: cells for name, cells in sheets.items() if not cells.empty}
    if len(filled) > 1:
        raise InputError(f"{path.name} has the sheets {listing(filled)}. Choose one with --sheet.")
    return next(iter(filled.values()), pd.DataFrame())


def _find_table(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Leave out titles, empty rows and columns, and row names."""
    cells = cells.map(lambda cell: cell.strip() if isinstance(cell, str) else cell)
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    filled = cells.notna() & (cells != "")
    cells = cells.loc[filled.any(axis=1), filled.any()]
    counts = filled.sum(axis=1)[cells.index]
    if len(cells) < 2:
        raise InputError(f"{path.name} has no rows of data.")
    usual = counts.median()
    if usual < 2:
        raise InputError(f"{path.name} seems to have one column. Name the separator with --sep.")
    # A title fills few cells. The header is the first row that fills most, or all but row names.
    is_header = (counts > max(usual / 2, 1)) & (counts >= min(usual - 1, 3))
    start = int(is_header.to_numpy().argmax())
    header, body = cells.iloc[start], cells.iloc[start + 1 :]
    widths = body.notna().sum(axis=1)
    if header.isna().sum() == 1 and widths.eq(len(header)).all() and body.iloc[:, 0].is_unique:
        header = header.shift(1, fill_value="")  # write.table gives row names no header cell
    if len(ragged := widths[widths != header.notna().sum()]):
        raise InputError(
            f"Row {ragged.index[0]} of {path.name} has {ragged.iloc[0]} cells, but the header has "
            f"{header.notna().sum()}. Mend or delete it, or name the separator with --sep."
        )
    names = ["" if pd.isna(name) else str(name) for name in header]
    body = body.set_axis(names, axis=1).loc[
        :, filled.loc[header.name :, cells.columns].any().to_numpy()
    ]
    return _check_table(body, path)


def _check_table(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    if len(table) == 0:
        raise InputError(f"{path.name} has no rows of data.")
    if str(table.iloc[-1, 0]).casefold() in ("total", "totals", "sum", "grand total") and (
        not table.iloc[:, 0].duplicated().iloc[-1]
    ):
        raise InputError(f"The last row of {path.name} is a total, not data. Delete it.")
    while table.shape[1] > 1:
        name, first = table.columns[0], pd.to_numeric(table.iloc[:, 0], errors="coerce")
        if not (name == "" or (name in _ROW_NAMES and first.diff().iloc[1:].eq(1).all())):
            break
        table = table.iloc[:, 1:]
    if "" in table.columns:
        position = list(table.columns).index("")
        raise InputError(
            f"The column after {table.columns[position - 1]!r} in {path.name} has values but no "
            "name. Name it or delete it."
        )
    if pd.to_numeric(table.columns.to_series(), errors="coerce").notna().mean() > 0.5:
        raise InputError(f"{path.name} starts with numbers, not column names. Add a header row.")
    return table

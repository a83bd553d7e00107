"""From a file to the typed columns that a fit or a model needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rangerpdp.cli.tables.cells import blank_missing, decimal_mark, read_column
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.cli.tables.sources import open_table
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import as_frame
from rangerpdp.errors import InputError, one_of, unknown


def read_table(
    path: Path,
    reading: Reading,
    *,
    known: Mapping[str, Column | None],
    exclude: Collection[str] = (),
    others: bool = True,
) -> pd.DataFrame:
    """Read a data file.

    `known` maps the columns that are needed to what a model says of them, if anything. Headers
    take those spellings. The `others`, less `exclude`, are read too if wanted.
    """
    if reading.decimal is not None:
        one_of("--decimal", reading.decimal, (".", ","))
    table, reading = open_table(path, reading)
    table = as_frame(table)
    named = [*known, *exclude, *reading.factors]
    table = table.rename(columns=_spellings(list(table.columns), named))
    for name in (*exclude, *reading.factors):
        if name not in table.columns:
            raise InputError(unknown("column", name, table.columns))
    table = table[[c for c in table.columns if c in known or (others and c not in exclude)]].copy()

    def is_open(name: str) -> bool:
        """Whether the file has not settled the column's type, or the model needs another."""
        column, dtype = known.get(name), table[name].dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return column is not None and column.kind == "factor" and not column.resorted
        return dtype.kind == "O" or name in reading.factors or bool(column and column.levels)

    cells = {
        name: blank_missing(table[name], reading, known.get(name))
        for name in filter(is_open, table.columns)
    }
    if reading.decimal is None:
        numeric = (values for name, values in cells.items() if name not in reading.factors)
        reading = replace(reading, decimal=decimal_mark(numeric))
    for name, values in cells.items():
        table[name] = read_column(values, reading, known.get(name))
    for name in table.select_dtypes("number").columns if reading.na else ():
        table[name] = table[name].mask(table[name].isin(reading.na_numbers))
    return table.reset_index(drop=True)


def _spellings(headers: list[str], names: list[str]) -> dict[str, str]:
    """Rename headers that differ from a name only in case, or as `read.csv` would change them."""

    def loose(name: str) -> str:
        return re.sub(r"[^\w.]", ".", name.strip()).casefold()

    renamed = {}
    for name in names:
        alike = [
            header for header in headers if loose(header) == loose(name) and header not in names
        ]
        if name not in headers and len(alike) == 1:
            renamed[alike[0]] = name
    return renamed

"""From a file to the typed columns that a fit or a model needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.dates import iso_dates
from rangerpdp.cli.tables.headers import match_headers, require_header
from rangerpdp.cli.tables.kinds import read_column, without_missing
from rangerpdp.cli.tables.labelled import Labelled, apply_labels
from rangerpdp.cli.tables.levels import read_categories
from rangerpdp.cli.tables.numbers import decimal_mark
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.cli.tables.sources import Stored, open_table
from rangerpdp.data.columns import VARIABLE_LABELS, Column
from rangerpdp.errors import InputError, listing, one_of, unknown
from rangerpdp.io.machine import cores

_ROW_NAMES = ("row.names", "row_names", "rownames", "rowname")
#: What readr and pandas call a first column that has no name.
_NAMELESS = ("", "...1", "Unnamed: 0", "Unnamed: 0.1")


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
    stored, reading, titles = open_table(path, reading)
    if not stored or len(rows := _rows(stored[0])) == 0:
        raise InputError(f"{path.name} has no rows of data.")
    named = _name(stored, {*known, *exclude, *reading.factors}, path)
    for name in (*exclude, *reading.factors):
        if name not in named:
            raise InputError(unknown("column", name, named))
    used = [name for name in named if name in known or (others and name not in exclude)]
    opened = _each(lambda name: _open(name, named[name], reading, known.get(name)), used)
    cells = {name: column for name, column in opened.items() if isinstance(column, Cells)}
    # Each column keeps the answer, which the search for the decimal mark would ask for in turn.
    _each(lambda name: cells[name].plain_numbers(reading.decimal or "."), cells)
    settled = replace(reading, decimal=reading.decimal or _decimal(cells, reading, known))
    columns = opened | _each(lambda name: read_column(cells[name], settled, known.get(name)), cells)
    if reading.sep is None:
        written = [columns[name] for name, column in cells.items() if not column.typed.all()]
        _refuse_idle_flags(written, reading, path)
    if codes := reading.na_numbers:
        numeric = {name: c for name, c in columns.items() if c.dtype.kind in "iuf"}
        columns |= {name: column.mask(column.isin(codes)) for name, column in numeric.items()}
    spread = _each(lambda name: _on_rows(columns[name], rows), columns)
    frame = pd.DataFrame(spread, index=pd.RangeIndex(len(rows)), copy=False)
    if titles := {name: text for name in used if (text := titles.get(str(named[name].name)))}:
        frame.attrs[VARIABLE_LABELS] = titles
    return frame


def _each(work: Callable[[str], Any], names: Collection[str]) -> dict[str, Any]:
    """By name, the outcome of work on each column. Arrow lets go of the interpreter's lock."""
    with ThreadPoolExecutor(cores()) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def _on_rows(column: pd.Series, rows: pd.Index) -> Any:
    """A column's values, with missing ones in the rows where it had no cell."""
    if column.index.equals(rows):
        return column.array
    place = np.full(rows[-1] + 1, -1)
    place[column.index] = np.arange(len(column))
    return column.array.take(place[rows], allow_fill=True)


def _rows(column: Stored) -> pd.Index:
    if isinstance(column, Cells):
        return pd.Index(column.rows)
    return (column.codes if isinstance(column, Labelled) else column).index


def _name(stored: list[Stored], wanted: set[str], path: Path) -> dict[str, Stored]:
    """The columns by name, less row names that nobody has asked for."""
    names = match_headers([str(column.name) for column in stored], wanted)
    pairs = [
        (name, column)
        for name, column in zip(names, stored, strict=True)
        if name in wanted or name.casefold() not in _ROW_NAMES
    ]
    while len(pairs) > 1 and pairs[0][0] not in wanted and _holds_row_names(*pairs[0]):
        del pairs[0]
    require_header([replace(c, name=n) for n, c in pairs if isinstance(c, Cells)], wanted, path)
    names = [name for name, _ in pairs]
    if "" in names:
        raise InputError(
            f"The column after {names[names.index('') - 1]!r} in {path.name} has values but no "
            "name. Name it or delete it."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{path.name} has duplicate columns: {listing(repeated)}. Rename or drop them."
        )
    return dict(pairs)


def _holds_row_names(name: str, column: Stored) -> bool:
    # X is what read.csv calls them, but also a name that people choose.
    if name in ("X", "X.1") and isinstance(column, Cells):
        values = column.plain_numbers(".")
        return values is not None and bool((np.diff(values) == 1).all())
    return name in _NAMELESS


def _open(name: str, column: Stored, reading: Reading, known: Column | None) -> Cells | pd.Series:
    """The column if the file has settled its type and the model needs no other; else its cells."""
    if isinstance(column, Labelled):
        column = apply_labels(replace(column, name=name), reading, known)
    if isinstance(column, pd.Series):
        if isinstance(column.dtype, pd.CategoricalDtype):
            return read_categories(column, reading, known)
        is_text = types.infer_dtype(column, skipna=True) == "string"
        if not (is_text or name in reading.factors or (known and known.discrete)):
            return column
        column = Cells.of(name, column)
    cells = without_missing(replace(column, name=name), reading, known)
    may_be_dates = known is None or known.kind in ("date", "datetime")
    if may_be_dates and reading.date_format is None and name not in reading.factors:
        return cells if (dates := iso_dates(cells)) is None else dates
    return cells


def _decimal(
    cells: Mapping[str, Cells], reading: Reading, known: Mapping[str, Column | None]
) -> str | None:
    """A model's factor may have labels such as 1,2, so it is heard only if the rest are silent."""
    factors = {name for name, column in known.items() if column and column.kind == "factor"}
    heard = [column for name, column in cells.items() if name not in reading.factors]
    return decimal_mark(c for c in heard if c.name not in factors) or decimal_mark(
        c for c in heard if c.name in factors
    )


def _refuse_idle_flags(written: list[pd.Series], reading: Reading, path: Path) -> None:
    """In a file with types of its own, these flags bear only on columns that are `written` out."""
    flags = {
        "--decimal": (reading.decimal, "f", "numbers"),
        "--date-format": (reading.date_format, "M", "dates"),
    }
    for flag, (value, kind, what) in flags.items():
        if value is not None and not any(column.dtype.kind == kind for column in written):
            raise InputError(
                f"{flag} does not apply to {path.name}: none of the columns in use has {what} "
                "written as text."
            )

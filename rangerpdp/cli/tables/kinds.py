"""Deciding whether a column is numbers, dates, booleans or labels."""

from __future__ import annotations

import pandas as pd

from rangerpdp.cli.tables import dates, levels, numbers
from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.data.columns import Column


def without_missing(cells: Cells, reading: Reading, known: Column | None) -> Cells:
    """Leave out `NA`, empty cells and the `--na` words. `None` is a level."""
    words = {"", "NA", *reading.na} - ({"NA"} if known and "NA" in known.levels else set())
    return cells[~cells.among(words)]


def read_column(cells: Cells, reading: Reading, known: Column | None) -> pd.Series:
    """Give the cells their type. `known` is what the model says that it is."""
    kind = known.kind if known else None
    if kind == "factor" or cells.name in reading.factors:
        return levels.read_factor(cells, reading, known)
    if len(cells) == 0:
        return cells.series([]).astype(float)
    if kind == "logical":
        return _booleans(cells)
    if kind in ("date", "datetime"):
        return dates.read_dates(cells, reading)
    if known and known.open_as is None:
        return numbers.read_numbers(cells, reading)
    if dates.have_the_named_format(cells, reading):
        return dates.read_dates(cells, reading)
    if numbers.are_plain_numbers(cells, reading):
        return numbers.read_numbers(cells, reading)
    if cells.matches("(?i)true|false").all():
        return _booleans(cells)
    if dates.look_like_dates(cells):
        return dates.read_dates(cells, reading)
    if numbers.look_like_numbers(cells):
        return numbers.read_numbers(cells, reading)
    return levels.read_text(cells, known)


def _booleans(cells: Cells) -> pd.Series:
    true = cells.matches("(?i)true|t|1")
    if len(odd := cells[~true & ~cells.matches("(?i)false|f|0")]):
        odd.refuse("should be TRUE or FALSE", "--na")
    return cells.series(true).astype("boolean")

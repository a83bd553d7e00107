"""Finding the table among a file's cells: below titles, and without empty rows and columns."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from rangerpdp.cli.tables.cells import Cells, flags
from rangerpdp.data.frames import Ints
from rangerpdp.errors import InputError

_TOTALS = ("total", "totals", "sum", "grand total")


def find_table(grid: list[Cells], lengths: Ints, path: Path, no_header: bool) -> list[Cells]:
    """The columns under their headers, if there are any rows. That of row names is empty.

    The `grid` has all rows of the file, each padded with empty cells beyond its length.
    """
    filled = np.array([flags(pc.not_equal(column.text, "")) for column in grid])
    counts = filled.sum(axis=0)
    if len(rows := np.flatnonzero(counts)) < (1 if no_header else 2):
        return []
    if counts[rows[0]] < 2 and np.median(counts[rows]) < 2:
        raise InputError(f"{path.name} seems to have one column. Name the separator with --sep.")
    # With no header, a row of few values is data, and only a line of few cells is a title.
    wide = 2 * lengths[rows] > np.median(lengths[rows])
    top = rows[wide.argmax()] if no_header else _header(grid, rows, lengths, counts)
    used = np.flatnonzero(filled[:, top:].any(axis=1))
    start, widths = top if no_header else top + 1, np.searchsorted(used, lengths)
    names = [f"V{k + 1}" if no_header else grid[k][top:].first for k in used[: widths[top]]]
    columns = [grid[k][start:][counts[start:] > 0] for k in used]
    rows = rows[rows >= start]
    if len(rows) == 0:
        return []
    if (widths[rows] == len(names) + 1).all() and len(columns[0].spellings) == len(rows):
        names.insert(0, "")  # write.table gives row names no header cell
    if len(ragged := rows[widths[rows] != len(names)]):
        raise InputError(
            f"Row {ragged[0] + 1} of {path.name} has {widths[ragged[0]]} cells, but "
            f"{'the first' if no_header else 'the header'} has {len(names)}. Mend or delete it, "
            "or name the separator with --sep."
        )
    last = columns[0][-1:].first
    if last.casefold() in _TOTALS and columns[0].among({last}).sum() == 1:
        raise InputError(f"The last row of {path.name} is a total, not data. Delete it.")
    return [replace(column, name=name) for name, column in zip(names, columns, strict=True)]


def _header(grid: list[Cells], rows: Ints, lengths: Ints, counts: Ints) -> int:
    """A title fills few cells. The header is the first row that fills most, or all but one."""
    usual = np.median(counts[rows])
    full = np.flatnonzero((counts > max(usual / 2, 1)) & (counts >= min(usual - 1, 3)))
    # Split at blanks, a title fills many cells too, but seldom as many as the names below it.
    width = np.median(lengths[rows])
    for row in full[:20]:
        if row > full[0] and any(re.fullmatch(r"[+-]?[\d.,]+", c[row:].first) for c in grid):
            break
        if width in (lengths[row], lengths[row] + 1):
            return int(row)
    return int(full[0])

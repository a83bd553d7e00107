"""Finding the table among a file's cells: below titles, and without empty rows and columns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rangerpdp.cli.tables.cells import Cells, flags
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.data.frames import Flags, Ints
from rangerpdp.errors import InputError

_TOTALS = ("total", "totals", "sum", "grand total")


@dataclass(frozen=True)
class Grid:
    """All cells of a file, row after row. Rows may differ in length."""

    text: pa.Array
    lengths: Ints
    #: As in `Cells`.
    typed: Flags


def find_table(grid: Grid, path: Path, reading: Reading) -> list[Cells]:
    """The columns under their headers. That of row names is empty."""
    skip = 0 if reading.no_header else 1
    filled = flags(pc.not_equal(grid.text, ""))
    rows = np.flatnonzero(grid.lengths)
    starts = (grid.lengths.cumsum() - grid.lengths)[rows]
    counts = np.add.reduceat(filled, starts, dtype=np.int32)
    rows, starts, counts = rows[counts > 0], starts[counts > 0], counts[counts > 0]
    if len(rows) <= skip:
        raise InputError(f"{path.name} has no rows of data.")
    if np.median(counts) < 2 and counts[0] < 2:
        raise InputError(f"{path.name} seems to have one column. Name the separator with --sep.")
    lengths = grid.lengths[rows]
    if reading.no_header:  # a row of few values is data; only a line of few cells is a title
        top = int(np.argmax(2 * lengths > np.median(lengths)))
    else:
        top = _header(grid, starts, lengths, counts)
    rows, starts, lengths = rows[top:] + 1, starts[top:], lengths[top:]
    if len(rows) <= skip:
        raise InputError(f"{path.name} has no rows of data.")
    used = [k for k in range(lengths.max()) if filled[starts[lengths > k] + k].any()]
    widths = np.searchsorted(used, lengths)
    names = grid.text.take(starts[0] + np.array(used[: widths[0]])).to_pylist()
    if reading.no_header:
        names = [f"V{k + 1}" for k in used[: widths[0]]]

    def column(name: str, position: int) -> Cells:
        cells = starts[skip:] + position
        return Cells(name, grid.text.take(cells), rows[skip:], grid.typed[cells])

    if skip and (widths[1:] == len(names) + 1).all():
        first = column("", used[0])
        if len(first.spellings) == len(first):
            names.insert(0, "")  # write.table gives row names no header cell
    if len(ragged := 1 + np.flatnonzero(widths[1:] != len(names))):
        raise InputError(
            f"Row {rows[ragged[0]]} of {path.name} has {widths[ragged[0]]} cells, but "
            f"{'the header' if skip else 'the first'} has {len(names)}. Mend or delete it, "
            "or name the separator with --sep."
        )
    columns = list(map(column, names, used))
    last = columns[0][-1:].first
    if last.casefold() in _TOTALS and columns[0].among({last}).sum() == 1:
        raise InputError(f"The last row of {path.name} is a total, not data. Delete it.")
    return columns


def _header(grid: Grid, starts: Ints, lengths: Ints, counts: Ints) -> int:
    """A title fills few cells. The header is the first row that fills most, or all but one."""
    usual = np.median(counts)
    full = np.flatnonzero((counts > max(usual / 2, 1)) & (counts >= min(usual - 1, 3)))
    # Split at blanks, a title fills many cells too, but seldom as many as the names below it.
    width = np.median(lengths)
    for row in full[:20]:
        text = grid.text[starts[row] : starts[row] + lengths[row]]
        if pc.any(pc.match_substring_regex(text, r"^[+-]?[\d.,]+$")).as_py() and row > full[0]:
            break
        if width in (lengths[row], lengths[row] + 1):
            return int(row)
    return int(full[0])

"""One sheet of an Excel workbook as rows of cells."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.layout import find_table
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.cli.tables.spelling import trim
from rangerpdp.errors import InputError, listing, unknown


def read_sheet(path: Path, reading: Reading) -> list[Cells]:
    """The columns of the only sheet that can hold a table, or of `--sheet`."""
    sheet = _choose(path, reading).to_numpy(dtype=object, na_value="")
    grid = []
    for cells in sheet.T:
        # str() of a double reads back as the same double, and that of a date is ISO.
        text = trim(pa.array(map(_spell, cells), pa.large_string()))
        typed = np.array([not isinstance(cell, str) for cell in cells], dtype=bool)
        grid.append(Cells("", text, np.arange(len(sheet)) + 1, typed))
    return find_table(grid, np.full(len(sheet), len(grid)), path, reading.no_header)


def _spell(cell: object) -> str:
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _choose(path: Path, reading: Reading) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, OSError) as error:
        raise InputError(f"Cannot read {path.name} as an Excel workbook: {error}") from error
    if reading.sheet is not None:
        if reading.sheet not in sheets:
            raise InputError(unknown("sheet", reading.sheet, sheets))
        return sheets[reading.sheet]
    # A sheet of notes, with never two cells side by side, cannot be the table.
    filled = {name: cells for name, cells in sheets.items() if cells.ne("").sum(axis=1).max() > 1}
    if len(filled) > 1:
        raise InputError(f"{path.name} has the sheets {listing(filled)}. Choose one with --sheet.")
    return next(iter(filled.values()), pd.DataFrame())

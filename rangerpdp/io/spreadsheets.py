"""CSV files and workbooks that a spreadsheet reads as data, never as formulas."""

from __future__ import annotations

import contextlib
import errno
import io
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.errors import LimitError

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")
#: Excel's limits on a sheet's rows, a sheet's name and a cell's text.
_ROWS, _NAME, _TEXT = 1_048_576, 31, 32_767
#: Characters that XML cannot hold, and text that Excel would take for the escape of one.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _as_text(cell: object) -> object:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def to_csv(table: pd.DataFrame) -> str:
    """Write a table, with an apostrophe before any name or text that could be run as a formula."""
    table = table.copy()
    for name in table.columns:
        if table[name].dtype.kind == "O":
            table[name] = table[name].map(_as_text, na_action="ignore")
    return table.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write an .xlsx file with a sheet for each table."""
    from openpyxl import Workbook

    for table in tables.values():
        if len(table) >= _ROWS:
            raise LimitError(
                f"This table has {len(table):,} rows, and a sheet holds {_ROWS - 1:,}. "
                "Write a .csv or .parquet file."
            )

    # When the disk is full, a sheet or an archive that is left open prints a traceback as it is
    # collected. So each sheet's temporary file is closed in turn, and the archive is in memory.
    book = Workbook(write_only=True)
    for name, table in zip(_sheet_names(tables), tables.values(), strict=True):
        sheet = book.create_sheet(name)
        try:
            _fill(sheet, table)
            sheet.close()
        except Exception as error:
            with contextlib.suppress(Exception):
                sheet.close()
            # openpyxl writes through lxml if it is installed, which says "IO_ENOSPC" or the like.
            if type(error).__name__ == "SerialisationError":
                code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
                raise OSError(code, str(error)) from error
            raise
    book.save(content := io.BytesIO())
    path.write_bytes(content.getbuffer())


def _fill(sheet: Any, table: pd.DataFrame) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(value: Any) -> Any:
        value = _writable(value)
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, value)
        # Left alone, "=A1" becomes a formula and "#N/A" an error, now or when the cell is edited.
        text.data_type, text.quotePrefix = "s", True
        return text

    sheet.freeze_panes = "A2"
    for k, (title, values) in enumerate(table.head(100).items(), start=1):
        texts = [title, *(value for value in values if isinstance(value, str))]
        width = max(len(str(text)) for text in texts) + 2
        sheet.column_dimensions[get_column_letter(k)].width = min(max(width, 12), 60)
    sheet.append([cell(str(title)) for title in table.columns])
    for row in table.itertuples(index=False):
        sheet.append([cell(value) for value in row])


def _writable(value: Any) -> Any:
    """A value as one that a cell can hold. Excel has no infinity, no zones and no early dates."""
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp) and (value.tz or value.year < 1900):
        return value.isoformat()
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if isinstance(value, str):
        return _UNWRITABLE.sub(lambda character: f"_x{ord(character[0]):04X}_", value)[:_TEXT]
    return value


def _sheet_names(names: Iterable[str]) -> list[str]:
    """Names that Excel allows, and can tell apart whatever their case."""
    taken: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[][:*?/\\'\x00-\x1f]", "_", name)
        unique, count = plain[:_NAME], 1
        while unique.casefold() in taken:
            count += 1
            unique = f"{plain[: _NAME - 1 - len(str(count))]}~{count}"
        taken[unique.casefold()] = unique
    return list(taken.values())

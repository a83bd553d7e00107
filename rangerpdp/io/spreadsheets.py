"""CSV that a spreadsheet reads as data."""

from __future__ import annotations

import re

import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")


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

"""Splitting lines into cells, and choosing the separator that makes a table of them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from statistics import multimode
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _csv import Reader

#: Stands for any run of spaces and tabs, as in R's `read.table`.
BLANKS = " "
_SEPARATORS = (",", ";", "\t", "|", BLANKS)
_NUMBER = re.compile(r"\s*[+-]?(?:\d+\.?|\d*[.,]\d+)(?:[eE][+-]?\d+)?\s*")
_UNSPLIT = re.compile(r"[,;\t|]|^-?[\d.]+(?: +-?[\d.]+)+$")


def split(lines: Iterable[str], separator: str) -> Reader:
    """The rows of cells.

    pandas pads a short row without a word, and Arrow splits a quoted cell that follows a space.
    The standard reader does neither.
    """
    if separator == BLANKS:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def choose_separator(lines: list[str], no_header: bool) -> str:
    """The separator under which a file's first lines are most like a header and its rows."""
    faults = {separator: _faults(lines, separator, no_header) for separator in _SEPARATORS}
    return min(faults, key=faults.__getitem__)


def _faults(lines: list[str], separator: str, no_header: bool) -> tuple[float, ...]:
    """Rows of an odd width; then numbers above the table, cells left unsplit, and few numbers."""
    try:
        rows = [row for row in split(lines, separator) if "".join(row).strip()]
    except csv.Error:
        rows = []
    width = max(multimode(map(len, rows)), default=0)
    if width < 2:
        return (float("inf"),)
    numbers = [sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows]
    # Titles count for nothing: the header is taken to be just above the first numbers.
    start = next((k for k, row in enumerate(rows) if k and numbers[k] and len(row) == width), 1)
    header, *body = rows[start - 1 :]
    # write.table gives row names no header cell.
    odd = (len(header) not in (width, max(width - 1, 2))) + sum(len(row) != width for row in body)
    if separator == BLANKS:  # "39, Private" has a blank, but a comma between its cells
        odd += sum(any(cell.endswith((",", ";", "|")) for cell in row) for row in body)
    cells = (cell for row in rows[1:] for cell in row)
    unsplit = sum(bool(_UNSPLIT.search(cell)) and not _NUMBER.fullmatch(cell) for cell in cells)
    unsplit += sum('"' in name for name in header)
    # Splitting at blanks also finds the number in "12 Main Street".
    above = not no_header and any(numbers[:start])
    return odd, above, unsplit, -sum(numbers) / (3 if separator == BLANKS else 1)

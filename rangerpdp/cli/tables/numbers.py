"""Numbers with either decimal mark, and with their thousands grouped."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.errors import InputError

_OTHER = {".": ",", ",": "."}
_GROUPING = " '’"
#: A number with each decimal mark; the other mark or a space may group its thousands.
_NUMBER = {
    mark: rf"[+\-−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?|(?i:[+-]?inf(?:inity)?|nan)"
    for mark, other in _OTHER.items()
}
_DECORATED = r"[$€£¥(<>~≤≥+\-−\s]*[\pN.,\s]*\pN[\pN.,\s]*(?:[%$€£¥)*\-]|\s\S{1,4})?"
_AMOUNT = r"\([\d.,]+\)|[\d.,]+ ?[-%$€£¥]|-?[$€£¥] ?-?[\d.,]+"
#: Means missing among numbers, as in the UCI and ISL tables. Among labels it is one of them.
_UNKNOWN = "?"


def decimal_mark(columns: Iterable[Cells]) -> str | None:
    """The mark that the file's numbers give away, if any: 1,5 does, and 1,500 does not."""
    proof: dict[str, str] = {}
    for column in columns:
        cells = column[~column.typed]
        plain = next((mark for mark in ".," if cells.plain_numbers(mark) is not None), None)
        if plain is None:
            proof = _proof(cells) | proof
        elif plain not in proof and (marked := cells.holding(plain)).any():
            # Such a column can speak for its own mark only, and its first cells mostly do.
            proof |= _proof(cells[marked][:100]) or _proof(cells)
    if len(proof) > 1:
        raise InputError(
            f"The file mixes decimal marks: {proof['.']}, but {proof[',']}. Mend the odd ones; "
            "if that column holds labels, pass it to --factor."
        )
    return next(iter(proof), None)


def _proof(cells: Cells) -> dict[str, str]:
    fits = {mark: cells.matches(pattern) for mark, pattern in _NUMBER.items()}
    if 2 * cells.count_distinct(fits["."] | fits[","]) < len(cells.distinct):
        return {}
    only = {mark: fits[mark] & ~fits[other] for mark, other in _OTHER.items()}
    return {mark: cells[found].where() for mark, found in only.items() if found.any()}


def are_plain_numbers(cells: Cells, reading: Reading) -> bool:
    """Whether the column is numbers at a glance, which spares it every other check."""
    return cells.plain_numbers(reading.decimal or ".") is not None


def look_like_numbers(cells: Cells) -> bool:
    """Whether the column is meant as numbers, even if some cells are not."""
    numeric = cells.matches(f"{_NUMBER['.']}|{_NUMBER[',']}")
    words = ~numeric & ~cells.among({_UNKNOWN})
    if not words.any():
        return bool(numeric.any())
    # A few values such as "<25" or "5 mg" are labels, but amounts are numbers however few.
    decorated = cells.matches(_DECORATED if len(cells.distinct) > 12 else _AMOUNT)
    # Distinct values count as well: a column may be mostly "n/a" and otherwise numbers.
    mostly = 2 * int((numeric | decorated).sum()) >= len(cells)
    return mostly or cells.count_distinct(numeric) > 3 * cells.count_distinct(~numeric)


def read_numbers(cells: Cells, reading: Reading) -> pd.Series:
    """The nearest double to each cell."""
    if not are_plain_numbers(cells, reading):
        cells = cells[~cells.among({_UNKNOWN})]
    if not cells.typed.any():
        return _written(cells, reading)
    typed, written = cells[cells.typed], cells[~cells.typed]
    numbers = _written(typed, Reading(decimal="."))
    return pd.concat([numbers, _written(written, reading)]) if len(written) else numbers


def _written(cells: Cells, reading: Reading) -> pd.Series:
    if reading.decimal is None:
        _refuse_ambiguous(cells, reading)
    mark = reading.decimal or "."
    if (values := cells.plain_numbers(mark)) is not None:
        return cells.series(values)
    if len(odd := cells[~cells.matches(_NUMBER[mark])]):
        remedy = f"--na {odd.first!r}"
        if odd[:1].matches(_NUMBER[_OTHER[mark]])[0]:
            remedy = f"another --decimal, or {remedy}"
        odd.refuse("looks like numbers", remedy)
    text = pc.replace_substring_regex(cells.distinct, f"[{_OTHER[mark]}{_GROUPING}]", "")
    text = pc.replace_substring(pc.replace_substring(text, mark, "."), "−", "-")
    return cells.series(np.asarray(text.cast(pa.float64()))[cells.codes])


def _refuse_ambiguous(cells: Cells, reading: Reading) -> None:
    # With nothing else to go by, 1.500 is a decimal, except in a file of the European kind.
    marks = {",": "comma", ".": "point"} if reading.sep == ";" else {",": "comma"}
    for mark, name in marks.items():
        marked = cells[cells.holding(mark)]
        if len(marked) and len(marked := marked[marked.matches(_NUMBER[mark])]):
            raise InputError(
                f"The {name} is ambiguous: {marked.where()}, where it may mark decimals or "
                "group thousands. Name the decimal mark: --decimal . or --decimal ,"
            )

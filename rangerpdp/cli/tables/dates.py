"""Dates and timestamps. Those with an offset keep their instant; the rest get no zone."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.errors import InputError

DATE_LIKE = (
    r"(?i)(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[-/. ]+[a-z]{3,9}[-/., ]+\d{2,4}"
    r"|[a-z]{3,9}\.? \d{1,2},? \d{4})(?:[T ].*)?"
)
_ZONED = r".*(?::\d\d|T\d+)(?:\.\d+)?(?: ?[AP]M)? ?(?:Z|UTC|GMT|[+-]\d\d?(?::?\d\d)?)"
_DAYS = (
    *(f"%Y{s}%m{s}%d" for s in "/."),
    *(f"{first}{s}%Y" for s in "/-" for first in (f"%d{s}%m", f"%m{s}%d")),
    "%d.%m.%Y",
    *(f"%d{s}{month}{s}%Y" for s in " -" for month in ("%b", "%B")),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_SAMPLE = 200


def iso_dates(cells: Cells) -> pd.Series | None:
    """The dates, if Arrow reads them all as ISO 8601: all with an offset, or all without."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")) if len(cells) else ():
        with suppress(pa.ArrowInvalid):
            cells.text[:8].cast(kind)  # Arrow does not stop at the first failure
            return cells.series(cells.text.cast(kind).to_pandas().array)
    return None


def look_like_dates(cells: Cells) -> bool:
    """Whether most cells have the shape of a date."""
    return 2 * int(cells.matches(DATE_LIKE).sum()) > len(cells)


def have_the_named_format(cells: Cells, reading: Reading) -> bool:
    """Whether the column starts with dates in the `--date-format`, such as 20240131."""
    if reading.date_format is None or cells.typed.any():
        return False
    start = cells[:_SAMPLE]
    dates = _parse(cells, start.distinct, reading.date_format, zoned=False)
    if dates.isna().any():
        return False
    # strptime also takes 199011 for %Y%m%d, so a number has to be the date digit for digit.
    spelled: list[str] = start.distinct.to_pylist()
    return start.plain_numbers(".") is None or list(dates.strftime(reading.date_format)) == spelled


def read_dates(cells: Cells, reading: Reading) -> pd.Series:
    """Each cell's date or time, by the one format that suits them all."""
    zoned = cells.matches(_ZONED)
    if zoned.any() and not zoned.all():
        raise InputError(
            f"Some times have a zone and some have none: {cells[zoned].where()}, but "
            f"{cells[~zoned].first!r} in row {cells[~zoned].rows[0]}. Write them all alike."
        )
    typed, written = cells[cells.typed], cells[~cells.typed]
    if len(odd := typed[~typed.matches(DATE_LIKE)]):
        odd.refuse("should be dates", f"--na {odd.first!r}")
    parts = ((typed, "ISO8601"), (written, reading.date_format))
    read: list[pd.Series] = [_read(c, form, bool(zoned.any())) for c, form in parts if len(c)]
    return pd.Series(pd.concat(read))


def _read(cells: Cells, named: str | None, zoned: bool) -> pd.Series:
    text = cells.distinct
    forms = [named] if named else ["ISO8601", *(day + clock for day in _DAYS for clock in _CLOCKS)]
    if zoned and not named:
        text = pc.replace_substring_regex(text, " ?(?:Z|UTC|GMT)$", "+00:00")
        text = pc.replace_substring_regex(text, " ([+-][0-9:]+)$", r"\1")
        forms[1:] = [f"{form}%z" for form in forms[1:]]
    # Few formats survive a sample, and only those are tried on the whole column.
    sample = text[:: 1 + len(text) // _SAMPLE]
    fitting = {form: len(_parse(cells, sample, form, zoned).dropna()) for form in forms}
    most = max(fitting.values())
    tried = [_parse(cells, text, form, zoned) for form in forms if most and fitting[form] == most]
    whole = [dates for dates in tried if dates.notna().all()]
    if not whole:
        best = max(tried, key=lambda dates: len(dates.dropna()), default=None)
        odd = cells if best is None else cells[np.asarray(best.isna())[cells.codes]]
        raise InputError(
            f"Cannot read all dates in one format: {odd.where()}. Mend it, name the format "
            "with --date-format (such as '%d/%m/%y'), or use --na or --factor."
        )
    if (differing := whole[0] != whole[-1]).any():
        raise InputError(
            f"The order of day and month is ambiguous: {cells[differing[cells.codes]].where()}. "
            "Name it with --date-format, such as '%d/%m/%Y'."
        )
    return cells.series(whole[0][cells.codes])


def _parse(cells: Cells, text: pa.Array, form: str, zoned: bool) -> pd.DatetimeIndex:
    values = pd.Index(text.to_numpy(zero_copy_only=False), dtype=object)
    # pandas takes these two words for the present moment, whatever the format.
    values = values.where(~values.isin(["now", "today"]))
    utc = zoned or "%z" in form.lower()
    try:
        dates = pd.to_datetime(values, format=form, errors="coerce", utc=utc, cache=False)
        return pd.DatetimeIndex(dates)
    except (ValueError, re.error) as error:
        raise InputError(
            f"Cannot read {cells.name!r} as dates ({error}). Check --date-format."
        ) from error

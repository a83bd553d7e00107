"""Reading a column of text as numbers, dates, booleans or levels, or saying why it is in doubt."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import NoReturn

import pandas as pd

from rangerpdp.cli.tables.settings import Reading
from rangerpdp.data.columns import Column, label_of
from rangerpdp.errors import InputError

_SPACES = " \u00a0\u202f'’"
#: A number with each decimal mark; the other mark or a space may group its thousands.
_NUMBER = {
    mark: rf"[+\-−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?|[+-]?[Ii]nf|NaN|nan"
    for mark, other in (".,", ",.")
}
_DECORATED = r"[$€£¥(<>~≤≥+\-−\s]*[\d.,\s]*\d[\d.,\s]*(?:[%$€£¥)*\-]|\s\S{1,4})?"
_AMOUNT = r"\([\d.,]+\)|[\d.,]+ ?[-%$€£¥]|-?[$€£¥] ?-?[\d.,]+"
_DATE_LIKE = (
    r"(?i)(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[-/. ]+[a-z]{3,9}[-/., ]+\d{2,4}"
    r"|[a-z]{3,9}\.? \d{1,2},? \d{4})(?:[T ].*)?"
)
_DAYS = (
    *(f"%Y{s}%m{s}%d" for s in "/."),
    *(f"{first}{s}%Y" for s in "/-" for first in (f"%d{s}%m", f"%m{s}%d")),
    "%d.%m.%Y",
    *(f"%d{s}{month}{s}%Y" for s in " -" for month in ("%b", "%B")),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_BOOLEANS = {"true": True, "false": False}


def blank_missing(cells: pd.Series, reading: Reading, known: Column | None) -> pd.Series:
    """Mark `NA`, empty cells and the `--na` words as missing. `None` is a level."""
    words = {"", "NA", *reading.na} - ({"NA"} if known and "NA" in known.levels else set())
    cells = cells.astype(object).map(lambda cell: cell.strip() if isinstance(cell, str) else cell)
    return cells.mask(cells.isin([*words, *reading.na_numbers]))


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The mark that the file's numbers give away, if any: 1,5 does, and 1,500 does not."""
    proof: dict[str, str] = {}
    for cells in columns:
        text = _text(cells).drop_duplicates()
        fits = {mark: text.str.fullmatch(pattern) for mark, pattern in _NUMBER.items()}
        if (fits["."] | fits[","]).sum() * 2 < len(text):
            continue
        for mark, other in (".,", ",."):
            if len(only := text[fits[mark] & ~fits[other]]):
                proof.setdefault(mark, _where(cells, only))
    if len(proof) > 1:
        raise InputError(
            f"The file mixes decimal marks: {proof['.']}, but {proof[',']}. Mend the odd ones; "
            "if that column holds labels, pass it to --factor."
        )
    return next(iter(proof), None)


def read_column(cells: pd.Series, reading: Reading, known: Column | None) -> pd.Series:
    """Give a column its type. `known` is what the model says that it is."""
    if (known and known.kind == "factor") or cells.name in reading.factors:
        return _levels(cells, reading, known)
    text = _text(cells)
    present = int(cells.notna().sum())
    if len(text) == 0:
        return cells.infer_objects()  # a spreadsheet's own numbers, dates or booleans
    folded = cells.dropna().astype(str).str.casefold()
    if folded.isin(_BOOLEANS).all() or (known and known.kind == "logical"):
        flags = folded.map({**_BOOLEANS, "t": True, "f": False, "1": True, "0": False})
        if flags.isna().any():
            _refuse(cells, cells[flags.index[flags.isna()]], "should be TRUE or FALSE", "--na")
        return flags.astype("boolean").reindex(cells.index)
    dated = text.str.fullmatch(_DATE_LIKE).sum() + (present - len(text)) * _holds_dates(cells)
    if 2 * dated > present or (known and known.kind in ("date", "datetime")):
        return _dates(cells, reading)
    numeric = text.str.fullmatch(_NUMBER["."]) | text.str.fullmatch(_NUMBER[","])
    # A few values such as "<25" or "5 mg" are labels, but amounts are numbers however few.
    decorated = text.str.fullmatch(_DECORATED if text.nunique() > 12 else _AMOUNT)
    # Distinct values count as well: a column may be mostly "n/a" and otherwise numbers.
    mostly = 2 * ((numeric | decorated).sum() + present - len(text)) >= present
    varied = text[numeric].nunique() > 3 * text[~numeric].nunique()
    if mostly or varied or (known and known.open_as is None):
        return _numbers(cells, text, reading)
    if known is None:
        _check_levels(cells, text)
    return cells.astype(object).map(label_of, na_action="ignore")


def _text(cells: pd.Series) -> pd.Series:
    return cells[cells.map(lambda cell: isinstance(cell, str)).astype(bool)].astype(object)


def _holds_dates(cells: pd.Series) -> bool:
    return any(hasattr(cell, "year") for cell in cells.dropna().head(100))


def _where(cells: pd.Series, odd: pd.Series) -> str:
    return f"column {cells.name!r} has {odd.iloc[0]!r} in row {odd.index[0]}"


def _refuse(cells: pd.Series, odd: pd.Series, problem: str, flags: str) -> NoReturn:
    raise InputError(
        f"Column {cells.name!r} {problem}, but has {odd.iloc[0]!r} in row {odd.index[0]}. Mend it, "
        f"or use {flags} if that means missing, or --factor if the column holds labels."
    )


def _numbers(cells: pd.Series, text: pd.Series, reading: Reading) -> pd.Series:
    # With nothing else to go by, 1.500 is a decimal, except in a file of the European kind.
    marks = {",": "comma", ".": "point"} if reading.sep == ";" else {",": "comma"}
    for mark, name in marks.items() if reading.decimal is None else ():
        if len(
            marked := text[text.str.contains(mark, regex=False) & text.str.fullmatch(_NUMBER[mark])]
        ):
            raise InputError(
                f"The {name} is ambiguous: {_where(cells, marked)}, where it may mark decimals or "
                "group thousands. Name the decimal mark: --decimal . or --decimal ,"
            )
    mark = reading.decimal or "."
    if len(odd := text[~text.str.fullmatch(_NUMBER[mark])]):
        flags = f"--na {odd.iloc[0]!r}"
        if odd.str.fullmatch(_NUMBER["," if mark == "." else "."]).iloc[0]:
            flags = f"another --decimal, or {flags}"
        _refuse(cells, odd, "looks like numbers", flags)
    others = cells.dropna().drop(text.index)
    if len(odd := others[~others.map(lambda cell: isinstance(cell, numbers.Real)).astype(bool)]):
        _refuse(cells, odd, "looks like numbers", "--na")
    plain = str.maketrans({**dict.fromkeys(".," + _SPACES), mark: ".", "−": "-"})
    return cells.map(lambda c: float(c.translate(plain) if isinstance(c, str) else c)).astype(float)


def _dates(cells: pd.Series, reading: Reading) -> pd.Series:
    text = _text(cells)
    distinct = text.drop_duplicates()
    formats = ["ISO8601", *(day + clock for day in _DAYS for clock in _CLOCKS)]
    formats = [reading.date_format] if reading.date_format else formats
    zoned = bool(distinct.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d:?\d\d)$").all())
    try:
        tried = [pd.to_datetime(distinct, format=f, errors="coerce", utc=zoned) for f in formats]
    except ValueError as error:
        raise InputError(
            f"Cannot read {cells.name!r} as dates ({error}). Check --date-format."
        ) from error
    whole = [dates for dates in tried if dates.notna().all()]
    if not whole:
        best = max(tried, key=lambda dates: int(dates.notna().sum()))
        raise InputError(
            f"Cannot read all dates in one format: {_where(cells, distinct[best.isna()])}. Mend "
            "it, name the format with --date-format (such as '%d/%m/%y'), or use --na or --factor."
        )
    if len(differing := distinct[whole[0] != whole[-1]]):
        raise InputError(
            f"The order of day and month is ambiguous: {_where(cells, differing)}. "
            "Name it with --date-format, such as '%d/%m/%Y'."
        )
    read = dict(zip(distinct, whole[0], strict=True))
    return pd.to_datetime(cells.map(lambda cell: read.get(cell, cell)))


def _check_levels(cells: pd.Series, text: pd.Series) -> None:
    """Refuse text that would make a poor factor, unless the user asks for it."""
    distinct = text.drop_duplicates()
    if len(text) > 4 and len(distinct) > 0.9 * len(text):
        raise InputError(
            f"Column {cells.name!r} is text that differs in nearly every row, like an identifier. "
            f"Leave it out with --exclude, or keep it with --factor."
        )
    if len(alike := distinct[distinct.str.casefold().duplicated()]):
        raise InputError(
            f"Some levels differ only in letter case: {_where(cells, alike)}. Spell them alike, "
            "or pass the column to --factor to keep them apart."
        )


def _levels(cells: pd.Series, reading: Reading, known: Column | None) -> pd.Series:
    """A factor. Its labels take the model's spelling where only case or number format differs."""
    labels = cells.astype(object).map(label_of, na_action="ignore")
    distinct = list(labels.dropna().unique())
    values = pd.to_numeric(
        pd.Series(distinct, dtype=str).str.replace(reading.decimal or ".", "."), errors="coerce"
    )
    if known is None:
        order = values.argsort() if values.notna().all() else pd.Series(distinct).argsort()
        return labels.astype(pd.CategoricalDtype([distinct[k] for k in order]))

    def spelled(label: str, value: float) -> str:
        alike = [level for level in known.levels if level.strip().casefold() == label.casefold()]
        if label in known.levels or len(alike) > 1:
            return label
        position = known.position(value) if pd.notna(value) else None
        return alike[0] if alike else label if position is None else known.levels[position]

    return labels.map({label: spelled(label, v) for label, v in zip(distinct, values, strict=True)})

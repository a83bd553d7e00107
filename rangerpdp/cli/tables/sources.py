"""Opening a file by its format, and refusing flags that the format has no use for."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from rangerpdp.bridge.dataframes import read_r_table
from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.delimited import COMPRESSED, TEXT_SUFFIXES, read_delimited
from rangerpdp.cli.tables.labelled import Labelled, read_labelled
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.cli.tables.workbook import read_sheet
from rangerpdp.data.columns import VARIABLE_LABELS
from rangerpdp.errors import InputError, listing

#: A column as its file holds it.
Stored: TypeAlias = "Cells | Labelled | pd.Series"

_FORMATS = {
    **dict.fromkeys(TEXT_SUFFIXES, "text"),
    ".xlsx": "Excel",
    ".parquet": "Parquet",
    ".rds": "RDS",
    **dict.fromkeys((".rdata", ".rda"), "RData"),
    ".dta": "Stata",
    **dict.fromkeys((".sav", ".zsav"), "SPSS"),
}
_APPLIES_TO = {
    "sep": ("text",),
    "no_header": ("text", "Excel"),
    "encoding": ("text", "Stata", "SPSS"),
    "sheet": ("Excel", "RData"),
}


def open_table(path: Path, reading: Reading) -> tuple[list[Stored], Reading, dict[str, str]]:
    """The file's columns by row number, the settings with any separator, and variable labels."""
    if not path.is_file():
        raise InputError(f"There is no data file at {path}.")
    form = _format(path)
    for flag, forms in _APPLIES_TO.items():
        if getattr(reading, flag) not in (None, False) and form not in forms:
            raise InputError(
                f"--{flag.replace('_', '-')} does not apply to {path.name}: "
                f"it is for {' or '.join(forms)} files."
            )
    if form == "text":
        columns, separator = read_delimited(path, reading)
        return [*columns], replace(reading, sep=separator), {}
    if form == "Excel":
        return [*read_sheet(path, reading)], reading, {}
    if form in ("Stata", "SPSS"):
        labelled, titles = read_labelled(path, reading)
        return [*labelled], reading, titles
    if form == "Parquet":
        table = _parquet(path)
    else:
        table = read_r_table(path.resolve(), workspace=form == "RData", name=reading.sheet)
    table.index = pd.RangeIndex(1, len(table) + 1)
    return [series for _, series in table.items()], reading, table.attrs.get(VARIABLE_LABELS, {})


def _format(path: Path) -> str:
    suffix = path.suffix.lower()
    inner = Path(path.stem).suffix.lower()
    if suffix in COMPRESSED and _FORMATS.get(inner, "text") == "text" and inner != ".tar":
        return "text"
    if suffix not in _FORMATS:
        raise InputError(
            f"Cannot tell the format of {path.name}. Data files end in {listing(_FORMATS, 20)}; "
            f"only text may be compressed, as {listing(COMPRESSED)}."
        )
    return _FORMATS[suffix]


def _parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (pa.ArrowException, ValueError, OSError) as error:
        raise InputError(f"Cannot read {path.name} as Parquet: {error}") from error
    # A named index is data, unless a column has that name already.
    names = list(table.index.names)
    kept = [k for k, name in enumerate(names) if name is not None and name not in table.columns]
    return table.reset_index(kept, allow_duplicates=True) if kept else table

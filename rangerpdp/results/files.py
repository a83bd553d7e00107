"""A result as a file: its table or its figure, by the file's extension."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rangerpdp.errors import InputError, Option, listing, one_of, whole_number
from rangerpdp.io.files import PathLike, destination, whole_file
from rangerpdp.io.spreadsheets import to_csv, write_workbook

#: Each takes all of a result's tables, of which only a workbook holds more than the estimates.
TABLES: dict[str, Callable[[Mapping[str, pd.DataFrame], Path], Any]] = {
    ".csv": lambda tables, path: path.write_text(to_csv(tables["estimates"]), "utf-8"),
    ".parquet": lambda tables, path: tables["estimates"].to_parquet(path, index=False),
    ".xlsx": write_workbook,
}
FIGURES = (".png", ".svg", ".pdf", ".tif", ".tiff")

_IN_AN_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}
#: Inches. Past the largest, a size was more likely meant in other units.
_SMALLEST, _LARGEST = 1, 25
_DPI = 300


def check_file(path: PathLike, options: dict[str, Any]) -> str:
    """The file's extension, if a result can be written there with these options of a figure."""
    suffix = Path(path).suffix.lower()
    if suffix not in (*TABLES, *FIGURES):
        ends = listing([*TABLES, *FIGURES])
        raise InputError(f"Cannot write {Path(path).name}: the name must end in {ends}.")
    if suffix in TABLES and options:
        problem = f" is for a figure, and {Path(path).name} is a table. Leave it out."
        raise InputError(Option(next(iter(options))), problem)
    return suffix


def write_tables(tables: Mapping[str, pd.DataFrame], path: PathLike) -> None:
    """Write a file of tables, whole or not at all."""
    with whole_file(path) as draft:
        TABLES[Path(path).suffix.lower()](tables, draft)


def write_figure(
    plot: Callable[..., Any],
    path: PathLike,
    *,
    width: float | None = None,
    height: float | None = None,
    units: str | None = None,
    dpi: int | None = None,
    **options: Any,
) -> None:
    """Write the figure that `plot` draws with these options, whole or not at all."""
    size: dict[str, float] = {}
    if (width, height, units) != (None, None, None):
        size = {"width": inches("width", width, units), "height": inches("height", height, units)}
    if dpi is not None:
        size["dpi"] = whole_number("dpi", dpi)
    elif not Path(path).suffix.lower().startswith(".tif"):  # a TIFF has a finer default
        size["dpi"] = _DPI
    destination(path)
    plot(**options).save(path, **size)


def inches(name: str, value: object, units: str | None) -> float:
    """One side of a figure, checked."""
    if value is None:
        raise InputError("A size needs both ", Option("width"), " and ", Option("height"), ".")
    units = one_of("units", units or "in", _IN_AN_INCH)
    length = float(value) / _IN_AN_INCH[units] if isinstance(value, numbers.Real) else math.nan
    if not _SMALLEST <= length <= _LARGEST:
        low, high = (f"{end * _IN_AN_INCH[units]:g}" for end in (_SMALLEST, _LARGEST))
        problem = f" is not from {low} to {high} {units}. Is it in other units?"
        raise InputError(Option(name, value), problem)
    return length

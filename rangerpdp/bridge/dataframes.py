"""Data frames between pandas and R, column by column."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from rangerpdp.bridge.session import call, call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import R_DATES, VALUE_LABELS, VARIABLE_LABELS, Column, Kind
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, unknown

#: For each factor, its labels in the order of R's codes. A factor's NA level is None.
Coding = Mapping[str, Sequence[str | None]]


def rows_to_r(rows: Rows, coding: Coding, *, numbers_only: bool = False) -> RObject:
    """Build an R data frame whose factors have the model's own levels.

    With `numbers_only`, logicals and dates go as the numbers that trees split on.
    """
    parts = []
    for column, values in zip(rows.schema, rows.columns, strict=True):
        part = _part(column, values)
        if column.kind == "factor" and column.name in coding:
            labels = [label for label in coding[column.name] if label is not None]
            codes = {label: code for code, label in enumerate(labels)}
            part.update(values=column.recode(values, codes), levels=labels)
        elif numbers_only and column.kind != "factor":
            part.update(kind="numeric")
        parts.append(part)
    return _frame(parts, [column.name for column in rows.schema])


def frame_to_r(frame: pd.DataFrame, *, faithful: bool = False) -> RObject:
    """Build an R data frame from any table, keeping unused categories.

    Text becomes a factor and integers doubles, unless the copy has to be `faithful`.
    """
    parts = []
    for name in frame.columns:
        series = frame[name]
        column = Column.infer(series, keep_unused=True)
        values = column.encode(series)
        part = _part(column, values)
        if faithful and column.kind == "factor" and series.dtype != "category":
            part.update(kind="text")
        if faithful and series.dtype.kind in "iu" and not (np.abs(values) >= 2**31).any():
            part.update(kind="integer")
        parts.append(part)
    return _frame(parts, list(frame.columns))


def _frame(parts: list[dict[str, Any]], names: list[str]) -> RObject:
    # Every R vector costs a tenth of a millisecond to make, so numbers go without a description.
    lean = [part["values"] if part["kind"] == "numeric" else part for part in parts]
    frame: RObject = call("keep_frame", lean, names)
    return frame


def _part(column: Column, values: Floats) -> dict[str, Any]:
    return {
        "kind": column.kind,
        "values": values,
        "levels": column.levels,
        "ordered": column.ordered,
        "timezone": column.timezone,
    }


@dataclass(frozen=True)
class RColumn:
    """A column as R's `column_part` describes it."""

    kind: str
    values: Floats
    levels: tuple[str, ...] = ()
    ordered: bool = False
    timezone: str | None = None
    #: For a factor made from value labels, the number behind each level.
    codes: Floats | None = None
    #: Its variable label, as haven keeps it.
    label: str | None = None


@dataclass(frozen=True)
class RFrame:
    names: tuple[str, ...] = ()
    parts: tuple[RColumn, ...] = ()
    rows: tuple[str, ...] = ()
    #: Where a data set was not found, the names of those that there are.
    choices: tuple[str, ...] | None = None


def series_from_r(part: RColumn, name: str) -> pd.Series:
    """Build a pandas column."""
    kind, values = part.kind, np.asarray(part.values, dtype=np.float64)
    if kind in ("factor", "text"):
        series = pd.Series(
            Column(name, "factor", part.levels, part.ordered).decode(values), name=name
        )
        return series.astype(series.cat.categories.dtype) if kind == "text" else series
    if kind == "integer":
        return pd.Series(values, name=name).astype("Int64" if np.isnan(values).any() else "int64")
    plain = cast(Kind, "numeric" if kind in ("double", "raw") else kind)
    return pd.Series(Column(name, plain, timezone=part.timezone).decode(values), name=name)


def frame_from_r(described: RFrame) -> pd.DataFrame:
    """Build a pandas table."""
    parts = list(zip(described.parts, described.names, strict=True))
    frame = pd.concat([series_from_r(*part) for part in parts], axis=1) if parts else pd.DataFrame()
    coded = {
        name: dict(zip(part.levels, part.codes.tolist(), strict=False))
        for part, name in parts
        if part.codes is not None
    }
    dates = [name for part, name in parts if part.kind == "date"]
    labels = {name: part.label for part, name in parts if part.label}
    attrs = {VALUE_LABELS: coded, R_DATES: dates, VARIABLE_LABELS: labels}
    frame.attrs = {key: kept for key, kept in attrs.items() if kept}
    return frame.set_axis(list(described.rows)) if described.rows else frame


def read_r_table(path: os.PathLike[str], *, workspace: bool, name: str | None) -> pd.DataFrame:
    """Read the data frame in an `.rds` file, or one of those in an `.RData` workspace."""
    return frame_from_r(call_as(RFrame, "read_table", os.fspath(path), workspace, name))


def r_data(name: str, package: str = "datasets") -> pd.DataFrame:
    """Fetch a data set from an R package.

    Factors become categoricals with R's level order, and row names the index.

    Parameters
    ----------
    name : str
        The data set, such as "Boston".
    package : str
        The R package that ships it, such as "MASS".

    Examples
    --------
    >>> import rangerpdp as rp
    >>> rp.r_data("Boston", package="MASS").shape
    (506, 14)
    """
    described = call_as(RFrame, "data_set", name, package)
    if described.choices is not None:
        problem = unknown(f"data set in the R package {package}:", name, described.choices)
        raise InputError(f"{problem} If another package has it, name that with package=.")
    return frame_from_r(described)

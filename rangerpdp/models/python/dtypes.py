"""Giving Python code its rows in the types of the data that it came with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats, standardize
from rangerpdp.data.rows import Rows

#: How to make each kind of Python number, by pandas' name for a column of them.
_NUMBERS: dict[str, Any] = {
    "integer": lambda value: int(value) if value.is_integer() else value,
    "decimal": lambda value: Decimal(repr(value).removesuffix(".0")),
}


class Dtypes:
    """The types of a table's columns. `categories` are a model's own, in its coding order.

    `levels` are those that it stored for a column in any way, such as in an encoder. With
    `exact_floats`, a value that is put into a float32 column keeps all its digits.
    """

    def __init__(
        self,
        frame: pd.DataFrame | None,
        categories: Mapping[str, Sequence[Any]] | None = None,
        *,
        exact_floats: bool = False,
        levels: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        pairs = [] if frame is None else zip(frame.columns, frame.dtypes, strict=True)
        self.by_name: dict[str, Any] = dict(pairs)
        self._doubles = {name for name, dtype in self.by_name.items() if dtype == np.float64}
        self._categories, self._exact_floats = categories or {}, exact_floats
        #: The objects behind the levels' labels. A label has only 15 digits of a float.
        self._objects = {
            name: {label_of(value): value for value in own if isinstance(value, float)}
            for name, own in (levels or {}).items()
        }
        #: The object that stands for a missing value. To scikit-learn, None is not NaN.
        self._gaps: dict[str, Any] = {
            name: None for name, own in (levels or {}).items() if any(v is None for v in own)
        }
        #: For columns of Python objects, pandas' name for what they hold.
        self._holds: dict[str, str] = {}
        for name, dtype in self.by_name.items():
            if dtype.kind != "O" or frame is None:
                continue
            series = frame[name]
            if dtype == np.object_:
                self._holds[name] = pd.api.types.infer_dtype(series)
                if series.hasnans:
                    self._gaps[name] = series[series.isna()].iloc[0]
            if isinstance((series := standardize(series)).dtype, pd.CategoricalDtype):
                own = {label_of(value): value for value in series.cat.categories}
                self._objects[name] = self._objects.get(name, {}) | own

    def frame(self, rows: Rows) -> pd.DataFrame:
        """The rows as a table. A column that has not changed is the user's own, untouched."""
        origin = rows.origin
        columns: dict[str, Any] = {}
        for column, values in zip(rows.schema, rows.columns, strict=True):
            name = column.name
            if name in self._doubles and column.kind == "numeric":
                columns[name] = values.copy()  # they are their own encoding
            elif origin and name not in origin.changed and self._takes(own := origin.frame[name]):
                columns[name] = pd.Series(own.array.take(origin.positions), dtype=own.dtype)
            else:
                columns[name] = self._restore(column, values, narrow=origin is not None)
        return pd.DataFrame(columns, copy=False)

    def keep_all(self, rows: Rows) -> bool:
        """Whether the rows, made anew from their encoded values, are the user's again."""
        if all(c.name in self._doubles and c.kind == "numeric" for c in rows.schema):
            return True
        return self.frame(rows).equals(self.frame(replace(rows, origin=None)))

    def _takes(self, series: pd.Series) -> bool:
        """Whether a column is in the type that the model takes already."""
        name, dtype = str(series.name), series.dtype
        if name not in self.by_name or (name in self._gaps and dtype != np.object_):
            return False
        if not isinstance(dtype, pd.CategoricalDtype):
            return bool(dtype == self.by_name[name]) and name not in self._categories
        wanted = self._categories.get(name, getattr(self.by_name[name], "categories", ()))
        return list(dtype.categories) == list(wanted)

    def _restore(self, column: Column, values: Floats, *, narrow: bool) -> pd.Series:
        """Decode a column, into its own type where that can hold the values.

        Small integer types come back only if `narrow`. Made-up rows mix whole numbers with
        fractions, and a value must not be treated by what else is in its batch.
        """
        name, dtype = column.name, self.by_name.get(column.name)
        if column.kind == "factor":
            return self._labels(column, values)
        series = pd.Series(column.decode(values), copy=False)
        if dtype is None:
            return series
        if dtype == np.object_:
            if self._holds[name] == "date":
                series = series.dt.date
            elif make := _NUMBERS.get(self._holds[name]):
                series = pd.Series(list(map(make, values.tolist())), dtype=object)
            return self._as_objects(name, series)
        if dtype.kind in "iu":
            return _as_integers(series, dtype, narrow=narrow)
        if dtype.kind == "f" and self._exact_floats:
            return series
        if dtype == np.bool_ and series.hasnans:
            return series
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "M":  # Arrow refuses to round
            series = series.dt.floor(getattr(dtype.pyarrow_dtype, "unit", "D"))
        return series.astype(dtype)

    def _labels(self, column: Column, values: Floats) -> pd.Series:
        name, dtype = column.name, self.by_name.get(column.name)
        pairs = zip(column.levels, column.level_values, strict=True)
        objects = [self._objects.get(name, {}).get(*pair) for pair in pairs]
        series = pd.Series(column.decode(values).rename_categories(objects))
        if name in self._categories:
            return series.cat.set_categories(self._categories[name])
        if isinstance(dtype, pd.CategoricalDtype):
            listed = [*dtype.categories, *series.cat.categories.difference(dtype.categories)]
            return series.cat.set_categories(listed)
        if column.from_numbers and dtype != np.object_:
            numbers = pd.to_numeric(series.astype(object))
            return numbers.astype(dtype) if isinstance(dtype, ExtensionDtype) else numbers
        if name in self._gaps or dtype is None or dtype == np.object_:
            return self._as_objects(name, series)
        return series.astype(dtype)

    def _as_objects(self, name: str, series: pd.Series) -> pd.Series:
        objects = series.to_numpy(dtype=object, copy=True)
        objects[series.isna().to_numpy()] = self._gaps.get(name, np.nan)
        return pd.Series(objects, dtype=object)


def _as_integers(series: pd.Series, dtype: Any, *, narrow: bool) -> pd.Series:
    values, nullable = series.to_numpy(), not isinstance(dtype, np.dtype)
    known = values[~np.isnan(values)] if nullable else values
    if np.all(known == np.round(known)):
        for choice in [dtype] * narrow + ["Int64" if nullable else "int64"]:
            limits = np.iinfo(str(choice).lower().removesuffix("[pyarrow]"))
            if np.all((known >= limits.min) & (known < limits.max + 1)):
                return series.astype(choice)
    return series.astype("Float64") if nullable else series

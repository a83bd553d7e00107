"""Giving Python code its rows in the types of the data that it came with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats, standardize
from rangerpdp.data.rows import Rows


class Dtypes:
    """The types of a table's columns. `categories` are a model's own, in its coding order.

    `levels` are those that it stored for a column in any way, such as in an encoder.
    """

    def __init__(
        self,
        frame: pd.DataFrame | None,
        categories: Mapping[str, Sequence[Any]] | None = None,
        *,
        keep_float32: bool = False,
        levels: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        pairs = [] if frame is None else zip(frame.columns, frame.dtypes, strict=True)
        self.by_name: dict[str, Any] = dict(pairs)
        self._categories, self._keep_float32 = categories or {}, keep_float32
        #: For columns of Python objects, the objects behind the levels' labels.
        self._objects: dict[str, dict[str, Any]] = {}
        #: A label has only 15 digits of a float, and an encoder knows the very number.
        self._floats = {
            name: {label_of(value): value for value in own if isinstance(value, float)}
            for name, own in (levels or {}).items()
        }
        self._plain_dates = set()
        #: To scikit-learn None is a level like any other, and only NaN is missing.
        self._with_none = {
            name for name, own in (levels or {}).items() if any(v is None for v in own)
        }
        for name, dtype in self.by_name.items():
            if dtype.kind != "O" or frame is None:
                continue
            if dtype == np.object_:
                nones = {value is None for value in frame[name][frame[name].isna()]}
                if nones:
                    (self._with_none.add if all(nones) else self._with_none.discard)(name)
            if pd.api.types.infer_dtype(frame[name]) == "date":
                self._plain_dates.add(name)
            elif isinstance((series := standardize(frame[name])).dtype, pd.CategoricalDtype):
                self._objects[name] = {label_of(value): value for value in series.cat.categories}

    def frame(self, rows: Rows) -> pd.DataFrame:
        """Decode rows, into those types where the values allow."""
        pairs = zip(rows.schema, rows.columns, strict=True)
        return pd.DataFrame(
            {column.name: self._restore(column, values) for column, values in pairs}
        )

    def with_nones(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The table with None where the model expects it, in columns whose type has no None."""
        typed = [name for name in self._with_none if frame[name].dtype != np.object_]
        return frame.assign(**{name: _missing_as_none(frame[name]) for name in typed})

    def _restore(self, column: Column, values: Floats) -> Any:
        dtype, decoded = self.by_name.get(column.name), column.decode(values)
        if column.kind == "factor":
            objects = self._floats.get(column.name, {}) | self._objects.get(column.name, {})
            pairs = zip(column.levels, column.level_values, strict=True)
            series = pd.Series(decoded.rename_categories([objects.get(*pair) for pair in pairs]))
            if column.name in self._categories:
                return series.cat.set_categories(self._categories[column.name])
            if isinstance(dtype, pd.CategoricalDtype):
                listed = [*dtype.categories, *series.cat.categories.difference(dtype.categories)]
                return series.cat.set_categories(listed)
            if column.from_numbers:
                return pd.to_numeric(series.astype(object))
            if column.name in self._with_none:
                return _missing_as_none(series)
            return series.astype(object if dtype is None else dtype)
        if column.name in self._plain_dates:
            return decoded.date
        if getattr(dtype, "kind", "") in ("i", "u") and np.all(values == np.round(values)):
            return values.astype(np.int64) if np.all(np.abs(values) < 2**63) else values
        if self._keep_float32 and dtype == np.float32:
            return values.astype(np.float32)
        return decoded


def _missing_as_none(series: pd.Series) -> pd.Series:
    return series.astype(object).where(series.notna(), None)

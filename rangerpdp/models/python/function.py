"""A model that wraps a Python function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, as_frame, standardize
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ArgumentError, InputError, ModelError, listing
from rangerpdp.models import links
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, Target


class FunctionModel(Model):
    """A Python function of a DataFrame."""

    def __init__(
        self, predict: Callable[[pd.DataFrame], Any], frame: pd.DataFrame, target: str | None
    ) -> None:
        inputs = frame.drop(columns=[target]) if target in frame.columns else frame
        if inputs.shape[1] == 0:
            raise InputError("data has no feature columns.")
        self._function = predict
        self._dtypes = inputs.dtypes.to_dict()
        self._plain_dates = [
            name for name in inputs.columns if pd.api.types.infer_dtype(inputs[name]) == "date"
        ]
        schema = tuple(Column.infer(inputs[name]) for name in inputs.columns)
        self._levels = {
            column.name: standardize(inputs[column.name])
            .cat.remove_unused_categories()
            .cat.categories
            for column in schema
            if column.kind == "factor"
        }
        first = self._call(Rows.encode(schema, inputs.head(100)))
        self._labels = list(first.columns) if first.shape[1] > 1 else None
        described = Target(target or "response", named=bool(target))
        if self._labels:
            described = _classifier(target, first)
        super().__init__(schema, described, "Python function", frame)

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        found = self._call(rows)
        if self._labels and set(found.columns) == set(self._labels):
            found = found[self._labels]
        elif self._labels or found.shape[1] > 1:
            raise ModelError(
                f"predict returned the columns {listing(found.columns)}, unlike its first call. "
                "It must return the same classes for every batch of rows."
            )
        values = found.to_numpy(dtype=np.float64, na_value=np.nan)
        if self._labels:
            _require_probabilities(values)
        return values

    def _call(self, rows: Rows) -> pd.DataFrame:
        pairs = zip(rows.schema, rows.columns, strict=True)
        found = self._function(pd.DataFrame({c.name: self._restore(c, v) for c, v in pairs}))
        if type(found).__module__.startswith("polars"):
            found = found.to_pandas()
        if np.ndim(found) not in (1, 2) or len(found) != len(rows):
            raise ModelError(
                f"predict returned shape {np.shape(found)} for {len(rows):,} rows. It must "
                "return one number for each row, or a DataFrame with a column for each class."
            )
        table = pd.DataFrame(found).infer_objects()
        if not all(pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes):
            raise ModelError(
                "predict returned labels, not numbers. Return a DataFrame of probabilities "
                "with a column for each class."
            )
        if table.shape[1] > 1 and not isinstance(found, pd.DataFrame):
            raise ModelError(
                "predict returned a matrix whose columns have no names. Return a DataFrame "
                "with the class labels as its columns."
            )
        if isinstance(found, pd.Series | pd.DataFrame) and found.index.sort_values().equals(
            pd.RangeIndex(len(rows))
        ):
            return table.sort_index()  # a function that sorts or groups its rows
        return table

    def _restore(self, column: Column, values: Floats) -> Any:
        """Give the function the dtypes of the data it came with, where the values allow."""
        dtype = self._dtypes[column.name]
        decoded = column.decode(values)
        if column.kind == "factor":
            series = pd.Series(decoded.rename_categories(self._levels[column.name]))
            if isinstance(dtype, pd.CategoricalDtype):
                return series.cat.set_categories(dtype.categories)
            return series.astype(dtype)
        if column.name in self._plain_dates:
            return decoded.date
        if pd.api.types.is_integer_dtype(dtype) and np.all(values == np.round(values)):
            return values.astype(np.int64) if np.all(np.abs(values) < 2**63) else values
        return decoded


def _classifier(target: str | None, predictions: pd.DataFrame) -> Target:
    name = target or "outcome"
    _require_probabilities(predictions.to_numpy(dtype=np.float64, na_value=np.nan))
    labels = pd.Categorical(predictions.columns, categories=predictions.columns)
    classes = Column.infer(pd.Series(labels, name=name))
    return Target(name, links.shares(len(labels)), classes, named=bool(target))


def _require_probabilities(values: Floats) -> None:
    if ((values < -1e-6) | (values > 1 + 1e-6)).any():
        raise ModelError(
            "predict returned several columns, which are read as class probabilities, but they "
            "are not between 0 and 1. Return probabilities, or one output at a time."
        )


def from_function(
    predict: Callable[[pd.DataFrame], Any], data: Any, *, target: str | None = None
) -> Model:
    """Wrap a Python function as a model. It needs no R.

    Parameters
    ----------
    predict : callable
        Takes a DataFrame and returns a number for each row, or a DataFrame of probabilities
        with a column for each class. It is called on stacked batches, so a row's prediction
        must not depend on the other rows.
    data : DataFrame
        The reference rows. Every column but `target` is a feature.
    target : str, optional
        The name of the response, for labels. If `data` has that column, it serves
        `observed=True` and permutation importance, and `predict` does not receive it.

    Examples
    --------
    >>> import pandas as pd, rangerpdp as rp
    >>> rows = pd.DataFrame({"a": [1.0, 2.0], "b": [10.0, 30.0]})
    >>> model = rp.from_function(lambda d: d.a * d.b, rows)
    >>> rp.partial_dependence(model, "a").data.estimate.tolist()
    [20.0, 40.0]
    """
    if not callable(predict):
        raise ArgumentError(f"predict must be a function, not {type(predict).__name__}.")
    return FunctionModel(predict, as_frame(data), target)

"""A model that wraps a Python function."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, as_frame
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ArgumentError, InputError, ModelError, listing
from rangerpdp.models import links
from rangerpdp.models.capabilities import Refit
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, Target
from rangerpdp.models.python.dtypes import Dtypes
from rangerpdp.models.refits import plan_refits

Predict = Callable[[pd.DataFrame], Any]


class FunctionModel(Model):
    """A Python function of a DataFrame."""

    def __init__(
        self, predict: Predict, frame: pd.DataFrame, target: str | None, refit: Any
    ) -> None:
        inputs = frame.drop(columns=[target]) if target in frame.columns else frame
        if inputs.shape[1] == 0:
            raise InputError("data has no feature columns.")
        self._function, self._refit, self._target_name = predict, refit, target
        self._dtypes = Dtypes(inputs)
        schema = tuple(Column.infer(inputs[name]) for name in inputs.columns)
        first = self._call(Rows.encode(schema, inputs.head(100)))
        self._labels = list(first.columns) if first.shape[1] > 1 else None
        described = Target(target or "response", links.UNKNOWN, named=bool(target))
        if self._labels:
            described = _classifier(target, first)
        super().__init__(schema, described, "Python function", frame)

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        answer = self._call(rows)
        if self._labels and set(answer.columns) == set(self._labels):
            answer = answer[self._labels]
        elif self._labels or answer.shape[1] > 1:
            raise ModelError(
                f"predict returned the columns {listing(answer.columns)}, unlike its first call. "
                "It must return the same classes for every batch of rows."
            )
        values = answer.to_numpy(dtype=np.float64, na_value=np.nan)
        if self._labels:
            _require_probabilities(values)
        return values

    def _call(self, rows: Rows) -> pd.DataFrame:
        answer = self._function(self._dtypes.frame(rows))
        if type(answer).__module__.startswith("polars"):
            answer = answer.to_pandas()
        if np.ndim(answer) not in (1, 2) or len(answer) != len(rows):
            raise ModelError(
                f"predict returned shape {np.shape(answer)} for {len(rows):,} rows. It must "
                "return one number for each row, or a DataFrame with a column for each class."
            )
        table = pd.DataFrame(answer).infer_objects()
        if not all(pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes):
            raise ModelError(
                "predict returned labels, not numbers. Return a DataFrame of probabilities "
                "with a column for each class."
            )
        if table.shape[1] > 1 and not isinstance(answer, pd.DataFrame):
            raise ModelError(
                "predict returned a matrix whose columns have no names. Return a DataFrame "
                "with the class labels as its columns."
            )
        if isinstance(answer, pd.Series | pd.DataFrame) and answer.index.sort_values().equals(
            pd.RangeIndex(len(rows))
        ):
            return table.sort_index()  # a function that sorts or groups its rows
        return table

    def saved_form(self) -> dict[str, Any]:
        return {"function": self._function, "target": self._target_name, "refit": self._refit}

    def refit(self, n_trees: int | None) -> Refit:
        if self._refit is None:
            raise ModelError(
                "A Python function cannot be refitted, so it has no bootstrap. "
                "Say how with refit= in from_function."
            )
        train = partial(_train, self._refit, self.reference(None)[0], self._target_name)
        return plan_refits(self, train, known_to_match=True)


def _train(
    refit: Callable[[pd.DataFrame], Predict],
    reference: pd.DataFrame,
    target: str | None,
    rows: pd.DataFrame,
    weights: None,
    seed: int,
) -> Model:
    return from_function(refit(rows), reference, target=target)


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
    predict: Predict,
    data: Any,
    *,
    target: str | None = None,
    refit: Callable[[pd.DataFrame], Predict] | None = None,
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
    refit : callable, optional
        For the bootstrap: takes resampled rows of `data`, and returns a new `predict`.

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
    if refit is not None and not callable(refit):
        raise ArgumentError(f"refit must be a function, not {type(refit).__name__}.")
    return FunctionModel(predict, as_frame(data), target, refit)

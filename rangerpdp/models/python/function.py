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
from rangerpdp.models.checks import require_rowwise, same_scores, trial_rows, witness_rows
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, Target, choose_output
from rangerpdp.models.python.containers import container_of, in_container
from rangerpdp.models.python.dtypes import Dtypes
from rangerpdp.models.refits import Draw, plan_refits

Predict = Callable[[pd.DataFrame], Any]


class FunctionModel(Model):
    """A Python function of a DataFrame. `container` is the polars frame, without rows, in whose
    form it has to get them."""

    def __init__(
        self,
        predict: Predict,
        frame: pd.DataFrame,
        target: str | None,
        refit: Any,
        container: Any = None,
    ) -> None:
        inputs = frame.drop(columns=[target]) if target in frame.columns else frame
        if inputs.shape[1] == 0:
            raise InputError("data has no feature columns.")
        self._function, self._refit, self._target_name = predict, refit, target
        self._dtypes, self._container = Dtypes(inputs), container
        schema = tuple(Column.infer(inputs[name]) for name in inputs.columns)
        first = self._call(self._table(Rows.encode(schema, inputs.head(100))))
        self._labels = list(first.columns) if first.shape[1] > 1 else None
        described = Target(target or "response", links.UNKNOWN, named=bool(target))
        if self._labels:
            described = _classifier(target, first)
        super().__init__(schema, described, "Python function", frame)

    def predicts_as_on(self, data: Any) -> bool:
        """Whether we get what the function gives for some rows of the user's own table."""
        frame, rows = self.table_and_rows(None)
        rows, output = witness_rows(rows), choose_output(self.target)
        assert rows.origin is not None
        if container_of(data) is None:
            table = frame[self.features].iloc[rows.origin.positions]
        else:
            table = data.lazy().collect()[rows.origin.positions].select(self.features)
        ours = self.scores(rows, output, None)
        try:
            answer = self._call(table)
        except Exception:  # it takes the rows only as we hand them over
            return True
        # A function that sorts its rows keeps their labels.
        labelled = isinstance(table, pd.DataFrame) and table.index.is_unique
        answers = [answer, *([answer.reindex(table.index)] if labelled else [])]
        if any(same_scores(self, self._values(each), ours, 1e-5) for each in answers):
            return True
        return not same_scores(self, self.scores(rows, output, None), ours)  # it is random

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        return self._values(self._call(self._table(rows)))

    def _table(self, rows: Rows) -> Any:
        return in_container(self._dtypes.frame(rows), self._container)

    def _values(self, answer: pd.DataFrame) -> Floats:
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

    def _call(self, rows: Any) -> pd.DataFrame:
        answer = self._function(rows)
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
        parts = {"function": self._function, "target": self._target_name, "refit": self._refit}
        return parts | {"container": self._container}

    def refit(self, n_trees: int | None) -> Refit:
        if self._refit is None:
            raise ModelError(
                "A Python function cannot be refitted. Say how with refit= in from_function."
            )
        reference = self.table_and_rows(None)[0]
        train = partial(_train, self._refit, reference, self._target_name, self._container)
        return plan_refits(self, train, known_to_match=True)


def _train(
    refit: Callable[[pd.DataFrame], Predict],
    reference: pd.DataFrame,
    target: str | None,
    container: Any,
    draw: Draw,
) -> Model:
    return FunctionModel(
        refit(in_container(draw.frame, container)), reference, target, None, container
    )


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
        must not depend on the other rows, or on the index.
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
    frame, container = as_frame(data), container_of(data)
    try:
        model = FunctionModel(predict, frame, target, refit)
        agrees = model.predicts_as_on(data)
    except Exception:
        if container is None:
            raise
        agrees = False
    if not agrees and container is not None:  # the function is written for polars
        model = FunctionModel(predict, frame, target, refit, container)
        agrees = model.predicts_as_on(data)
    if not agrees:
        raise ModelError(
            "predict gives other numbers for the rows of data once they are numbered from 0, as "
            "they are in a stacked batch. If it reads the index, make that a column."
        )
    require_rowwise(model, trial_rows(model.table_and_rows(None)[1]))
    return model

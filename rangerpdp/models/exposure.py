"""The option `exposure`: a model of counts or amounts, as one that predicts per unit of it.

A gbm leaves its offset out of its predictions, and a booster its margin, so they are such models
already. So is one that was fitted to a rate. A `glm` takes the exposure as one of its inputs;
that input is held at one unit.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints, column_of, standardize
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option
from rangerpdp.models.capabilities import HasHistory, HasOffset, History, Refit, Refittable
from rangerpdp.models.checks import trial_rows
from rangerpdp.models.evidence.rates import read_as_rates
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, choose_output


def exposure_of(frame: pd.DataFrame, name: object) -> Floats:
    """Each row's exposure."""
    series = standardize(column_of(frame, name, "exposure"))
    if series.dtype.kind != "f" or not (np.isfinite(series) & (series >= 0)).all():
        problem = " must hold numbers of 0 or more, with none missing. Fill or drop the other rows."
        raise InputError(Option("exposure", name), problem, column=str(name))
    return series.to_numpy(dtype=np.float64)


def log_exposure(frame: pd.DataFrame, name: str) -> Floats:
    """The offset that the exposure stands for."""
    with np.errstate(divide="ignore"):
        return np.log(exposure_of(frame, name))


def response_holds_rates(model: Model) -> bool:
    """For a model per unit of an exposure, whether its response's column is per unit too."""
    name, exposure = model.target.name, model.rate_of
    if model.target.holds_rates is None:
        raise InputError(
            f"These rows cannot tell whether {name!r} holds amounts, or rates per unit of "
            f"{exposure!r}. Put the other of the two beside it, as a column of any name.",
            column=name,
        )
    return model.target.holds_rates


def per_unit(model: Model, name: str, frame: pd.DataFrame) -> Model:
    """The model, checked on `frame` to predict per unit of the column `name`."""
    option, logs, target = Option("exposure", name), log_exposure(frame, name), model.target
    if target.classes or target.times or target.is_score:
        raise ModelError(option, f" is for counts and amounts, and {target.name} is neither.")
    if target.omits_offset:
        offset = _stated_offset(model, frame)
        if target.link.offset != "factor" or not (offset is None or _same(offset, logs)):
            raise ModelError(
                option,
                f" needs a log link with the offset log({name}), and this model has another. "
                "Name the column whose logarithm is the offset.",
            )
        return _as_rates(model, name, frame) if model.start.margin else model
    held = PerUnit(model, name, 1.0) if name in model.features else None
    if held is None:
        rows = model.table_and_rows(None)[1] if _is_own(model, frame) else model.encode(frame)
        pairs = zip(rows.schema, rows.columns, strict=True)
        logged = next((c.name for c, v in pairs if _same(v[:99], logs[:99]) and _same(v, logs)), "")
        held = PerUnit(model, logged, 0.0) if logged else None
    if held is not None and held.is_proportional(frame, option):
        return held
    return _as_rates(held or model, name, frame)


def _is_own(model: Model, frame: pd.DataFrame) -> bool:
    return model.has_rows and frame is model.table_and_rows(None)[0]


def _as_rates(model: Model, name: str, frame: pd.DataFrame) -> Model:
    """A model that records no offset, once the rows agree that it predicts per unit."""
    # Its own rows are the better witness: the given ones may have been picked by their response.
    if model.has_rows and {name, model.target.name} <= set(model.table_and_rows(None)[0].columns):
        frame = model.table_and_rows(None)[0]
    rows = model.table_and_rows(None)[1] if _is_own(model, frame) else model.encode(frame)
    exposure = exposure_of(frame, name)
    key = ("rates", name, model.target.name, rows.digest, tuple(frame.columns), exposure.sum())
    other, holds_rates = model.memory.once(key, partial(read_as_rates, model, frame, rows, name))
    model = other or model
    link = replace(model.target.link, offset="factor")
    target = replace(model.target, link=link, omits_offset=True, holds_rates=holds_rates)
    return model.view(target=target, rate_of=name)


def _stated_offset(model: Model, frame: pd.DataFrame) -> Floats | None:
    """None where the fit took its offset as a vector, so that only the user knows it."""
    try:
        return model.offset(frame) if isinstance(model, HasOffset) else None
    except ModelError:
        return None


def _same(values: Floats, others: Floats) -> bool:
    return bool(np.allclose(values, others, rtol=1e-6, atol=1e-6))


class PerUnit(Model):
    """A model with one input, the exposure or its logarithm, held at the value for one unit."""

    def __init__(self, whole: Model, held: str, unit: float) -> None:
        self.whole, self.held, self.unit = whole, held, unit
        self.position = whole.features.index(held)
        self.column = whole.schema[self.position].resolve(pd.Series([unit], name=held))
        schema = tuple(column for column in whole.schema if column.name != held)
        if not schema:
            raise ModelError(f"This model has no feature beside its exposure, {held!r}.")
        link = replace(whole.target.link, offset="factor")
        target = replace(whole.target, link=link, omits_offset=True)
        data = whole.table_and_rows(None)[0] if whole.has_rows else None
        super().__init__(schema, target, whole.description, data)

    def encode(self, frame: pd.DataFrame) -> Rows:
        rows, j = self.whole.encode(frame.assign(**{self.held: self.unit})), self.position
        columns = rows.columns[:j] + rows.columns[j + 1 :]
        return replace(rows, schema=rows.schema[:j] + rows.schema[j + 1 :], columns=columns)

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        return self.whole.scores(self._with(rows, np.full(len(rows), self.unit)), output, threads)

    def _with(self, rows: Rows, values: Floats) -> Rows:
        j = self.position
        schema = (*rows.schema[:j], self.column, *rows.schema[j:])
        columns = (*rows.columns[:j], values, *rows.columns[j:])
        return replace(rows, schema=schema, columns=columns).overwrite({j: values})

    def is_proportional(self, frame: pd.DataFrame, option: Option) -> bool:
        """Whether the prediction is the rate times the exposure, or else ignores the exposure.

        Raises if it is neither.
        """
        rows, output = trial_rows(self.encode(frame)), choose_output(self.target)
        # The data's own range and two others, since the data may have just one exposure.
        own = exposure_of(frame, option.value)
        tried = np.resize(np.r_[2, 3, np.quantile(own, [0.1, 0.5, 1])], len(rows))
        tried = np.where(tried > 0, tried, 2)
        given = self._with(rows, tried if self.unit else np.log(tried))
        counts = output.finish(self.whole.scores(given, output, None))[:, 0]
        rates = output.finish(self.scores(rows, output, None))[:, 0]
        for factor, proportional in ((tried, True), (1, False)):
            if np.allclose(counts, rates * factor, rtol=1e-5, atol=0, equal_nan=True):
                return proportional
        raise ModelError(
            option,
            f" needs predictions in proportion to it, and this {self.description} takes "
            f"{self.held!r} as a predictor. Fit it with offset(log({option.value})) alone.",
        )

    def numbers_per_row(self, output: Output, oob: bool) -> int:
        return self.whole.numbers_per_row(output, oob)

    def observed(self, frame: pd.DataFrame) -> Floats:
        return self.whole.observed(frame)

    @property
    def trained_on_own_rows(self) -> bool:
        return self.whole.trained_on_own_rows

    def history(self) -> History:
        return self.whole.history() if isinstance(self.whole, HasHistory) else History()

    def refit(self, n_trees: int | None) -> Refit:
        if not isinstance(self.whole, Refittable):
            problem = f"A {self.description} cannot be refitted. Leave out "
            raise ModelError(problem, Option("bootstrap"), ".")
        refit = self.whole.refit(n_trees)
        return replace(refit, fit=partial(_fit_per_unit, refit.fit, self.held, self.unit))

    def saved_form(self) -> dict[str, Any]:
        raise ModelError("A model per unit of exposure lasts for one call. Save the model itself.")

    def __reduce__(self) -> tuple[Any, ...]:
        return PerUnit, (self.whole, self.held, self.unit)  # for Dask's workers


def _fit_per_unit(
    fit: Callable[[Ints, int], Model], held: str, unit: float, rows: Ints, seed: int
) -> Model:
    return PerUnit(fit(rows, seed), held, unit)

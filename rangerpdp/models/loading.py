"""Models that were fitted elsewhere: from a file, a live R object or a pickle."""

from __future__ import annotations

import zoneinfo
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from rangerpdp.bridge.dataframes import RFrame, frame_from_r
from rangerpdp.bridge.records import as_record
from rangerpdp.bridge.session import adopt, call, call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import as_frame
from rangerpdp.errors import ArgumentError, InputError, ModelError, Option, unknown
from rangerpdp.io.files import PathLike
from rangerpdp.io.progress import waiting
from rangerpdp.models.migration import FirstFormat
from rangerpdp.models.model import FORMAT, Model
from rangerpdp.models.python.containers import in_container
from rangerpdp.models.python.files import python_format, read_python_model
from rangerpdp.models.python.function import from_function
from rangerpdp.models.python.wrapping import from_python
from rangerpdp.models.r.generic import GenericModel
from rangerpdp.models.r.metadata import Metadata, load_metadata
from rangerpdp.models.r.registry import adapt_r_model
from rangerpdp.models.stated import not_for, stated_margin, stated_marker, stated_weights

Levels = Mapping[str, Sequence[Any]]
#: The options that models from both languages take.
_FOR_ANY = ("target", "weights", "margin", "missing")


@dataclass(frozen=True)
class _Stored:
    """An R object, and what `model.save` added to it."""

    fit: RObject
    format: int = FORMAT
    notes: str | None = None
    predict: RObject | None = None
    data: RFrame | None = None


def load_model(
    path: PathLike,
    data: Any = None,
    *,
    levels: Levels | None = None,
    target: str | None = None,
    package: str | None = None,
    predict: Any = None,
    timezone: str | None = None,
    weights: Any = None,
    margin: bool | None = None,
    missing: float | str | None = None,
) -> Model:
    """Read a model from a file.

    An `.rds` file or a pickle can run code. Load only files that you trust.

    Parameters
    ----------
    path : str or Path
        An `.rds` from R's `saveRDS` or from `model.save`; xgboost's `.json` or `.ubj`; LightGBM's
        `.txt`; CatBoost's `.cbm`; or a `.pkl` or `.joblib` of an estimator or of a rangerpdp model.
    data : DataFrame, optional
        The default reference rows. A model that kept its rows, such as a gbm or a glm, and a file
        saved with `include_data=True`, bring their own.
    levels : dict, optional
        For factors whose levels an R model did not store (ranger before 0.15): every level of
        the training factor, in its order, as `{"size": ["low", "mid", "high"]}`.
    target : str, optional
        The response column, if the model does not record it (a fit through `x` and `y`).
    package : str, optional
        The R package that holds the model's `predict` method, or a function in its formula. By
        default it is found from the model's class.
    predict : str or rpy2 function, optional
        An R `function(fit, newdata)` to call instead of `predict`. It returns numbers, or
        probabilities with the classes as column names. It is code, like a formula. With `target`,
        its numbers are taken to estimate that column.
    timezone : str, optional
        The zone of timestamps that carry none, such as "America/New_York", where an R model
        records none.
    weights, margin, missing
        As for `from_python`.
    """
    stated = {"levels": levels, "package": package, "predict": predict, "timezone": timezone}
    stated |= {"weights": weights, "margin": margin, "missing": missing}
    with waiting("Reading the model"):
        return open_model_file(path)(data, target=target, **stated)


def open_model_file(path: PathLike, read_by_r: Any = None) -> Callable[..., Model]:
    """Read a file once, for a function that takes the other arguments of `load_model`.

    `read_by_r` is the answer of R's `read_model`, if it has been asked already.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model file at {path}.")
    if (kind := python_format(file)) is None:
        answer = read_by_r or call("read_model", str(file.resolve()))
        return partial(_adapt, as_record(_Stored, answer))
    model = read_python_model(file, kind)
    if isinstance(model, Model | FirstFormat):
        return partial(_restore, model.saved())
    return partial(_from_estimator, model)


def _from_estimator(estimator: Any, data: Any, **stated: Any) -> Model:
    return from_python(estimator, data, **_for_python(stated))


def from_r(
    obj: Any,
    data: Any = None,
    *,
    levels: Levels | None = None,
    target: str | None = None,
    package: str | None = None,
    predict: Any = None,
    timezone: str | None = None,
    weights: Any = None,
    margin: bool | None = None,
    missing: float | str | None = None,
) -> Model:
    """Wrap a model that lives in R, given as an rpy2 object.

    Parameters
    ----------
    obj : rpy2 object
        A fitted model, bare or in a tidymodels, caret or mlr3 wrapper.
    data : DataFrame or rpy2 data frame, optional
        The default reference rows.
    levels, target, package, predict, timezone, weights, margin, missing
        As for `load_model`.
    """
    stated = {"levels": levels, "package": package, "predict": predict, "timezone": timezone}
    stated |= {"weights": weights, "margin": margin, "missing": missing}
    return _adapt(call_as(_Stored, "live_model", adopt(obj)), data, target=target, **stated)


def restore_model(saved: dict[str, Any]) -> Model:
    """Rebuild a model from its versioned saved form. A pickled model is a call of this function.

    Parameters
    ----------
    saved : dict
        What the pickle holds.
    """
    return _restore(saved, None)


# Pickles name it by its public path, which stays when modules move.
restore_model.__module__ = "rangerpdp"


def _restore(saved: dict[str, Any], data: Any, **stated: Any) -> Model:
    _require_format(saved["format"])
    if "rds" in saved:
        stored = call_as(_Stored, "unserialize_model", saved["rds"])
        return _adapt(stored, data, saved["data"], **stated)
    # Before format 3 only the target was saved.
    options = {name: saved.get(name) for name in _FOR_ANY}
    if data is not None and isinstance(options["weights"], list):
        options["weights"] = None  # they were those of the saved rows
    options |= _for_python(stated)
    if data is None and saved["data"] is not None:
        data = in_container(saved["data"], saved.get("container"))
    if "estimator" in saved:
        return from_python(saved["estimator"], data, **options)
    for name in options.keys() - {"target"}:
        if options[name] is not None:
            raise not_for(name, "a fitted estimator", "Python function")
    return from_function(
        saved["function"], data, target=options["target"], refit=saved.get("refit")
    )


def _require_format(version: int) -> None:
    if version > FORMAT:
        raise ModelError(
            f"This model was saved in format {version}, and this rangerpdp reads up to format "
            f"{FORMAT}. Upgrade rangerpdp."
        )


def _for_python(stated: dict[str, Any]) -> dict[str, Any]:
    """The options that are given. Refuses those that are for R's models."""
    given = {name: value for name, value in stated.items() if value is not None}
    for name in given.keys() - set(_FOR_ANY):
        raise ArgumentError(Option(name), " is for models from R, and this one is Python's.")
    return given


def _adapt(
    stored: _Stored,
    data: Any,
    own_rows: pd.DataFrame | None = None,
    *,
    levels: Levels | None = None,
    target: str | None = None,
    package: str | None = None,
    predict: Any = None,
    timezone: str | None = None,
    weights: Any = None,
    margin: bool | None = None,
    missing: float | str | None = None,
) -> Model:
    _require_format(stored.format)
    metadata, types = load_metadata(stored.notes) if stored.notes else (Metadata(), [])
    in_r = adopt(data) if type(data).__module__.startswith("rpy2") else None
    if in_r:
        data = frame_from_r(call_as(RFrame, "frame_parts", in_r))
    if data is not None:
        data, metadata = as_frame(data), replace(metadata, trained_on_data=False)
        if isinstance(metadata.weights, list) and len(metadata.weights) != len(data):
            metadata = replace(metadata, weights=[])
    else:
        data = _retype(frame_from_r(stored.data), types) if stored.data else own_rows
    if predict is not None:
        predict = call("as_function", predict if isinstance(predict, str) else adopt(predict), in_r)
    if timezone is not None and timezone not in (zones := zoneinfo.available_timezones()):
        raise InputError(unknown("time zone", timezone, sorted(zones)))
    stated = {name: _stated(name, values) for name, values in (levels or {}).items()}
    metadata = replace(
        metadata,
        columns=stated | metadata.columns,
        package=package or metadata.package,
        target=target or metadata.target,
        predict=predict or stored.predict,
        timezone=timezone or metadata.timezone,
        weights=metadata.weights if weights is None else stated_weights(weights, data),
        margin=metadata.margin if margin is None else stated_margin(margin),
        missing=metadata.missing if missing is None else stated_marker(missing),
    )
    model = adapt_r_model(stored.fit, metadata, data)
    if in_r and predict is not None and isinstance(model, GenericModel):
        model.require_own_function(in_r)
    schema = {column.name: column for column in model.schema}
    for name, column in stated.items():
        if name not in schema:
            raise InputError(Option("levels"), f": {unknown('feature', name, schema)}")
        if not set(schema[name].levels) <= set(column.levels) or not schema[name].levels:
            problem = f" cannot apply to {name!r}, whose type and levels the model stored."
            raise InputError(Option("levels"), problem, column=name)
    resolved = model.table_and_rows(None)[1].schema if model.has_rows else model.schema
    pairs = zip(model.schema, resolved, strict=True)
    if timezone and not any(
        own.open_as and (c.open_as or c.kind == "datetime") for own, c in pairs
    ):
        raise InputError(
            Option("timezone"),
            " cannot apply: no feature is a timestamp whose zone the model lacks.",
        )
    return model


def _stated(name: str, values: Sequence[Any]) -> Column:
    labels = tuple(label_of(value) for value in values)
    if isinstance(values, str | set) or not labels or len(set(labels)) < len(labels):
        problem = f" for {name!r} must be a list of distinct labels, in training order."
        raise InputError(Option("levels"), problem, column=name)
    return Column(name, "factor", labels)


def _retype(frame: pd.DataFrame, types: list[Column]) -> pd.DataFrame:
    for column in types:
        series = frame[column.name]
        if column.kind == "factor":
            frame[column.name] = series.cat.rename_categories(column.level_values)
        else:
            frame[column.name] = series.dt.tz_localize(None)
    return frame

"""Models that were fitted in R: from a file, or from a live object."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rangerpdp.bridge.dataframes import frame_from_r
from rangerpdp.bridge.session import adopt, call, one
from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import as_frame
from rangerpdp.errors import InputError, unknown
from rangerpdp.io.files import PathLike
from rangerpdp.models.model import Model
from rangerpdp.models.r.gbm import GbmModel
from rangerpdp.models.r.generic import GenericModel
from rangerpdp.models.r.notes import Response, load_notes
from rangerpdp.models.r.ranger import RangerModel

Levels = Mapping[str, Sequence[Any]]


def load_model(
    path: PathLike,
    data: Any = None,
    *,
    levels: Levels | None = None,
    target: str | None = None,
    package: str | None = None,
) -> Model:
    """Read a model from an `.rds` file, written by R's `saveRDS` or by `model.save`.

    An `.rds` file can run code. Load only files that you trust.

    Parameters
    ----------
    path : str or Path
        The file.
    data : DataFrame, optional
        The default reference rows. A gbm that kept its data, and a file saved with
        `include_data=True`, bring their own.
    levels : dict, optional
        For factors whose levels the model did not store (ranger before 0.15): every level of
        the training factor, in its order, as `{"size": ["low", "mid", "high"]}`.
    target : str, optional
        The response column, if the model does not record it (a fit through `x` and `y`).
    package : str, optional
        The R package that holds the model's `predict` method, for an uncommon class.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no model file at {path}.")
    return _adapt(call("read_model", str(file.resolve())), data, levels, target, package)


def from_r(
    obj: Any,
    data: Any = None,
    *,
    levels: Levels | None = None,
    target: str | None = None,
    package: str | None = None,
) -> Model:
    """Wrap a model that lives in R, given as an rpy2 object.

    Parameters
    ----------
    obj : rpy2 object
        A ranger or gbm model; a parsnip, workflows or caret object; or any other model whose
        `predict` returns numbers.
    data : DataFrame or rpy2 data frame, optional
        The default reference rows.
    levels, target, package
        As for `load_model`.
    """
    found = call("model_parts", adopt(obj))
    if "ranger" in found["classes"]:
        found["fit"] = call("ranger_copy", found["fit"])
    return _adapt(found, data, levels, target, package)


def _adapt(
    found: dict[str, Any], data: Any, levels: Levels | None, target: str | None, package: str | None
) -> Model:
    notes, types = load_notes(one(found["format"]), one(found["notes"]))
    if type(data).__module__.startswith("rpy2"):
        data = frame_from_r(call("frame_parts", adopt(data)))
    if data is not None:
        data = as_frame(data)
    elif found["data"]:
        data = _retype(frame_from_r(found["data"]), types)
    stated = {name: _stated(name, values) for name, values in (levels or {}).items()}
    notes = replace(notes, columns=stated | notes.columns, package=package or notes.package)
    if target is not None:
        notes = replace(notes, response=Response.from_r(call("column_response", target)))
    family = next((_FAMILIES[name] for name in found["classes"] if name in _FAMILIES), GenericModel)
    model: Model = family(found["fit"], notes, data)
    for name in stated:
        if name not in model.features:
            raise InputError(unknown("feature in levels=:", name, model.features))
    return model


_FAMILIES: dict[str, Any] = {"ranger": RangerModel.adapt, "gbm": GbmModel.adapt}


def _stated(name: str, values: Sequence[Any]) -> Column:
    labels = tuple(label_of(value) for value in values)
    if isinstance(values, str | set) or not labels or len(set(labels)) < len(labels):
        raise InputError(f"levels[{name!r}] must be a list of distinct labels, in training order.")
    return Column(name, "factor", labels)


def _retype(frame: pd.DataFrame, types: list[Column]) -> pd.DataFrame:
    for column in types:
        series = frame[column.name]
        if column.kind == "factor":
            frame[column.name] = series.cat.rename_categories(column.level_values)
        else:
            frame[column.name] = series.dt.tz_localize(None)
    return frame

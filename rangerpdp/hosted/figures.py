"""A result's figure description, as the lists and data frames that R's renderer reads."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.data.columns import label_of
from rangerpdp.errors import ArgumentError, unknown
from rangerpdp.estimates.table import VALUES
from rangerpdp.plots.description import Figure, Layer
from rangerpdp.plots.effects import effect_figure, ice_figure, main_effects_figure
from rangerpdp.plots.look import Look
from rangerpdp.plots.rankings import ranking_figure
from rangerpdp.plots.tariffs import tariff_figure
from rangerpdp.plots.text import wrapped
from rangerpdp.results.distilled import Distilled
from rangerpdp.results.ice import Ice
from rangerpdp.results.main_effects import MainEffects
from rangerpdp.results.ranking import Ranking


def figure_of(result: Any, options: dict[str, Any], page: dict[str, Any]) -> dict[str, Any]:
    """The figure for the options of `result.plot`, and for the `page` fields of its `Look`."""
    known = inspect.signature(result.plot).parameters
    for name in options.keys() - known.keys():
        raise ArgumentError(unknown("argument of this figure:", name, known))
    describe = _describer(result)
    own = {k: v for k, v in options.items() if k in inspect.signature(describe).parameters}
    look = Look(**{k: v for k, v in options.items() if k not in own}, **page)
    figure = describe(**own, look=look)
    plain: dict[str, Any] = _plain(
        dataclasses.replace(
            figure,
            caption=wrapped(figure.caption, figure.caption_width),
            layers=[_lean(layer, figure) for layer in figure.layers],
        )
    )
    return plain | {"table": frame_to_r(figure.table, faithful=True)}


def _describer(result: Any) -> Callable[..., Figure]:
    if isinstance(result, MainEffects):
        return partial(main_effects_figure, [effect.estimates for effect in result.values()])
    if isinstance(result, Ice):
        return partial(ice_figure, result.estimates)
    if isinstance(result, Distilled):
        return partial(tariff_figure, result.estimates)
    if isinstance(result, Ranking):
        return partial(ranking_figure, result.estimates)
    return partial(effect_figure, result.estimates)


def _lean(layer: Layer, figure: Figure) -> Layer:
    """The layer with the columns that are drawn, and those that a user could divide it by."""
    keys = (
        name for name in figure.table.columns if name not in VALUES and not name.startswith("_")
    )
    used = [*layer.mapping.values(), *["_panel"] * bool(figure.facets), *keys]
    return dataclasses.replace(layer, table=layer.table.filter(list(dict.fromkeys(used))))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        items = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, Figure):
            del items["table"]
        if isinstance(items.get("breaks"), int):  # in R, a count would look like one tick
            items["steps"] = items.pop("breaks")
        return _plain(items)
    if isinstance(value, pd.DataFrame):
        return {name: _column(value[name]) for name in value}
    if isinstance(value, pd.Timestamp):
        return value.timestamp()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items() if item is not None}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _column(series: pd.Series) -> Any:
    """Numbers, seconds since 1970, or the codes and levels of a factor."""
    if series.dtype.kind == "M":
        return {"seconds": (series - pd.Timestamp(0, tz=series.dt.tz)).dt.total_seconds().array}
    if series.dtype == bool:
        return series.to_numpy()
    if series.dtype.kind in "fiub":
        return series.to_numpy(np.float64)
    levels = pd.Categorical(series)
    codes = np.where(levels.codes < 0, np.nan, levels.codes + 1.0)
    return {"codes": codes, "levels": list(map(label_of, levels.categories))}

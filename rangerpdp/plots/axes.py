"""Where a feature's values lie along an axis, and how the axis is labelled."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates

from rangerpdp.data.frames import Floats
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.description import Scale
from rangerpdp.plots.text import wrapped

#: How many upright labels fit across a figure.
LEVELS_ACROSS = 64


def coordinates(feature: Feature, table: pd.DataFrame) -> Floats:
    """Where each row of a table lies: levels stand at 1, 2, ... in the grid's order."""
    values = feature.axis.column.encode(table[feature.key])
    if not feature.discrete:
        return values
    positions = feature.axis.nearest(values)
    return np.where(positions < 0, np.nan, positions + 1.0)


def has_few_values(feature: Feature) -> bool:
    """Whether a numeric feature is plotted at its only few values, as a 0/1 column is."""
    if feature.discrete or len(feature.axis) > 5:
        return False
    return bool(np.isin(feature.values[np.isfinite(feature.values)], feature.axis.values).all())


def level_counts(feature: Feature) -> list[int]:
    """The number of reference rows at each level of the grid."""
    positions = feature.axis.nearest(feature.values)
    return [int(n) for n in np.bincount(positions[positions >= 0], minlength=len(feature.axis))]


def level_names(feature: Feature) -> list[str]:
    """The grid's levels as text."""
    return [feature.axis.column.show(value) for value in feature.axis.values]


def is_crowded(feature: Feature, characters: int) -> bool:
    """Whether a factor's labels fail to fit side by side in so many characters."""
    if not feature.discrete:
        return False
    names, room = level_names(feature), characters // len(feature.axis) - 1
    words = [word for name in names for word in name.split()]
    words += [f"n={count:,}" for count in level_counts(feature)]
    return max(map(len, words)) > room or max(map(len, names)) > 2 * room


def level_labels(feature: Feature, characters: int, *, listed: bool) -> list[str]:
    """Levels with their row counts: on one line if `listed`, else the count beneath."""
    pairs = zip(level_names(feature), level_counts(feature), strict=True)
    if listed:
        width, lines = min(max(characters // 2, 20), 36), 2 if len(feature.axis) <= 6 else 1
        return [f"{wrapped(name, width, lines)} (n={count:,})" for name, count in pairs]
    room = characters // len(feature.axis) - 1
    return [f"{wrapped(name, room)}\nn={count:,}" for name, count in pairs]


def date_ticks(feature: Feature, most: int) -> tuple[Floats, list[str]]:
    """Round dates within the grid, encoded, and their labels."""
    column, values = feature.axis.column, feature.axis.values
    low, high = column.decode(np.array([values.min(), values.max()]))
    if low == high:
        return values[:1], [column.show(values[0])]
    locator = dates.AutoDateLocator(low.tz, minticks=2, maxticks=most)
    stamps: Any = pd.Series(dates.num2date(locator.tick_values(low, high), low.tz))
    stamps = stamps if low.tz else stamps.dt.tz_localize(None)
    stamps = stamps[stamps.between(low, high)]
    pattern = "%b %d\n%H:%M"
    if stamps.eq(stamps.dt.normalize()).all():
        monthly = "%Y" if stamps.dt.month.eq(1).all() else "%b\n%Y"
        pattern = monthly if stamps.dt.day.eq(1).all() else "%b %d\n%Y"
    return column.encode(stamps), stamps.dt.strftime(pattern).tolist()


def feature_scale(feature: Feature, aesthetic: str, characters: int) -> Scale:
    """A continuous scale that labels a feature's coordinates, whatever its kind."""
    scale = Scale(aesthetic, "continuous", wrapped(feature.name, 60 if aesthetic == "x" else 40))
    if feature.discrete:
        crowded = is_crowded(feature, characters)
        labels = level_labels(feature, characters, listed=crowded)
        count, every = len(labels), -(-len(labels) // LEVELS_ACROSS)
        breaks, limits = list(range(1, count + 1, every)), [0.55, count + 0.45]
        return replace(scale, breaks=breaks, labels=labels[::every], limits=limits, turned=crowded)
    if feature.axis.column.kind != "numeric":
        ticks, labels = date_ticks(feature, max(4, characters // 8))
        return replace(scale, breaks=ticks.tolist(), labels=labels)
    if has_few_values(feature):
        return replace(scale, breaks=sorted(feature.axis.values.tolist()))
    return replace(scale, breaks=6 if characters > 50 else 5)


def cell_edges(points: Floats, step: str | None = None) -> Floats:
    """Boundaries that give each of some ascending points a cell, with no gaps."""
    if len(points) == 1:
        return np.array([points[0] - 0.5, points[0] + 0.5])
    inner = {None: (points[1:] + points[:-1]) / 2, "left": points[:-1], "right": points[1:]}[step]
    return np.concatenate([points[:1], inner, points[-1:]])

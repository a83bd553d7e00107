"""Position scales for features, and panels that each have their own."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib import dates
from mizani.breaks import breaks_extended

from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.theme import plain

#: How many upright labels fit across a figure.
LEVELS_ACROSS = 64


def number_labels(values: Any) -> list[str]:
    """Tick labels with equally many decimals, and separators from five digits up."""
    grouping = "," if max((abs(value) for value in values), default=0) >= 1e4 else ""
    short = [format(value + 0.0, f"{grouping}.10g") for value in values]
    if any("e" in label for label in short):
        return short
    decimals = max((len(label.partition(".")[2]) for label in short), default=0)
    return [format(value + 0.0, f"{grouping}.{decimals}f") for value in values]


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
        return [f"{plain(name, width, lines)} (n={count:,})" for name, count in pairs]
    room = characters // len(feature.axis) - 1
    return [f"{plain(name, room)}\nn={count:,}" for name, count in pairs]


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


def feature_scale(feature: Feature, aesthetic: str, *, characters: int, **options: Any) -> Any:
    """A continuous scale that labels a feature's coordinates, whatever its kind."""
    scale = p9.scale_x_continuous if aesthetic == "x" else p9.scale_y_continuous
    if feature.discrete:
        labels = level_labels(feature, characters, listed=is_crowded(feature, characters))
        count, every = len(labels), -(-len(labels) // LEVELS_ACROSS)
        breaks, limits = list(range(1, count + 1, every)), (0.55, count + 0.45)
        return scale(breaks=breaks, labels=labels[::every], limits=limits, **options)
    if feature.axis.column.kind == "numeric":
        even = breaks_extended(n=6 if characters > 50 else 5)
        return scale(
            breaks=sorted(feature.axis.values) if has_few_values(feature) else even,
            labels=number_labels,
            **options,
        )
    ticks, labels = date_ticks(feature, max(4, characters // 8))
    return scale(breaks=list(ticks), labels=labels, **options)


class facet_features(p9.facet_wrap):  # noqa: N801
    """Panels that each have their own feature on the x axis.

    plotnine clones one x scale for all panels, which cannot mix numbers, dates and levels.
    """

    def __init__(self, features: dict[str, Feature], characters: int, **options: Any) -> None:
        super().__init__("_panel", **options)
        self.features, self.characters = features, characters

    def init_scales(self, layout: pd.DataFrame, x_scale: Any = None, y_scale: Any = None) -> Any:
        scales = super().init_scales(layout, x_scale, y_scale)
        self.panel_features = [self.features[label] for label in layout["_panel"]]
        if x_scale is None:
            return scales
        transformed = type(x_scale._trans).__name__ != "identity_trans"
        added = transformed or x_scale.limits is not None or x_scale.breaks is not True
        for number, feature in zip(layout["SCALE_X"], self.panel_features, strict=True):
            numeric = feature.axis.column.kind == "numeric"
            if transformed and not numeric:
                raise InputError(
                    f"The added x scale transforms every panel, and {feature.name!r} is not "
                    "numeric. Plot the numeric features apart."
                )
            if not (added and numeric):  # a scale that the user added serves the numeric panels
                scales.x[number - 1] = feature_scale(feature, "x", characters=self.characters)
        return scales

    def set_limits_breaks_and_labels(self, panel_params: Any, ax: Any) -> None:
        super().set_limits_breaks_and_labels(panel_params, ax)
        if is_crowded(self.panel_features[self.axs.index(ax)], self.characters):
            ax.tick_params(axis="x", labelrotation=90)


def cell_edges(points: Floats, step: str | None = None) -> Floats:
    """Boundaries that give each of some ascending points a cell, with no gaps."""
    if len(points) == 1:
        return np.array([points[0] - 0.5, points[0] + 0.5])
    inner = {None: (points[1:] + points[:-1]) / 2, "left": points[:-1], "right": points[1:]}[step]
    return np.concatenate([points[:1], inner, points[-1:]])

"""Curves along one feature, or a panel for each of several features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from plotnine import aes

from rangerpdp.estimates.table import Feature
from rangerpdp.plots import marks
from rangerpdp.plots.arrange import arrange
from rangerpdp.plots.axes import (
    LEVELS_ACROSS,
    facet_features,
    feature_scale,
    is_crowded,
    level_labels,
    level_names,
    number_labels,
)
from rangerpdp.plots.content import Curve, Words
from rangerpdp.plots.layers import Tables, layers
from rangerpdp.plots.theme import axis_title, caption, panel_layout, plain, style_of


def draw_curves(
    curves: Sequence[Curve],
    words: Words,
    *,
    theme: str = "slide",
    facet: str | None = None,
    share_y: bool = True,
) -> p9.ggplot:
    """One ggplot for all of `curves`, which have the same splits."""
    style, several = style_of(theme), len(curves) > 1
    color, by_panel = arrange(curves[0].splits, facet, colored=curves[0].lines is None)
    parts = [marks.tables(c, color, by_panel, c.feature.name if several else "") for c in curves]
    features = {
        label: curve.feature
        for curve, part in zip(curves, parts, strict=True)
        for label in part["mean"]["_panel"].cat.remove_unused_categories().cat.categories
    }
    tables = _stack(parts, list(features))
    across = [curve.feature for curve in curves] if several else []
    columns, width, height, characters = _layout(len(features), across, legend=bool(color))
    options: dict[str, Any] = {"ncol": columns}
    feature = curves[0].feature
    flipped = not several and is_crowded(feature, characters)
    if several:
        scales = "free_x" if share_y else "free"
        frame: list[Any] = [facet_features(features, characters, scales=scales, **options)]
        if any(is_crowded(curve.feature, characters) for curve in curves):
            height = min(height + 1.3 * -(-len(features) // columns), 24)
    else:
        frame = _single_axis(feature, tables, characters)
        if flipped:
            rows = -(-len(features) // columns)
            height = min(max(height, 1.4 + 0.22 * len(feature.axis) * rows), 24)
        if len(features) > 1:
            options["scales"] = "fixed" if share_y else "free_x" if flipped else "free_y"
            frame.append(p9.facet_wrap("_panel", **options))
    floor = marks.STRIP * ("strip" in tables) + marks.HISTOGRAM * ("histogram" in tables)
    plot: p9.ggplot = (
        p9.ggplot(tables["mean"], aes("_x", "estimate"))
        + frame
        + list(layers(tables, color, style, words))
        + p9.scale_y_continuous(labels=number_labels, expand=(0.07 + 1.3 * floor, 0, 0.05, 0))
        + p9.labs(
            x="" if several else plain(feature.name, 60),
            y=axis_title(words.quantity, int(((width if flipped else height) - 1.2) * 9.5)),
            caption=caption(words.caption, width),
        )
        + style.theme(width, height)
    )
    if several:
        plot += p9.theme(axis_title_x=p9.element_blank())
    return plot


def _layout(count: int, features: list[Feature], *, legend: bool) -> tuple[int, float, float, int]:
    """Columns, width, height, and the characters that fit across a panel.

    Panels get wider where that lets all the labels of `features` lie flat.
    """

    def with_at_most(most: int) -> tuple[int, float, float, int]:
        columns, width, height = panel_layout(count, most)
        return columns, width, height, int((width - 1.2 - 1.3 * legend) * 11 / columns)

    levels = max((len(feature.axis) for feature in features if feature.discrete), default=1)
    usual = with_at_most(max(1, LEVELS_ACROSS // levels))
    wider = (with_at_most(most) for most in range(usual[0], 1, -1) if count <= 4 * most + 1)
    flat = (found for found in wider if not any(is_crowded(f, found[3]) for f in features))
    return next(flat, usual)


def _stack(parts: list[Tables], panels: list[str]) -> Tables:
    tables = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        table = pd.concat([part[name] for part in parts if name in part], ignore_index=True)
        tables[name] = table.assign(_panel=pd.Categorical(table["_panel"].astype(str), panels))
    return {name: table for name, table in tables.items() if len(table)}


def _single_axis(feature: Feature, tables: Tables, characters: int) -> list[Any]:
    """The x scale of a figure with one feature, which is of the feature's own type."""
    column = feature.axis.column
    if feature.discrete:
        flipped, names = is_crowded(feature, characters), level_names(feature)
        labels = level_labels(
            feature, max(characters, 50) if flipped else characters, listed=flipped
        )
        # Marks are tied to their level, not to its place, so that reordering the axis is safe.
        for table in tables.values():
            for key in table.columns.intersection(["_x", "_from", "_to"]):
                level = table[key].round()
                table[f"{key}_by"] = (table[key] - level) * (-1 if flipped else 1)
                table[key] = pd.Categorical.from_codes(level.astype(int) - 1, pd.Index(names))
        order = slice(None, None, -1 if flipped else 1)  # the first level belongs at the top
        return [
            p9.scale_x_discrete(limits=names[order], labels=labels[order]),
            *([p9.coord_flip()] if flipped else []),
        ]
    scale = feature_scale(feature, "x", characters=characters)
    if column.kind == "numeric":
        return [scale]
    for table in tables.values():
        for key in table.columns.intersection(["_x", "_from", "_to"]):
            table[key] = column.decode(table[key].to_numpy())
    breaks = list(column.decode(np.array(scale.breaks)))
    return [p9.scale_x_datetime(breaks=breaks, labels=scale.labels)]

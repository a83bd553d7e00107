"""Curves along one feature, or a panel for each of several features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.table import Feature
from rangerpdp.plots import marks
from rangerpdp.plots.axes import (
    LEVELS_ACROSS,
    feature_scale,
    is_crowded,
    level_labels,
    level_names,
)
from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.layers import Tables, layers
from rangerpdp.plots.marks import Curve
from rangerpdp.plots.splits import arrange
from rangerpdp.plots.text import axis_title, caption_width
from rangerpdp.plots.theme import BLANK, panel_layout, style_of


def curves_figure(
    curves: Sequence[Curve],
    label: str,
    caption: str,
    *,
    facet: str | None = None,
    share_y: bool,
    theme: str,
) -> Figure:
    """One figure for all of `curves`, which have the same splits."""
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
    rows, feature = -(-len(features) // columns), curves[0].feature
    if len(features) == 1 and not share_y:
        raise InputError(Option("share_y", False), " is for panels, and this figure has only one.")
    flipped = not several and is_crowded(feature, characters)
    scales, facets = [], None
    if several:
        own = {panel: feature_scale(f, "x", characters) for panel, f in features.items()}
        facets = Facets(columns, "free_x" if share_y else "free", own)
        if any(scale.turned for scale in own.values()):
            height = min(height + 1.3 * rows, 24)
    else:
        scales.append(_single_axis(feature, tables, characters))
        if flipped:
            height = min(max(height, 1.4 + 0.22 * len(feature.axis) * rows), 24)
        if len(features) > 1:
            facets = Facets(columns, "fixed" if share_y else "free_x" if flipped else "free_y")
    floor = marks.STRIP * ("strip" in tables) + marks.HISTOGRAM * ("histogram" in tables)
    scales.append(Scale("y", "continuous", expand=(0.07 + 1.3 * floor, 0, 0.05, 0)))
    drawn = list(layers(tables, color, style, curves[0].tint))
    titles = {"y": axis_title(label, int(((width if flipped else height) - 1.2) * 9.5))}
    return Figure(
        tables["mean"],
        {"x": "_x", "y": "estimate"},
        [part for part in drawn if isinstance(part, Layer)],
        [*scales, *(part for part in drawn if isinstance(part, Scale))],
        titles | ({"x": ""} if several else {}),
        caption,
        caption_width(width),
        style.theme(axis_title_x=BLANK) if several else style.theme(),
        width,
        height,
        facets,
        flipped,
    )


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
    flat = (layout for layout in wider if not any(is_crowded(f, layout[3]) for f in features))
    return next(flat, usual)


def _stack(parts: list[Tables], panels: list[str]) -> Tables:
    tables = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        table = pd.concat([part[name] for part in parts if name in part], ignore_index=True)
        tables[name] = table.assign(_panel=pd.Categorical(table["_panel"].astype(str), panels))
    return {name: table for name, table in tables.items() if len(table)}


def _single_axis(feature: Feature, tables: Tables, characters: int) -> Scale:
    """The x scale of a figure with one feature, which is of the feature's own type.

    The tables' coordinates are turned into that type, in place.
    """
    column, scale = feature.axis.column, feature_scale(feature, "x", characters)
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
        order = names[::-1] if flipped else names  # the first level belongs at the top
        return Scale("x", "discrete", scale.title, limits=order, breaks=names, labels=labels)
    if column.kind == "numeric":
        return scale
    for table in tables.values():
        for key in table.columns.intersection(["_x", "_from", "_to"]):
            table[key] = column.decode(table[key].to_numpy())
    return replace(scale, kind="datetime", breaks=list(column.decode(np.array(scale.breaks))))

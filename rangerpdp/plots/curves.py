"""Curves along one feature, or a panel for each of several features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rangerpdp.errors import InputError, Option
from rangerpdp.plots import marks
from rangerpdp.plots.axes import (
    Room,
    feature_scale,
    is_crowded,
    label_depth,
    on_log_axis,
    tick_count,
)
from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.dimensions import Dimension, is_number
from rangerpdp.plots.layers import Tables, layers
from rangerpdp.plots.legends import fitted, with_legends
from rangerpdp.plots.look import Look, Names
from rangerpdp.plots.marks import Curve
from rangerpdp.plots.page import HEADING, LINE, Page, panel_layout, title_along
from rangerpdp.plots.splits import arrange, headings, require_few_panels
from rangerpdp.plots.theme import Style

#: How many upright labels fit across a slide.
_LEVELS_ACROSS = 56
_ALONG_X = ["_x", "_from", "_to"]


@dataclass(frozen=True)
class _Layout:
    """Panels on a page."""

    page: Page
    count: int
    columns: int

    @property
    def rows(self) -> int:
        return -(-self.count // self.columns)

    @property
    def bottom(self) -> Room:
        """The room for one panel's bottom axis."""
        deep = 0.38 * self.page.down / self.rows if self.page.look.size else 2.6
        return Room(self.page.wide / self.columns - 0.1 * (self.columns > 1), deep)

    @property
    def side(self) -> Room:
        """The room for its side axis."""
        along = (self.page.down - 0.6) / self.rows - HEADING * (self.count > 1)
        return Room(along, min(0.45 * self.page.wide, 4))


def curves_figure(
    curves: Sequence[Curve],
    label: str,
    caption: str,
    names: Names,
    *,
    facet: str | None = None,
    share_y: bool,
    look: Look,
) -> Figure:
    """One figure for all of `curves`, which have the same splits."""
    style, several, first = Style.of(look), len(curves) > 1, curves[0]
    # Black crosses would not show whose they are, unless compared models share them.
    crossed = first.observed is not None and any(split.key != "model" for split in first.splits)
    colored = first.lines is None and not (style.book and crossed)
    hue, by_panel = arrange(first.splits, facet, colored=colored)
    if hue and look.color:
        fix = Option("facet", hue.key)
        problem = (
            " is for a single curve, and here colours tell several apart. Leave it out, or use "
        )
        raise InputError(Option("color"), problem, fix, ".")
    require_few_panels(len(curves))
    parts = [marks.tables(c, hue, by_panel, c.feature.title if several else "") for c in curves]
    if several:  # as in the result's own table, for a user's facets and layers
        order = pd.Index([curve.feature.name for curve in curves])
        for k, part in enumerate(parts):
            for name, table in part.items():
                codes = np.full(len(table), k)
                part[name] = table.assign(feature=pd.Categorical.from_codes(codes, order))
    features = {
        label: curve.feature
        for curve, part in zip(curves, parts, strict=True)
        for label in part["mean"]["_panel"].cat.remove_unused_categories().cat.categories
    }
    require_few_panels(len(features))
    if len(features) == 1 and not share_y:
        raise InputError(Option("share_y", False), " is for panels, and this figure has only one.")
    tables = _stack(parts, list(features))
    legends = [part for part in layers(tables, hue, style, first.tint) if isinstance(part, Scale)]
    across = [curve.feature for curve in curves] if several else []
    layout = _layout(len(features), across, legends, look, caption)
    flipped = not several and feature_scale(first.feature, "x", layout.bottom).turned
    scales, own, titles = [], {}, {}
    if several:
        own = {panel: _own_axis(f, panel, tables, layout.bottom) for panel, f in features.items()}
        below = max(label_depth(scale) if scale.turned else 0.3 for scale in own.values())
        if any(scale.turned for scale in own.values()):
            layout = replace(layout, page=layout.page.grown(layout.rows * (2.1 + below)))
        titles["y"] = title_along(label, layout.page.down - HEADING - below)
    else:
        if flipped:
            needed = 0.6 + layout.rows * (HEADING + 1.3 * LINE * len(first.feature.axis))
            layout = replace(layout, page=layout.page.grown(needed))
        scales.append(_single_axis(first.feature, tables, layout, flipped=flipped))
        wide = layout.page.wide - (label_depth(scales[0]) - 0.4) * flipped
        tall = layout.page.down - 0.6 - 0.2 * first.feature.discrete - HEADING * (layout.count > 1)
        titles["x"] = title_along(first.feature.title, tall if flipped else wide)
        titles["y"] = title_along(label, wide if flipped else tall)
    page, facets = layout.page, None
    if layout.count > 1:
        page.require_room(
            min(layout.bottom.along, layout.side.along) > 0.6, f"{layout.count} panels"
        )
        free_x, free_y = (not share_y, False) if flipped else (several, not share_y)
        texts = headings(list(features), layout.bottom.along)
        facets = Facets(layout.columns, texts, free_x, free_y, own)
    floor = marks.STRIP * ("strip" in tables) + marks.HISTOGRAM * ("histogram" in tables)
    room = (
        Room((layout.page.wide - label_depth(scales[0])) / layout.columns, 0)
        if flipped
        else layout.side
    )
    top = max(0.05, 0.08 / max(room.along, 0.5))  # a whole point has to fit
    ticks, expand = tick_count(room, side=not flipped), (top + 0.02 + 1.3 * floor, 0, top, 0)
    scales.append(Scale("y", "continuous", breaks=ticks, expand=expand, unticked=floor))
    if look.log_y:
        for name in tables.keys() & {"observed", "modelled"}:  # a bin may have had no event
            tables[name] = tables[name][tables[name]["estimate"] > 0].copy()
        scales[-1] = on_log_axis(scales[-1], tables.values(), ticks)
    # The axis has changed the tables' coordinates since the legends were made.
    drawn = [part for part in layers(tables, hue, style, first.tint) if isinstance(part, Layer)]
    return Figure(
        tables["mean"],
        {"x": "_x", "y": "estimate"},
        page.marks(drawn),
        [*scales, *fitted(legends, page)],
        titles,
        page.caption,
        page.caption_width,
        page.theme(style),
        page.width,
        page.height,
        facets,
        flipped,
        names.shown,
    )


def _layout(
    count: int, features: list[Dimension], legends: list[Scale], look: Look, caption: str
) -> _Layout:
    """Panels get wider where that lets all the labels of `features` lie flat."""

    def with_at_most(most: int) -> _Layout:
        columns, width, height = panel_layout(count, most)
        page = with_legends(Page.of(look, width, height, caption), legends)
        return _Layout(page, count, page.columns(count, columns))

    levels = max((len(feature.axis) for feature in features if feature.discrete), default=1)
    usual = with_at_most(max(1, _LEVELS_ACROSS // levels))
    wider = (with_at_most(most) for most in range(usual.columns, 1, -1) if count <= 4 * most + 1)
    flat = (layout for layout in wider if not any(is_crowded(f, layout.bottom) for f in features))
    return next(flat, usual)


def _stack(parts: list[Tables], panels: list[str]) -> Tables:
    tables = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        table = pd.concat([part[name] for part in parts if name in part], ignore_index=True)
        tables[name] = table.assign(_panel=pd.Categorical(table["_panel"].astype(str), panels))
    return {name: table for name, table in tables.items() if len(table)}


def _own_axis(feature: Dimension, panel: str, tables: Tables, room: Room) -> Scale:
    """The x scale of one panel among those of other features.

    A transform would act on all panels, so a log axis takes its tables' logarithms, in place.
    """
    scale = replace(feature_scale(feature, "x", room), title=feature.title)
    if not feature.log:
        return scale
    for table in tables.values():
        own = table["_panel"] == panel
        for key in table.columns.intersection(_ALONG_X):
            table.loc[own, key] = feature.spaced(table.loc[own, key].to_numpy())
    return replace(scale, log=False, breaks=feature.spaced(np.array(scale.breaks)).tolist())


def _single_axis(feature: Dimension, tables: Tables, layout: _Layout, *, flipped: bool) -> Scale:
    """The x scale of a figure with one feature, which is of the feature's own type.

    The tables' coordinates are turned into that type, in place.
    """
    column, room = feature.axis.column, layout.side if flipped else layout.bottom
    scale = feature_scale(feature, "x", room, side=flipped)
    if is_number(feature):
        return scale
    if not feature.discrete:
        for table in tables.values():
            for key in table.columns.intersection(_ALONG_X):
                table[key] = column.decode(table[key].to_numpy())
        return replace(scale, kind="datetime", breaks=list(column.decode(np.array(scale.breaks))))
    levels = column.show_apart(feature.axis.values)
    # Marks are tied to their level, not to its place, so that reordering the axis is safe.
    for table in tables.values():
        for key in table.columns.intersection(_ALONG_X):
            level = table[key].round()
            table[f"{key}_by"] = (table[key] - level) * (-1 if flipped else 1)
            table[key] = pd.Categorical.from_codes(level.astype(int) - 1, pd.Index(levels))
    named = [levels[place - 1] for place in np.ravel(scale.breaks or [])]
    layout.page.require_room(named == levels, f"the names of {len(levels)} levels")
    order = levels[::-1] if flipped else levels  # the first level belongs at the top
    return Scale("x", "discrete", limits=order, breaks=named, labels=scale.labels)

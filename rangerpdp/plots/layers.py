"""The layers and legends of a curve figure, from the tables of its marks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from mizani.bounds import squish
from plotnine import aes

from rangerpdp.plots import marks
from rangerpdp.plots.axes import number_labels
from rangerpdp.plots.content import Split, Words
from rangerpdp.plots.geoms import geom_floor, geom_strands, position_offset
from rangerpdp.plots.theme import INK, Style, plain

Tables = dict[str, pd.DataFrame]
_LINE_TYPES = ("solid", "dashed", "dotted", "dashdot")
_SHAPES = ("o", "^", "s", "D")
_OFFSETS = {"x_by": "_x_by", "xmin_by": "_from_by", "xmax_by": "_to_by"}


def layers(tables: Tables, color: Split | None, style: Style, words: Words) -> Iterator[Any]:
    """Everything to add to the plot, from the back to the front."""
    over_lines = "lines" in tables
    ink = style.line
    if over_lines:
        ink = "#000000" if "_tint" in tables["lines"] else style.accent
    # How a curve's colour is given: as a mapping, or fixed.
    mapped, fixed = ({"color": "_color"}, {}) if color else ({}, {"color": ink})
    # Areas take their curve's colour, so that they follow a colour scale that the user adds.
    filled = {**mapped, "fill": p9.after_scale("color")} if color else {}
    area = {"size": 0, "inherit_aes": False, **({} if color else {"fill": ink})}

    floor = {"xmin": "_from", "xmax": "_to", "low": "_low", "high": "_high"}
    if "histogram" in tables:
        bars = {"fill": "#D5D5D5", "color": "white", "inherit_aes": False}
        yield _layer(geom_floor, floor, tables["histogram"], **bars)
    if "strip" in tables:
        strip = tables["strip"]
        grey = color and "_shared" in strip and strip["_shared"].eq(True).all()
        mapping = {**floor, "alpha": "support", **({} if grey else filled)}
        look = {**area, "fill": INK} if grey else area
        yield _layer(geom_floor, mapping, strip, show_legend={"color": False}, **look)
        shares: dict[str, Any] = {"breaks": [1, 0.5, 0.1], "labels": ["100%", "50%", "10%"]}
        yield p9.scale_alpha_continuous(name="Support", limits=(0, 1), range=(0.08, 1), **shares)
        yield p9.guides(alpha=p9.guide_legend(override_aes={"fill": INK if color else ink}))
    if "ticks" in tables:
        length = 0.03 + marks.STRIP * ("strip" in tables)
        yield p9.geom_rug(aes(x="_x"), tables["ticks"], inherit_aes=False, color=INK, length=length)
    if over_lines:
        yield from _thin_lines(tables["lines"], style, words)
    if "band" in tables:
        band = {"x": "_x", "ymin": "lower", "ymax": "upper", **filled}
        yield _layer(p9.geom_ribbon, band, tables["band"], alpha=0.2, show_legend=False, **area)
    if "observed" in tables:
        cross = {"shape": "x", "size": 3, "stroke": 0.9, **({} if color else {"color": INK})}
        yield _layer(p9.geom_point, mapped, tables["observed"], show_legend=False, **cross)
    for shape, table in tables["mean"].groupby("_shape"):
        if shape == "points":
            yield from _points(table, mapped, fixed, style)
            continue
        if over_lines:
            yield _line(str(shape), {}, table, color="white", size=2.6)
        if "_fade" not in table:
            dashed = {"linetype": "_color"} if color and style.book else {}
            size = 1.5 if over_lines else 0.8 if style.book or shape != "line" else 1.2
            yield _line(str(shape), {**mapped, **dashed}, table, size=size, **fixed)
        if len(few := table[table["_few"]]):
            yield _layer(p9.geom_point, mapped, few, size=3.5, stroke=0, show_legend=False, **fixed)
    if "faded" in tables:
        to = {"xend": "_to", "yend": "_next", "alpha": "_fade", **mapped}
        legend = {"alpha": False}
        yield _layer(p9.geom_segment, to, tables["faded"], size=1.5, show_legend=legend, **fixed)
    if color:
        yield from _legend(color, style)


def _layer(geom: Any, mapping: dict[str, Any], table: pd.DataFrame, **options: Any) -> Any:
    """A layer, with its marks moved off their level if the table says by how much."""
    if offsets := {name: key for name, key in _OFFSETS.items() if key in table}:
        options["position"] = position_offset()
    return geom(aes(**mapping, **offsets), table, **options)


def _line(shape: str, mapping: dict[str, str], table: pd.DataFrame, **options: Any) -> Any:
    if shape == "line":
        return _layer(p9.geom_line, mapping, table, **options)
    return _layer(
        p9.geom_step, mapping, table, direction="vh" if shape == "left" else "hv", **options
    )


def _points(
    table: pd.DataFrame, mapped: dict[str, str], fixed: dict[str, str], style: Style
) -> Iterator[Any]:
    if "lower" in table:
        spread = {"ymin": "lower", "ymax": "upper", **mapped}
        ranged = table.dropna(subset="lower")
        yield _layer(p9.geom_linerange, spread, ranged, size=0.9, show_legend=False, **fixed)
    if mapped and len(joined := table[table["_ordered"]]):
        each = {"group": "_color", **mapped}
        yield _layer(p9.geom_line, each, joined, size=0.5, alpha=0.6, show_legend=False)
    look = {**mapped, **({"alpha": "_fade"} if "_fade" in table else {})}
    look |= {"shape": "_color"} if mapped and style.book else {}
    yield _layer(
        p9.geom_point, look, table, size=4.5, stroke=0, show_legend={"alpha": False}, **fixed
    )


def _thin_lines(lines: pd.DataFrame, style: Style, words: Words) -> Iterator[Any]:
    tinted = "_tint" in lines
    count = lines.groupby("_panel", observed=True)["row"].nunique().max()
    alpha = float(np.clip((6 if tinted else 3) / np.sqrt(count), 0.15, 0.7))
    mapping = {"group": "row", **({"color": "_tint"} if tinted else {})}
    grey = {} if tinted else {"color": "#4D4D4D"}
    yield _layer(geom_strands, mapping, lines, size=0.3, alpha=alpha, **grey)
    if not tinted:
        return
    tint = lines["_tint"]
    yield p9.labs(color=plain(words.tint, 16))
    if isinstance(tint.dtype, pd.CategoricalDtype):
        levels = list(tint.cat.categories)
        count = len(levels)
        colors = style.ramp(count) if style.book else style.colors(count, bool(tint.cat.ordered))
        labels = [plain(level, 20, 2) for level in levels]
        yield p9.scale_color_manual(colors, limits=levels, labels=labels, na_value="#AAAAAA")
        yield p9.guides(color=p9.guide_legend(override_aes={"alpha": 1, "size": 1.2}))
    else:  # a few outliers would otherwise take the whole range of colours
        limits = tuple(np.nanquantile(tint.replace([np.inf, -np.inf], np.nan), [0.02, 0.98]))
        yield p9.scale_color_gradientn(
            style.ramp(9), limits=limits, oob=squish, labels=number_labels
        )


def _legend(color: Split, style: Style) -> Iterator[Any]:
    levels, title = list(color.labels.values()), plain(color.title, 16) or " "
    shown = levels[:: 1 + (len(levels) - 1) // 12] if color.ordered else levels
    labels = [plain(level, 22, 3) for level in shown]
    legend: dict[str, Any] = {"limits": levels, "breaks": shown, "labels": labels}
    yield p9.labs(color=title, linetype=title, shape=title)
    yield p9.scale_color_manual(style.colors(len(levels), color.ordered), **legend)
    if style.book:
        yield p9.scale_linetype_manual([_LINE_TYPES[k % 4] for k in range(len(levels))], **legend)
        yield p9.scale_shape_manual([_SHAPES[k % 4] for k in range(len(levels))], **legend)

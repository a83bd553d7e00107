"""Curves along one feature, or a panel for each of several features."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from mizani.bounds import squish
from plotnine import aes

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
from rangerpdp.plots.content import Curve, Feature, Split, Words
from rangerpdp.plots.geoms import geom_floor, geom_strands
from rangerpdp.plots.theme import INK, Style, axis_title, caption, panel_layout, plain, style_of

Tables = dict[str, pd.DataFrame]
_LINE_TYPES = ("solid", "dashed", "dotted", "dashdot")
_SHAPES = ("o", "^", "s", "D")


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
    levels = max(len(c.feature.axis) if c.feature.discrete and several else 1 for c in curves)
    columns, width, height = panel_layout(len(features), max(1, LEVELS_ACROSS // levels))
    characters = int((width - 1.2 - 1.3 * bool(color)) * 11 / columns)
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
        + list(_layers(tables, color, style, words))
        + p9.scale_y_continuous(labels=number_labels, expand=(0.07 + 1.3 * floor, 0, 0.05, 0))
        + p9.labs(
            x="" if several else plain(feature.name, 60),
            y=axis_title(words.quantity, int((width if flipped else height) * 8)),
            caption=caption(words.caption, width),
        )
        + style.theme(width, height)
    )
    if several:
        plot += p9.theme(axis_title_x=p9.element_blank())
    return plot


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
        if flipped:  # the first level belongs at the top
            names, labels = names[::-1], labels[::-1]
            for table in tables.values():
                for key in table.columns.intersection(["_x", "_from", "_to"]):
                    table[key] = len(names) + 1 - table[key]
        levels = pd.DataFrame({"_level": pd.Categorical(names, names)})
        return [
            p9.geom_blank(aes(x="_level"), levels, inherit_aes=False),
            p9.scale_x_discrete(limits=names, labels=labels),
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


def _layers(tables: Tables, color: Split | None, style: Style, words: Words) -> Iterator[Any]:
    over_lines = "lines" in tables
    ink = style.line
    if over_lines:
        ink = "#000000" if "_tint" in tables["lines"] else style.accent
    mapped = {"color": "_color"} if color else {}
    fixed = {} if color else {"color": ink}
    filled, fill = ({"fill": "_color"}, {}) if color else ({}, {"fill": ink})
    dashed = {"linetype": "_color"} if color and style.book else {}
    floor = aes(xmin="_from", xmax="_to", low="_low", high="_high")

    if "histogram" in tables:
        yield geom_floor(
            floor, tables["histogram"], fill="#D5D5D5", color="white", inherit_aes=False
        )
    if "strip" in tables:
        strip = tables["strip"]
        grey = "_shared" in strip and strip["_shared"].fillna(False).all()
        yield geom_floor(
            aes(**floor, alpha="support", **({} if grey else filled)),
            strip,
            inherit_aes=False,
            show_legend={"alpha": True, "fill": False},
            **({"fill": INK} if grey and color else {"fill": ink} if grey else fill),
        )
        yield p9.scale_alpha_continuous(
            name="Support",
            limits=(0, 1),
            range=(0.08, 1),
            breaks=[1, 0.5, 0.1],
            labels=["100%", "50%", "10%"],
        )
    if "ticks" in tables:
        length = 0.03 + marks.STRIP * ("strip" in tables)
        yield p9.geom_rug(aes(x="_x"), tables["ticks"], inherit_aes=False, color=INK, length=length)
    if over_lines:
        yield from _thin_lines(tables["lines"], style, words)
    if "band" in tables:
        band = aes("_x", ymin="lower", ymax="upper", **filled)
        yield p9.geom_ribbon(
            band, tables["band"], inherit_aes=False, alpha=0.2, show_legend=False, **fill
        )
    if "observed" in tables:
        cross = {"shape": "x", "size": 3, "stroke": 0.9, **({} if color else {"color": INK})}
        yield p9.geom_point(aes(**mapped), tables["observed"], show_legend=False, **cross)
    for shape, table in tables["mean"].groupby("_shape"):
        faded = {"alpha": "_fade"} if "support" in table else {}
        hidden: Any = {"alpha": False}
        if shape == "points":
            if "lower" in table:
                spread = aes(ymin="lower", ymax="upper", **mapped)
                yield p9.geom_linerange(spread, table, size=0.9, show_legend=False, **fixed)
            if color and (joined := table[table["_ordered"]]).size:
                yield p9.geom_line(aes(**mapped), joined, size=0.5, alpha=0.6, show_legend=False)
            marker = {"shape": "_color"} if dashed else {}
            yield p9.geom_point(
                aes(**mapped, **faded, **marker),
                table,
                size=4.5,
                stroke=0,
                show_legend=hidden,
                **fixed,
            )
            continue
        if over_lines:
            yield _line(str(shape), aes(), table, color="white", size=2.6)
        if not faded:
            size = 1.5 if over_lines else 0.8 if style.book or shape != "line" else 1.2
            yield _line(str(shape), aes(**mapped, **dashed), table, size=size, **fixed)
    if "faded" in tables:
        to = aes(xend="_to", yend="_next", alpha="_fade", **mapped)
        yield p9.geom_segment(to, tables["faded"], size=1.5, show_legend={"alpha": False}, **fixed)
    if color:
        yield from _legend(color, style)


def _line(shape: str, mapping: Any, table: pd.DataFrame, **options: Any) -> Any:
    if shape in ("left", "right"):
        return p9.geom_step(mapping, table, direction="vh" if shape == "left" else "hv", **options)
    return p9.geom_line(mapping, table, **options)


def _thin_lines(lines: pd.DataFrame, style: Style, words: Words) -> Iterator[Any]:
    tinted = "_tint" in lines
    count = lines.groupby("_panel", observed=True)["row"].nunique().max()
    alpha = float(np.clip((6 if tinted else 3) / np.sqrt(count), 0.15, 0.7))
    mapping = aes(group="row", **({"color": "_tint"} if tinted else {}))
    grey = {} if tinted else {"color": "#4D4D4D"}
    yield geom_strands(mapping, lines, size=0.3, alpha=alpha, **grey)
    if not tinted:
        return
    name, tint = plain(words.tint, 16), lines["_tint"]
    if isinstance(tint.dtype, pd.CategoricalDtype):
        levels = list(tint.cat.categories)
        colors = (
            style.ramp(len(levels))
            if style.book
            else style.colors(len(levels), bool(tint.cat.ordered))
        )
        labels = [plain(level, 20, 2) for level in levels]
        yield p9.scale_color_manual(
            colors, name=name, limits=levels, labels=labels, na_value="#AAAAAA"
        )
        yield p9.guides(color=p9.guide_legend(override_aes={"alpha": 1, "size": 1.2}))
    else:  # a few outliers would otherwise take the whole range of colours
        limits = tuple(np.nanquantile(tint.replace([np.inf, -np.inf], np.nan), [0.02, 0.98]))
        yield p9.scale_color_gradientn(
            style.ramp(9), name=name, limits=limits, oob=squish, labels=number_labels
        )


def _legend(color: Split, style: Style) -> Iterator[Any]:
    levels = list(color.labels.values())
    colors = style.colors(len(levels), color.ordered)
    shown = levels[:: 1 + (len(levels) - 1) // 12] if color.ordered else levels
    legend: dict[str, Any] = {
        "name": plain(color.title, 16) or " ",
        "limits": levels,
        "breaks": shown,
        "labels": [plain(level, 20, 2) for level in shown],
    }
    yield p9.scale_color_manual(colors, **legend)
    yield p9.scale_fill_manual(colors, limits=levels, guide=None)
    if style.book:
        yield p9.scale_linetype_manual([_LINE_TYPES[k % 4] for k in range(len(levels))], **legend)
        yield p9.scale_shape_manual([_SHAPES[k % 4] for k in range(len(levels))], **legend)

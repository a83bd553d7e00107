"""The layers and legends of a curve figure, from the tables of its marks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.plots import marks
from rangerpdp.plots.description import Geom, Layer, Scale
from rangerpdp.plots.legends import series_scales
from rangerpdp.plots.splits import Split
from rangerpdp.plots.theme import Style

Tables = dict[str, pd.DataFrame]
Parts = Iterator[Layer | Scale]

_OFFSETS = {"x_by": "_x_by", "xmin_by": "_from_by", "xmax_by": "_to_by"}
_XY = {"x": "_x", "y": "estimate"}
_FLOOR = {"xmin": "_from", "xmax": "_to", "low": "_low", "high": "_high"}
_SERIES = ("color", "linetype", "shape")


@dataclass(frozen=True)
class _Pen:
    """Makes layers in one colour, or for None in the colour of each mark's curve."""

    ink: str | None

    def mark(
        self,
        role: str,
        geom: Geom,
        table: pd.DataFrame,
        mapping: dict[str, str],
        legends: tuple[str, ...] = (),
        **fixed: Any,
    ) -> Layer:
        area = geom in ("floor", "ribbon")
        offsets = {name: key for name, key in _OFFSETS.items() if key in table}
        mapping = {**mapping, **offsets} | ({} if self.ink else {"color": "_color"})
        if self.ink and "color" not in mapping:
            fixed["fill" if area else "color"] = self.ink
        shown = tuple(name for name in legends if name in mapping)
        return Layer(role, geom, table, mapping, fixed, shown, area and not self.ink)

    def line(
        self, role: str, shape: str, table: pd.DataFrame, size: float, **mapping: str
    ) -> Layer:
        """A line, or stairs that hold each value to its "left" or "right"."""
        if shape == "line":
            return self.mark(role, "line", table, _XY | mapping, _SERIES, size=size)
        turn = "vh" if shape == "left" else "hv"
        return self.mark(role, "step", table, _XY | mapping, _SERIES, size=size, direction=turn)


def layers(tables: Tables, hue: Split | None, style: Style, tint: str | None) -> Parts:
    """The layers from the back to the front, and the scales of their legends."""
    rows = tables.get("lines")
    ink = style.line if rows is None else style.accent
    if rows is not None and (tint is not None or "_picked" in rows):
        ink = style.chosen or style.ink
    pen = _Pen(None if hue else ink)
    yield from _floor(tables, pen, style)
    if "baseline" in tables:
        level = {"yintercept": "_height"}
        yield _Pen(style.grey(0.6)).mark(
            "baseline", "hline", tables["baseline"], level, size=0.5, linetype="dashed"
        )
    if rows is not None:
        yield from _rows(rows, style, tint)
    if "band" in tables:
        band = {"x": "_x", "ymin": "lower", "ymax": "upper"}
        yield pen.mark("band", "ribbon", tables["band"], band, alpha=0.2, size=0)
    if "modelled" in tables:
        triangle: dict[str, Any] = {"shape": "triangle", "size": 5.5, "stroke": 0, "alpha": 0.55}
        yield _Pen(None if hue else style.accent).mark(
            "modelled", "point", tables["modelled"], _XY, **triangle
        )
    if "observed" in tables:
        cross: dict[str, Any] = {"shape": "cross", "size": 3, "stroke": 0.9}
        apart = hue and not tables["observed"]["_shared"].all()
        yield _Pen(None if apart else style.ink).mark(
            "observed", "point", tables["observed"], _XY, **cross
        )
    for role in tables.keys() & {"uncorrected", "mean_curve"}:
        yield from _beside(role, tables[role], pen if hue else _Pen(style.grey(0.75)))
    for shape, table in tables["mean"].groupby("_shape"):
        if shape == "points":
            yield from _points(table, pen, style)
        else:
            yield from _lines(str(shape), table, pen, style, over_lines="lines" in tables)
    if "faded" in tables and not (style.book and hue):  # segments are too short for dashes
        to = {**_XY, "xend": "_to", "yend": "_next", "alpha": "_fade"}
        yield pen.mark("mean", "segment", tables["faded"], to, _SERIES, size=1.5)
    if "own" in tables:
        yield _Pen(style.ink).mark("own", "point", tables["own"], _XY, size=5.5, stroke=0)
    if "_fade" in tables["mean"] and "strip" not in tables:
        yield Scale("alpha", "range", limits=[0, 1], values=[0.08, 1])
    if "values" in tables:
        beside = {**_XY, "label": "_text"}
        yield _Pen(style.ink).mark("figures", "text", tables["values"], beside, size=11, ha="left")
    if "dots" in tables:
        yield from _dots(tables["dots"], style)
    if hue:
        levels = list(hue.labels.values())
        colors = style.colors(len(levels), hue.ordered)
        yield from series_scales(
            hue.title, levels, colors, style, ordered=hue.ordered, brief=hue.brief
        )


def _floor(tables: Tables, pen: _Pen, style: Style) -> Parts:
    """Where the data lie: a histogram, the strip of support, and ticks."""
    if "histogram" in tables:
        bars = tables["histogram"]
        yield _Pen(style.grey(0.22)).mark(
            "histogram", "floor", bars, _FLOOR, color=style.panel, size=0.4
        )
    if "strip" in tables:
        strip, key = tables["strip"], pen.ink or style.ink
        shared = "_shared" in strip and strip["_shared"].eq(True).all()
        mapping = {**_FLOOR, "alpha": "support"}
        yield (_Pen(key) if shared else pen).mark(
            "support", "floor", strip, mapping, ("alpha",), size=0
        )
        yield Scale(
            "alpha",
            "range",
            "Support",
            limits=[0, 1],
            values=[0.08, 1],
            breaks=[1, 0.5, 0.1],
            labels=["100%", "50%", "10%"],
            keys={"fill": key},
        )
    if "ticks" in tables:
        length = 0.04 + marks.STRIP * ("strip" in tables)
        yield _Pen(style.ink).mark(
            "ticks", "rug", tables["ticks"], {"x": "_x"}, length=length, size=0.5
        )


def _beside(role: str, table: pd.DataFrame, pen: _Pen) -> Parts:
    """The model's mean curve, beside the corrected one or that of one case."""
    single = table["_shape"] == "points"
    if single.any():
        yield pen.mark(role, "point", table[single], _XY, shape="cross", size=2.6, stroke=0.8)
    if not single.all():
        mapping = {**_XY, "group": "_color"}
        yield pen.mark(role, "line", table[~single], mapping, size=0.7, linetype="dotted")


def _lines(shape: str, table: pd.DataFrame, pen: _Pen, style: Style, *, over_lines: bool) -> Parts:
    if over_lines:
        yield _Pen(style.panel).line("halo", shape, table, 2.6)
    dashed = {"linetype": "_color"} if style.book and not pen.ink else {}
    if "_fade" not in table or dashed:  # a line that fades is drawn in segments instead
        size = 1.5 if over_lines else 0.8 if style.book or shape != "line" else 1.2
        yield pen.line("mean", shape, table, size, **dashed)
    if len(few := table[table["_few"]]):
        yield pen.mark("values", "point", few, _XY, size=3.5, stroke=0)


def _points(table: pd.DataFrame, pen: _Pen, style: Style) -> Parts:
    if "lower" in table:
        spread = {"x": "_x", "ymin": "lower", "ymax": "upper"}
        yield pen.mark("band", "linerange", table.dropna(subset="lower"), spread, size=0.9)
    if not pen.ink and len(joined := table[table["_ordered"]]):
        yield pen.mark("joins", "line", joined, {**_XY, "group": "_color"}, size=0.5, alpha=0.6)
    look = _XY | ({"alpha": "_fade"} if "_fade" in table else {})
    look |= {"shape": "_color"} if style.book and not pen.ink else {}
    yield pen.mark("mean", "point", table, look, _SERIES, size=4.5, stroke=0)


def _rows(lines: pd.DataFrame, style: Style, tint: str | None) -> Parts:
    """Thin lines, and over them those of the rows that are picked out."""
    mapping = {**_XY, "group": "row"} | ({} if tint is None else {"color": "_tint"})
    thin, picked = _apart(lines)
    if len(thin):
        count = thin.groupby("_panel", observed=True)["row"].nunique().max()
        alpha = float(np.clip((3 if tint is None else 6) / np.sqrt(count), 0.15, 0.8))
        look = {"size": 0.3 if count > 12 else 0.5, "alpha": alpha * (0.6 if len(picked) else 1)}
        yield _Pen(style.grey(0.8)).mark("lines", "strands", thin, mapping, _SERIES, **look)
    if "_name" in lines:
        names = list(lines["_name"].cat.categories)
        mapping |= {"color": "_name"} | ({"linetype": "_name"} if style.book else {})
        colors = style.colors(len(names) + style.book, ordered=False)[style.book :]
        # The mean is a layer of its own, and only borrows a key among the rows'.
        keys = {"size": [1.5, *[0.85] * len(names)]}
        for scale in series_scales("", ["Mean", *names], [style.ink, *colors], style):
            if scale.aesthetic != "shape":
                yield replace(scale, keys=keys)
    if len(picked) and tint is not None:  # its colour is that of its neighbours, so it gets a rim
        rim = {**_XY, "group": "row"}
        yield _Pen(style.panel).mark("halo", "line", picked, rim, size=3.8)
        yield _Pen(style.ink).mark("rim", "line", picked, rim, size=2.4)
    if len(picked):
        size = 0.85 if tint is None else 1.5
        yield _Pen(style.line).mark("highlight", "line", picked, mapping, _SERIES, size=size)
    if tint is not None:
        yield from _tints(lines["_tint"], tint, style)


def _apart(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The plain rows, and those that are picked out."""
    picked = table.get("_picked", pd.Series(False, table.index))
    return table[~picked], table[picked]


def _dots(dots: pd.DataFrame, style: Style) -> Parts:
    plain, picked = _apart(dots)
    mapping = _XY | ({"color": "_tint"} if "_tint" in dots else {})
    if len(plain):
        size = 2.2 if len(plain) > 30 else 3.6
        look: dict[str, Any] = {"size": size, "stroke": 0, "alpha": 0.55 if len(picked) else 1}
        yield _Pen(style.grey(0.8)).mark("points", "point", plain, mapping, **look)
    if len(picked):
        mapping |= {"color": "_name"} if "_name" in dots else {}
        yield _Pen(style.line).mark("points", "point", picked, mapping, size=4.8, stroke=0)


def _tints(values: pd.Series, title: str, style: Style) -> Parts:
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = list(values.cat.categories)
        count = len(levels)
        colors = style.ramp(count) if style.book else style.colors(count, bool(values.cat.ordered))
        yield Scale(
            "color",
            "manual",
            title,
            limits=levels,
            values=colors,
            breaks=levels,
            labels=levels,
            missing="#AAAAAA",
            keys={"alpha": 1, "size": 1.2},
        )
    else:  # a few outliers would otherwise take the whole range of colours
        limits = np.nanquantile(values.replace([np.inf, -np.inf], np.nan), [0.02, 0.98]).tolist()
        yield Scale("color", "gradient", title, limits, style.ramp(9), 5, squish=True)

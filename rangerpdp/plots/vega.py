"""A figure's description as Vega-Lite, for the explorer.

Positions go from 0 to 100 across a panel, whatever the feature's type. Every field has a name of
ours, and users' text is only ever a value, so none of it reaches one of Vega's expressions.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.plots.description import Figure, Layer, Scale
from rangerpdp.plots.rulers import ALONG, DASHES, PIXELS, Ruler, panels_of

Spec = dict[str, Any]

_MARKS = {
    "floor": "rect", "hline": "rule", "label": "text", "linerange": "rule", "path": "line",
    "ribbon": "area", "rug": "rule", "segment": "rule", "step": "line", "strands": "line",
}  # fmt: skip
_CHANNELS = {
    "xmin": "x", "xmax": "x2", "xend": "x2",
    "ymin": "y", "ymax": "y2", "yend": "y2", "yintercept": "y",
}  # fmt: skip
_TURNED = {"x": "y", "x2": "y2", "y": "x", "y2": "x2"}
_SHAPES = {"cross": "M-1-1L1 1M-1 1L1-1", "triangle": "triangle-up"}
#: Pointing at these marks shows their numbers.
_TOLD = ("mean", "observed", "own", "points", "substituted")


def as_vega(figure: Figure) -> str:
    """The figure without its caption, as JSON. The page gives the panels their size."""
    scales, ticks, cells = {scale.aesthetic: scale for scale in figure.scales}, [], []
    columns = figure.facets.columns if figure.facets else 1
    longest = levels = 0
    for k, (heading, layers, x, y) in enumerate(panels_of(figure)):
        panel = _Panel(x, y, scales, figure)
        cell = {"layer": [spec for layer in layers for spec in panel.marks(layer)]}
        encoding = {}
        for side, ruler in (("x", x), ("y", y)):
            places = [round(float(ruler.share(at)), 2) for at, _ in ruler.ticks]
            texts = [text.splitlines() or [""] for _, text in ruler.ticks]
            ticks += [{"name": f"{side}{k}", "value": {"places": places, "texts": texts}}]
            channel = _TURNED[side] if figure.flipped else side
            axis: Spec = {"values": places, "title": None, "labelFlush": False, "gridColor": "#eee"}
            axis["labelExpr"] = f"{side}{k}.texts[indexof({side}{k}.places, datum.value)]"
            axis["labelOverlap"] = ruler.levels is None  # every level is named
            if side in figure.titles and (channel == "x" or k % columns == 0):
                axis["title"] = figure.titles[side].splitlines()
            if channel == "y":
                longest = max([longest, *(len(line) for lines in texts for line in lines)])
                levels = max(levels, len(ruler.levels or ()))
            elif (
                scales.get(side, scales["y"]).turned or sum(len(t[0]) for t in texts) * columns > 90
            ):
                axis["labelAngle"] = -40
            encoding[channel] = {"scale": {"domain": [0, 100], "nice": False}, "axis": axis}
        frame = {c: {"field": c, "type": "quantitative", **own} for c, own in encoding.items()}
        cell["layer"].insert(0, {"data": {"values": []}, "mark": "point", "encoding": frame})
        cells.append(cell | ({"title": heading.splitlines()} if heading else {}))
    has_legend = any(
        s.aesthetic in ("color", "fill") and s.title is not None for s in figure.scales
    )
    # In letters' heights: the room for the legend and each side axis, and a panel's least height.
    room = {
        "legend": 13 * has_legend + 2,
        "side": 3 + 0.55 * min(longest, 26),
        "height": max(9, 1.3 * levels),
    }
    return json.dumps({"concat": cells, "columns": columns, "params": ticks, "usermeta": room})


@dataclass(frozen=True)
class _Panel:
    x: Ruler
    y: Ruler
    scales: dict[str, Scale]
    figure: Figure

    def marks(self, layer: Layer) -> Iterator[Spec]:
        if layer.geom == "blank" or not len(layer.table):
            return
        table = self._places(layer)
        encoding: Spec = _positions(table)
        mark = _mark(layer, self.figure.flipped)
        for name, key in layer.mapping.items():
            if name in ("color", "fill", "alpha"):
                table[name], encoding["opacity" if name == "alpha" else "color"] = self._scaled(
                    name, layer.table[key]
                )
            elif name == "group":
                table[name], encoding["detail"] = pd.factorize(layer.table[key])[0], {"field": name}
            elif name == "label":
                table[name], encoding["text"] = layer.table[key].to_numpy(), {"field": name}
        if mark["type"] == "line":
            mark["order"] = False  # in the order of the table
        if layer.geom == "strands":
            table["case"] = layer.table["row"].to_numpy() + 1
            mark |= {"cursor": "pointer"}
            encoding["tooltip"] = {"field": "case", "type": "nominal", "title": "Case"}
        data = {
            "values": table.to_csv(index=False),
            "format": {"type": "csv", "parse": _types(table)},
        }
        if layer.geom == "label":  # a white rim sets it off from a map
            yield {
                "data": data,
                "mark": mark | {"stroke": "white", "strokeWidth": 4},
                "encoding": encoding,
            }
        yield {"data": data, "mark": mark, "encoding": encoding}
        if layer.geom == "strands":  # a thin line is hard to hit
            wide = {
                "type": "line",
                "order": False,
                "strokeWidth": 6,
                "opacity": 0,
                "cursor": "pointer",
                "aria": False,
            }
            yield {
                "data": data,
                "mark": wide,
                "encoding": {k: v for k, v in encoding.items() if k != "color"},
            }
        elif layer.role in _TOLD:
            yield self._hover(layer, table)

    def _places(self, layer: Layer) -> pd.DataFrame:
        places: dict[str, Any] = {}
        for side, ruler in (("x", self.x), ("y", self.y)):
            for name in filter(layer.mapping.__contains__, ALONG[side]):
                places[_CHANNELS.get(name, name)] = ruler.places(layer, name)
        if layer.geom == "floor":
            low, high = (100 * layer.table[layer.mapping[n]].to_numpy() for n in ("low", "high"))
            places |= {"y": low, "y2": high}
        elif layer.geom == "rug":
            places |= {"y": 0.0, "y2": 100 * layer.fixed["length"]}
        table = pd.DataFrame(places).round(2)
        return table.rename(columns=_TURNED) if self.figure.flipped else table

    def _scaled(self, name: str, values: pd.Series) -> tuple[Any, Spec]:
        """A column for an aesthetic, and its encoding."""
        scale = self.scales[name]
        limits, outputs = list(scale.limits or (0, 1)), list(scale.values or ())
        encoding: Spec = {"field": name, "type": "quantitative", "legend": None}
        if name == "alpha":
            return np.interp(values, limits, outputs).round(2), encoding | {"scale": None}
        if scale.title is not None:
            encoding["legend"] = {
                "title": scale.title.splitlines() or None,
                "symbolOpacity": 1,
                "symbolType": "stroke",
                "symbolStrokeWidth": 4,
            }
        if scale.kind == "manual":
            own = {"type": "nominal", "scale": {"domain": limits, "range": outputs[: len(limits)]}}
            return values.astype(str).to_numpy(), encoding | own
        stops = np.linspace(limits[0], limits[1], len(outputs)).tolist()
        return values.to_numpy(), encoding | {
            "scale": {"domain": stops, "range": outputs, "clamp": True}
        }

    def _hover(self, layer: Layer, table: pd.DataFrame) -> Spec:
        """Unseen marks that tell their line of the result's table."""
        told = layer.table[[key for key in layer.table.columns if not key.startswith("_")]]
        told = told.drop(columns=["row", "is_own"], errors="ignore")
        told = told.rename(columns={"estimate": "observed"}) if layer.role == "observed" else told
        places = table.filter(["x", "y", "x2", "y2"] if layer.geom == "rect" else ["x", "y"])
        texts = [
            [
                f"{key}: {show_number(v, 4) if isinstance(v, float) else v}" if pd.notna(v) else ""
                for v in told[key].tolist()
            ]
            for key in told
        ]
        tips = [", ".join(filter(None, parts)) for parts in zip(*texts, strict=True)]
        encoding: Spec = _positions(places)
        mark = {"type": "rect"} if layer.geom == "rect" else {"type": "circle", "size": 300}
        return {
            "data": {"values": places.assign(tip=tips).dropna().to_dict("records")},
            "mark": mark | {"opacity": 0},
            "encoding": encoding | {"tooltip": {"field": "tip"}, "description": {"field": "tip"}},
        }


def _positions(table: pd.DataFrame) -> Spec:
    return {name: {"field": name, "type": "quantitative"} for name in table.columns}


def _types(table: pd.DataFrame) -> dict[str, str]:
    return {
        name: "number" if table[name].dtype.kind in "fi" else "string" for name in table.columns
    }


def _mark(layer: Layer, flipped: bool) -> Spec:
    """What is the same for all of a layer's marks."""
    fixed, kind = layer.fixed, _MARKS.get(layer.geom, layer.geom)
    size = fixed.get("size", 1) * PIXELS
    mark: Spec = {
        "type": kind,
        "opacity": fixed.get("alpha", 1),
        "clip": kind != "text",
        "aria": False,
    }
    if color := fixed.get("fill") if kind in ("rect", "area") else fixed.get("color"):
        mark["color"] = color
    if kind in ("line", "rule"):
        mark |= {"strokeWidth": size, "strokeDash": DASHES.get(fixed.get("linetype", ""), (1, 0))}
    if layer.geom == "step":
        mark["interpolate"] = "step-after" if fixed["direction"] == "hv" else "step-before"
    if kind == "area":
        mark["orient"] = "horizontal" if flipped else "vertical"
    if kind == "point":
        shape = fixed.get("shape", "")
        mark |= {
            "size": size**2 * 1.3,
            "filled": shape != "cross",
            "shape": _SHAPES.get(shape, "circle"),
        }
    if kind == "text":
        mark |= {"fontSize": 1.3 * fixed.get("size", 10), "align": fixed.get("ha", "center")}
    return mark

"""A figure's description as HTML and SVG, for a page without scripts.

Marks are placed in shares of their panel and text keeps its size, so a figure fits any screen. It
draws the marks of curves and rankings. The page styles the classes that it names.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.plots.description import Figure, Layer, Scale
from rangerpdp.plots.rulers import ALONG, DASHES, PIXELS, Ruler, panels_of

_SHAPES = {"cross": "M-4-4L4 4M-4 4L4-4", "triangle": "M0-6L6 4H-6Z"}


def as_markup(figure: Figure, alt: str, factor: float = 1) -> str:
    """The figure without its caption. The ticks of its estimates are multiplied by `factor`."""
    scales = {scale.aesthetic: scale for scale in figure.scales}
    panels = [
        _Panel(x, y, scales, figure.flipped).markup(layers, heading, figure.titles.get("x", ""))
        for heading, layers, x, y in panels_of(figure, factor)
    ]
    return (
        f'<div class="plot" role="img" aria-label="{escape(alt)}">'
        f'<div class="quantity">{escape(figure.titles.get("y", ""))}</div>{_legend(scales)}'
        f'<div class="panels{" many" * (len(panels) > 1)}">{"".join(panels)}</div></div>'
    )


def _legend(scales: dict[str, Scale]) -> str:
    if (colors := scales.get("color")) is None or colors.kind != "manual":
        return ""
    pairs = zip(colors.limits or [], colors.values or [], strict=False)
    keys = (
        f'<span><i style="background:{color}"></i>{escape(text)}</span>' for text, color in pairs
    )
    return f'<div class="legend"><span>{escape(colors.title or "")}</span>{"".join(keys)}</div>'


@dataclass(frozen=True)
class _Panel:
    x: Ruler
    y: Ruler
    scales: dict[str, Scale]
    flipped: bool

    def markup(self, layers: list[Layer], heading: str, title: str) -> str:
        bottom, side = (self.y, self.x) if self.flipped else (self.x, self.y)
        shapes = [part for layer in layers if layer.geom != "point" for part in self._shapes(layer)]
        points = [part for layer in layers if layer.geom == "point" for part in self._points(layer)]
        heights = [(100 - side.share(at), text) for at, text in side.ticks]
        widths = [(bottom.share(at), text) for at, text in bottom.ticks]
        grid = (
            [f"M{at:.1f} 0V100" for at, _ in widths]
            if self.flipped
            else [f"M0 {at:.1f}H100" for at, _ in heights]
        )
        longest = max((len(line) for _, text in heights for line in text.splitlines()), default=1)
        style = f"--side:{min(longest, 18) + 1}ch;--ticks:{max(len(widths), 1)}"
        style += f";--height:{max(1.9 * len(heights), 4):.1f}rem" * self.flipped
        lines = max((len(text.splitlines()) + len(text) // 16 for _, text in widths), default=1)
        crowded = len(widths) * max((len(w) for _, t in widths for w in t.split()), default=0) > 34
        style += f";--below:{8 if crowded else 1.3 * min(lines, 3):.1f}em"
        kind = "upright" if crowded else "below"
        texts = [f'<b class="side" style="top:{at:.1f}%">{escape(t)}</b>' for at, t in heights]
        texts += [f'<b class="{kind}" style="left:{at:.1f}%">{escape(t)}</b>' for at, t in widths]
        above, beneath = (heading or title, "") if self.flipped else (heading, title)
        return (
            f'<div class="panel" style="{style}"><div class="heading">{escape(above)}</div>'
            '<div class="frame"><svg viewBox="0 0 100 100" preserveAspectRatio="none">'
            f'<path d="{"".join(grid)}" stroke="#e8e8e8"/>{"".join(shapes)}</svg>'
            f"<svg>{''.join(points)}</svg>{''.join(texts)}</div>"
            f'<div class="along">{escape(beneath)}</div></div>'
        )

    def _turned(self, x: Any, y: Any) -> tuple[Any, Any]:
        """From the left and from the top."""
        return (y, 100 - x) if self.flipped else (x, 100 - y)

    def _path(self, x: Any, y: Any) -> str:
        corners = np.column_stack(self._turned(np.asarray(x), np.asarray(y)))
        return "M" + "L".join(["%.1f %.1f"] * len(corners)) % tuple(corners.ravel().tolist())

    def _look(self, layer: Layer) -> tuple[Any, Any]:
        """Each mark's colour and opacity."""
        table, fixed = layer.table, layer.fixed
        colors: Any = [fixed.get("fill") or fixed.get("color")] * len(table)
        if key := layer.mapping.get("color"):
            scale = self.scales["color"]
            colors = (
                table[key]
                .astype(str)
                .map(dict(zip(scale.limits or [], scale.values or [], strict=False)))
            )
        opacity: Any = np.full(len(table), fixed.get("alpha", 1.0))
        if key := layer.mapping.get("alpha"):
            opacity = np.interp(table[key], (0, 1), self.scales["alpha"].values or (0, 1))
        return np.asarray(colors, dtype=object), opacity

    def _shapes(self, layer: Layer) -> Iterator[str]:
        if not len(layer.table):
            return
        at = {
            n: (self.x if n in ALONG["x"] else self.y).places(layer, n)
            for n in layer.mapping
            if n in ALONG["x"] + ALONG["y"]
        }
        (colors, opacity), geom = self._look(layer), layer.geom
        joined = geom in ("line", "step", "strands", "ribbon")
        keys = [layer.table[layer.mapping[n]] for n in ("group", "color") if n in layer.mapping]
        runs: Any = np.arange(len(colors))[:, None]
        if joined:
            runs = layer.table.groupby(
                keys or np.zeros(len(colors)), observed=True
            ).indices.values()
        for run in runs:
            own = {name: places[run] for name, places in at.items()}
            path = self._path(*_outline(layer, own, run, self))
            width = layer.fixed.get("size", 1) * PIXELS
            paint = f'stroke="{colors[run[0]]}" stroke-width="{width:.1f}"'
            if geom in ("ribbon", "floor", "col"):
                paint = f'style="fill:{colors[run[0]]}"'
            if dashes := DASHES.get(layer.fixed.get("linetype", "")):
                paint += f' stroke-dasharray="{dashes[0]} {dashes[1]}"'
            yield f'<path class="{layer.role}" d="{path}" {paint} opacity="{opacity[run[0]]:.2g}"/>'

    def _points(self, layer: Layer) -> Iterator[str]:
        if not len(layer.table):
            return
        left, top = self._turned(self.x.places(layer, "x"), self.y.places(layer, "y"))
        shape = layer.fixed.get("shape", "")
        for x, y, color, opacity in zip(left, top, *self._look(layer), strict=True):
            paint = (
                f'stroke="{color}" stroke-width="1.7"'
                if shape == "cross"
                else f'style="fill:{color}"'
            )
            mark = f'<path d="{_SHAPES[shape]}"' if shape in _SHAPES else '<circle r="4.5"'
            place = f'class="{layer.role}" x="{x:.1f}%" y="{y:.1f}%"'
            yield f'<svg {place}>{mark} {paint} opacity="{opacity:.2g}"/></svg>'


def _outline(layer: Layer, at: dict[str, Floats], run: Any, panel: _Panel) -> tuple[Any, Any]:
    """The corners of one mark, along x and along y."""
    match layer.geom:
        case "ribbon":
            return np.r_[at["x"], at["x"][::-1]], np.r_[at["ymin"], at["ymax"][::-1]]
        case "step":
            x, y = at["x"].repeat(2), at["y"].repeat(2)
            return (x[1:], y[:-1]) if layer.fixed["direction"] == "hv" else (x[:-1], y[1:])
        case "hline":
            return [0, 100], at["yintercept"].repeat(2)
        case "linerange":
            return at["x"].repeat(2), np.r_[at["ymin"], at["ymax"]]
        case "segment":
            return np.r_[at["x"], at["xend"]], np.r_[at["y"], at["yend"]]
        case "rug":
            return at["x"].repeat(2), [0, 100 * layer.fixed["length"]]
        case "floor":
            low, high = (
                100 * layer.table[[layer.mapping["low"], layer.mapping["high"]]].to_numpy()[run[0]]
            )
            return np.r_[at["xmin"], at["xmax"]].repeat(2), [low, high, high, low]
        case "col":
            half, zero = 50 * layer.fixed["width"] / (panel.x.high - panel.x.low), panel.y.share(0)
            return (at["x"] + [-half, half]).repeat(2), np.r_[zero, at["y"], at["y"], zero]
    return at["x"], at["y"]

"""A figure's panels and their axes as plain numbers, for the renderers that draw in a browser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from rangerpdp.data.frames import Floats
from rangerpdp.plots.description import Figure, Layer, Scale
from rangerpdp.plots.text import number_labels

#: The aesthetics that lie along each axis.
ALONG = {"x": ("x", "xmin", "xmax", "xend"), "y": ("y", "ymin", "ymax", "yend", "yintercept")}
#: Pixels for one unit of a mark's size; and of each kind of line, for a dash and a gap.
PIXELS, DASHES = 2.3, {"dashed": (6, 4), "dotted": (2, 3)}


def without_totals(figure: Figure) -> Figure:
    """The figure with its levels' names alone, for a reader to whom "n=" says nothing."""

    def named(scale: Scale) -> Scale:
        texts = [re.sub(r"\s\(?[nw]=[\d.,; e+-]+\)?$", "", text) for text in scale.labels or []]
        return replace(scale, labels=texts) if scale.aesthetic == "x" and texts else scale

    facets = figure.facets
    if facets:
        facets = replace(facets, x_scales={k: named(s) for k, s in facets.x_scales.items()})
    return replace(figure, scales=list(map(named, figure.scales)), facets=facets)


def panels_of(figure: Figure, factor: float = 1) -> Iterator[tuple[str, list[Layer], Ruler, Ruler]]:
    """Each panel's heading, marks, x and y. The ticks of y are multiplied by `factor`."""
    scales = {scale.aesthetic: scale for scale in figure.scales}
    along_y = Ruler.of(scales["y"], figure.layers, "y", factor)
    if not figure.facets:
        yield "", figure.layers, Ruler.of(scales["x"], figure.layers, "x"), along_y
        return
    for name, heading in figure.facets.headings.items():
        layers = [
            each.with_table(each.table[each.table["_panel"] == name]) for each in figure.layers
        ]
        own = figure.facets.x_scales.get(name)
        along_x = Ruler.of(own, layers, "x") if own else Ruler.of(scales["x"], figure.layers, "x")
        yield heading, layers, along_x, along_y


@dataclass(frozen=True)
class Ruler:
    """Where values lie along one side of a panel, from 0 to 100."""

    #: For a discrete axis, its levels from the low end. They stand at 1, 2 and so on.
    levels: list[str] | None
    low: float
    high: float
    ticks: list[tuple[float, str]]

    @classmethod
    def of(cls, scale: Scale, layers: list[Layer], side: str, factor: float = 1) -> Ruler:
        columns = [
            layer.table[layer.mapping[name]]
            for layer in layers
            for name in ALONG[side]
            if name in layer.mapping
        ]
        breaks = scale.breaks if isinstance(scale.breaks, list) else None
        if scale.kind == "discrete":
            levels = scale.limits or list(columns[0].cat.remove_unused_categories().cat.categories)
            named = zip(breaks or [], scale.labels or [], strict=True)
            ticks = [(levels.index(level) + 1.0, text) for level, text in named if level in levels]
            return cls(levels, 0.4, len(levels) + 0.6, ticks)
        bars = [np.zeros(1)] * (side == "y" and any(layer.geom == "col" for layer in layers))
        values = np.concatenate([*map(_numbers, columns), *bars])
        low, high = scale.limits or (
            values[np.isfinite(values)].min(),
            values[np.isfinite(values)].max(),
        )
        width = (high - low) or abs(high) or 1
        below, _, above, _ = scale.expand or ((0,) * 4 if scale.limits else (0.04, 0, 0.04, 0))
        low, high = low - below * width, high + above * width
        places = (
            MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if breaks is None else breaks
        )
        at, first = _numbers(pd.Series(places)), low + scale.unticked * (high - low)
        texts = scale.labels or number_labels(at * factor)
        return cls(
            None, low, high, [(p, t) for p, t in zip(at, texts, strict=True) if first <= p <= high]
        )

    def share(self, places: Any) -> Floats:
        return np.asarray(np.clip(100 * (places - self.low) / (self.high - self.low), -5, 105))

    def places(self, layer: Layer, name: str) -> Floats:
        values = layer.table[layer.mapping[name]]
        if self.levels is None:
            return self.share(_numbers(values))
        moved = layer.table[key].to_numpy() if (key := layer.mapping.get(f"{name}_by")) else 0
        return self.share(pd.Index(self.levels).get_indexer(pd.Index(values)) + 1 + moved)


def _numbers(values: pd.Series) -> Floats:
    if values.dtype.kind == "M":
        return np.asarray((values - pd.Timestamp(0, tz=values.dt.tz)).dt.total_seconds())
    return values.to_numpy(np.float64)

"""Drawing a figure's description with plotnine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import plotnine as p9
from matplotlib.ticker import MaxNLocator
from mizani.bounds import squish

from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.geoms import facet_features, geom_floor, geom_strands, position_offset
from rangerpdp.plots.render_theme import theme_of
from rangerpdp.plots.text import literal, number_labels, wrapped

_OWN_GEOMS = {"floor": geom_floor, "strands": geom_strands}
#: matplotlib's names for shapes and line types, where they are not ggplot2's.
_MARKS = {
    "circle": "o",
    "triangle": "^",
    "square": "s",
    "diamond": "D",
    "cross": "x",
    "dotdash": "dashdot",
}


def draw(figure: Figure, theme: p9.theme | None = None) -> p9.ggplot:
    """The figure as a ggplot, in its own theme or in a complete one of the user's."""
    parts = [*map(_layer, figure.layers), *map(scale_of, figure.scales), theme_of(figure, theme)]
    parts += [_facets(figure.facets)] if figure.facets else []
    parts += [p9.coord_flip()] if figure.flipped else []
    # Legends are titled apart from their scales, so that a scale that the user adds keeps it.
    titles = {s.aesthetic: s.title or " " for s in figure.scales if s.title is not None}
    titles |= {"x": "", "y": ""} | figure.titles
    titles |= {"caption": wrapped(figure.caption, figure.caption_width)} if figure.caption else {}
    parts.append(p9.labs(**{name: literal(text) for name, text in titles.items()}))
    guides = {s.aesthetic: _guide(s) for s in figure.scales if s.keys or s.key_length}
    parts += [p9.guides(**guides)] if guides else []
    plot: p9.ggplot = p9.ggplot(figure.table, p9.aes(**figure.mapping)) + parts
    return plot


def with_title(plot: p9.ggplot, title: str) -> p9.ggplot:
    """The plot under a title."""
    return plot + p9.labs(title=literal(title))


def _layer(layer: Layer) -> Any:
    geom = _OWN_GEOMS.get(layer.geom) or getattr(p9, f"geom_{layer.geom}")
    mapping: dict[str, Any] = dict(layer.mapping)
    options = {name: _MARKS.get(value, value) for name, value in layer.fixed.items()}
    if layer.fill_as_color:
        mapping["fill"] = p9.after_scale("color")
    if mapping.keys() & {"x_by", "xmin_by", "xmax_by"}:
        options["position"] = position_offset()
    if layer.geom == "label":
        options |= {"label_size": 0, "label_padding": 0.15}
    if layer.geom == "rect":  # viewers of vector files show seams between cells
        options["raster"] = True
    hidden = {name: False for name in layer.mapping if name not in layer.legends}
    legend = hidden if layer.legends else False
    return geom(p9.aes(**mapping), layer.table, inherit_aes=False, show_legend=legend, **options)


@dataclass(frozen=True)
class _RoundTicks:
    """Finds round numbers on an axis, above the share of it that is `unticked`."""

    steps: int
    unticked: float

    def __call__(self, limits: tuple[float, float]) -> list[float]:
        low, high = limits[0] + self.unticked * (limits[1] - limits[0]), limits[1]
        ticks = MaxNLocator(self.steps, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [float(tick) for tick in ticks if low <= tick <= high]


def scale_of(scale: Scale) -> Any:
    labels: Any = number_labels if scale.labels is None else list(map(literal, scale.labels))
    breaks = (
        _RoundTicks(scale.breaks, scale.unticked) if isinstance(scale.breaks, int) else scale.breaks
    )
    if scale.kind == "discrete":  # by level, since a panel may show only some
        unnamed = dict.fromkeys(scale.limits or [], "")
        labels, breaks = unnamed | dict(zip(scale.breaks, labels, strict=True)), None  # type: ignore[arg-type]
    given = {
        "limits": scale.limits,
        "breaks": breaks,
        "labels": labels,
        "expand": scale.expand,
        "oob": squish if scale.squish else None,
        "trans": "log10" if scale.log else None,
        "minor_breaks": [] if scale.log else None,  # mizani cannot find them around one tick
        "na_value": scale.missing,
    }
    options = {name: value for name, value in given.items() if value is not None}
    if scale.values is not None:
        name = {"manual": "values", "gradient": "colors", "range": "range"}[scale.kind]
        options[name] = [_MARKS.get(value, value) for value in scale.values]
    kind = {"gradient": "gradientn", "range": "continuous"}.get(scale.kind, scale.kind)
    return getattr(p9, f"scale_{scale.aesthetic}_{kind}")(**options)


def _guide(scale: Scale) -> Any:
    if scale.kind == "gradient":
        return p9.guide_colorbar(theme=p9.theme(legend_key_height=scale.key_length))
    look = p9.theme(legend_key_width=scale.key_length)
    return p9.guide_legend(override_aes=scale.keys, ncol=scale.columns, theme=look)


def _facets(facets: Facets) -> Any:
    scales = [["fixed", "free_y"], ["free_x", "free"]][facets.free_bottom][facets.free_side]
    headings = {panel: literal(text) for panel, text in facets.headings.items()}
    options: dict[str, Any] = {"ncol": facets.columns, "scales": scales, "labeller": headings.get}
    facet = p9.facet_wrap("_panel", **options)
    return facet_features(facets.x_scales, scale_of, facet) if facets.x_scales else facet

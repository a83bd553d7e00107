"""A surface in three dimensions, which only matplotlib can draw."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rangerpdp.errors import InputError
from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.plots.axes import coordinates, date_ticks
from rangerpdp.plots.captions import means_caption
from rangerpdp.plots.contours import heights
from rangerpdp.plots.look import Look, Names
from rangerpdp.plots.page import Page
from rangerpdp.plots.render_theme import chosen_theme, settled
from rangerpdp.plots.saving import PrintFigure
from rangerpdp.plots.splits import splits_of
from rangerpdp.plots.text import axis_title, literal, wrapped
from rangerpdp.plots.theme import INK, Style


def draw_perspective(
    means: AnyMeans, *, view: tuple[float, float], theme: Any, labels: Mapping[str, str] | None
) -> Figure:
    """The figure of `Effect.perspective`."""
    name, own = chosen_theme(theme)
    look, names = settled(Look(name), own), Names(labels, means.provenance.vocabulary)
    if [feature.discrete for feature in means.features] != [False, False] or splits_of(
        means, names
    ):
        raise InputError(
            "A perspective view shows one surface over two numeric features. "
            "Use .plot() for factors, groups, or several classes."
        )
    (x, y), table, style = means.features, means.table, Style.of(look)
    xs, ys, zs = heights(table.assign(_x=coordinates(x, table), _y=coordinates(y, table)))
    titles = [
        names.of(x.name),
        names.of(y.name),
        names.estimates(wording.means_label(means), means.provenance.output.target.name),
    ]
    names.require_known()
    page = Page.of(look, 8, 6, means_caption(means))
    family = (own[0].getp(("text", "family")) if own else None) or style.family
    text: dict[str, Any] = {"color": style.ink, "family": family}
    caption = literal(wrapped(page.caption, page.caption_width))
    figure = PrintFigure(figsize=(page.width, page.height), dpi=150, facecolor=style.panel)
    axes: Any = figure.add_axes((0, 0.1, 1, 0.9), projection="3d", facecolor=style.panel)
    paint = {"color": "white", "shade": False} if style.book else {"cmap": "viridis"}
    stride = {"rcount": 100, "ccount": 100}
    axes.plot_surface(*np.meshgrid(xs, ys), zs, edgecolor=INK, linewidth=0.3, **stride, **paint)
    axes.view_init(*view)
    for axis, title in zip((axes.xaxis, axes.yaxis, axes.zaxis), titles, strict=True):
        axis.set_label_text(literal(axis_title(title, 34)), fontsize=page.points("title"), **text)
        axis.labelpad = 10
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_tick_params(
            labelsize=page.points("label"), labelfontfamily=family, colors=style.ink
        )
        axis.line.set_color(style.ink)
        axis.set_pane_color(style.panel)
    axes.zaxis.set_rotate_label(False)
    axes.zaxis.label.set_rotation(90)
    for axis, feature in ((axes.xaxis, x), (axes.yaxis, y)):
        if feature.axis.column.kind != "numeric":
            axis.set_ticks(*date_ticks(feature, 5))
    figure.text(0.02, 0.02, caption, fontsize=page.points("caption"), alpha=0.75, **text)
    return figure

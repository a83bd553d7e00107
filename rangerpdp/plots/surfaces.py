"""Two numeric features: heat maps, contour maps and perspective views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import contourpy
import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from mizani.bounds import squish
from plotnine import aes
from scipy.spatial import KDTree

from rangerpdp.data.frames import Flags, Floats
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.arrange import panel_labels
from rangerpdp.plots.axes import cell_edges, date_ticks, feature_scale, number_labels
from rangerpdp.plots.content import FULL_SUPPORT, Split, Words
from rangerpdp.plots.theme import FAINT, INK, axis_title, caption, panel_layout, plain, style_of

#: A cell is far from the data past this distance, with each axis scaled to length 1.
FAR = 0.08
_FADE = 0.7


def draw_surface(
    table: pd.DataFrame,
    x: Feature,
    y: Feature,
    splits: Sequence[Split],
    members: pd.DataFrame,
    words: Words,
    *,
    kind: str,
    theme: str,
) -> p9.ggplot:
    """A heat map or contour map, with a panel for each combination of `splits`.

    `members` has a row for each reference row, with those of the splits' columns that divide
    the rows among the panels.
    """
    style = style_of(theme)
    table = table.assign(
        _x=x.coordinates(table), _y=y.coordinates(table), _panel=panel_labels(table, splits)
    )
    cells = []
    for _, panel in table.groupby("_panel", observed=True):
        keys = [split.key for split in splits if split.key in members]
        own = (members[keys].astype(object) == panel[keys].astype(object).iloc[0]).all(axis=1)
        cells.append(_cells(panel, x, y, own.to_numpy()))
    tiles = pd.concat(cells, ignore_index=True)
    tiles["_panel"] = tiles["_panel"].cat.remove_unused_categories()
    # What the model does far from the data does not get to set the colours and contours.
    near = tiles.loc[~tiles["_far"], "estimate"]
    near = near if near.nunique() > 1 else tiles["estimate"]
    levels = MaxNLocator(8).tick_values(near.min(), near.max())
    paths = [
        path.assign(_panel=panel["_panel"].iloc[0])
        for panel in cells
        for path in _contours(panel, levels)
    ]
    columns, width, height = panel_layout(len(cells))
    height += 0.6
    box = aes(xmin="_left", xmax="_right", ymin="_bottom", ymax="_top")
    title = plain(words.quantity, 14)
    plot = p9.ggplot(tiles, aes("_x", "_y"))
    if kind == "heatmap":
        plot += p9.geom_rect(aes(**box, fill="estimate"))
        shades = ["#303030", "#F0F0F0"] if style.book else None
        legend: dict[str, Any] = {"labels": number_labels, "oob": squish}
        plot += p9.labs(fill=title)
        legend["limits"] = (near.min(), near.max())
        plot += (
            p9.scale_fill_gradientn(shades, **legend) if shades else p9.scale_fill_cmap(**legend)
        )
    else:
        plot += p9.geom_blank()
        plot += p9.labs(subtitle=plain(words.quantity, 70))
    if paths:
        lines = pd.concat(paths, keys=range(len(paths)), names=["_path", None]).reset_index(0)
        lines["_panel"] = lines["_panel"].astype(tiles["_panel"].dtype)
        plot += _contour_layers(lines, kind, style.book)
    if "support" in tiles:
        plot += p9.geom_rect(aes(**box, alpha="support"), fill="white")
        plot += p9.scale_alpha_continuous(
            name="Support",
            limits=(0, FULL_SUPPORT),
            oob=squish,
            range=(0.85, 0),
            breaks=[FULL_SUPPORT, 0.25, 0.05],
            labels=[f"≥ {FULL_SUPPORT:.0%}", "25%", "5%"],
        )
        fading = "Support: share of rows for which the pair of values is plausible."
    else:
        if tiles["_far"].any():
            plot += p9.geom_rect(box, tiles[tiles["_far"]], fill="white", alpha=_FADE)
        fading = "Faded: far from any data." if tiles["_far"].any() else ""
    if kind == "heatmap" and np.ptp(near) < 0.95 * np.ptp(tiles["estimate"]):
        fading += " Colours span the cells near data; others go beyond."
    for aesthetic, feature in (("x", x), ("y", y)):
        plot += feature_scale(feature, aesthetic, characters=60 // columns, expand=(0, 0))
    if len(cells) > 1:
        plot += p9.facet_wrap("_panel", ncol=columns)
    text = caption(f"{words.caption} {fading}", width)
    plot += p9.labs(x=plain(x.name, 60), y=plain(y.name, 40), caption=text)
    plot += style.theme(width, height) + p9.theme(panel_grid_major=p9.element_blank())
    if "support" in tiles:
        plot += p9.theme(legend_key=p9.element_rect(fill=INK, color=FAINT))
    return plot


def _cells(panel: pd.DataFrame, x: Feature, y: Feature, own: Flags) -> pd.DataFrame:
    sides: dict[str, Floats] = {}
    centres, points = [], []
    for feature, key, low, high in ((x, "_x", "_left", "_right"), (y, "_y", "_bottom", "_top")):
        grid = np.unique(panel[key])
        edges, cell = cell_edges(grid, feature.axis.step), grid.searchsorted(panel[key])
        sides |= {low: edges[cell], high: edges[cell + 1]}
        span = edges[-1] - edges[0]
        centres.append(panel[key].to_numpy() / span)
        points.append(feature.values[own] / span)
    data = np.column_stack(points)
    data = data[np.isfinite(data).all(axis=1)]
    distance = KDTree(np.unique(data.round(3), axis=0)).query(np.column_stack(centres))[0]
    return panel.assign(**sides, _far=distance > FAR)


def _heights(panel: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    wide = panel.pivot_table(index="_y", columns="_x", values="estimate")
    return wide.columns.to_numpy(float), wide.index.to_numpy(float), wide.to_numpy()


def _contours(panel: pd.DataFrame, levels: Any) -> list[pd.DataFrame]:
    xs, ys, zs = _heights(panel)
    if min(zs.shape) < 2 or np.ptp(zs) <= 1e-9 * np.abs(zs).max():
        return []
    generator = contourpy.contour_generator(xs, ys, zs, line_type="Separate")
    spans = np.array([np.ptp(xs), np.ptp(ys)])
    return [
        pd.DataFrame(line, columns=["_x", "_y"]).assign(
            _level=level, _length=np.hypot(*(np.diff(line, axis=0) / spans).T).sum()
        )
        for level in levels
        for line in map(np.asarray, generator.lines(level))
    ]


def _contour_layers(lines: pd.DataFrame, kind: str, book: bool) -> list[Any]:
    path = aes(group="_path")
    if kind == "heatmap":
        return [p9.geom_path(path, lines, color="white", size=0.4, alpha=0.8)]
    longest = lines.loc[
        lines.groupby(["_panel", "_level"], observed=True)["_length"].idxmax(), "_path"
    ]
    named = lines[lines["_path"].isin(longest) & (lines["_length"] > 0.1)].reset_index(drop=True)
    middles = named.loc[[rows[len(rows) // 2] for rows in named.groupby("_path").groups.values()]]
    middles["_text"] = [f"{level + 0:g}" for level in middles["_level"].round(10)]
    label = p9.geom_label(aes(label="_text"), middles, size=9, label_size=0, label_padding=0.1)
    if book:
        return [p9.geom_path(path, lines, size=0.5), label]
    colors = p9.scale_color_gradientn(style_of("slide").ramp(9), guide=None)
    return [p9.geom_path(aes(group="_path", color="_level"), lines, size=0.7), colors, label]


def draw_perspective(
    table: pd.DataFrame,
    x: Feature,
    y: Feature,
    words: Words,
    *,
    theme: str,
    view: tuple[float, float],
) -> Figure:
    """The surface in three dimensions, which plotnine cannot draw."""
    style = style_of(theme)
    xs, ys, zs = _heights(table.assign(_x=x.coordinates(table), _y=y.coordinates(table)))
    family = "DejaVu Serif" if style.book else "DejaVu Sans"
    figure = Figure(figsize=(8, 6), dpi=150)
    axes: Any = figure.add_axes((0, 0.1, 1, 0.9), projection="3d")
    look = {"color": "white", "shade": False} if style.book else {"cmap": style.cmap}
    stride = {"rcount": 100, "ccount": 100}
    axes.plot_surface(*np.meshgrid(xs, ys), zs, edgecolor=INK, linewidth=0.3, **stride, **look)
    axes.view_init(*view)
    for axis, text in ((axes.xaxis, x.name), (axes.yaxis, y.name), (axes.zaxis, words.quantity)):
        axis.set_label_text(axis_title(text, 34), fontsize=13, family=family)
        axis.labelpad = 10
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_tick_params(labelsize=11, labelfontfamily=family)
        axis.set_pane_color("white")
    axes.zaxis.set_rotate_label(False)
    axes.zaxis.label.set_rotation(90)
    for axis, feature in ((axes.xaxis, x), (axes.yaxis, y)):
        if feature.axis.column.kind != "numeric":
            axis.set_ticks(*date_ticks(feature, 5))
    figure.text(0.02, 0.02, caption(words.caption, 8), fontsize=9, color=FAINT, family=family)
    return figure

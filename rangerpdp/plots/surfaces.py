"""Two numeric features: heat maps and contour maps."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import contourpy
import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from rangerpdp.data.frames import Flags, Floats
from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.estimates.table import Feature, grid_column
from rangerpdp.plots.axes import cell_edges, coordinates, feature_scale
from rangerpdp.plots.captions import means_caption
from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.marks import FULL_SUPPORT
from rangerpdp.plots.splits import feature_split, panel_labels, sliced, splits_of
from rangerpdp.plots.text import caption_width, wrapped
from rangerpdp.plots.theme import BLANK, FAINT, INK, Style, element, panel_layout, style_of

#: A cell is far from the data past this distance, with each axis scaled to length 1.
FAR = 0.08
_FADE = 0.7
_XY = {"x": "_x", "y": "_y"}
_BOX = {"xmin": "_left", "xmax": "_right", "ymin": "_bottom", "ymax": "_top"}
_SUPPORT = Scale(
    "alpha",
    "range",
    "Support",
    limits=[0, FULL_SUPPORT],
    values=[0.85, 0],
    breaks=[FULL_SUPPORT, 0.25, 0.05],
    labels=[f"≥ {FULL_SUPPORT:.0%}", "25%", "5%"],
    squish=True,
)


def surface_figure(means: AnyMeans, kind: str, theme: str) -> Figure:
    """A heat map or contour map of the first two numeric features, with panels for all else."""
    style, label, sentences = style_of(theme), wording.means_label(means), [means_caption(means)]
    x, y, *_ = (feature for feature in means.features if not feature.discrete)
    panels = _panels(means, x, y)
    tiles = pd.concat(panels, ignore_index=True)
    tiles["_panel"] = tiles["_panel"].cat.remove_unused_categories()
    # What the model does far from the data does not get to set the colours and contours.
    near = tiles.loc[~tiles["_far"], "estimate"]
    near = near if near.nunique() > 1 else tiles["estimate"]
    limits = [float(near.min()), float(near.max())]
    columns, width, height = panel_layout(len(panels))
    scales = [
        replace(feature_scale(feature, aesthetic, 60 // columns), expand=(0, 0, 0, 0))
        for aesthetic, feature in (("x", x), ("y", y))
    ]
    titles, elements = {}, {"panel_grid_major": BLANK}
    if kind == "heatmap":
        layers = [Layer("mean", "rect", tiles, {**_BOX, "fill": "estimate"}, legends=("fill",))]
        title = wrapped(label, 14)
        scales.append(Scale("fill", "gradient", title, limits, style.shades(), squish=True))
    else:
        layers, titles["subtitle"] = [Layer("extent", "blank", tiles, _XY)], wrapped(label, 70)
    levels = MaxNLocator(8).tick_values(*limits)
    paths = [
        path.assign(_panel=panel["_panel"].iloc[0])
        for panel in panels
        for path in _contours(panel, levels)
    ]
    if paths:
        lines = pd.concat(paths, keys=range(len(paths)), names=["_path", None]).reset_index(0)
        lines["_panel"] = lines["_panel"].astype(tiles["_panel"].dtype)
        contours, colors = _contour_layers(lines, kind, style)
        layers, scales = layers + contours, scales + colors
    if "support" in tiles:
        veil = {**_BOX, "alpha": "support"}
        layers.append(Layer("support", "rect", tiles, veil, {"fill": "white"}, ("alpha",)))
        scales.append(_SUPPORT)
        elements["legend_key"] = element("rect", fill=INK, color=FAINT)
        sentences.append("Support: share of rows for which the pair of values is plausible.")
    elif len(far := tiles[tiles["_far"]]):
        layers.append(Layer("far", "rect", far, _BOX, {"fill": "white", "alpha": _FADE}))
        sentences.append("Faded: far from any data.")
    if kind == "heatmap" and np.ptp(near) < 0.95 * np.ptp(tiles["estimate"]):
        sentences.append("Colours span the cells near data; others go beyond.")
    return Figure(
        tiles,
        _XY,
        layers,
        scales,
        titles,
        " ".join(sentences),
        caption_width(width),
        style.theme(**elements),
        width,
        height + 0.6,
        Facets(columns) if len(panels) > 1 else None,
    )


def _panels(means: AnyMeans, x: Feature, y: Feature) -> list[pd.DataFrame]:
    """The cells of each panel. Only a panel's own rows count as data near a cell."""
    others = [feature for feature in means.features if feature is not x and feature is not y]
    splits = [feature_split(feature) for feature in others]
    table = sliced(means.table, splits)
    # For each reference row, its group, and the panel's value that is nearest to its own.
    members = pd.DataFrame(index=range(len(x.values)))
    for feature in others:
        shown = replace(
            feature.axis, values=np.unique(feature.axis.column.encode(table[feature.key]))
        )
        nearest = shown.nearest(feature.values)
        members[feature.key] = grid_column(
            shown, np.where(nearest < 0, np.nan, shown.values[nearest])
        )
    if means.groups:
        members["group"] = means.groups.column(means.groups.codes)
    table = table.assign(
        _x=coordinates(x, table),
        _y=coordinates(y, table),
        _panel=panel_labels(table, [*splits, *splits_of(means)]),
    )
    panels = []
    for _, panel in table.groupby("_panel", observed=True):
        own = members.astype(object) == panel[members.columns].astype(object).iloc[0]
        panels.append(_cells(panel, x, y, own.all(axis=1).to_numpy()))
    return panels


def _cells(panel: pd.DataFrame, x: Feature, y: Feature, own: Flags) -> pd.DataFrame:
    from scipy.spatial import KDTree  # slow to import, and curves do not need it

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


def heights(panel: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    """The x and y coordinates, and the estimates as y by x."""
    wide = panel.pivot_table(index="_y", columns="_x", values="estimate")
    return wide.columns.to_numpy(float), wide.index.to_numpy(float), wide.to_numpy()


def _contours(panel: pd.DataFrame, levels: Any) -> list[pd.DataFrame]:
    xs, ys, zs = heights(panel)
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


def _contour_layers(
    lines: pd.DataFrame, kind: str, style: Style
) -> tuple[list[Layer], list[Scale]]:
    path = {**_XY, "group": "_path"}
    if kind == "heatmap":
        look = {"color": "white", "size": 0.4, "alpha": 0.8}
        return [Layer("contours", "path", lines, path, look)], []
    longest = lines.loc[
        lines.groupby(["_panel", "_level"], observed=True)["_length"].idxmax(), "_path"
    ]
    named = lines[lines["_path"].isin(longest) & (lines["_length"] > 0.1)].reset_index(drop=True)
    middles = named.loc[[rows[len(rows) // 2] for rows in named.groupby("_path").groups.values()]]
    middles["_text"] = [f"{level + 0:g}" for level in middles["_level"].round(10)]
    look = {"size": 9, "label_size": 0, "label_padding": 0.1}
    label = Layer("levels", "label", middles, {**_XY, "label": "_text"}, look)
    if style.book:
        return [Layer("contours", "path", lines, path, {"size": 0.5}), label], []
    colored = Layer("contours", "path", lines, {**path, "color": "_level"}, {"size": 0.7})
    return [colored, label], [Scale("color", "gradient", values=style.ramp(9))]

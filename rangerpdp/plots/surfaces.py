"""Two features at once: heat maps and contour maps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from rangerpdp.data.frames import Flags, Floats
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.estimates.table import grid_column
from rangerpdp.plots.axes import (
    Room,
    cell_edges,
    coordinates,
    coordinates_of,
    feature_scale,
    label_depth,
)
from rangerpdp.plots.captions import means_caption
from rangerpdp.plots.contours import contours, label_places
from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.dimensions import Dimension, dimension, is_number
from rangerpdp.plots.legends import fitted, with_legends
from rangerpdp.plots.look import Look, Names
from rangerpdp.plots.marks import FULL_SUPPORT
from rangerpdp.plots.page import HEADING, LINE, Page, panel_layout, title_along
from rangerpdp.plots.splits import feature_split, headings, panel_labels, sliced, splits_of
from rangerpdp.plots.theme import Style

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


def surface_figure(means: AnyMeans, kind: str, look: Look) -> Figure:
    """A map of two features, numeric ones if there are any, with panels for all else."""
    style, names = Style.of(look), Names(look.labels, means.provenance.vocabulary)
    if look.color and kind == "heatmap":
        problem = " is for lines, and this is a heat map. Leave it out, or use "
        raise InputError(Option("color"), problem, Option("kind", "contour"), ".")
    features = sorted(means.features, key=lambda feature: feature.discrete)
    logged = look.logged(*([f.name] * is_number(f) for f in features[:2]))
    x, y, *others = (dimension(feature, names, logged) for feature in features)
    if y.discrete and y.names:  # the first level belongs at the top
        y = replace(y, axis=replace(y.axis, values=y.axis.values[::-1]), names=y.names[::-1])
    label, panels = (
        names.estimates(wording.means_label(means), means.provenance.output.target.name),
        _panels(means, x, y, others, names),
    )
    names.require_known()
    tiles = pd.concat(panels, ignore_index=True)
    tiles["_panel"] = tiles["_panel"].cat.remove_unused_categories()
    # What the model does far from the data does not get to set the colours and contours.
    near = tiles.loc[~tiles["_far"], "estimate"]
    near = near if near.nunique() > 1 else tiles["estimate"]
    limits = [float(near.min()), float(near.max())]
    sentences, veils, legends = [means_caption(means)], [], []
    if kind == "heatmap":
        ground = Layer("mean", "rect", tiles, {**_BOX, "fill": "estimate"}, legends=("fill",))
        legends.append(Scale("fill", "gradient", label, limits, style.shades(), 5, squish=True))
    else:
        ground = Layer("extent", "blank", tiles, _XY)
    if "support" in tiles:
        veil = {**_BOX, "alpha": "support"}
        veils.append(Layer("support", "rect", tiles, veil, {"fill": style.panel}, ("alpha",)))
        legends.append(_SUPPORT)
        sentences.append("Support: share of rows for which the pair of values is plausible.")
    elif len(far := tiles[tiles["_far"]]):
        veil_look, word = {"fill": style.panel, "alpha": _FADE}, "Faded"
        if kind == "contour":
            veil_look, word = {"fill": style.grey(0.1), "alpha": 0.88}, "Shaded"
        elif style.book:  # a faded grey would read as a higher value
            veil_look, word = {"fill": style.panel}, "Blank"
        veils.append(Layer("far", "rect", far, _BOX, veil_look))
        sentences.append(
            f"{word}: {'no row has both levels' if x.discrete else 'far from any data'}."
        )
    if kind == "heatmap" and np.ptp(near) < 0.95 * np.ptp(tiles["estimate"]):
        sentences.append("Colours span the cells near data; others go beyond.")
    columns, width, height = panel_layout(len(panels))
    page = with_legends(Page.of(look, width, height + 0.6, " ".join(sentences)), legends)
    columns = page.columns(len(panels), columns)
    rows = -(-len(panels) // columns)
    if y.discrete:
        page = page.grown(2 + rows * 1.2 * LINE * len(y.axis))
    tall = page.down - 0.6 - HEADING * ((rows if len(panels) > 1 else 0) + (kind == "contour"))
    scales, wide, tall = _axes(x, y, page, (page.wide, tall), (columns, rows))
    titles = {"x": title_along(x.title, wide), "y": title_along(y.title, tall)}
    titles |= {"subtitle": title_along(label, wide - 0.2)} if kind == "contour" else {}
    lines: list[Layer] = []
    labels: list[Layer] = []
    facets = None
    if not y.discrete:
        inches = (wide / columns, tall / rows)
        lines, labels = _contour_layers(panels, (x, y), limits, inches, kind, style)
        if any("color" in layer.mapping for layer in lines):
            scales.append(Scale("color", "gradient", None, limits, style.ramp(9)))
    if len(panels) > 1:
        page.require_room(min(wide / columns, tall / rows) > 0.6, f"{len(panels)} panels")
        facets = Facets(columns, headings(list(tiles["_panel"].cat.categories), wide / columns))
    return Figure(
        tiles,
        _XY,
        page.marks([ground, *lines, *veils, *labels]),
        [*scales, *fitted(legends, page)],
        titles,
        page.caption,
        page.caption_width,
        replace(page.theme(style, "none"), key_color=style.ink if "support" in tiles else None),
        page.width,
        page.height,
        facets,
        names=names.shown,
    )


def _axes(
    x: Dimension, y: Dimension, page: Page, inches: tuple[float, float], panels: tuple[int, int]
) -> tuple[list[Scale], float, float]:
    """The two scales, and the width and height that their labels leave to the panels."""
    (wide, tall), (columns, rows) = inches, panels

    def side() -> Scale:
        return feature_scale(y, "y", Room(tall / rows, 0.3 * inches[0]), side=True, counts=False)

    wide -= label_depth(side()) - 0.35
    spare = tall + LINE - 1.02 * rows * LINE * len(y.axis) * y.discrete
    deep = max(min(spare, 0.4 * tall), 0.6)
    bottom = feature_scale(x, "x", Room(wide / columns, deep), counts=False)
    tall -= label_depth(bottom) - LINE if bottom.turned else 0
    for feature, scale in ((x, bottom), (y, side())):
        named = not feature.discrete or len(scale.labels or []) == len(feature.axis)
        page.require_room(named, f"the names of {len(feature.axis)} levels")
    return [replace(scale, expand=(0, 0, 0, 0)) for scale in (bottom, side())], wide, tall


def _panels(
    means: AnyMeans, x: Dimension, y: Dimension, others: Sequence[Dimension], names: Names
) -> list[pd.DataFrame]:
    """The cells of each panel. Only a panel's own rows count as data near a cell."""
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
        _panel=panel_labels(table, [*splits, *splits_of(means, names)]),
    )
    counted = np.ones(len(members), dtype=bool) if x.weights is None else x.weights > 0
    panels = []
    for _, panel in table.groupby("_panel", observed=True):
        own = members.astype(object) == panel[members.columns].astype(object).iloc[0]
        panels.append(_cells(panel, x, y, own.all(axis=1).to_numpy() & counted))
    return panels


def _cells(panel: pd.DataFrame, x: Dimension, y: Dimension, own: Flags) -> pd.DataFrame:
    from scipy.spatial import KDTree  # slow to import, and curves do not need it

    sides: dict[str, Floats] = {}
    centres, points = [], []
    for feature, key, low, high in ((x, "_x", "_left", "_right"), (y, "_y", "_bottom", "_top")):
        grid = np.unique(panel[key])
        edges, cell = cell_edges(feature, grid, feature.axis.step), grid.searchsorted(panel[key])
        sides |= {low: edges[cell], high: edges[cell + 1]}
        # One level is far from every other.
        span = 1 if feature.discrete else np.ptp(feature.spaced(edges))
        centres.append(feature.spaced(panel[key].to_numpy()) / span)
        points.append(feature.spaced(coordinates_of(feature, feature.values[own])) / span)
    data = np.column_stack(points)
    data = data[np.isfinite(data).all(axis=1)]
    distance = KDTree(np.unique(data.round(3), axis=0)).query(np.column_stack(centres))[0]
    return panel.assign(**sides, _far=distance > FAR)


def _contour_layers(
    panels: list[pd.DataFrame],
    features: tuple[Dimension, Dimension],
    limits: list[float],
    inches: tuple[float, float],
    kind: str,
    style: Style,
) -> tuple[list[Layer], list[Layer]]:
    """The lines, and their labels. A smaller panel gets fewer levels."""
    count = int(np.clip(min(inches) * 2.5, 4, 7 if kind == "heatmap" else 9))
    levels = np.round(MaxNLocator(count, steps=[1, 2, 2.5, 5, 10]).tick_values(*limits), 12)
    levels = levels[(levels > limits[0]) & (levels < limits[1])]
    each = [lines for panel in panels if len(lines := contours(panel, *features, levels))]
    if not each:
        return [], []
    kept = pd.CategoricalDtype([panel["_panel"].iloc[0] for panel in panels])
    lines = pd.concat(each, ignore_index=True).astype({"_panel": kept})
    places = pd.concat([label_places(own, inches) for own in each]).astype({"_panel": kept})
    path, look = {**_XY, "group": "_path"}, {"color": style.line, "size": 0.6}
    if kind == "heatmap":
        look = {"color": "#000000" if style.book else "#FFFFFF", "size": 0.4, "alpha": 0.85}
    elif not (style.book or style.chosen):
        path, look = {**path, "color": "_level"}, {"size": 1.15}
    text = {"size": 10, "color": style.ink, "fill": style.panel}
    labels = Layer("levels", "label", places, {**_XY, "label": "_text"}, text)
    return [Layer("contours", "path", lines, path, look)], [labels] if len(places) else []

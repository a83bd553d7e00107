"""Which figure a mean or a set of ICE curves gets, and what goes into it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import column_of, standardize
from rangerpdp.data.grids import Axis
from rangerpdp.errors import InputError, Option, one_of, whole_number
from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.axes import coordinates
from rangerpdp.plots.captions import means_caption
from rangerpdp.plots.curves import curves_figure
from rangerpdp.plots.description import Figure
from rangerpdp.plots.marks import Curve
from rangerpdp.plots.splits import feature_split, sliced, splits_of
from rangerpdp.plots.surfaces import surface_figure

MAX_LINES = 200


def effect_figure(
    means: AnyMeans,
    *,
    x: str | None = None,
    facet: str | None = None,
    kind: str | None = None,
    ice: RowCurves | None = None,
    refits: bool = False,
    share_y: bool = True,
    theme: str = "slide",
) -> Figure:
    """The figure of `Effect.plot`."""
    if sum(not feature.discrete for feature in means.features) >= 2 and x is None:
        for_curves = {
            Option("ice"): ice is not None,
            Option("refits", True): refits,
            Option("facet"): facet is not None,
            Option("share_y", False): not share_y,
        }
        for option in filter(for_curves.get, for_curves):
            problem = " is for curves, and this is a surface. Choose an axis for curves with "
            raise InputError(option, problem, Option("x"), ".")
        return surface_figure(
            means, one_of("kind", kind or "heatmap", ("heatmap", "contour")), theme
        )
    if kind is not None:
        problem = " is for a surface over two numeric features, and this figure is of curves."
        raise InputError(Option("kind"), problem)
    if ice is not None and refits:
        raise InputError(Option("ice"), " does not go with ", Option("refits", True), ".")
    curve = _curve(means, x)
    if refits:
        if (lines := means.refit_table("row")) is None:
            problem = " needs a single result computed with "
            raise InputError(Option("refits", True), problem, Option("bootstrap"), ".")
        curve = replace(curve, table=curve.table.drop(columns=["lower", "upper"]))
        curve = _over(curve, lines, "Thin lines: refits on resampled rows.")
    elif ice is not None:
        _require_same_quantity(means, ice)
        curve = _over(curve, *_some_lines(ice, MAX_LINES, None))
    label, caption = wording.means_label(means), means_caption(means, [curve])
    return curves_figure([curve], label, caption, facet=facet, share_y=share_y, theme=theme)


def main_effects_figure(
    every: Sequence[AnyMeans],
    *,
    facet: str | None = None,
    share_y: bool = True,
    theme: str = "slide",
) -> Figure:
    """The figure of `MainEffects.plot`."""
    curves = [_curve(means, None) for means in every]
    label, caption = wording.means_label(every[0]), means_caption(every[0], curves)
    return curves_figure(curves, label, caption, facet=facet, share_y=share_y, theme=theme)


def ice_figure(
    ice: RowCurves,
    *,
    color: str | None = None,
    band: float | bool | None = None,
    max_lines: int | None = None,
    share_y: bool = True,
    theme: str = "slide",
) -> Figure:
    """The figure of `Ice.plot`."""
    band = 0.8 if band is True else band or None
    if band is not None and not (isinstance(band, int | float) and 0 < band <= 1):
        raise InputError(Option("band"), f" must be a share between 0 and 1, not {band!r}.")
    most = MAX_LINES if max_lines is None else whole_number("max_lines", max_lines, least=0)
    if color is not None and most == 0:
        raise InputError(
            Option("color"), " has no lines to colour with ", Option("max_lines", 0), "."
        )
    means = ice.mean(band)
    curve = _curve(means, None)
    if most:
        curve = replace(_over(curve, *_some_lines(ice, most, color)), tint=color)
    label, caption = wording.curves_label(ice), means_caption(means, [curve])
    return curves_figure([curve], label, caption, share_y=share_y, theme=theme)


def _curve(means: AnyMeans, x: str | None) -> Curve:
    """The estimates with `x` along the bottom, and every other dimension as a split."""
    feature = _along(means, x)
    others = [feature_split(other) for other in means.features if other is not feature]
    splits = [split for split in (*others, *splits_of(means)) if split.key != feature.key]
    groups = means.groups.column(means.groups.codes) if means.groups else None
    curve = Curve(feature, sliced(means.table, others), tuple(splits), groups=groups)
    if feature.key == "output":  # support and observed values belong to the feature, not to time
        return replace(curve, table=curve.table.drop(columns="support", errors="ignore"))
    curve = replace(curve, observed=means.observed)
    to_extremes = any(part.method == "ale" for part in means.parts.values())
    if to_extremes and not feature.discrete and len(feature.axis) > 20:
        return _without_far_ends(curve)
    return curve


def _along(means: AnyMeans, x: str | None) -> Feature:
    """The feature named `x`, by default the first numeric one; or a survival forest's time."""
    output, by_name = means.provenance.output, {f.name: f for f in means.features}
    if x is None:
        return next((f for f in means.features if not f.discrete), means.features[0])
    for_time = ["time", output.target.name] if output.kind == "time" else []
    if one_of("x axis", x, [*by_name, *for_time]) in by_name:
        return by_name[x]
    axis = Axis(0, Column(output.target.name), np.array(output.labels), step="right")
    return Feature("output", axis, np.empty(0))


def _without_far_ends(curve: Curve) -> Curve:
    """Drop an end of the grid where one outlier would take much of the axis."""
    feature, grid = curve.feature, np.sort(curve.feature.axis.values)
    bulk = grid[-2] - grid[1]
    ends = ((grid[0], grid[1]), (grid[-1], grid[-2]))
    far = [end for end, inner in ends if abs(end - inner) > bulk / 2]
    if not far:
        return curve
    shown = " or ".join(feature.axis.column.show(end) for end in far)
    note = f"Not drawn: the outermost interval, to {feature.name} = {shown}."
    kept = curve.table[~np.isin(coordinates(feature, curve.table), far)]
    return replace(curve, table=kept, notes=(*curve.notes, note))


def _over(curve: Curve, lines: pd.DataFrame, note: str) -> Curve:
    """The curve over thin lines."""
    return replace(curve, lines=sliced(lines, curve.splits), notes=(*curve.notes, note))


def _require_same_quantity(means: AnyMeans, ice: RowCurves) -> None:
    def facts(of: Means) -> tuple[object, ...]:
        return [f.name for f in of.features], of.provenance.output, of.centring, of.slopes, of.by

    if not isinstance(means, Means) or facts(means) != facts(ice.mean()):
        raise InputError(
            Option("ice"),
            " must be uncentred ICE curves of the same model, feature, classes, scale and groups "
            "as this result.",
        )


def _some_lines(ice: RowCurves, most: int, color: str | None) -> tuple[pd.DataFrame, str]:
    """The table of at most so many rows' curves, and a sentence for the caption."""
    rows = np.arange(len(ice.values)) if ice.weights is None else np.flatnonzero(ice.weights > 0)
    note = "Thin lines: one for each row."
    if len(rows) > most:
        note = f"Thin lines: {most:,} of the rows, at random."
        random = np.random.default_rng(ice.provenance.seed or 0)
        rows = np.sort(random.choice(rows, most, replace=False))
    lines = ice.table_of(rows)
    if color is not None:
        tint = _tint(column_of(ice.frame, color, "color").iloc[rows])
        lines["_tint"] = tint.array.repeat(len(lines) // len(rows))
    return lines, note


def _tint(series: pd.Series) -> pd.Series:
    """A column as numbers for a colour bar, or as categories for a legend."""
    series = standardize(series)
    if series.dtype.kind == "M":
        return pd.Series(series.dt.year + (series.dt.dayofyear - 1) / 366)
    if series.dtype.kind == "f" and series.nunique() > 5:
        return series
    levels = series.astype("category").cat.remove_unused_categories()
    if (count := len(levels.cat.categories)) > 30 or count == 0:
        raise InputError(
            Option("color", series.name), f" has {count} levels; it needs from 1 to 30."
        )
    return levels.cat.rename_categories(label_of)

"""Which figure a mean or a set of ICE curves gets, and what goes into it."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.grids import Axis
from rangerpdp.errors import InputError, Option, one_of, whole_number
from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.captions import means_caption
from rangerpdp.plots.curves import curves_figure
from rangerpdp.plots.cuts import without_far_ends, without_vast_intervals
from rangerpdp.plots.description import Figure
from rangerpdp.plots.dimensions import dimension, is_number
from rangerpdp.plots.forest import forest_figure
from rangerpdp.plots.look import Look, Names
from rangerpdp.plots.marks import Curve
from rangerpdp.plots.splits import feature_split, sliced, splits_of
from rangerpdp.plots.strands import MAX_LINES, over, over_rows
from rangerpdp.plots.surfaces import surface_figure

#: Two factors with more levels than this each are a heat map.
_FEW_LEVELS = 5
_SLIDE = Look()


def effect_figure(
    means: AnyMeans,
    *,
    x: str | None = None,
    facet: str | None = None,
    kind: str | None = None,
    ice: RowCurves | None = None,
    ice_color: str | None = None,
    refits: bool = False,
    share_y: bool = True,
    look: Look = _SLIDE,
) -> Figure:
    """The figure of `Effect.plot`."""
    for_curves = {
        Option("ice"): ice is not None,
        Option("refits", True): refits,
        Option("facet"): facet is not None,
        Option("share_y", False): not share_y,
    }
    if ice_color is not None and ice is None:
        raise InputError(Option("ice_color"), " is for the lines of ", Option("ice"), ".")
    if kind == "forest":
        for option in filter(for_curves.get, for_curves):
            raise InputError(option, " is for curves, and not for ", Option("kind", kind), ".")
        return forest_figure([means], look)
    ranged = sum(not feature.discrete for feature in means.features)
    many = sum(len(feature.axis) > _FEW_LEVELS for feature in means.features) >= 2
    # A heat map has no place for a band, so factors that have one keep their points.
    factors = not ranged and many and not any(for_curves.values()) and "lower" not in means.table
    if x is None and len(means.features) > 1 and (ranged >= 2 or factors or kind is not None):
        for option in filter(for_curves.get, for_curves):
            problem = " is for curves, and this is a surface. Choose an axis for curves with "
            raise InputError(option, problem, Option("x"), ".")
        if (
            kind := one_of("kind", kind or "heatmap", ("heatmap", "contour"))
        ) == "contour" and ranged < 2:
            raise InputError(Option("kind", kind), " needs two numeric features.")
        if look.log_y:
            raise InputError(Option("log_y"), " is for curves, and this is a surface.")
        return surface_figure(means, kind, look)
    if kind is not None:
        problem = " is for a surface over two features, and this figure is of curves."
        raise InputError(Option("kind"), problem)
    if ice is not None and refits:
        raise InputError(Option("ice"), " does not go with ", Option("refits", True), ".")
    names = Names(look.labels, means.provenance.vocabulary)
    (curve,) = _curves([means], x, names, look)
    if refits:
        if (lines := means.refit_table("row")) is None:
            problem = " needs a single result computed with "
            raise InputError(Option("refits", True), problem, Option("bootstrap"), ".")
        curve = replace(curve, table=curve.table.drop(columns=["lower", "upper"]))
        curve = over(curve, lines, "Thin lines: refits on resampled rows.")
    elif ice is not None:
        _require_same_quantity(means, ice)
        curve = over_rows(curve, ice, names, tint_by=ice_color)
    label, caption = _label(wording.means_label(means), names, means), means_caption(means, [curve])
    return curves_figure([curve], label, caption, names, facet=facet, share_y=share_y, look=look)


def main_effects_figure(
    every: Sequence[AnyMeans],
    *,
    facet: str | None = None,
    kind: str | None = None,
    share_y: bool = True,
    look: Look = _SLIDE,
) -> Figure:
    """The figure of `MainEffects.plot`."""
    if kind is not None:
        one_of("kind", kind, ["forest"])
        return forest_figure(every, look)
    names = Names(look.labels, every[0].provenance.vocabulary)
    names.features([means.features[0].name for means in every])
    curves = _curves(every, None, names, look)
    if share_y and every[0].tests is not None:
        curves = without_vast_intervals(curves)
    label = _label(wording.means_label(every[0]), names, every[0])
    caption = means_caption(every[0], curves, every[1:])
    return curves_figure(curves, label, caption, names, facet=facet, share_y=share_y, look=look)


def ice_figure(
    ice: RowCurves,
    *,
    color: str | None = None,
    band: float | bool | None = None,
    max_lines: int | None = None,
    highlight: int | Iterable[int] | None = None,
    points: bool = False,
    share_y: bool = True,
    look: Look = _SLIDE,
) -> Figure:
    """The figure of `Ice.plot`."""
    band = 0.8 if band is True else band or None
    if band is not None and not (isinstance(band, int | float) and 0 < band <= 1):
        raise InputError(Option("band"), f" must be a share between 0 and 1, not {band!r}.")
    most = MAX_LINES if max_lines is None else whole_number("max_lines", max_lines, least=0)
    means, names = ice.mean(band), Names(look.labels, ice.provenance.vocabulary)
    (curve,) = _curves([means], None, names, look)
    curve = over_rows(
        curve, ice, names, most=most, tint_by=color, highlight=highlight, points=points
    )
    label, caption = _label(wording.curves_label(ice), names, means), means_caption(means, [curve])
    return curves_figure([curve], label, caption, names, share_y=share_y, look=look)


def _label(usual: str, names: Names, means: AnyMeans) -> str:
    """The title of the estimates. It is the last name that a figure of curves looks up."""
    label = names.estimates(usual, means.provenance.output.target.name)
    names.require_known()
    return label


def _curves(every: Sequence[AnyMeans], x: str | None, names: Names, look: Look) -> list[Curve]:
    along = [_along(means, x) for means in every]
    logged = look.logged([feature.name for feature in along if is_number(feature)])
    return [
        _curve(means, feature, names, logged) for means, feature in zip(every, along, strict=True)
    ]


def _curve(means: AnyMeans, along: Feature, names: Names, logged: Container[str]) -> Curve:
    """The estimates along one feature, and every other dimension as a split."""
    shown = {f.key: dimension(f, names, logged) for f in means.features}
    feature = shown.pop(along.key, None) or dimension(along, names, logged)
    others = [feature_split(other) for other in shown.values()]
    splits = [split for split in (*others, *splits_of(means, names)) if split.key != feature.key]
    groups = means.groups.column(means.groups.codes) if means.groups else None
    curve = Curve(feature, sliced(means.table, others), tuple(splits), groups=groups)
    if centring := next(iter(means.parts.values())).centring:
        curve = replace(curve, baseline=centring.baseline)
    if feature.key == "output":  # support and observed values belong to the feature, not to time
        return replace(curve, table=curve.table.drop(columns="support", errors="ignore"))
    curve = replace(curve, observed=means.observed)
    to_extremes = any(part.method == "ale" for part in means.parts.values())
    if to_extremes and not feature.discrete and len(feature.axis) > 20:
        return without_far_ends(curve)
    return curve


def _along(means: AnyMeans, x: str | None) -> Feature:
    """The feature named `x`, by default the first numeric one; or a survival forest's time."""
    output, by_name = means.provenance.output, {f.name: f for f in means.features}
    if x is None:
        return next((f for f in means.features if not f.discrete), means.features[0])
    for_time = ["time", output.target.name] if output.kind == "time" else []
    if one_of("x axis", x, [*by_name, *for_time]) in by_name:
        return by_name[x]
    step: Literal["right"] | None = None if output.scale == "rmst" else "right"
    axis = Axis(0, Column(output.target.name), np.array(output.labels), step=step)
    return Feature("output", axis, np.empty(0))


def _require_same_quantity(means: AnyMeans, ice: RowCurves) -> None:
    def facts(of: Means) -> tuple[object, ...]:
        return [f.name for f in of.features], of.provenance.output, of.centring, of.slopes, of.by

    if not isinstance(means, Means) or facts(means) != facts(ice.mean()):
        raise InputError(
            Option("ice"),
            " must be uncentred ICE curves of the same model, feature, classes, scale and groups "
            "as this result.",
        )

"""Curves against their own value at a reference: a difference or a ratio."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import Axis
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Centring, Means
from rangerpdp.estimates.table import Feature

Curves = TypeVar("Curves", Means, RowCurves)


def against(curves: Curves, points: Mapping[str, float], *, ratio: bool = False) -> Curves:
    """Contrast every curve, refits included, with its value where features are at `points`.

    The points are encoded, and on the grid. Features without one keep their own values, so that
    there is a contrast at each of them.
    """
    axes = [feature.axis for feature in curves.features]
    centring = centring_at(
        [(a.column, points[a.column.name]) for a in axes if a.column.name in points], ratio
    )
    base = _cells(
        axes,
        [
            np.full(len(axis), points[axis.column.name])
            if axis.column.name in points
            else axis.values
            for axis in axes
        ],
    )

    def contrast(values: Floats, whose: str) -> Floats:
        at_reference = values[..., base, :]
        if not ratio:
            return values - at_reference
        if (at_reference <= 0).any() or (values < 0).any():
            raise InputError(
                Option("contrast", "ratio"),
                f" needs values that are above 0 at {centring.shown} and nowhere negative, and "
                f"{whose} are not. Choose another ",
                *(Option("reference"), ", or use ", Option("contrast", "difference"), "."),
            )
        return values / at_reference

    if isinstance(curves, RowCurves):
        values = contrast(curves.values, "those of some rows")
        divisors = curves.values[:, base[:1]] if ratio else None
        return replace(curves, values=values, centring=centring, divisors=divisors)
    estimate, band, observed = contrast(curves.estimate, "these means"), None, None
    if isinstance(curves.band, Refits):
        band = curves.band.with_curves(contrast(curves.band.curves, "those of some refits"))
    if curves.observed is not None:
        (feature,) = curves.features
        observed = _observed_against(curves.observed, feature, points[feature.name], ratio)
    return replace(curves, estimate=estimate, centring=centring, band=band, observed=observed)


def cut_to(curves: Curves, axes: Sequence[Axis]) -> Curves:
    """The curves on `axes`, whose values are among those that they were computed on."""
    if all(f.axis is a for f, a in zip(curves.features, axes, strict=True)):
        return curves
    cells = _cells([feature.axis for feature in curves.features], [axis.values for axis in axes])
    features = tuple(replace(f, axis=a) for f, a in zip(curves.features, axes, strict=True))
    if isinstance(curves, RowCurves):
        return replace(curves, feature=features[0], values=curves.values[:, cells])
    band = curves.band
    return replace(
        curves,
        features=features,
        estimate=curves.estimate[:, cells],
        band=band.with_curves(band.curves[:, :, cells]) if isinstance(band, Refits) else None,
        support=None if curves.support is None else curves.support[:, cells],
    )


def _cells(axes: Sequence[Axis], values: Sequence[Floats]) -> Ints:
    """The cells of a grid that lie at every combination of some values on each of its axes."""
    places = []
    for axis, own in zip(axes, values, strict=True):
        order = np.argsort(axis.values, kind="stable")
        places.append(order[axis.values.searchsorted(own, sorter=order)])
    return np.ravel(np.ravel_multi_index(np.ix_(*places), [len(axis) for axis in axes]))


def centring_at(points: Sequence[tuple[Column, float]], ratio: bool) -> Centring:
    """How to note that curves are taken against these features' encoded values."""
    values = {}
    for column, point in points:
        value = column.decode(np.array([point]))[0]
        values[column.name] = label_of(value) if column.discrete else value
    shown = ", ".join(f"{column.name} = {column.show(point)}" for column, point in points)
    return Centring("value", tuple(values.items()), shown, ratio)


def _observed_against(
    table: pd.DataFrame, feature: Feature, point: float, ratio: bool
) -> pd.DataFrame | None:
    """Observed and modelled means against their own at the reference, where a group has one."""
    places, keys = feature.places_in(table), [table[k] for k in ("output", "group") if k in table]
    curves = table.groupby(keys or np.zeros(len(table)), observed=True).indices.values()

    def contrast(values: Floats) -> Floats:
        base = np.full(len(table), np.nan)
        for rows in curves:
            own = np.asarray(rows)[np.argsort(places[rows])]
            if not feature.discrete or point in places[own]:
                base[own] = np.interp(point, places[own], values[own])
        return values / np.where(base > 0, base, np.nan) if ratio else values - base

    means = table.columns.intersection(["estimate", "modelled"])
    kept = table.assign(**{name: contrast(table[name].to_numpy()) for name in means})
    kept = kept.dropna(subset="estimate").reset_index(drop=True)
    return kept if len(kept) else None

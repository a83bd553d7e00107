"""A mean curve against its own value at a reference: a difference or a ratio."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.means import Centring, Means
from rangerpdp.estimates.table import Feature


def centring_at(points: Sequence[tuple[Column, float]], *, ratio: bool = False) -> Centring:
    """The record of a curve that is taken against these features' encoded values."""
    values = {}
    for column, point in points:
        value = column.decode(np.array([point]))[0]
        values[column.name] = label_of(value) if column.discrete else value
    shown = ", ".join(f"{column.name} = {column.show(point)}" for column, point in points)
    return Centring("value", tuple(values.items()), shown, ratio)


def against(means: Means, points: Mapping[str, float], *, ratio: bool = False) -> Means:
    """Contrast every curve, refits included, with its value where features are at `points`.

    The points are encoded, and on the grid. Features without one keep their own values, so that
    there is a contrast at each of them.
    """
    axes = [feature.axis for feature in means.features]
    centring = centring_at(
        [(a.column, points[a.column.name]) for a in axes if a.column.name in points], ratio=ratio
    )
    places = [
        np.full(len(axis), np.argmax(axis.values == points[axis.column.name]))
        if axis.column.name in points
        else np.arange(len(axis))
        for axis in axes
    ]
    base = np.ravel_multi_index(np.ix_(*places), [len(axis) for axis in axes]).ravel()

    def contrast(curves: Floats, whose: str) -> Floats:
        at_reference = curves[..., base, :]
        if not ratio:
            return curves - at_reference
        if (at_reference <= 0).any() or (curves < 0).any():
            raise InputError(
                Option("contrast", "ratio"),
                f" needs means that are above 0 at {centring.shown} and nowhere negative, and "
                f"{whose} are not. Choose another ",
                *(Option("reference"), ", or use ", Option("contrast", "difference"), "."),
            )
        return curves / at_reference

    estimate, band, observed = contrast(means.estimate, "these"), None, None
    if isinstance(means.band, Refits):
        band = replace(means.band, curves=contrast(means.band.curves, "those of some refits"))
    if means.observed is not None:
        (feature,) = means.features
        observed = _observed_against(means.observed, feature, points[feature.name], ratio)
    return replace(means, estimate=estimate, centring=centring, band=band, observed=observed)


def _observed_against(
    table: pd.DataFrame, feature: Feature, point: float, ratio: bool
) -> pd.DataFrame | None:
    """Observed values against their own at the reference, for the groups that have one."""
    places = feature.places_in(table)
    values, base = table["estimate"].to_numpy(), np.full(len(table), np.nan)
    keys = [table[key] for key in ("output", "group") if key in table]
    for rows in table.groupby(keys or np.zeros(len(table)), observed=True).indices.values():
        own = np.asarray(rows)[np.argsort(places[rows])]
        if not feature.discrete or point in places[own]:
            base[own] = np.interp(point, places[own], values[own])
    contrast = values / np.where(base > 0, base, np.nan) if ratio else values - base
    kept = table.assign(estimate=contrast).dropna(subset="estimate").reset_index(drop=True)
    return kept if len(kept) else None


def cut_to(means: Means, axes: Sequence[Axis]) -> Means:
    """The means on `axes`, each of which is the start of the grid that they were computed on."""
    whole = [len(feature.axis) for feature in means.features]
    cells = np.ravel_multi_index(np.ix_(*(np.arange(len(axis)) for axis in axes)), whole).ravel()
    band = means.band
    return replace(
        means,
        features=tuple(replace(f, axis=a) for f, a in zip(means.features, axes, strict=True)),
        estimate=means.estimate[:, cells],
        band=replace(band, curves=band.curves[:, :, cells]) if isinstance(band, Refits) else None,
        support=None if means.support is None else means.support[:, cells],
    )

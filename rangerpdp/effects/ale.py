"""Accumulated local effects, which move each row only within its own neighbourhood."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import (
    GRID_SIZE,
    Axis,
    given_axis,
    level_axis,
    observed_values,
    require_room,
)
from rangerpdp.effects.axes import grid_choices, known_values
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.means import ON_MEAN, Centring, Means
from rangerpdp.estimates.table import features_of
from rangerpdp.io.progress import Tick, part, progress_bar
from rangerpdp.models.model import Model
from rangerpdp.results.effect import Effect

_SURFACE_SIZE = 11


@takes_options()
def ale(model: Model, features: str | Sequence[str], **options: Unpack[Options]) -> Effect:
    """Accumulated local effects (Apley and Zhu, 2020), centred to a mean of zero.

    Between two neighbouring grid values, the effect is the mean of f(upper, x_i) - f(lower, x_i)
    over the rows that lie there; the curve adds these up. For two features the result is the
    interaction alone, without either main effect. A factor's neighbours are the levels next to
    it in the grid, so pass `grid=` in an order in which they are alike.

    Parameters
    ----------
    model : Model
    features : str or list of str
        One feature of any kind, or two numeric ones.
    **options
        The common options. The default grid is `grid_size` quantiles from the minimum to the
        maximum (11 for two features). Grid values with no rows before them are left out.

    Examples
    --------
    >>> import pandas as pd, rangerpdp as rp
    >>> rows = pd.DataFrame({"a": [0.0, 1, 2], "b": [0.0, 1, 2]})
    >>> rp.ale(rp.from_function(lambda d: 3 * d.a + d.b, rows), "a").data.estimate.tolist()
    [-2.5, 0.5, 3.5]
    """
    names = feature_names(features, most=2)
    request = Request.prepare(model, options)
    size = request.options.get("grid_size") or (GRID_SIZE if len(names) == 1 else _SURFACE_SIZE)
    choices = grid_choices(request, names)
    axes = [_edges(request, name, choice, size) for name, choice in choices.items()]
    if len(axes) == 2 and any(axis.column.discrete for axis in axes):
        raise InputError(
            "ALE of two features needs both numeric. Use partial_dependence for factors."
        )
    axes = _keep_rows_on(request, axes)
    require_room(int(np.prod([len(axis) for axis in axes])) * len(request.output.labels))
    weights = np.ones(len(request.rows)) if request.weights is None else request.weights
    with progress_bar("Accumulated local effects", options.get("progress")) as tick:
        if axes[0].column.discrete:
            values = _over_levels(request, axes[0], weights, tick)
        else:
            values = _over_ranges(request, axes, weights, tick)
    means = Means(
        "ale",
        request.provenance(),
        features_of(axes, request.rows, request.weights),
        values.reshape(1, -1, values.shape[-1]),
        weights=request.weights,
        centring=ON_MEAN if len(axes) == 1 else Centring("main effects"),
    )
    return Effect(means)


def _edges(request: Request, name: str, choice: Any, size: int) -> Axis:
    j = request.rows.index(name)
    column, values = request.rows.schema[j], request.rows.columns[j]
    if not isinstance(choice, str | None):
        axis = given_axis(j, column, known_values(request, j), choice)
        return axis if column.discrete else replace(axis, values=np.sort(axis.values))
    if choice == "steps":
        raise InputError(
            Option("grid", "steps"), " has no meaning for ALE, which needs rows in every interval."
        )
    if column.discrete:
        return level_axis(j, column, values)
    require_room(size)
    ranked = observed_values(column, values)
    if choice == "uniform":
        return Axis(j, column, np.unique(np.linspace(ranked[0], ranked[-1], size)))
    if choice is None and len(distinct := np.unique(ranked)) <= size:
        return Axis(j, column, distinct)
    return Axis(
        j, column, np.unique(np.quantile(ranked, np.linspace(0, 1, size), method="inverted_cdf"))
    )


def _place(axis: Axis, values: Floats) -> Ints:
    """Each row's level, or the interval (lower, upper] that holds it; -1 off the grid."""
    if axis.column.discrete:
        return axis.nearest(values)
    inside = (values >= axis.values[0]) & (values <= axis.values[-1])
    return np.where(inside, np.maximum(axis.values.searchsorted(values) - 1, 0), -1)


def _keep_rows_on(request: Request, axes: list[Axis]) -> list[Axis]:
    """Drop the rows that lie off the grid, and the grid values that no row supports."""
    places = np.array([_place(axis, request.rows.columns[axis.index]) for axis in axes])
    on_grid = (places >= 0).all(axis=0)
    usable = on_grid if request.weights is None else on_grid & (request.weights > 0)
    kept = []
    for axis, place in zip(axes, places, strict=True):
        used = np.unique(place[usable])
        positions = used if axis.column.discrete else np.r_[used[:1], used + 1]
        if len(positions) < 2 or len(axis) < 2:
            raise InputError(f"ALE needs rows on at least two grid values of {axis.column.name!r}.")
        kept.append(replace(axis, values=axis.values[positions]))
    if lost := int((~on_grid).sum()):
        request.notes.append(f"{lost:,} of them are left out: missing or off the grid.")
    if not usable.all():
        request.chosen = request.chosen.take(np.flatnonzero(usable))
    return kept


def _sums(cells: Ints, values: Floats, weights: Floats, size: int) -> Floats:
    return np.column_stack([np.bincount(cells, column * weights, size) for column in values.T])


def _over_levels(request: Request, axis: Axis, weights: Floats, tick: Tick) -> Floats:
    """The step between two levels is the mean over the rows of both."""
    level, count = _place(axis, request.rows.columns[axis.index]), len(axis)

    def at(positions: Ints) -> Floats:
        moved = request.rows.overwrite({axis.index: axis.values[np.clip(positions, 0, count - 1)]})
        return request.engine.predict(moved, part(tick, 1 / 3))

    own, mass = at(level), np.bincount(level, weights, count)
    up, down = (_sums(level, d, weights, count) for d in (at(level + 1) - own, own - at(level - 1)))
    steps = (up[:-1] + down[1:]) / (mass[:-1] + mass[1:])[:, None]
    curve = np.vstack([np.zeros_like(steps[:1]), steps.cumsum(axis=0)])
    centred: Floats = curve - np.average(curve, axis=0, weights=mass)
    return centred


def _over_ranges(request: Request, axes: list[Axis], weights: Floats, tick: Tick) -> Floats:
    places = [_place(axis, request.rows.columns[axis.index]) for axis in axes]
    shape = tuple(len(axis) - 1 for axis in axes)
    change = np.zeros((len(weights), len(request.output.labels)))
    for corner in itertools.product((0, 1), repeat=len(axes)):
        moved = {a.index: a.values[p + up] for a, p, up in zip(axes, places, corner, strict=True)}
        predicted = request.engine.predict(
            request.rows.overwrite(moved), part(tick, 0.5 ** len(axes))
        )
        change += (-1) ** corner.count(0) * predicted
    cells, size = np.ravel_multi_index(places, shape), int(np.prod(shape))
    mass = np.bincount(cells, weights, size)
    source = _nearest_filled(axes, mass > 0)
    effect = (_sums(cells, change, weights, size)[source] / mass[source, None]).reshape(*shape, -1)
    for dimension in range(len(axes)):
        effect = _from_zero(effect, dimension)
    counts = mass.reshape(*shape, 1)
    if len(axes) == 2:
        mains = []
        for along, across in ((0, 1), (1, 0)):
            steps = _midpoints(np.diff(effect, axis=along), across)
            local = (steps * counts).sum(across, keepdims=True) / counts.sum(across, keepdims=True)
            mains.append(_from_zero(local, along))
        effect = effect - mains[0] - mains[1]
    middle = effect
    for dimension in range(len(axes)):
        middle = _midpoints(middle, dimension)
    centred: Floats = effect - np.average(middle.reshape(size, -1), axis=0, weights=mass)
    return centred


def _from_zero(steps: Floats, dimension: int) -> Floats:
    return np.insert(steps.cumsum(axis=dimension), 0, 0, axis=dimension)


def _midpoints(values: Floats, dimension: int) -> Floats:
    return np.delete(values, -1, axis=dimension) + np.diff(values, axis=dimension) / 2


def _nearest_filled(axes: list[Axis], filled: Any) -> Ints:
    """For each cell, itself if it has rows, or else the nearest that has."""
    if filled.all():
        return np.arange(len(filled))
    from scipy.spatial import KDTree

    middles = [_midpoints(axis.values, 0) / np.ptp(axis.values) for axis in axes]
    centres = np.stack(np.meshgrid(*middles, indexing="ij"), axis=-1).reshape(len(filled), -1)
    nearest: Ints = KDTree(centres[filled]).query(centres)[1]
    return np.flatnonzero(filled)[nearest]

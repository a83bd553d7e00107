"""Accumulated local effects, which move each row only within its own neighbourhood."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import (
    GRID_SIZE,
    Axis,
    level_axis,
    observed_values,
    require_room,
    shape_of,
)
from rangerpdp.data.rows import Rows
from rangerpdp.effects.axes import given_axis, grid_choices
from rangerpdp.effects.bootstrap import BandOptions, Bootstrap
from rangerpdp.effects.contrasts import Contrast
from rangerpdp.effects.groups import groups_of
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.engines.base import Engine
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.means import ON_MEAN, Centring, Means
from rangerpdp.estimates.table import features_of
from rangerpdp.io.progress import Tick, part, progress_bar, silent
from rangerpdp.models.model import Model
from rangerpdp.results.effect import Effect

_SURFACE_SIZE = 11


@takes_options()
def ale(
    model: Model,
    features: str | Sequence[str],
    *,
    reference: Any = None,
    by: str | None = None,
    n_groups: int | None = None,
    bootstrap: int | str | None = None,
    level: float | None = None,
    band: str | None = None,
    cluster: str | None = None,
    **options: Unpack[Options],
) -> Effect:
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
    reference : value, level or True, optional
        As for `partial_dependence`, for one feature. The effect is a straight line between grid
        values, so the reference moves the curve and does not change its shape.
    by, n_groups
        As for `partial_dependence`. Each group's effect is accumulated and centred over its own
        rows, and has only the grid values that they reach.
    bootstrap, level, band, cluster
        As for `partial_dependence`.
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
    compared = Contrast.of(request, axes, reference, None)
    if compared.points and len(axes) == 2:
        problem = " is for one feature: the ALE of two is their interaction alone."
        raise InputError(Option("reference"), problem)
    request.axes += axes
    groups = groups_of(request, by, n_groups)
    codes = groups.codes if groups else np.zeros(len(request.rows), dtype=np.intp)
    for code, label in enumerate(groups.labels.categories if groups else ()):
        _reached(axes, request.rows.take(np.flatnonzero(codes == code)), f" where {by} is {label}")
    cells = int(np.prod(shape_of(axes))) * len(request.output.labels) * len(groups or [0])
    require_room(cells)
    plan = Bootstrap.plan(request, BandOptions(bootstrap, level, band, cluster), cells)
    weights = np.ones(len(request.rows)) if request.weights is None else request.weights
    statistic, share = partial(_by_group, weights=weights, codes=codes), 0.05 if plan else 1
    with progress_bar("Accumulated local effects", options.get("progress")) as tick:
        (values,) = statistic(request.engine, request.rows, [axes], tick=part(tick, share))
        rest = part(tick, 1 - share)
        refits = plan.run(request, [axes], statistic, rest, [values])[0] if plan else None
    means = Means(
        "ale",
        request.provenance(),
        features_of(axes, request.rows, request.weights),
        values,
        weights=request.weights,
        groups=groups,
        band=refits,
        centring=ON_MEAN if len(axes) == 1 else Centring("main effects"),
    )
    return Effect(compared.applied(_through(means, compared)) if compared.points else means)


def _through(means: Means, compared: Contrast) -> Means:
    """One feature's effect on the grid that has its reference, where it is interpolated."""
    (feature,), (axis,) = means.features, compared.evaluated
    grid, point = feature.axis.values, compared.points[feature.name]

    added = np.flatnonzero(~np.isin(axis.values, grid))

    def at_point(curve: Floats) -> float:
        known = ~np.isnan(curve)  # a group has only the grid values that its rows reach
        if feature.discrete:
            return float(curve[grid == point].sum()) if point in grid else np.nan
        return float(np.interp(point, grid[known], curve[known], left=np.nan, right=np.nan))

    def extended(curves: Floats) -> Floats:
        heights = np.apply_along_axis(at_point, -2, curves)
        if np.isnan(heights).any():
            whose = "some groups'" if means.groups else "the"
            raise InputError(
                f"ALE is known only where there are rows, and {whose} rows do not reach "
                f"{feature.name} = {axis.column.show(point)}. Choose another ",
                *(Option("reference"), "."),
            )
        curves = np.insert(curves, added, 0, axis=-2)
        curves[..., axis.values == point, :] = heights[..., None, :]
        return curves

    band = means.band
    return replace(
        means,
        features=(replace(feature, axis=axis),),
        estimate=extended(means.estimate),
        band=band.with_curves(extended(band.curves)) if isinstance(band, Refits) else None,
    )


def _edges(request: Request, name: str, choice: Any, size: int) -> Axis:
    j = request.rows.index(name)
    column, values = request.rows.schema[j], request.rows.columns[j]
    if not isinstance(choice, str | None):
        axis = given_axis(request, j, choice)
        return axis if column.discrete else replace(axis, values=np.sort(axis.values))
    if choice == "steps":
        raise InputError(
            Option("grid", "steps"), " has no meaning for ALE, which needs rows in every interval."
        )
    if column.discrete:
        return level_axis(j, column, values)
    require_room(size)
    ranked = observed_values(column, values)
    if choice in ("uniform", "full"):
        return Axis(j, column, np.unique(column.snap(np.linspace(ranked[0], ranked[-1], size))))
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
    chosen = request.chosen.take(np.flatnonzero(usable)) if not usable.all() else request.chosen
    kept = _at(axes, _reached(axes, chosen.rows))
    if lost := int((~on_grid).sum()):
        request.notes.append(f"{lost:,} of them are left out: missing or off the grid.")
    request.chosen = chosen
    return kept


def _reached(axes: list[Axis], rows: Rows, where: str = "") -> list[Ints]:
    """On each grid, the positions of the values that these rows support."""
    reached = []
    for axis in axes:
        used = np.unique(_place(axis, rows.columns[axis.index]))
        reached.append(used if axis.column.discrete else np.r_[used[:1], used + 1])
        if len(reached[-1]) < 2 or len(axis) < 2:
            name = axis.column.name
            raise InputError(f"ALE needs rows on at least two grid values of {name!r}{where}.")
    return reached


def _at(axes: list[Axis], positions: list[Ints]) -> list[Axis]:
    return [replace(a, values=a.values[own]) for a, own in zip(axes, positions, strict=True)]


def _by_group(
    engine: Engine,
    rows: Rows,
    grids: list[list[Axis]],
    weights: Floats,
    codes: Ints,
    tick: Tick = silent,
) -> list[Floats]:
    """Groups by cells by labels, with NaN in the cells that a group's rows do not reach."""
    (axes,), count = grids, len(engine.output.labels)
    values = np.full((codes.max() + 1, *shape_of(axes), count), np.nan)
    for code, cells in enumerate(values):
        members = np.flatnonzero(codes == code)
        own, share = rows.take(members), part(tick, len(members) / len(rows))
        reached = _reached(axes, own)
        accumulate = _over_levels if axes[0].column.discrete else _over_ranges
        cells[np.ix_(*reached)] = accumulate(
            engine, own, _at(axes, reached), weights[members], share
        )
    return [values.reshape(len(values), -1, count)]


def _sums(cells: Ints, values: Floats, weights: Floats, size: int) -> Floats:
    return np.column_stack([np.bincount(cells, column * weights, size) for column in values.T])


def _over_levels(
    engine: Engine, rows: Rows, axes: list[Axis], weights: Floats, tick: Tick
) -> Floats:
    """The step between two levels is the mean over the rows of both."""
    (axis,) = axes
    level, count = _place(axis, rows.columns[axis.index]), len(axis)

    def at(positions: Ints) -> Floats:
        moved = rows.overwrite({axis.index: axis.values[np.clip(positions, 0, count - 1)]})
        return engine.predict(moved, part(tick, 1 / 3))

    own, mass = at(level), np.bincount(level, weights, count)
    up, down = (_sums(level, d, weights, count) for d in (at(level + 1) - own, own - at(level - 1)))
    steps = (up[:-1] + down[1:]) / (mass[:-1] + mass[1:])[:, None]
    curve = np.vstack([np.zeros_like(steps[:1]), steps.cumsum(axis=0)])
    centred: Floats = curve - np.average(curve, axis=0, weights=mass)
    return centred


def _over_ranges(
    engine: Engine, rows: Rows, axes: list[Axis], weights: Floats, tick: Tick
) -> Floats:
    places = [_place(axis, rows.columns[axis.index]) for axis in axes]
    shape = tuple(len(axis) - 1 for axis in axes)
    change = np.zeros((len(weights), len(engine.output.labels)))
    for corner in itertools.product((0, 1), repeat=len(axes)):
        moved = {a.index: a.values[p + up] for a, p, up in zip(axes, places, corner, strict=True)}
        predicted = engine.predict(rows.overwrite(moved), part(tick, 0.5 ** len(axes)))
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

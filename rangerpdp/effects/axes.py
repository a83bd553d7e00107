"""The options `grid` and `grid_size`, resolved into an axis for each feature."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data import grids
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.effects.request import Request
from rangerpdp.engines.landmarks import landmarks_of
from rangerpdp.engines.tree.export import tree_engine
from rangerpdp.errors import InputError, ModelError, Option, listing, one_of, unknown
from rangerpdp.trees.ensemble import NoTreesError

#: Fewer rows than this do not show the range of a feature.
_FEWEST_ROWS = 5
_WIDENED = 1_000


def grid_choices(request: Request, names: Sequence[str]) -> dict[str, Any]:
    """What `grid` says for each feature: values, a method's name, or None for the default."""
    grid = request.options.get("grid")
    if isinstance(grid, Mapping):
        for name in grid:
            if name not in names:
                raise InputError(unknown("feature in grid:", name, names))
    elif not (grid is None or isinstance(grid, str) or len(names) == 1):
        example = Option("grid", {names[0]: [...]})
        raise InputError("With several features, grid is a dict: ", example, ".")
    ranged = ranged_among(request, names)
    choices = {name: grid.get(name) if isinstance(grid, Mapping) else grid for name in names}
    # One method may be named for a mix of features, whose factors then keep their levels.
    # Those levels are also a factor's exact steps.
    methods = {"steps", *(choices[name] for name in ranged if isinstance(choices[name], str))}
    for name, choice in choices.items():
        if isinstance(choice, str) and one_of("grid", choice, grids.METHODS) not in methods:
            problem = f" is for numbers and dates, and {name!r} has levels. Leave it out."
            raise InputError(Option("grid", choice), problem)
        if choice is not None and not isinstance(choice, Iterable):
            problem = f" must list values, not {choice!r}. Did you mean "
            raise InputError(Option("grid"), problem, Option("grid_size"), "?")
        if isinstance(choice, Sized):
            grids.require_room(len(choice))
    if request.options.get("grid_size") is not None and not takes_size(request, choices):
        raise InputError(
            Option("grid_size"),
            f" is for automatic grids of numbers or dates, and there is none for {listing(names)}. "
            "Leave it out.",
        )
    return choices


def takes_size(request: Request, choices: Mapping[str, Any]) -> bool:
    """Whether `grid_size` has a say in any of these grids."""
    own = [choices[name] for name in ranged_among(request, choices)]
    return any(isinstance(choice, str | None) and choice != "steps" for choice in own)


def ranged_among(request: Request, names: Iterable[str]) -> list[str]:
    """Those of the features that are numbers or dates."""
    reference = request.all_rows
    return [name for name in names if not reference.schema[reference.index(name)].discrete]


def axes_of(request: Request, names: Sequence[str], *, jointly: bool = True) -> list[Axis]:
    """The grid of each feature. Raises if a joint grid, or else all together, are too large."""
    size, ranged = request.options.get("grid_size"), ranged_among(request, names)
    # A third numeric feature is drawn as panels, so by default it takes a few values.
    paneled = ranged[2] if jointly and len(ranged) == 3 and size is None else None
    axes = [
        _axis(
            request, request.all_rows.index(name), choice, size or grids.GRID_SIZE, name == paneled
        )
        for name, choice in grid_choices(request, names).items()
    ]
    cells = (math.prod if jointly else sum)(grids.shape_of(axes))
    grids.require_room(cells * len(request.output.labels))
    request.axes += axes
    return axes


def known_values(request: Request, j: int) -> Floats:
    """A feature's values in the reference rows and, if those are others, the model's own."""
    values = request.all_rows.columns[j]
    if request.options.get("data") is not None and request.model.has_rows:
        values = np.concatenate([values, request.model.table_and_rows(None)[1].columns[j]])
    return values


def _says_nothing(request: Request, j: int, values: Floats) -> bool:
    """Whether values are too few to show a numeric feature's range, as those of one row are."""
    if request.all_rows.schema[j].discrete or request.model.trained_on_own_rows:
        return False
    return len(values) < _FEWEST_ROWS or not np.nanmax(values, initial=-np.inf) > np.nanmin(
        values, initial=np.inf
    )


def _widened(request: Request, j: int, values: Floats) -> Floats:
    """The values, with the range that the model itself knows for the feature."""
    every = landmarks_of(request.model, request.all_rows)
    marks = np.empty(0) if every is None else every[j][np.abs(every[j]) < 1e30]
    if len(marks) == 0:
        return values
    # The outermost thresholds lie inside the training values, so the ends go one step beyond.
    known = values[np.isfinite(values)]
    whole = len(known) and (known % 1 == 0).all() and np.allclose(2 * marks, np.round(2 * marks))
    if whole:
        ends = np.floor(marks[0]), np.floor(marks[-1]) + 1
        return np.append(values, np.unique(np.round(np.linspace(*ends, _WIDENED))))
    step = np.ptp(marks) / 50 or abs(marks[0]) / 10 or 1
    return np.append(values, np.linspace(marks[0] - step, marks[-1] + step, _WIDENED))


def warn_beyond(request: Request, j: int, points: Floats) -> None:
    """Warn of points beyond both the rows and what the model itself knows of the feature."""
    column, values = request.all_rows.schema[j], known_values(request, j)
    if column.discrete or not np.isfinite(values).any():
        return
    if np.nanmin(values) <= points.min() and points.max() <= np.nanmax(values):
        return
    if not request.model.trained_on_own_rows:
        few, values = _says_nothing(request, j, values), _widened(request, j, values)
        if few and np.ptp(values[np.isfinite(values)]) == 0:
            return
    grids.warn_outside(column, values, points)


def with_point(request: Request, axis: Axis, point: float | None) -> tuple[Axis, Axis]:
    """The grid to show and the grid to evaluate, so that a curve is known at `point`.

    An automatic grid gains the point. One that the user gave is shown as it is.
    """
    if point is None or point in axis.values:
        return axis, axis
    warn_beyond(request, axis.index, np.array([point]))
    evaluated = replace(axis, values=np.r_[axis.values, point])
    grid = request.options.get("grid")
    if isinstance(grid.get(axis.column.name) if isinstance(grid, Mapping) else grid, str | None):
        axis = evaluated = replace(axis, values=np.sort(evaluated.values))
    request.axes.append(evaluated)
    return axis, evaluated


def translated(axis: Axis, rows: Rows) -> Axis:
    """The same grid for another model, which may number its features and levels otherwise."""
    j = rows.index(axis.column.name)
    column = rows.schema[j]
    values = column.encode(pd.Series(axis.column.decode(axis.values)))
    return replace(axis, index=j, column=column, values=values)


def given_axis(request: Request, j: int, given: Iterable[Any]) -> Axis:
    """Exactly the user's values."""
    axis = grids.given_axis(j, request.all_rows.schema[j], given)
    warn_beyond(request, j, axis.values)
    return axis


def _grid_source(request: Request, j: int) -> Floats:
    """The values that lay out an automatic grid: the model's own, since `data` may be one row."""
    if request.model.has_rows:
        own = request.model.table_and_rows(None)[1]
        alike = own.schema[j].kind == request.all_rows.schema[j].kind
        if alike and np.isfinite(own.columns[j]).any():
            return own.columns[j]
    return request.all_rows.columns[j]


def _axis(request: Request, j: int, choice: Any, size: int, paneled: bool) -> Axis:
    column, values = request.all_rows.schema[j], request.all_rows.columns[j]
    if choice is not None and not isinstance(choice, str):
        return given_axis(request, j, choice)
    if column.discrete:
        return grids.level_axis(j, column, known_values(request, j) if column.doubtful else values)
    values = _grid_source(request, j)
    if _says_nothing(request, j, values) and len(wide := _widened(request, j, values)) > len(
        values
    ):
        values, few = wide, len(np.unique(wide)) <= size
        choice = choice if choice == "steps" or few or paneled else "full"
    if choice == "steps":
        try:
            layout = tree_engine(
                request.model, request.output, request.rows, None, required=True
            ).layout
        except NoTreesError as reason:
            raise ModelError(
                Option("grid", "steps"),
                f" needs the model's thresholds, but {reason}. Use another grid.",
            ) from None
        return grids.step_axis(j, column, values, layout.steps_of(j), layout.printed_side)
    if paneled and choice is None:
        return grids.slice_axis(j, column, values)
    return grids.range_axis(j, column, values, choice, size)

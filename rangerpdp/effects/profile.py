"""One case's prediction as each of its features changes alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.data.frames import as_frame
from rangerpdp.data.rows import Rows
from rangerpdp.effects.axes import axes_of, translated, with_point
from rangerpdp.effects.dependence import CurveOptions, mean_curves
from rangerpdp.effects.importance import rank_features
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.effects.support import plausible_for
from rangerpdp.errors import InputError, Option, whole_number
from rangerpdp.models.model import Model
from rangerpdp.results.effect import Effect
from rangerpdp.results.main_effects import MainEffects


@takes_options()
def profile(
    model: Model,
    case: Any,
    features: Sequence[str] | None = None,
    top: int | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    support: bool = True,
    **options: Unpack[Options],
) -> MainEffects:
    """One case's prediction as each feature runs over its grid, with the others as they are.

    In `.data`, `is_own` marks the case's own value, where `estimate` is its prediction.
    `mean_curve` is the partial dependence over the reference rows.

    Parameters
    ----------
    model : Model
    case : DataFrame, Series, dict or int
        One row, or its position among the reference rows.
    features : list of str, optional
        By default all of the model's.
    top : int, optional
        Keep the most important so many, in order.
    changes : dict, optional
        Values that replace the case's own. None makes a value missing.
    support : bool
        Judge which values are plausible for a row like this one. `support` is then 1 or 0, and the
        curve fades where it is 0. That takes at least 30 reference rows.
    **options
        The common options.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> forest = rp.fit_ranger("mpg", rp.r_data("mtcars"), seed=1)
    >>> table = rp.profile(forest, 0, ["wt", "hp"], changes={"hp": 200}).data
    >>> table[table["is_own"]]["value"].tolist()
    [2.62, 200.0]
    """
    request = Request.prepare(model, options)
    alone: Any = {**options, "data": _row(request, case, changes or {})}
    one = Request.prepare(model, alone | {"weights": None, "sample": None})
    own = _encoded_as(one.rows, request.rows)
    names = model.features if features is None else feature_names(features)
    axes = axes_of(request, names, jointly=False)
    if top is not None:
        axes = [axes[k] for k in rank_features(request, axes)[: whole_number("top", top)]]
    points = [own.columns[axis.index][0] for axis in axes]
    axes = [
        with_point(request, axis, point if np.isfinite(point) else None)[1]
        for axis, point in zip(axes, points, strict=True)
    ]
    one.axes += (along := [translated(axis, one.rows) for axis in axes])
    if len(predicted := one.predictions[0]) == 1:
        request.notes.append(f"Its prediction is {show_number(predicted[0], 4)}.")
    every = mean_curves(request, [[axis] for axis in axes], CurveOptions())
    plausible = plausible_for(request, own, axes) if support else [None] * len(axes)
    effects = {}
    for means, axis, point, flags in zip(every, along, points, plausible, strict=True):
        curve = replace(
            means,
            method="profile",
            estimate=one.engine.curves(one.rows, [axis]),
            mean_curve=means.estimate,
            is_own=(means.features[0].axis.values == point)[None],
            support=None if flags is None else flags[None],
        )
        effects[axis.column.name] = Effect(curve)
    return MainEffects(effects)


def _row(request: Request, case: Any, changes: Mapping[str, Any]) -> pd.DataFrame:
    """The case as a table of one row, with its changes."""
    if isinstance(case, int | np.integer) and not isinstance(case, bool):
        rows = request.model.table_and_rows(request.options.get("data"))[0]
        if not 0 <= case < len(rows):
            raise InputError(Option("case"), f" is not among the {len(rows):,} rows.")
        case = rows.iloc[[int(case)]]
    elif isinstance(case, pd.Series | Mapping):
        case = pd.DataFrame([dict(case)])
    elif np.isscalar(case):
        raise InputError(Option("case"), f" takes one row or its position, not {case!r}.")
    if not isinstance(changes, Mapping) or any(map(np.ndim, changes.values())):
        example = Option("changes", {request.model.features[0]: ...})
        raise InputError("Give one value for each feature that changes: ", example, ".")
    if len(row := as_frame(case).copy()) != 1:
        raise InputError(Option("case"), f" must be one row, and this has {len(row):,}.")
    for name, value in changes.items():
        column = request.rows.schema[request.rows.index(name)]
        encoded: Any = np.array([np.nan]) if pd.isna(value) else column.encode_values([value])
        row[name] = column.decode(encoded)
    return row


def _encoded_as(rows: Rows, reference: Rows) -> Rows:
    """The rows in the reference's encoding, which may number the levels otherwise."""
    both = zip(rows.schema, reference.schema, rows.columns, strict=True)
    columns = (theirs.encode(pd.Series(own.decode(values))) for own, theirs, values in both)
    return Rows(reference.schema, tuple(columns))

"""Individual conditional expectation: one curve for each row."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from rangerpdp.data.grids import Axis
from rangerpdp.effects.axes import axes_of
from rangerpdp.effects.contrasts import Contrast
from rangerpdp.effects.groups import groups_of
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, LimitError, Option, Phrase
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.table import Groups, features_of
from rangerpdp.io.progress import progress_bar
from rangerpdp.models.model import Model
from rangerpdp.results.ice import Ice

MAX_ICE_VALUES = 50_000_000


@takes_options()
def ice(
    model: Model,
    feature: str,
    *,
    reference: Any = None,
    contrast: str | None = None,
    center: bool = False,
    center_at: Any = None,
    by: str | None = None,
    n_groups: int | None = None,
    oob: bool = False,
    **options: Unpack[Options],
) -> Ice:
    """Each reference row's prediction as one feature runs over its grid.

    ICE_i(v) = f(v, x_i), where x_i is the rest of row i (Goldstein and others, 2015). Curves
    that are not parallel mean that the feature interacts with others.

    Parameters
    ----------
    model : Model
    feature : str
    reference, contrast
        As for `partial_dependence`, with each row against its own value there. The mean of
        ratios weights the rows by those values, so that it is the ratio of the means.
    center : bool
        Subtract each curve's value at the first grid value.
    center_at : value or level, optional
        Subtract its value there instead, as `reference` does.
    by, n_groups, oob
        As for `partial_dependence`.
    **options
        The common options.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> forest = rp.fit_ranger("mpg ~ .", rp.r_data("mtcars"), seed=1)
    >>> rp.ice(forest, "cyl", center=True).data.shape
    (96, 3)
    """
    names = feature_names(feature, most=1)
    if not isinstance(center, bool | np.bool_):
        raise InputError(
            Option("center"),
            Phrase(" is True or False.", " is TRUE or FALSE."),
            " To centre at a value, use ",
            Option("center_at", center),
            ".",
        )
    request = Request.prepare(model, options, oob=oob)
    (axis,) = axes_of(request, names)
    if not center and center_at is None:
        compared = Contrast.of(request, [axis], reference, contrast)
    elif reference is None:
        point = axis.values[0] if center_at is None else axis.column.encode_values([center_at])[0]
        compared = Contrast.at(request, [axis], {axis.column.name: point}, contrast)
    else:
        other = Option("center", True) if center_at is None else Option("center_at")
        raise InputError(Option("reference"), " does not go with ", other, ". Give one of them.")
    curves = row_curves(request, compared.evaluated[0], groups_of(request, by, n_groups))
    return Ice(compared.applied(curves))


def row_curves(request: Request, axis: Axis, groups: Groups | None = None) -> RowCurves:
    """The curves of a request's rows."""
    size = len(request.rows) * len(axis) * len(request.output.labels)
    if size > MAX_ICE_VALUES:
        raise LimitError(
            f"These ICE curves have {size:,} values, about {size * 32 / 1e9:,.1f} GB as a table; "
            f"the limit is {MAX_ICE_VALUES:,}. Use ",
            Option("sample"),
            " or a lower ",
            Option("grid_size"),
            "; partial_dependence gives the mean over all rows without the table.",
        )
    request.axes.append(axis)
    with progress_bar("ICE curves", request.options.get("progress")) as tick:
        values = request.engine.curves(request.rows, [axis], tick)
    return RowCurves(
        request.provenance(),
        features_of([axis], request.rows, request.weights)[0],
        values,
        request.frame if request.options.get("data") is None else request.frame.copy(),
        request.chosen.positions,
        request.weights,
        groups,
    )

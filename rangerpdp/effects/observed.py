"""The observed response in bins of a feature, to set beside the curve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import Axis
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, ModelError, Option
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import Groups, features_of, free_name, grid_column, output_column
from rangerpdp.models.capabilities import HasOffset
from rangerpdp.models.evidence.response import Paired, exposure_behind, require_response_scale
from rangerpdp.models.exposure import exposure_of, log_exposure, response_holds_rates
from rangerpdp.models.outputs import Output

_BINS = 12
_OPTION = Option("observed", True)


def observed_table(
    request: Request, axes: Sequence[Axis], groups: Groups | None, predicted: Floats | None = None
) -> pd.DataFrame:
    """The response by level, or in quantile bins placed at their mean feature value.

    With the rows' own predictions, it also has their mean in each bin, as `modelled`.
    """
    output = request.output
    if len(axes) > 1:
        raise InputError(_OPTION, " is for one feature at a time.")
    require_comparable(output, _OPTION)
    (axis,) = axes
    values, response = request.rows.columns[axis.index], response_of(request)
    weights = np.ones(len(values)) if request.weights is None else request.weights
    # One row's class, survival or count is no estimate, so there it is the bin's that is changed.
    by_row, transform = output.kind in ("value", "quantile"), output.transform or np.asarray
    if (offset := omitted_offset(request)) is not None:
        if output.target.link.offset == "factor":  # a rate: events over exposure
            response, weights = observed_rates(response, np.exp(offset), request.weights)
            by_row = False
        else:
            response = response - offset
    response = transform(response) if by_row else response
    bins = _bins(axis, values)
    usable = (bins >= 0) & (weights > 0) & ~np.isnan(response.reshape(len(bins), -1)).any(axis=1)
    if not usable.any():
        raise InputError(_OPTION, f" found no row with both {axis.column.name!r} and the target.")
    codes = groups.codes if groups else np.zeros(len(bins), dtype=np.intp)
    parts = pd.DataFrame({"group": codes, "bin": bins})[usable].groupby(["group", "bin"]).groups
    members = [np.asarray(rows) for rows in parts.values()]
    first = np.array([rows[0] for rows in members])

    def means_of(numbers: Floats) -> Floats:
        return np.ravel([np.average(numbers[r], axis=0, weights=weights[r]) for r in members])

    places = values[first] if axis.column.discrete else means_of(values)
    count = len(output.labels)
    table = {features_of(axes, request.rows)[0].key: grid_column(axis, places.repeat(count))}
    if output.kind != "value":
        table["output"] = output_column(output).take(np.tile(np.arange(count), len(members)))
    if groups:
        table["group"] = groups.column(codes[first].repeat(count))
    summaries = np.ravel([_summary(output, response[r], weights[r]) for r in members])
    table["estimate"] = summaries if by_row else transform(summaries)
    if predicted is not None:
        table["modelled"] = means_of(predicted)
    table[free_name("rows", table)] = np.repeat([len(r) for r in members], count)
    if request.weights is not None:
        table[free_name("weight", table)] = np.repeat([weights[r].sum() for r in members], count)
    return pd.DataFrame(table).dropna(subset="estimate").reset_index(drop=True)


def modelled_beside_observed(request: Request, axis: Axis, predicted: Floats) -> Means:
    """The rows' own predictions in the bins of the observed response, which it also holds."""
    table, labels = observed_table(request, [axis], None, predicted), request.output.labels
    (feature,) = features_of([axis], request.rows, request.weights)
    places, cell = np.unique(feature.places_in(table), return_inverse=True)
    label = pd.Index(labels).get_indexer(pd.Index(table["output"])) if "output" in table else 0
    estimate = np.full((1, len(places), len(labels)), np.nan)
    estimate[0, cell, label] = table.pop("modelled")
    bins = replace(feature, axis=Axis(axis.index, axis.column, places))
    return Means("binned", request.provenance(), (bins,), estimate, request.weights, observed=table)


def response_of(request: Request) -> Floats:
    """The response of the request's rows, once it is clear that the model predicts that column.

    With an exposure it is each row's count or amount, not its rate.
    """
    model, frame, rows = request.model, request.frame, replace(request.rows, oob=None)
    response = model.observed(frame)
    if name := request.output.exposure:
        return response * exposure_of(frame, name) if response_holds_rates(model) else response
    if model.start.margin:
        problem = "This model's predictions leave out its margin, so to set them beside the "
        problem += "response, name the column whose logarithm that is with "
        raise InputError(problem, Option("exposure"), ".")
    require_response_scale(model, frame, rows)
    if model.target.omits_offset or model.records_response:
        return response

    def find() -> str | None:
        paired = Paired.of(model, frame, rows)
        return exposure_behind(paired, model.features, weights) if paired else None

    weights = request.chosen.used.weights
    if name := model.memory.once(("exposure", rows.digest, tuple(frame.columns), weights), find):
        raise InputError(
            f"The model seems to predict {model.target.name} per unit of {name!r}, and the "
            "response is not per unit. Pass ",
            *(Option("exposure", name), "."),
        )
    return response


def row_responses(request: Request) -> tuple[Floats, Floats | None]:
    """Rows by labels, what each prediction is a mean of; and for rates, each row's exposure.

    That is a number, a rate, or 1 for the row's own class. It is NaN where it is unknown.
    """
    output = request.output
    require_comparable(output, _OPTION)
    if output.kind not in ("value", "class"):
        raise ModelError(f"No row has an observed {output.quantity()} of its own.")
    response, exposure = response_of(request), None
    if (offset := omitted_offset(request)) is not None:
        if output.target.link.offset == "factor":
            exposure = np.exp(offset)
            response = response / np.where(exposure > 0, exposure, np.nan)
        else:
            response = response - offset
    column = response[:, None]
    values = column == output.picked if output.kind == "class" else column
    return np.where(np.isfinite(column), values, np.nan), exposure


def omitted_offset(request: Request) -> Floats | None:
    """Each row's offset, if the model's predictions leave one out."""
    model = request.model
    if request.output.exposure:
        return log_exposure(request.frame, request.output.exposure)
    if model.target.omits_offset and isinstance(model, HasOffset):
        return model.offset(request.frame)
    return None


def observed_rates(
    events: Floats, exposure: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """Each row's rate and its weight.

    The curve is a weighted mean of predicted rates, so given weights fall on the observed rates
    in the same way. With none, the exposure serves, which gives all events over all exposure.
    """
    exposed = exposure > 0
    rates = np.divide(events, exposure, out=np.zeros_like(exposure), where=exposed)
    return rates, np.where(exposed, exposure if weights is None else weights, 0)


def require_comparable(output: Output, option: Option) -> None:
    """Refuse an output that is not an estimate of the response itself."""
    if not output.like_response:
        raise InputError(
            option,
            " compares predictions with the observed response, and the "
            f"{output.quantity()} is not on that scale.",
        )


def _bins(axis: Axis, values: Floats) -> Ints:
    if axis.column.discrete:
        return axis.nearest(values)
    known = values[np.isfinite(values)]
    cuts = np.unique(known)
    if len(cuts) > _BINS:
        cuts = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS))
    return np.where(np.isfinite(values), cuts.searchsorted(values), -1)


def _summary(output: Output, response: Floats, weights: Floats) -> Floats:
    """The observed counterpart of each label, for the rows of one bin."""
    if output.kind == "class":
        return np.array([np.average(response == k, weights=weights) for k in output.picked])
    if output.kind == "quantile":
        return np.array(
            np.quantile(response, output.labels, weights=weights, method="inverted_cdf")
        )
    if output.kind == "value":
        return np.array([np.average(response, weights=weights)])
    # Kaplan and Meier's estimate, which is unknown past the last time that the bin has.
    times, moment = np.unique(response[:, 0], return_inverse=True)
    at_risk = np.bincount(moment, weights)[::-1].cumsum()[::-1]
    alive = np.r_[1, np.cumprod(1 - np.bincount(moment, weights * response[:, 1]) / at_risk)]
    asked = np.array(output.labels)
    at_times = alive[times.searchsorted(asked, "right")]
    found = 1 - at_times if output.scale == "risk" else at_times
    if output.scale == "rmst":
        found = alive @ np.diff(np.minimum(np.r_[0, times, np.inf][:, None], asked), axis=0)
    return np.where((asked > times[-1]) & (at_times > 0), np.nan, found)

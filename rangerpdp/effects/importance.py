"""How much each feature matters: as the fit recorded it, or measured on data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.effects.observed import omitted_offset, require_comparable
from rangerpdp.effects.options import Options, require_model, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.errors import InputError, ModelError, one_of, whole_number
from rangerpdp.io.progress import progress_bar
from rangerpdp.models.capabilities import stored_importance
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output
from rangerpdp.results.base import Provenance
from rangerpdp.results.ranking import Ranking, ranking_table

#: The measures that a fit can record.
_STORED = ("impurity", "impurity_corrected", "permutation", "influence", "gain")
_SCALINGS = {
    "raw": "",
    "sum": " (sum = 100)",
    "max": " (largest = 100)",
    "sqrt": " (square root, largest = 100)",
}
_ON_ROWS = ("data", "weights", "sample", "grid", "grid_size", "scale", "times", "quantiles")


@takes_options()
def importance(
    model: Model,
    measure: str | None = None,
    *,
    scaling: str | None = None,
    repeats: int = 5,
    **options: Unpack[Options],
) -> Ranking:
    """Rank the features.

    Parameters
    ----------
    model : Model
    measure : str, optional
        "impurity" or "impurity_corrected": ranger's, if it was grown with that `importance`.
        "influence": gbm's relative influence.
        "permutation": ranger's out-of-bag measure if it has one and no rows are given; else the
        rise in squared error (for classes, Brier score) when the feature is shuffled in `data`.
        "spread": the standard deviation of the feature's partial dependence over the rows.
        The default is what the fit recorded, or "spread" if there is none or rows are given.
    scaling : {"raw", "sum", "max", "sqrt"}, optional
        As measured; adding up to 100, as in gbm; the largest 100, as in ISL; or the square
        root with the largest 100, as in ESL. The default is "sum" for influence, else "raw".
    repeats : int
        How many shuffles "permutation" averages on data.
    **options
        The common options. `classes` (labels or "all"), `times` or `quantiles` give a ranking
        for each instead of one overall.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> boost = rp.fit_gbm("Sepal.Length ~ .", rp.r_data("iris"), seed=1)
    >>> rp.importance(boost).data.feature[0]
    'Petal.Length'
    """
    require_model(model)
    on_rows = [name for name in _ON_ROWS if options.get(name) is not None]
    apart = any(options.get(name) is not None for name in ("classes", "times", "quantiles"))
    output = choose_output(
        model.target, classes=options.get("classes"), n_trees=options.get("n_trees")
    )
    recorded = stored_importance(model, output.n_trees)
    usable = {
        name: stored
        for name, stored in recorded.items()
        if not on_rows and (stored.values.shape[1] > 1 or not apart)
    }
    if measure is None:
        measure = next(iter(usable), "spread")
    one_of("measure", measure, (*_STORED, "spread"))
    scaling = one_of("scaling", scaling or ("sum" if measure == "influence" else "raw"), _SCALINGS)

    if stored := usable.get(measure):
        by_class = stored.values.to_numpy()
        values = by_class[:, output.picked] if apart else by_class.sum(axis=1, keepdims=True)
        names, label, caption = list(stored.values.index), stored.label, stored.caption
        provenance = Provenance(output, "stored", 0, None, "as recorded in the fit")
    elif measure in ("spread", "permutation"):
        request, names = Request.prepare(model, options), model.features
        if measure == "spread":
            values = _spreads(request, request.axes(names, jointly=False), apart)
            label = "Standard deviation of partial dependence"
            caption = (
                f"Spread of each curve of {request.output.quantity()}, over {request.described}."
            )
        else:
            values, loss = _permutation(request, whole_number("repeats", repeats), apart)
            label = f"Permutation importance: rise in {loss}"
            own = " These are the model's own rows." if options.get("data") is None else ""
            caption = f"Mean of {repeats} shuffles of each feature in {request.described}.{own}"
        provenance = request.provenance()
    elif measure in recorded:
        raise InputError(
            f"measure={measure!r} was recorded in the fit, so {(on_rows or ['classes'])[0]}= "
            "cannot change it. Use measure='permutation' or 'spread'."
        )
    else:
        fix = (
            "fit a gbm" if measure == "influence" else f"grow a forest with importance={measure!r}"
        )
        raise ModelError(
            f"This {model.description} recorded no {measure} importance for these trees: {fix}, "
            "or use measure='permutation' or 'spread'."
        )
    keys = pd.DataFrame({"feature": names})
    table = ranking_table(
        keys, provenance.output if apart else None, estimate=_scaled(values, scaling)
    )
    return Ranking(table, provenance, measure, scaling, label + _SCALINGS[scaling], caption)


def rank_features(request: Request, axes: Sequence[Axis]) -> list[str]:
    """The axes' features, the most important first."""
    names = [axis.column.name for axis in axes]
    stored = next(iter(stored_importance(request.model, request.output.n_trees).values()), None)
    if stored and set(names) <= set(stored.values.index):
        values = stored.values.sum(axis=1)[names].to_numpy()
    else:
        values = _spreads(request, axes, apart=False)[:, 0]
    return [names[k] for k in np.argsort(-values, kind="stable")]


def _scaled(values: Floats, scaling: str) -> Floats:
    if scaling == "raw":
        return values
    if scaling == "sqrt":
        values = np.sqrt(np.maximum(values, 0))
    whole = values.sum(axis=0) if scaling == "sum" else values.max(axis=0)
    if ((whole <= 0) & values.any(axis=0)).any():
        raise InputError(
            "These importances are not positive, so they have no 100. Use scaling='raw'."
        )
    return np.asarray(100 * values / np.where(whole > 0, whole, 1))


def _spreads(request: Request, axes: Sequence[Axis], apart: bool) -> Floats:
    """Features by labels; pooled into one column unless `apart`."""
    variances = []
    with progress_bar("Importance", request.options.get("progress")) as tick:
        curves = request.engine.means(
            request.rows, [[axis] for axis in axes], request.weights, tick
        )
        for axis, curve in zip(axes, curves, strict=True):
            nearest = axis.nearest(request.rows.columns[axis.index])
            mass = np.bincount(nearest + 1, request.weights, len(axis) + 1)[1:] + 1e-300
            deviations = curve - np.average(curve, axis=0, weights=mass)
            variances.append(np.average(deviations**2, axis=0, weights=mass))
    return np.sqrt(variances if apart else np.mean(variances, axis=1, keepdims=True))


def _permutation(request: Request, repeats: int, apart: bool) -> tuple[Floats, str]:
    output, rows = request.output, request.rows
    if output.kind in ("time", "quantile"):
        raise InputError(
            "Permutation importance on data needs a squared error, which survival probabilities "
            "and quantiles lack. Use measure='spread', or grow with importance='permutation'."
        )
    require_comparable(output, "measure='permutation'")
    truth = request.model.observed(request.frame)[:, None]
    if missing := int(np.isnan(truth).sum()):
        raise InputError(f"The target is missing in {missing:,} rows of data. Drop them.")
    if output.kind == "class":
        truth = (truth == np.array(output.picked)).astype(np.float64)
    offset = omitted_offset(request)

    def loss(shuffled: Rows) -> Floats:
        predicted = request.engine.predict(shuffled)
        if offset is not None:
            as_factor = output.target.link.offset == "factor"
            shift = offset[:, None]
            predicted = predicted * np.exp(shift) if as_factor else predicted + shift
        return np.asarray(np.average((predicted - truth) ** 2, axis=0, weights=request.weights))

    before, random = loss(rows), request.random(Stream.SHUFFLES)
    rises = np.zeros((len(rows.schema), len(before)))
    with progress_bar("Importance", request.options.get("progress")) as tick:
        for j, values in enumerate(rows.columns):
            for _ in range(repeats):
                rises[j] += (
                    loss(rows.overwrite({j: random.permutation(values)})) - before
                ) / repeats
                tick(1 / rises.shape[0] / repeats)
    name = "Brier score" if output.kind == "class" else "mean squared error"
    return (rises if apart else rises.sum(axis=1, keepdims=True)), name

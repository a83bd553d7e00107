"""How much each feature matters: as the fit recorded it, or measured on data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.effects.axes import axes_of
from rangerpdp.effects.options import Options, refuse, stated, takes_options
from rangerpdp.effects.permutation import rises_in_loss
from rangerpdp.effects.request import Request, vocabulary_of
from rangerpdp.effects.spread import spreads
from rangerpdp.errors import InputError, ModelError, Option, one_of, whole_number
from rangerpdp.estimates.provenance import Provenance, RowsUsed
from rangerpdp.estimates.scores import Measure, Scores
from rangerpdp.models.capabilities import StoredImportance, stored_importance
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output
from rangerpdp.results.ranking import Ranking

#: The measures that a fit can record.
_STORED = ("impurity", "impurity_corrected", "permutation", "influence", "gain")
_SCALINGS = ("raw", "sum", "max", "sqrt")
_REPEATS = 5
_PERMUTATION = Option("measure", "permutation")
_ON_DATA = (_PERMUTATION, " or ", Option("measure", "spread"), ".")
_ON_ROWS = (
    "exposure",
    "data",
    "weights",
    "sample",
    "grid",
    "grid_size",
    "scale",
    "transform",
    "times",
    "quantiles",
)


@takes_options()
def importance(
    model: Model,
    measure: str | None = None,
    *,
    scaling: str | None = None,
    repeats: int | None = None,
    loss: str | None = None,
    **options: Unpack[Options],
) -> Ranking:
    """Rank the features.

    Parameters
    ----------
    model : Model
    measure : str, optional
        "impurity" or "impurity_corrected": the library's own, if the fit recorded it.
        "influence": gbm's relative influence. "gain": that of xgboost or LightGBM.
        "permutation": a forest's out-of-bag measure if it has one and neither `data` nor `repeats`
        is given; else the rise in squared error (for classes, Brier score) when the feature is
        shuffled in the reference rows.
        "spread": the standard deviation of the feature's partial dependence over the rows.
        The default is what the fit recorded, or "spread" if there is none or rows are given.
    scaling : {"raw", "sum", "max", "sqrt"}, optional
        As measured; adding up to 100, as in gbm; the largest 100, as in ISL; or the square
        root with the largest 100, as in ESL. The default is "sum" for influence, else "raw".
    repeats : int, optional
        How many shuffles "permutation" averages on data; 5 by default.
    loss : {"squared", "absolute", "deviance", "auc", "error_rate"}, optional
        What "permutation" measures on data, which it makes the default measure. The deviance is
        that of the classes, or else Poisson's. The AUC of several classes is their mean.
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
    on_rows, apart = _on_rows(options), _apart(options)
    output = choose_output(
        model.target, classes=options.get("classes"), n_trees=options.get("n_trees")
    )
    recorded = stored_importance(model, output.n_trees)
    usable = _usable(recorded, options)
    measure = "permutation" if measure is None and loss is not None else measure
    if measure == "permutation" and (loss is not None or (repeats is not None and model.has_rows)):
        usable.pop(measure, None)  # shuffles are made on rows
    if measure is None:
        measure = next(iter(usable), "spread")
    one_of("measure", measure, (*_STORED, "spread"))
    scaling = one_of("scaling", scaling or ("sum" if measure == "influence" else "raw"), _SCALINGS)

    given = {**options, "repeats": repeats, "loss": loss}
    names, described = model.features, Measure(measure, scaling)
    if stored := usable.get(measure):
        refuse(
            stated(given, "repeats", "loss", "engine"),
            f" cannot change the {measure} importance that the fit recorded. Leave it out, or "
            "measure on rows with ",
            *(_PERMUTATION, " and ", Option("data"), "."),
        )
        by_class = stored.values.to_numpy()
        values = by_class[:, output.picked] if apart else by_class.sum(axis=1, keepdims=True)
        names = list(stored.values.index)
        described = replace(described, recorded=(stored.label, stored.caption))
        known = vocabulary_of(model)
        provenance = Provenance(output, "stored", 0, None, (RowsUsed("stored"),), (), known)
    elif measure == "spread":
        refuse(stated(given, "repeats"), " counts the shuffles of ", _PERMUTATION, " only.")
        refuse(stated(given, "loss"), " is for ", _PERMUTATION, " only.")
        return by_spread(Request.prepare(model, options), scaling)
    elif measure == "permutation":
        refuse(stated(given, "grid", "grid_size"), " has no meaning for ", _PERMUTATION, ".")
        request = Request.prepare(model, options)
        repeats = _REPEATS if repeats is None else whole_number("repeats", repeats)
        values, loss = rises_in_loss(request, repeats, apart, loss)
        own_rows = options.get("data") is None and model.trained_on_own_rows
        described = replace(described, loss=loss, repeats=repeats, own_rows=own_rows)
        provenance = request.provenance()
    elif measure in recorded:
        raise InputError(
            *(Option("measure", measure), " was recorded in the fit, so "),
            *(Option((on_rows or ["classes"])[0]), " cannot change it. Use ", *_ON_DATA),
        )
    else:
        fix = (
            "fit a gbm" if measure == "influence" else f"grow a forest with importance={measure!r}"
        )
        raise ModelError(
            f"This {model.description} recorded no {measure} importance for these trees: {fix}, "
            "or use ",
            *_ON_DATA,
        )
    return _ranking(described, provenance, names, values, apart)


def by_spread(request: Request, scaling: str = "raw") -> Ranking:
    """The ranking by "spread". The request keeps the curves behind it."""
    names, apart = request.model.features, _apart(request.options)
    values = spreads(request, axes_of(request, names, jointly=False), apart)
    return _ranking(Measure("spread", scaling), request.provenance(), names, values, apart)


def _ranking(
    measure: Measure, provenance: Provenance, names: list[str], values: Floats, apart: bool
) -> Ranking:
    keys, estimate = pd.DataFrame({"feature": names}), _scaled(values, measure.scaling)
    return Ranking(Scores(measure, provenance, keys, {"estimate": estimate}, apart))


def rank_features(request: Request, axes: Sequence[Axis]) -> list[int]:
    """Positions among `axes`, the most important first, by the default measure of `importance`."""
    names, output = [axis.column.name for axis in axes], request.output
    usable = _usable(stored_importance(request.model, output.n_trees), request.options)
    stored = next(iter(usable.values()), None)
    if stored and set(names) <= set(stored.values.index):
        by_class = stored.values.loc[names].to_numpy()
        values = (by_class[:, output.picked] if _apart(request.options) else by_class).sum(axis=1)
    else:
        values = spreads(request, axes, apart=False)[:, 0]
    return [int(k) for k in np.argsort(-values, kind="stable")]


def _on_rows(options: Options) -> list[str]:
    """The given options that only a measure on rows can follow."""
    return [name for name in _ON_ROWS if options.get(name) is not None]


def _apart(options: Options) -> bool:
    return any(options.get(name) is not None for name in ("classes", "times", "quantiles"))


def _usable(recorded: dict[str, StoredImportance], options: Options) -> dict[str, StoredImportance]:
    """The recorded measures that answer the question which the options ask."""
    return {
        name: stored
        for name, stored in recorded.items()
        if not _on_rows(options) and (stored.values.shape[1] > 1 or not _apart(options))
    }


def _scaled(values: Floats, scaling: str) -> Floats:
    if scaling == "raw":
        return values
    if scaling == "sqrt":
        values = np.sqrt(np.maximum(values, 0))
    whole = values.sum(axis=0) if scaling == "sum" else values.max(axis=0)
    if ((whole <= 0) & values.any(axis=0)).any():
        raise InputError(
            "These importances are not positive, so they have no 100. Use ",
            Option("scaling", "raw"),
            ".",
        )
    return np.asarray(100 * values / np.where(whole > 0, whole, 1))

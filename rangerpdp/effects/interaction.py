"""Friedman and Popescu's H²: how much of a joint effect the separate effects leave over."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, LimitError, Option
from rangerpdp.estimates.scores import Measure, Scores
from rangerpdp.io.progress import part, progress_bar
from rangerpdp.models.model import Model
from rangerpdp.results.ranking import Ranking

#: Where the trees cannot shorten the work, it takes rows² predictions for each statistic.
MAX_PREDICTIONS = 1_000_000_000


@takes_options("grid", "grid_size")
def interactions(
    model: Model, features: str | Sequence[str] | None = None, **options: Unpack[Options]
) -> Ranking:
    """The strength of interaction of each pair of features, and of each with all others.

    With partial dependence functions F evaluated at the rows' own values and centred,
    H²(j, k) = Σ (F_jk - F_j - F_k)² / Σ F_jk², and H²(j) = Σ (f - F_j - F_others)² / Σ f²
    (Friedman and Popescu, 2008). H² can be large for a pair that hardly matters, and can pass 1;
    `unnormalized`, the numerator's mean, is in squared units of the prediction.

    Parameters
    ----------
    model : Model
    features : str or list of str, optional
        One name ranks that feature's partners. A list gives every pair in it; by default, all.
        `feature2` is missing in the rows for one feature with all others.
    **options
        The common options, but for the grid. A link is itself an interaction on the response
        scale; `scale="link"` leaves it out, and for gbm is far faster.

    Examples
    --------
    >>> import pandas as pd, rangerpdp as rp
    >>> rows = pd.DataFrame({"a": [-1.0, -1, 1, 1], "b": [-1.0, 1, -1, 1]})
    >>> rp.interactions(rp.from_function(lambda d: d.a * d.b, rows)).data.estimate.tolist()
    [1.0, 1.0, 1.0]
    """
    request = Request.prepare(model, options)
    rows, weights, engine = request.rows, request.weights, request.engine
    names = model.features if features is None else feature_names(features)
    chosen, every = [rows.index(name) for name in names], range(len(rows.schema))
    if len(every) < 2:
        raise InputError("Interactions need a model with at least two features.")
    pairs = list(itertools.combinations(chosen, 2))
    if isinstance(features, str):
        pairs = [(chosen[0], k) for k in every if k != chosen[0]]
    involved = sorted({*chosen, *itertools.chain(*pairs)})
    count = len(involved) + len(pairs) + len(chosen)
    if not engine.linear_time and count * len(rows) ** 2 > MAX_PREDICTIONS:
        raise LimitError(
            f"H² on these rows needs up to {count * len(rows) ** 2:,} predictions; the limit is "
            f"{MAX_PREDICTIONS:,}. Use ",
            Option("sample", int((MAX_PREDICTIONS / count) ** 0.5)),
            " or fewer, fewer features, or for gbm ",
            Option("scale", "link"),
            ".",
        )
    predicted = engine.predict(rows)
    # What is left of an additive model is rounding error, and must not pass for interaction.
    noise = (1e-11 * np.abs(predicted).max(axis=0)) ** 2

    def centred(values: Floats) -> Floats:
        return np.asarray(values - np.average(values, axis=0, weights=weights))

    def strength(joint: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        left = np.average((joint - first - second) ** 2, axis=0, weights=weights)
        total = np.average(joint**2, axis=0, weights=weights)
        left = np.where(left > noise, left, 0)
        return np.divide(left, total, out=np.zeros_like(left), where=total > noise), left

    with progress_bar("Interactions", options.get("progress")) as tick:

        def effect(subset: Sequence[int]) -> Floats:
            return centred(engine.mean_at_rows(rows, subset, weights, part(tick, 1 / count)))

        alone, whole = {j: effect([j]) for j in involved}, centred(predicted)
        strengths = [strength(effect([j, k]), alone[j], alone[k]) for j, k in pairs]
        strengths += [
            strength(
                whole,
                alone[j],
                centred(engine.mean_without(rows, j, weights, part(tick, 1 / count))),
            )
            for j in chosen
        ]

    name_of = model.features
    keys = pd.DataFrame(
        [(name_of[j], name_of[k]) for j, k in pairs] + [(name_of[j], None) for j in chosen],
        columns=["feature", "feature2"],
    )
    estimate, unnormalized = np.swapaxes(strengths, 0, 1)
    values = {"estimate": estimate, "unnormalized": unnormalized}
    return Ranking(Scores(Measure("H²"), request.provenance(), keys, values, apart=True))

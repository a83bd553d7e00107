"""Whether a model that records no offset predicts per unit of an exposure.

It does if it was fitted to a rate, or with the exposure's logarithm as its margin. It does not if
it was fitted to counts with no regard to their exposure. Only the response can tell these apart.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from rangerpdp.data.rows import Rows
from rangerpdp.errors import ON_LOADING, ModelError, Option
from rangerpdp.models.evidence import amounts
from rangerpdp.models.evidence.response import Level, Paired
from rangerpdp.models.model import Model

#: How far a model's total may be from the rows' and still be taken to agree with it.
_AGREES = 0.15
_IF_RATES_CHANGED = (
    " If it was, and these rows merely have a higher rate, give it its training rows",
    *(ON_LOADING, ", or drop the response from these."),
)


def read_as_rates(
    model: Model, frame: pd.DataFrame, rows: Rows, name: str
) -> tuple[Model | None, bool | None]:
    """The model with a margin, if only the response shows that it had one; and whether the
    response column holds rates, or None if that is unclear. Raises if the model does not predict
    per unit of `name`."""
    option, start = Option("exposure", name), model.start
    paired = Paired.of(model, frame, rows)
    if paired is None:
        if start.margin and start.at_level:
            raise ModelError(
                option,
                f" needs a margin of log({name}) alone, and this model's seems to have held the "
                "overall rate too. Name the response with ",
                *(Option("target"), ON_LOADING, ", so that this can be checked."),
            )
        return None, False
    exposure = paired.frame[name].to_numpy(np.float64)
    holds_rates = amounts.holds_rates(paired, exposure)
    if holds_rates is None and start.margin:  # it was fitted to amounts, and this is its response
        holds_rates = False
    if holds_rates is not False and not start.margin and model.fitted_without_weights:
        holds_rates = amounts.is_whole(paired.response * exposure)
    if holds_rates is None:
        return None, None
    counts = paired.response * exposure if holds_rates else paired.response
    per_unit = Level.of(counts, paired.predicted * exposure)
    predicts_counts = Level.of(counts, paired.predicted).within(_AGREES)
    if model.records_response and not (holds_rates or start.margin) and np.ptp(exposure) > 0:
        raise _of_counts(model, option)
    if per_unit.within(_AGREES):
        return None, holds_rates
    may_have_margin = not start.margin and (start.margin is None or predicts_counts)
    if may_have_margin and (other := model.with_margin()):
        again = Paired.of(other, frame, rows)
        if again and Level.of(counts, again.predicted * exposure).within(_AGREES):
            # Against the first tree, only the exact total of its training rows is proof.
            exact = abs(Level.of(counts, again.predicted * exposure).gap) < 0.02
            if start.margin is None or exact:
                return other, holds_rates
    if predicts_counts and not start.margin:
        raise _of_counts(model, option)
    rate, observed = np.average(paired.predicted, weights=exposure), counts.sum() / exposure.sum()
    # Few rounds leave a booster between its margin, a rate of 1, and the rate of its rows.
    unfinished = start.margin and not start.at_level and (rate - 1) * (observed - rate) > 0
    picked_by_response = (counts > 0).all() and np.median(paired.predicted * exposure) < 1
    leeway = 100 if unfinished or picked_by_response else _AGREES if start.at_level else 2
    if not per_unit.within(leeway):
        raise ModelError(
            option,
            f" needs predictions per unit of it. This {model.description} predicts {rate:.3g} on "
            f"average, and the rows have {observed:.3g} per unit. If its margin or its weights "
            f"were not {name!r} alone, compute the expected count in a function of your own.",
        )
    return None, holds_rates


def _of_counts(model: Model, option: Option) -> ModelError:
    name = option.value
    return ModelError(
        option,
        f" needs a model with the offset log({name}), and this {model.description} records none: "
        f"it predicts {model.target.name} whatever the exposure. Fit it with that offset, or to a "
        "rate with ",
        *(Option("weights", name), "."),
        *(() if model.records_response else _IF_RATES_CHANGED),
    )

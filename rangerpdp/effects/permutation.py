"""Importance as the rise in error when a feature is shuffled."""

from __future__ import annotations

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.effects.losses import chosen_loss
from rangerpdp.effects.observed import (
    observed_rates,
    omitted_offset,
    require_comparable,
    response_of,
)
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.errors import InputError, Option
from rangerpdp.io.progress import part, progress_bar

#: Shuffled predictions to hold at once.
_NUMBERS = 8_000_000


def rises_in_loss(
    request: Request, repeats: int, apart: bool, asked: str | None
) -> tuple[Floats, str]:
    """Features by labels, summed into one column unless `apart`; and the loss that rises."""
    output, rows, weights = request.output, request.rows, request.weights
    truth = _truth(request)
    loss = "Brier score" if output.kind == "class" else "squared error"
    exposure, offset = np.ones_like(truth), omitted_offset(request)
    if output.transform:
        if output.kind == "class" or offset is not None:
            raise InputError(
                Option("transform"),
                " leaves classes, or counts under an offset, no error to measure. Use ",
                *(Option("measure", "spread"), "."),
            )
        truth = output.transform(truth)
    if offset is not None:
        if output.target.link.offset != "factor":
            truth = truth - offset[:, None]
        elif weights is None:
            exposure = np.exp(offset)[:, None]
        else:  # weights are for rates; the error of a count has the exposure in it already
            rates, weights = observed_rates(truth[:, 0], np.exp(offset), weights)
            truth, loss = rates[:, None], "squared error of the rate"

    loss_of = chosen_loss(asked, output, truth, weights, apart)

    def errors(predictions: Floats) -> Floats:
        """The mean over turns, of rows by turns by labels."""
        return np.asarray(
            np.mean([loss_of(p * exposure) for p in predictions.swapaxes(0, 1)], axis=0)
        )

    engine, random = request.engine, request.random(Stream.SHUFFLES)
    features, step = range(len(rows.schema)), max(_NUMBERS // (repeats * truth.size), 1)
    after: list[Floats] = []
    with progress_bar("Importance", request.options.get("progress")) as tick:
        for start in features[::step]:
            batch = features[start : start + step]
            shuffled = {
                j: np.array([random.permutation(rows.columns[j]) for _ in range(repeats)])
                for j in batch
            }
            answers = engine.predict_replaced(
                rows, shuffled, part(tick, len(batch) / len(features))
            )
            after += map(errors, answers)
    rises = np.array(after) - errors(engine.predict(rows)[:, None])
    # A feature that no tree uses must not rank by rounding error.
    rises[np.abs(rises) <= 1e-13 * np.abs(after)] = 0
    loss = loss if asked in (None, "squared") else str(asked)
    return (rises if apart else rises.sum(axis=1, keepdims=True)), loss


def _truth(request: Request) -> Floats:
    """Rows by labels: the response, or for each class whether it is the row's."""
    output = request.output
    if output.kind in ("time", "quantile"):
        raise InputError(
            "Permutation importance on data needs a squared error, which survival probabilities "
            "and quantiles lack. Use ",
            Option("measure", "spread"),
            ", or grow the forest with permutation importance.",
        )
    require_comparable(output, Option("measure", "permutation"))
    truth = response_of(request)[:, None]
    if missing := int(np.isnan(truth).sum()):
        raise InputError(f"The target is missing in {missing:,} rows of data. Drop them.")
    if output.kind == "class":
        return np.asarray(truth == np.array(output.picked), dtype=np.float64)
    return truth

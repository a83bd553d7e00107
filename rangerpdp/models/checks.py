"""Checks that any model gets which is asked through its own `predict`."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, listing
from rangerpdp.models import links
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Target, choose_output


def trial_rows(rows: Rows, most: int = 60) -> Rows:
    """A spread of rows to try a model on, without missing values if there are such rows."""
    whole = np.flatnonzero(~np.any([np.isnan(column) for column in rows.columns], axis=0))
    whole = whole if len(whole) else np.arange(len(rows))
    return rows.take(whole[:: 1 + len(whole) // most])


def by_position(data: pd.DataFrame, spare: Collection[str], count: int | None) -> list[str]:
    """The features of a model that stored no names: the data's columns in order, less `spare`."""
    names = [name for name in data.columns if name not in spare]
    if count is not None and len(names) != count:
        raise InputError(
            f"The model stored no column names, and takes {count:,} columns by position, but the "
            f"data have {len(names):,}: {listing(names)}. Pass exactly its columns, in training "
            "order; a response among them is named with ",
            Option("target"),
            ".",
        )
    return names


def same_scores(model: Model, scores: Floats, expected: Floats) -> bool:
    """Whether two answers agree, but for rounding and for ties between classes broken at random."""
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    same = np.isclose(scores, expected, rtol=0, atol=1e-6 * size + 1e-12, equal_nan=True)
    return bool(1 - same.mean() <= (0.1 if model.target.link is links.LABELS_ONLY else 0))


def require_rowwise(model: Model, rows: Rows) -> Floats:
    """Refuse a model whose prediction for a row depends on the batch. Returns the scores."""
    output, some = choose_output(model.target), np.arange(0, len(rows), 3)
    whole = model.scores(rows, output, None)
    if not same_scores(model, model.scores(rows.take(some), output, None), whole[some]):
        raise ModelError(
            "This model predicts a row differently depending on the rows around it, as with "
            "a term like I(x - mean(x)). Compute such terms as columns, and refit on those."
        )
    return whole


def require_link(target: Target, margins: Floats, predictions: Floats) -> None:
    """Refuse a booster whose margins do not give its own predictions through the link we chose."""
    ours = target.link.scales["response"].finish(margins)
    if target.classes and predictions.shape[1] == 1:
        # One number is the second class's, or the position of the best of several.
        several = margins.shape[1] > 1
        ours = ours.argmax(axis=1)[:, None].astype(np.float64) if several else ours[:, 1:]
    size = np.abs(predictions).max()
    if ours.shape != predictions.shape or not np.allclose(ours, predictions, 1e-4, 1e-5 * size):
        raise ModelError(
            "This booster's objective is not understood: its margins do not give its predictions. "
            "Wrap its predict with from_function, or in R give it as ",
            Option("predict"),
            ".",
        )

"""Checks that the model which we ask predicts as the user's own does."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, listing
from rangerpdp.models import links
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Target, choose_output


def witness_rows(rows: Rows) -> Rows:
    """The rows on which our predictions are compared: a spread, and some with each gap."""
    gaps = [np.flatnonzero(np.isnan(values))[:20] for values in rows.columns]
    return rows.take(np.unique(np.r_[np.arange(0, len(rows), 1 + len(rows) // 100), *gaps]))


def trial_rows(rows: Rows, most: int = 60) -> Rows:
    """A spread of rows to try a model on, without missing values if there are such rows."""
    whole = np.flatnonzero(~np.any([np.isnan(column) for column in rows.columns], axis=0))
    whole = whole if len(whole) else np.arange(len(rows))
    return rows.take(whole[:: 1 + len(whole) // most])


def by_position(data: pd.DataFrame, spare: Collection[str], count: int | None) -> list[str]:
    """The features of a model that stored no names: the data's columns in order, less `spare`.

    The first of those is the response.
    """
    names = [name for name in data.columns if name not in spare]
    # The weights or the exposure may be among the features too.
    for kept in list(spare)[1:] if count is not None and len(names) < count else ():
        if len(others := [n for n in data.columns if n in names or n == kept]) == count:
            return others
    if count is not None and len(names) != count:
        raise InputError(
            f"The model stored no column names, and takes {count:,} columns by position, but the "
            f"data have {len(names):,}: {listing(names)}. Pass exactly its columns, in training "
            "order; a response among them is named with ",
            Option("target"),
            ".",
        )
    return names


def same_scores(model: Model, scores: Floats, expected: Floats, tolerance: float = 1e-6) -> bool:
    """Whether two answers agree, but for rounding and for ties between classes broken at random."""
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    same = np.isclose(scores, expected, rtol=0, atol=tolerance * size + 1e-12, equal_nan=True)
    return bool(1 - same.mean() <= (0.1 if model.target.link is links.LABELS_ONLY else 0))


def require_rowwise(model: Model, rows: Rows) -> Floats:
    """Refuse a model whose prediction for a row depends on the batch. Returns the scores."""
    output, some = choose_output(model.target), np.arange(0, len(rows), 3)
    whole = model.scores(rows, output, None)
    alike = same_scores(model, model.scores(rows.take(some), output, None), whole[some])
    # A model that predicts at random differs even from itself.
    if not alike and same_scores(model, model.scores(rows, output, None), whole):
        raise ModelError(
            "This model predicts a row differently depending on the rows around it, as with "
            "a term like I(x - mean(x)). Compute such terms as columns, and refit on those."
        )
    return whole


def gives_predictions(target: Target, scores: Floats, predictions: Floats) -> bool:
    """Whether our scores, through the link that we chose, are the model's own predictions."""
    ours = target.link.scales["response"].finish(scores)
    if target.classes and predictions.shape[1] == 1:
        # One number is the second class's, or the position of the best of several.
        several = scores.shape[1] > 1
        ours = ours.argmax(axis=1)[:, None].astype(np.float64) if several else ours[:, 1:]
    if ours.shape != predictions.shape:
        return False
    size = np.abs(predictions[np.isfinite(predictions)]).max(initial=0)
    same = np.isclose(ours, predictions, 1e-5, 1e-5 * size, equal_nan=True)
    return bool(1 - same.mean() <= (0.1 if target.link is links.LABELS_ONLY else 0))


def require_unpadded_levels(model: Model, rows: Rows, unlisted: Collection[str]) -> None:
    """Refuse labels that the model knows only with a space before or after them.

    That happens when a file is read in one way for the fit, and in another now. A model that does
    not list its levels then treats every label as it treats one that was made up.
    """
    rows, output = trial_rows(rows, 8), choose_output(model.target)
    for j, column in enumerate(rows.schema):
        if column.name not in unlisted or column.kind != "factor" or column.level_type != "str":
            continue
        own = column.levels[:10]
        labels = ("\N{NOT SIGN}", *own, *(f" {x}" for x in own), *(f"{x} " for x in own))
        if len(set(labels)) < len(labels) or any(label != label.strip() for label in own):
            continue
        codes = np.repeat(np.arange(float(len(labels))), len(rows))
        stacked = rows.take(np.tile(np.arange(len(rows)), len(labels))).overwrite({j: codes})
        schema = (*rows.schema[:j], replace(column, levels=labels), *rows.schema[j + 1 :])
        try:
            scores = model.scores(replace(stacked, schema=schema), output, None)
        except ModelError:  # it refuses what it does not know
            continue
        scores = scores.reshape(len(labels), -1)
        known = ~np.isclose(scores, scores[0], equal_nan=True).all(axis=1)
        if known.any() and not known[: len(own) + 1].any():
            raise InputError(
                f"The model knows the levels of {column.name!r} only with their spaces, as in "
                f"{labels[known.argmax()]!r}. Refit on trimmed labels, or pass them as they were.",
                column=column.name,
            )

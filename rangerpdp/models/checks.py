"""Checks that any model gets which is asked through its own `predict`."""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, RangerPDPError, listing
from rangerpdp.models import links
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Target, choose_output
from rangerpdp.trees.ensemble import Ensemble, NoTreesError

_TRANSFORMS = (np.log, np.log1p, np.log10, np.log2, np.sqrt)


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


def same_scores(model: Model, scores: Floats, expected: Floats, tolerance: float = 1e-6) -> bool:
    """Whether two answers agree, but for rounding and for ties between classes broken at random."""
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    same = np.isclose(scores, expected, rtol=0, atol=tolerance * size + 1e-12, equal_nan=True)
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


def require_same_rows(
    model: Model, frame: pd.DataFrame, rows: Rows, ask: Callable[[pd.DataFrame], Floats]
) -> None:
    """Refuse Python code that tells the user's rows from the same rows as we hand them over.

    `ask` gives its scores for a table. The rows tried include some with each column missing.
    """
    gaps = [np.flatnonzero(np.isnan(values))[:20] for values in rows.columns]
    some = np.unique(np.concatenate([np.arange(0, len(rows), 1 + len(rows) // 200), *gaps]))
    try:
        own = ask(frame.iloc[some].reset_index(drop=True))
    except RangerPDPError:  # it may take them only as we convert them
        return
    ours = model.scores(rows.take(some), choose_output(model.target), None)
    if not same_scores(model, ours, own, tolerance=1e-4):
        raise InputError(
            "The model predicts these rows differently once their columns are converted and "
            "back. That happens where a column holds both None and NaN, or where arithmetic "
            "overflows a small integer type. Give the columns plain types, and refit on those."
        )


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


def require_targets_scale(model: Model, frame: pd.DataFrame | None) -> None:
    """Refuse the target's column in `frame` if the model plainly predicts its logarithm or root.

    A model does not record what was done to its response before the fit.
    """
    target = model.target
    if frame is None or target.classes or target.times or target.quantity or target.omits_offset:
        return
    if target.name not in frame or frame[target.name].dtype.kind not in "iuf":
        return
    frame = frame.iloc[:: 1 + len(frame) // 300]
    rows, y = model.encode(frame), frame[target.name].to_numpy(np.float64, na_value=np.nan)
    some = np.flatnonzero(np.isfinite([y, *rows.columns]).all(axis=0))
    if len(some) < 20:
        return
    batches = model.predict_batches(rows.take(some), choose_output(target), None)
    y, own = y[some], np.concatenate(list(batches))[:, 0]
    gap = abs(own.mean() - y.mean())
    if not (gap > 0.1 * abs(y.mean()) and own.var() > 0):
        return
    with np.errstate(all="ignore"):
        scales = {f.__name__: f(y) for f in _TRANSFORMS if np.isfinite(f(y)).all()}
    misses = {name: abs(np.mean(values - own)) for name, values in scales.items()}
    # Rounded, so that log goes before log1p where they are alike.
    for name in sorted(misses, key=lambda name: round(misses[name] / own.std(), 1)):
        slope = np.cov(own, scales[name], ddof=0)[0, 1] / own.var()
        if misses[name] < 0.15 * gap and slope > 0.4:
            raise InputError(
                f"The model's predictions average {own.mean():.3g} and {target.name!r} averages "
                f"{y.mean():.3g}: it seems to predict {name}({target.name}), or to leave "
                "out an offset. Add the values that it predicts as a column, and name that with ",
                Option("target"),
                ".",
                column=target.name,
            )


def require_dense_training(rows: Rows, read: Callable[[], Ensemble], fix: str | Option) -> None:
    """Refuse an xgboost model that was trained on a sparse matrix, whose zeros were missing.

    It does not record that. But it then splits a dummy just beyond its values, to part 1 from
    missing, and never between 0 and 1; so on a table the dummy has no effect.
    """
    dummies = [
        j
        for j, (column, values) in enumerate(zip(rows.schema, rows.columns, strict=True))
        if column.kind != "factor" and ((values == 0) | (values == 1)).all() and not values.all()
    ]
    try:
        trees = read() if dummies else None
    except NoTreesError:
        return
    for j in dummies:
        assert trees is not None
        cuts = trees.threshold[trees.feature == j]
        if len(cuts) and (((cuts > 2) & (cuts < 2.0001)) | ((cuts < -1e-7) & (cuts > -1e-4))).all():
            name = rows.schema[j].name
            raise ModelError(
                f"This xgboost model never saw a 0 in {name!r}, only missing values, as when it is "
                "trained on a sparse matrix. On a table it would predict otherwise. Make the rows "
                "sparse in a function of your own, given to ",
                fix,
                ".",
                column=name,
            )

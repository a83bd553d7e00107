"""Refitting any model on resampled rows, once it is clear that this gives the same model."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.errors import ModelError, Option, Phrase
from rangerpdp.models.capabilities import Refit
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output

#: Takes rows, their case weights and a seed. It has to survive pickling.
Train = Callable[[pd.DataFrame, Floats | None, int], Model]

_TRIALS, _ROWS = 3, 2_000
#: How much further from its refits a model may lie than they lie from each other.
_LEEWAY = 2.0


def plan_refits(
    model: Model,
    train: Train,
    *,
    known_to_match: bool,
    weights: Floats | None = None,
    n_grown: int | None = None,
    n_trees: int | None = None,
    as_levels: Collection[str] = (),
) -> Refit:
    """Refits on the first `n_grown` of the model's reference rows.

    Unless those rows and `train` are `known_to_match` the original fit, that is tested first.
    The numeric features in `as_levels` have to keep all their values, as factors do.
    """
    frame, rows = model.reference(None)
    frame, strata = frame.copy(), []
    if model.target.classes and (model.target.name in frame or not known_to_match):
        strata.append(model.observed(frame))
    elif model.target.times:
        strata.append(model.observed(frame)[:, 1])  # events and censored rows
    for column, values in zip(rows.schema, rows.columns, strict=True):
        few = column.discrete or column.name in as_levels
        strata.append(values if few else np.isnan(values) + 0.0)
    grown = slice(n_grown)
    fit = partial(_fit_rows, train, frame.iloc[grown], None if weights is None else weights[grown])
    plan = Refit(len(frame.iloc[grown]), fit, tuple(labels[grown] for labels in strata))
    if not known_to_match and ("refits match", n_trees) not in model.confirmed:
        _require_same_model(model, plan, n_trees)
        model.confirmed.add(("refits match", n_trees))
    return plan


def _fit_rows(
    train: Train, frame: pd.DataFrame, weights: Floats | None, rows: Ints, seed: int
) -> Model:
    chosen = frame.iloc[rows].reset_index(drop=True)
    return train(chosen, None if weights is None else weights[rows], seed)


def _require_same_model(model: Model, plan: Refit, n_trees: int | None) -> None:
    """Refits on all the rows differ from each other by chance alone. The model itself has to
    look like one more of them, or something went into it that a refit lacks."""
    frame = model.reference(None)[0]
    frame = frame.iloc[:: 1 + len(frame) // _ROWS]
    times = choose_output(model.target).labels if model.target.times else None

    def predictions(fitted: Model) -> Floats:
        table = pd.DataFrame(fitted.predict(frame, n_trees=n_trees, times=times))
        return table.sort_index(axis=1, key=lambda labels: labels.astype(str)).to_numpy(float)

    # In another order, so that a seed among the settings cannot make the refits all alike.
    random = np.random.default_rng(0)
    again = [
        predictions(plan.fit(random.permutation(plan.n_rows), 1009 * k + 1013))
        for k in range(_TRIALS)
    ]
    own = predictions(model)
    if own.shape == again[0].shape:
        gap = np.mean([np.sqrt(np.mean((own - other) ** 2)) for other in again])
        noise = np.mean([np.sqrt(np.mean((a - b) ** 2)) for a, b in combinations(again, 2)])
        if gap <= _LEEWAY * noise + 0.01 * own.std(axis=0).max() + 1e-6 * np.abs(own).max():
            return
    raise not_the_training_rows(
        "a refit on them predicts differently. They are other rows, or the model had case "
        "weights or settings that it does not record, or was changed after its fit"
    )


def not_the_training_rows(reason: str) -> ModelError:
    """The error for a band that would describe another model."""
    return ModelError(
        Option("bootstrap"),
        f" refits the model on its reference rows, but {reason}. Give the model its training rows",
        Phrase(" on loading it, or fit it here with fit_ranger, fit_gbm or fit_r.", "."),
    )

"""Refitting any model on resampled rows, once it is clear that this gives the same model."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints, read_weights
from rangerpdp.data.rows import Rows
from rangerpdp.errors import (
    ON_LOADING,
    ModelError,
    Option,
    Phrase,
    RangerPDPError,
    RWarning,
    silenced,
)
from rangerpdp.models.capabilities import Refit
from rangerpdp.models.exposure import exposure_of, log_exposure, response_holds_rates
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output


@dataclass(frozen=True)
class Draw:
    """The rows for one fit, and all that goes with each of them."""

    frame: pd.DataFrame
    #: Among the training rows.
    positions: Ints
    weights: Floats | None = None
    #: A booster's margin.
    margin: Floats | None = None
    seed: int = 0

    def take(self, rows: Ints | slice, seed: int) -> Draw:
        """Some of the rows, with repeats if `rows` has them."""
        weights, margin = (None if v is None else v[rows] for v in (self.weights, self.margin))
        frame = self.frame.iloc[rows].reset_index(drop=True)
        return Draw(frame, self.positions[rows], weights, margin, seed)


#: It has to survive pickling.
Train = Callable[[Draw], Model]

#: So many trial refits settle most cases, and so many more the rest.
_TRIALS, _MORE_TRIALS = 3, 5
_ROWS = 1_000
#: By what share a model may lie further from its refits than they lie from each other: on its own
#: rows, and on shuffled ones.
_LEEWAYS = (1.0, 0.25)
#: On wrapping a model. The effects have `weights` of their own, for the mean over rows.
_WEIGHTS = Option("case_weights")


def plan_refits(
    model: Model,
    train: Train,
    *,
    weights: Any = None,
    known_to_match: bool = False,
    takes_margin: bool = False,
    frame: pd.DataFrame | None = None,
    n_grown: int | None = None,
    n_trees: int | None = None,
    as_levels: Collection[str] = (),
) -> Refit:
    """Refits on the first `n_grown` of the training rows: `frame`, or the model's reference rows.

    Unless those rows and `train` are `known_to_match` the original fit, that is tested first.
    The numeric features in `as_levels` have to keep all their values, as factors do.
    """
    if frame is None and not model.has_rows:
        raise not_the_training_rows("it has none")
    frame, rows = model.table_and_rows(frame)
    strata = []
    labelled = model.target.classes and model.target.named and model.target.name in frame
    if labelled or model.target.times or not known_to_match:
        response = model.observed(frame)
        if model.target.classes or model.target.times:  # classes, or events and censored rows
            strata.append(response[:, 1] if model.target.times else response)
    for column, values in zip(rows.schema, rows.columns, strict=True):
        few = column.discrete or column.name in as_levels
        strata.append(values if few else np.isnan(values) + 0.0)
    grown = slice(n_grown)
    stated = None if weights is None else read_weights(weights, frame)
    ways = [Draw(frame, np.arange(len(frame)), stated)]
    if not known_to_match:
        ways = _ways_to_fit(model, ways[0], takes_margin)
    plans = [
        Refit(
            frame if n_grown is None else frame.iloc[grown],
            partial(_fit_rows, train, way.take(grown, 0)),
            tuple(labels[grown] for labels in strata),
        )
        for way in ways
    ]
    if known_to_match:
        return plans[0]
    key = ("refits", n_trees, model.rate_of, rows.digest)
    return plans[model.memory.once(key, partial(_first_to_match, model, rows, plans, n_trees))]


def _fit_rows(train: Train, whole: Draw, rows: Ints, seed: int) -> Model:
    return train(whole.take(rows, seed))


def _ways_to_fit(model: Model, plain: Draw, takes_margin: bool) -> list[Draw]:
    """How the model may have been fitted, the likeliest way first."""
    name, frame, target = model.rate_of, plain.frame, model.target
    if name is None and model.start.margin:
        problem = " refits the model with its margin. Name the column whose logarithm that is with "
        raise ModelError(Option("bootstrap"), problem, Option("exposure"), ".")
    if name is None:
        return [plain]
    exposure, counts, rates = exposure_of(frame, name), frame, frame
    if target.name in frame and response_holds_rates(model):
        counts = frame.assign(**{target.name: model.observed(frame) * exposure})
    elif target.name in frame:
        per_unit = model.observed(frame) / np.where(exposure > 0, exposure, 1)
        rates = frame.assign(**{target.name: per_unit})
    with_margin = replace(plain, frame=counts, margin=log_exposure(frame, name))
    if model.start.margin:
        return [with_margin]
    ways = [replace(plain, frame=rates)]
    if plain.weights is None:
        ways.insert(0, replace(plain, frame=rates, weights=exposure))
    return ways + [with_margin] * takes_margin


def _first_to_match(model: Model, rows: Rows, plans: list[Refit], n_trees: int | None) -> int:
    trial = _Trial(model, rows, n_trees)
    for position, plan in enumerate(plans):
        try:
            with silenced(RWarning):  # the first fit has given them
                if trial.is_passed_by(plan):
                    return position
        except RangerPDPError:
            if len(plans) == 1:
                raise
    raise not_the_training_rows(
        "a refit on them predicts differently. They are other rows, or the model had settings "
        "that it does not record, or was changed after its fit. If it had case weights, state "
        "them with ",
        _WEIGHTS,
        ON_LOADING,
    )


class _Trial:
    """Refits on all the rows differ from each other by chance alone. The model itself has to look
    like one more of them, or something went into it that a refit lacks.

    A model that interpolates agrees with any refit on the rows that both have seen. So they are
    also compared on rows whose columns are shuffled.
    """

    def __init__(self, model: Model, rows: Rows, n_trees: int | None) -> None:
        self._random, self._n_trees = np.random.default_rng(0), n_trees
        self._times = choose_output(model.target).labels if model.target.times else None
        assert rows.origin is not None
        own = rows.origin.frame[model.features].iloc[:: 1 + len(rows) // _ROWS]
        again = np.resize(np.arange(len(own)), max(len(own), _ROWS // 2))
        shuffled = {name: own[name].iloc[self._random.permutation(again)].array for name in own}
        mixed = pd.DataFrame({n: pd.Series(v, dtype=own[n].dtype) for n, v in shuffled.items()})
        self._frame, self._n_own = pd.concat([own, mixed], ignore_index=True), len(own)
        self._frame.attrs = own.attrs
        try:
            self._own = self._predictions(model)
        except RangerPDPError:  # it knows only some combinations, as with nested random effects
            self._frame = own
            self._own = self._predictions(model)

    def _predictions(self, fitted: Model) -> Floats:
        table = fitted.predict(self._frame, n_trees=self._n_trees, times=self._times)
        table = pd.DataFrame(table).sort_index(axis=1, key=lambda labels: labels.astype(str))
        return np.asarray(np.nan_to_num(table.to_numpy(float)))

    def is_passed_by(self, plan: Refit) -> bool:
        again: list[Floats] = []
        for count in (_TRIALS, _MORE_TRIALS):
            # The first has the rows' own order, on which folds depend. The others have another, so
            # that a seed among the settings cannot make the refits all alike.
            for k in range(len(again), len(again) + count):
                order = self._random.permutation(plan.n_rows) if k else np.arange(plan.n_rows)
                again.append(self._predictions(plan.fit(order, 1009 * k + 1013)))
            if any(other.shape != self._own.shape for other in again):
                return False
            every = np.array([self._own, *again])
            parts = zip(np.split(every, [self._n_own], axis=1), _LEEWAYS, strict=True)
            final = count == _MORE_TRIALS
            verdicts = [_verdict(part, leeway, final=final) for part, leeway in parts if part.size]
            if False in verdicts or None not in verdicts:
                return all(verdicts)
        return False


def _verdict(predictions: Floats, leeway: float, *, final: bool) -> bool | None:
    """Whether the first of some models is like the others. None if more refits are needed."""
    distances = np.sqrt(((predictions[:, None] - predictions) ** 2).mean(axis=(2, 3)))
    gaps = distances[0, 1:]
    # For each refit, its mean distance from the other refits.
    apart = distances[1:, 1:].sum(axis=1) / (len(gaps) - 1)
    own = predictions[0]
    rounding = 0.01 * own.std(axis=0).max() + 1e-6 * np.abs(own).max()
    if gaps.min() <= rounding or gaps.mean() <= (1 + leeway / 2) * apart.mean() + rounding:
        return True
    if final:
        # A model of few trees or few weights can be far from its like by chance.
        leeway = np.clip(10 * apart.std(ddof=1) / (apart.mean() or 1), leeway, 2)
        return bool(gaps.mean() <= (1 + leeway) * apart.mean() + rounding)
    return False if gaps.mean() > 10 * (apart.mean() + rounding) else None


def not_the_training_rows(*reason: str | Option | Phrase) -> ModelError:
    """The error for a band that would describe another model."""
    return ModelError(
        *(Option("bootstrap"), " refits the model on its reference rows, but ", *reason),
        ". Give the model its training rows",
        Phrase(
            " on loading it, or fit it here with fit_ranger, fit_gbm or fit_r.",
            ".",
            " as DATA, or leave out --bootstrap.",
        ),
    )


def lost_weights() -> ModelError:
    """The error for a fit that is known to have had case weights, which it did not keep."""
    return ModelError(
        "This model cannot be refitted: it does not record its case weights. State them with ",
        *(_WEIGHTS, ON_LOADING, "."),
    )


def no_settings(description: str) -> ModelError:
    """The error for a booster whose fit cannot be repeated."""
    return ModelError(
        f"This {description} cannot be refitted: it does not keep all that went into its fit, "
        "such as an objective function or the groups of a ranking."
    )

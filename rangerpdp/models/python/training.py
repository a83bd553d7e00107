"""Fitting a Python estimator again with the settings that it ended up with."""

from __future__ import annotations

from functools import partial
from typing import Any

from rangerpdp.data.frames import Floats
from rangerpdp.errors import ModelError, Option
from rangerpdp.models.python.libraries import class_name, library_of
from rangerpdp.models.python.libraries.base import Trainer, TreeLibrary
from rangerpdp.models.python.pipelines import SEARCHES

_SEEDS = ("random_state", "random_seed", "seed")


def trainer_of(estimator: Any, library: TreeLibrary | None, n_trees: int | None) -> Trainer:
    """`library` is that of the final estimator, as the model reads it."""
    if not hasattr(estimator, "get_params"):
        assert library is not None
        return library.trainer(n_trees)
    parts = [estimator, *estimator.get_params().values()]
    if any(class_name(part) == "sklearn.FrozenEstimator" for part in parts) or any(
        name.rpartition("__")[2] == "cv" and isinstance(value, str) and value == "prefit"
        for name, value in estimator.get_params().items()
    ):
        raise ModelError(
            Option("bootstrap"),
            " refits the whole model, and a part of this one is frozen or prefit. Wrap an "
            "estimator that fits all its parts, or use from_function with refit=.",
        )
    return partial(
        _fit, _unfitted(estimator, library, n_trees), library.margin_argument if library else None
    )


def _unfitted(estimator: Any, library: TreeLibrary | None, n_trees: int | None) -> Any:
    """A clone in which each search has its best settings, and each booster its number of rounds.

    A resample repeats rows, so it could choose neither by validation.
    """
    name = class_name(estimator)
    if name in SEARCHES:
        return _unfitted(estimator.best_estimator_, library, n_trees)
    blank = _clone(estimator)
    if name == "sklearn.Pipeline":
        label, last = estimator.steps[-1]
        blank.steps[-1] = label, _unfitted(last, library, n_trees)
    elif name == "sklearn.TransformedTargetRegressor":
        blank.regressor = _unfitted(estimator.regressor_, None, None)
    elif library := library or library_of(estimator):
        settings = blank.get_params(deep=False) | library.refit_settings(n_trees or library.rounds)
        blank = type(blank)(**settings)
    return blank


def _clone(estimator: Any) -> Any:
    """scikit-learn's `clone`, which refuses CatBoost once that has a list among its settings."""
    from sklearn.base import clone

    if class_name(estimator) == "sklearn.Pipeline":
        steps = [
            (k, step if isinstance(step, str | None) else _clone(step))
            for k, step in estimator.steps
        ]
        return type(estimator)(**estimator.get_params(deep=False) | {"steps": steps})
    if class_name(estimator).startswith("catboost."):
        return type(estimator)(**estimator.get_params())
    return clone(estimator)


def _fit(
    template: Any,
    margin_argument: str | None,
    table: Any,
    response: Any,
    *,
    seed: int,
    weights: Floats | None,
    margin: Floats | None,
) -> Any:
    from sklearn import config_context

    estimator = _clone(template)
    fixed = {"n_jobs": 1, **dict.fromkeys(_SEEDS, seed)}
    short = {name: name.rpartition("__")[2] for name in estimator.get_params()}
    estimator.set_params(**{name: fixed[own] for name, own in short.items() if own in fixed})
    given = {"sample_weight": weights, margin_argument: margin}
    by_row = {f"{_path(estimator)}{name}": v for name, v in given.items() if v is not None}
    with config_context(enable_metadata_routing=False):
        return estimator.fit(table, response, **by_row)


def _path(estimator: Any) -> str:
    """What goes before an argument of `fit`, for it to reach the final estimator."""
    if class_name(estimator) == "sklearn.TransformedTargetRegressor":
        return _path(estimator.regressor)
    if class_name(estimator) != "sklearn.Pipeline":
        return ""
    label, last = estimator.steps[-1]
    return f"{label}__{_path(last)}"

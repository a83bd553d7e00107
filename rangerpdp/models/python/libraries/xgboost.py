"""xgboost's boosters and estimators."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, listing
from rangerpdp.models.evidence.margins import has_own_objective, xgboost_start
from rangerpdp.models.evidence.markers import find_marker
from rangerpdp.models.model import Start
from rangerpdp.models.objectives import objective_of
from rangerpdp.models.python.libraries.base import Trainer, TreeLibrary
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.readers import xgboost


class Xgboost(TreeLibrary):
    """A booster, or its scikit-learn estimator."""

    margin_argument = "base_margin"

    def __init__(self, model: Any) -> None:
        self.model, self._wrapped = model, hasattr(model, "get_booster")
        self._booster = booster = model.get_booster() if self._wrapped else model
        self._settings = settings = json.loads(booster.save_config())["learner"]
        stated, self._linear = (
            settings["objective"],
            settings["gradient_booster"]["name"] == "gblinear",
        )
        alphas = (
            stated.get("quantile_loss_param", {}).get("quantile_alpha", "").strip("[]()").split(",")
        )
        own = self._wrapped and callable(model.objective) and not hasattr(model, "classes_")
        own |= not self._linear and has_own_objective(settings, lambda: self._first)
        name = None if own else stated["name"]
        if self._wrapped and name in ("reg:logistic", "binary:logistic"):  # its class decides
            name = "binary:logistic" if hasattr(model, "classes_") else "reg:logistic"
        self.objective = objective_of("xgboost", name, float(alphas[0] or 0))
        sizes = settings["learner_model_param"]
        self._width = max(int(sizes["num_class"]), int(sizes.get("num_target", 1)), len(alphas))
        if not self._linear:
            self.max_rounds = self.rounds = booster.num_boosted_rounds()
        # The estimators stop at the best round, and Booster.predict does not.
        if (best := booster.attr("best_iteration")) and (
            self._wrapped or booster.attr("scikit_learn")
        ):
            self.rounds = int(best) + 1

    @property
    def width(self) -> int:
        return self._width

    @property
    def reweights_classes(self) -> bool:
        loss = self._settings["objective"].get("reg_loss_param", {})
        return float(loss.get("scale_pos_weight", 1)) != 1

    @cached_property
    def _first(self) -> xgboost.FirstRounds:
        count = min(xgboost.FIRST_ROUNDS, self._booster.num_boosted_rounds())
        return xgboost.read_first_rounds(bytes(self._booster[:count].save_raw("json")).decode())

    def start(self) -> Start:
        return Start() if self._linear else xgboost_start(self._first)

    def inputs(self) -> tuple[list[str] | None, int]:
        return self._booster.feature_names, self._booster.num_features()

    def categories(self, names: list[str], text: dict[str, list[Any]]) -> dict[str, list[Any]]:
        kinds = self._booster.feature_types or ()
        stored = xgboost.stored_levels(self._text()) if "c" in kinds else {}
        if unknown := [name for j, name in enumerate(names) if name in text and j not in stored]:
            raise ModelError(
                f"This xgboost model stored no labels for {listing(unknown)}. Pass the numbers "
                "that it was trained on, or refit on pandas categories with xgboost 3.1 or later."
            )
        return {names[j]: _whole(names[j], own, text.get(names[j])) for j, own in stored.items()}

    def find_marker(self, rows: Rows, table_of: Callable[[Rows], Any]) -> float | None:
        if self._linear or self._missing is not None:
            return None

        def leaves(some: Rows) -> Any:
            rounds = (0, min(xgboost.FIRST_ROUNDS, self.max_rounds or 0))
            matrix = _matrix(table_of(some))
            return self._booster.predict(matrix, pred_leaf=True, iteration_range=rounds)

        whole = partial(self.read, None, sparse=False)
        # An estimator that was fitted in Python has its `missing`. One from a file has lost it.
        fitted_here = self._wrapped and bool(self._settings.get("metrics"))
        return find_marker(rows, self._first.trees, whole, leaves, only_zero=fitted_here)

    def _text(self) -> str:
        return bytes(self._booster.save_raw("json")).decode()

    def scores(self, table: Any, rounds: int | None) -> Any:
        options: dict[str, Any] = {"output_margin": True, "iteration_range": (0, rounds or 0)}
        if self._wrapped and self.marker is None and not self.omits_margin:
            return self.model.predict(table, **options)
        zeros = np.zeros((table.shape[0], self.width)) if self.omits_margin else None
        return self._booster.predict(_matrix(table, self._missing, base_margin=zeros), **options)

    def predictions(self, table: Any) -> Any:
        if self._wrapped and self.objective and not self.objective.link.signed:
            return super().predictions(table)
        matrix = _matrix(table, getattr(self.model, "missing", None))
        return self._booster.predict(matrix, iteration_range=(0, self.rounds or 0))

    @property
    def _missing(self) -> float | None:
        value = getattr(self.model, "missing", None)
        return self.marker if value is None or np.isnan(value) else float(value)

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        trees = xgboost.read(xgboost.XgboostModel(self._text(), rounds, self._missing, sparse))
        return replace(trees, base=np.zeros_like(trees.base)) if self.omits_margin else trees

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        stopping = import_module("xgboost").callback.EarlyStopping
        callbacks = [c for c in self.model.callbacks or () if not isinstance(c, stopping)]
        settings: dict[str, Any] = {"early_stopping_rounds": None, "callbacks": callbacks or None}
        settings |= {} if self.marker is None else {"missing": self.marker}
        # In a random forest, n_estimators counts the trees of its one round.
        is_forest = type(self.model).__name__.startswith("XGBRF")
        return settings if self._linear or is_forest else settings | {"n_estimators": rounds}

    def trainer(self, rounds: int | None) -> Trainer:
        if self._linear:
            return super().trainer(rounds)
        return partial(_train, xgboost.refit_parameters(self._settings), rounds, self.marker)


def _matrix(table: Any, missing: float | None = None, **columns: Any) -> Any:
    missing = np.nan if missing is None else missing
    return import_module("xgboost").DMatrix(
        table, enable_categorical=True, missing=missing, **columns
    )


def _train(
    parameters: dict[str, Any],
    rounds: int | None,
    missing: float | None,
    table: Any,
    response: Floats,
    *,
    seed: int,
    weights: Floats | None,
    margin: Floats | None,
) -> Any:
    rows = _matrix(table, missing, label=response, weight=weights, base_margin=margin)
    return import_module("xgboost").train({**parameters, "seed": seed}, rows, rounds)


def _whole(name: str, stored: list[Any], given: list[Any] | None) -> list[Any]:
    """Up to 3.2, xgboost cuts its labels' bytes by their counts of letters, which garbles any
    that are not ASCII. The data's categories serve if they garble to the same."""
    if given and all(isinstance(level, str) for level in given):
        letters, ends = "".join(given).encode(), accumulate(map(len, given), initial=0)
        if stored == [letters[a:b].decode(errors="replace") for a, b in pairwise(ends)]:
            return given
    if any("\N{REPLACEMENT CHARACTER}" in str(level) for level in stored):
        raise InputError(
            f"xgboost garbled the labels of {name!r}, which are not ASCII. Give ",
            Option("data"),
            " that column with all its categories in training order, or upgrade and refit.",
            column=name,
        )
    return stored

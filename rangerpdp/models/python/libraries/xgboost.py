"""xgboost's boosters and estimators."""

from __future__ import annotations

import json
from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, listing
from rangerpdp.models.checks import require_dense_training
from rangerpdp.models.objectives import objective_of
from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.readers import xgboost


class Xgboost(TreeLibrary):
    """A booster, or its scikit-learn estimator."""

    def __init__(self, model: Any) -> None:
        self.model, self._wrapped = model, hasattr(model, "get_booster")
        self._booster = booster = model.get_booster() if self._wrapped else model
        settings = json.loads(booster.save_config())["learner"]
        stated, self._linear = (
            settings["objective"],
            settings["gradient_booster"]["name"] == "gblinear",
        )
        alphas = (
            stated.get("quantile_loss_param", {}).get("quantile_alpha", "").strip("[]()").split(",")
        )
        own = self._wrapped and callable(model.objective) and not hasattr(model, "classes_")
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

    def fingerprint(self) -> int:
        return hash(bytes(self._booster.save_raw()))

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

    def check(self, rows: Rows) -> None:
        if self._missing != 0:
            require_dense_training(rows, lambda: self.read(None, sparse=False), "from_function")

    def _text(self) -> str:
        return bytes(self._booster.save_raw("json")).decode()

    def _predict(self, table: Any, rounds: int | None, *, margin: bool) -> Any:
        options = {"output_margin": margin, "iteration_range": (0, rounds or 0)}
        if not self._wrapped:
            table = import_module("xgboost").DMatrix(table, enable_categorical=True)
        return self.model.predict(table, **options)

    def scores(self, table: Any, rounds: int | None) -> Any:
        return self._predict(table, rounds, margin=True)

    def predictions(self, table: Any) -> Any:
        if self._wrapped and self.objective and not self.objective.link.signed:
            return super().predictions(table)
        matrix = import_module("xgboost").DMatrix(
            table, enable_categorical=True, missing=getattr(self.model, "missing", np.nan)
        )
        return self._booster.predict(matrix, iteration_range=(0, self.rounds or 0))

    @property
    def _missing(self) -> float | None:
        value = getattr(self.model, "missing", None)
        return None if value is None or np.isnan(value) else float(value)

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        return xgboost.read(xgboost.XgboostModel(self._text(), rounds, self._missing, sparse))

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        return (
            {"n_estimators": rounds, "early_stopping_rounds": None}
            if self.model.early_stopping_rounds
            else {}
        )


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

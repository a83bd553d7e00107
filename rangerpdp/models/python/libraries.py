"""The Python libraries whose trees can be read: for each, how to ask it and what to read.

None of them is imported here. They are told by the names of their classes.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError, listing
from rangerpdp.models import links
from rangerpdp.models.capabilities import StoredImportance, gain_importance
from rangerpdp.models.checks import require_dense_training
from rangerpdp.models.objectives import Objective, lightgbm_objective, objective_of
from rangerpdp.trees.ensemble import Ensemble, NoTreesError
from rangerpdp.trees.readers import lightgbm, sklearn, xgboost


def class_name(thing: Any) -> str:
    """Such as "sklearn.Pipeline". A subclass from elsewhere has another name, as it may predict
    in another way."""
    return f"{type(thing).__module__.partition('.')[0]}.{type(thing).__name__}"


def as_matrix(table: Any) -> Floats:
    """Any table as dense doubles, with categories as their codes."""
    if hasattr(table, "toarray"):
        table = table.toarray()
    if isinstance(table, pd.DataFrame):
        coded = {
            c: table[c].cat.codes.where(table[c].notna())
            for c in table.select_dtypes("category").columns
        }
        return (table.assign(**coded) if coded else table).to_numpy(np.float64, na_value=np.nan)
    return np.asarray(table, dtype=np.float64)


class TreeLibrary(ABC):
    """One fitted model of trees. `table` is always what its own `predict` would be given."""

    #: What its scores are; None for class probabilities.
    objective: Objective | None
    #: Its boosting rounds, and those that `predict` uses, if it can stop earlier.
    max_rounds: int | None = None
    rounds: int | None = None
    #: Every model of the library takes missing values.
    takes_missing = True
    #: It has an out-of-bag score if it was asked for one.
    bagged = False

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def scores(self, table: Any, rounds: int | None) -> Any:
        """What the trees add up to, from the library itself."""

    @abstractmethod
    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        """The trees, on the columns that `columns` gives."""

    @property
    def width(self) -> int:
        """How many scores a row has."""
        count = len(getattr(self.model, "classes_", ()))
        return count if count > 2 else 1

    @property
    def has_link(self) -> bool:
        """Whether `scores` differ from `predictions` by a link that was read off the objective."""
        return True

    def fingerprint(self) -> int:
        """Changes with the trees, for a library that can change them in place."""
        return 0

    def columns(self, table: Any) -> Floats:
        return as_matrix(table)

    def inputs(self) -> tuple[list[str] | None, int]:
        """The names of its columns, if it stored any, and their number."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else list(names), self.model.n_features_in_

    def categories(self, names: list[str], text: list[str]) -> dict[str, list[Any]]:
        """The levels that it stored, by column. The columns in `text` hold text or categories."""
        return {}

    def predictions(self, table: Any) -> Any:
        """What its own `predict` gives, or `predict_proba`."""
        return getattr(self.model, "predict_proba", self.model.predict)(table)

    def check(self, rows: Rows) -> None:
        """Refuse rows, given to it directly, that are not in the form of its training rows."""
        return

    def importance(self, rounds: int | None) -> dict[str, StoredImportance]:
        """By the columns that `columns` gives."""
        return gain_importance(self.read(rounds, sparse=False))

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        """Parameters to set on a clone, for a refit that has no rows to stop early on."""
        return {}


class _Sklearn(TreeLibrary):
    takes_missing = False

    @property
    def has_link(self) -> bool:
        return False  # it is not read off a file, and its few losses are known

    def columns(self, table: Any) -> Floats:
        # It codes categories itself, and histogram boosting moves them to the front.
        if getattr(self.model, "_preprocessor", None) is not None:
            return as_matrix(self.model._preprocess_X(table, reset=False))
        # Otherwise it takes a category as the number that labels it.
        return as_matrix(table.astype(np.float64) if isinstance(table, pd.DataFrame) else table)

    def categories(self, names: list[str], text: list[str]) -> dict[str, list[Any]]:
        if (preprocessor := getattr(self.model, "_preprocessor", None)) is None:
            return {}
        _, encoder, chosen = preprocessor.transformers_[0]
        columns = np.array(names)[chosen].tolist()
        return {name: own.tolist() for name, own in zip(columns, encoder.categories_, strict=True)}

    def importance(self, rounds: int | None) -> dict[str, StoredImportance]:
        caption = "Share of the total decrease in node impurity, from scikit-learn."
        values = pd.DataFrame(self.model.feature_importances_)
        return {"impurity": StoredImportance("Impurity importance", caption, values)}


class SklearnForest(_Sklearn):
    """A tree, a random forest or extra trees."""

    bagged = True

    def __init__(self, model: Any) -> None:
        self.model = model
        median = model.criterion == "absolute_error"
        mean = objective_of("sklearn", "absolute_error" if median else "squared_error")
        self.objective = None if hasattr(model, "classes_") else mean

    def scores(self, table: Any, rounds: int | None) -> Any:
        return self.predictions(table)

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        trees = [each.tree_ for each in getattr(self.model, "estimators_", [self.model])]
        return sklearn.read(sklearn.SklearnTrees(trees, shares=self.objective is None))


class SklearnBoosting(_Sklearn):
    """Gradient boosting."""

    def __init__(self, model: Any) -> None:
        self.model, loss = model, model.loss if isinstance(model.loss, str) else None
        if hasattr(model, "classes_"):
            loss = f"{'binary' if len(model.classes_) == 2 else 'multiclass'} {loss}"
        self.objective = objective_of(
            "sklearn", loss, getattr(model, "quantile", getattr(model, "alpha", None))
        )

    def scores(self, table: Any, rounds: int | None) -> Any:
        if hasattr(self.model, "classes_"):
            return self.model.decision_function(table)
        predictions = self.model.predict(table)
        return (
            np.log(predictions)
            if self.objective and self.objective.link is links.LOG
            else predictions
        )

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        model = self.model
        if model.init not in (None, "zero"):
            raise NoTreesError("it starts from another estimator's predictions")
        base = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
        trees = [each.tree_ for each in model.estimators_.ravel()]
        return sklearn.read(sklearn.SklearnTrees(trees, base, model.learning_rate))

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        return {"n_estimators": self.model.n_estimators_, "n_iter_no_change": None}


class SklearnHistogram(SklearnBoosting):
    """Histogram gradient boosting."""

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        model = self.model
        predictors = [each for one_round in model._predictors for each in one_round]
        base = np.ravel(model._baseline_prediction).astype(np.float64)
        return sklearn.read_histogram(
            sklearn.HistogramTrees(predictors, model.n_features_in_, base)
        )

    def importance(self, rounds: int | None) -> dict[str, StoredImportance]:
        return gain_importance(self.read(rounds, sparse=False))

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        return {"max_iter": self.model.n_iter_, "early_stopping": False}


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
        self.objective = objective_of(
            "xgboost", None if own else stated["name"], float(alphas[0] or 0)
        )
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

    def categories(self, names: list[str], text: list[str]) -> dict[str, list[Any]]:
        kinds = self._booster.feature_types or ()
        stored = xgboost.stored_levels(self._text()) if "c" in kinds else {}
        if unknown := [name for j, name in enumerate(names) if name in text and j not in stored]:
            raise ModelError(
                f"This xgboost model stored no labels for {listing(unknown)}. Pass the numbers "
                "that it was trained on, or refit on pandas categories with xgboost 3.1 or later."
            )
        return {names[j]: levels for j, levels in stored.items()}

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


class Lightgbm(TreeLibrary):
    """A booster, or its scikit-learn estimator."""

    def __init__(self, model: Any) -> None:
        self.model, self._booster = model, getattr(model, "booster_", model)
        text = self._booster.model_to_string(num_iteration=1)
        self.objective, self._averaged = (
            lightgbm_objective(text),
            "average_output" in lightgbm.header_of(text),
        )
        self.max_rounds = self._booster.current_iteration()
        self.rounds = (
            min(self._booster.best_iteration, self.max_rounds)
            if self._booster.best_iteration > 0
            else self.max_rounds
        )

    @property
    def width(self) -> int:
        return int(self._booster.num_model_per_iteration())

    def fingerprint(self) -> int:
        return hash(self._booster.model_to_string(num_iteration=-1))

    def inputs(self) -> tuple[list[str] | None, int]:
        names = self._booster.feature_name()
        return None if names[0] == "Column_0" else names, len(names)

    def categories(self, names: list[str], text: list[str]) -> dict[str, list[Any]]:
        # It lists the categories of its categorical columns in order, without their names.
        stored = self._booster.pandas_categorical or []
        if len(stored) != len(text):
            raise ModelError(
                f"This LightGBM model was trained on {len(stored)} pandas categories, but the data "
                f"have {len(text)} columns of text or categories. Pass each in its training type."
            )
        return dict(zip(text, stored, strict=True))

    def scores(self, table: Any, rounds: int | None) -> Any:
        sums = self._booster.predict(table, raw_score=True, num_iteration=rounds)
        return sums / rounds if self._averaged else sums

    def predictions(self, table: Any) -> Any:
        return self._booster.predict(table)

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        return lightgbm.read(
            lightgbm.LightgbmModel(self._booster.model_to_string(num_iteration=rounds))
        )

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        stops = {
            name: None for name in self.model.get_params() if name.startswith("early_stopping")
        }
        # Columns of numbers that were named as categories in the call of fit.
        named = self._booster.params.get("categorical_column")
        kinds = (
            {"categorical_column": named} if named and not self._booster.pandas_categorical else {}
        )
        return {"n_estimators": rounds, **stops, **kinds}


def _both(*names: str) -> list[str]:
    return [name + role for name in names for role in ("Regressor", "Classifier")]


#: The registry: each library with the classes that it serves.
_LIBRARIES: dict[type[TreeLibrary], list[str]] = {
    SklearnForest: _both(
        *(f"sklearn.{name}" for name in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"))
    ),
    SklearnBoosting: _both("sklearn.GradientBoosting"),
    SklearnHistogram: _both("sklearn.HistGradientBoosting"),
    Xgboost: ["xgboost.Booster", "xgboost.XGBRanker", *_both("xgboost.XGB", "xgboost.XGBRF")],
    Lightgbm: ["lightgbm.Booster", "lightgbm.LGBMRanker", *_both("lightgbm.LGBM")],
}


def library_of(model: Any) -> TreeLibrary | None:
    """None if the model's trees, should it have any, cannot be read."""
    name = class_name(model)
    return next((library(model) for library, names in _LIBRARIES.items() if name in names), None)

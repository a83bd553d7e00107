"""scikit-learn's trees, forests and boosting."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.models import links
from rangerpdp.models.capabilities import StoredImportance, gain_importance
from rangerpdp.models.objectives import objective_of
from rangerpdp.models.python.libraries.base import TreeLibrary, as_matrix
from rangerpdp.trees.ensemble import Ensemble, NoTreesError
from rangerpdp.trees.readers import sklearn


class _Sklearn(TreeLibrary):
    takes_missing, plain = False, True
    precision: type = np.float32

    @staticmethod
    def lasting_trees(model: Any) -> Iterable[Any]:
        if hasattr(model, "tree_"):
            return [model.tree_]
        members = getattr(model, "estimators_", getattr(model, "_predictors", ()))
        return members.ravel() if isinstance(members, np.ndarray) else members

    def columns(self, table: Any) -> Floats:
        # It codes categories itself, and histogram boosting moves them to the front.
        if getattr(self.model, "_preprocessor", None) is not None:
            return as_matrix(self.model._preprocess_X(table, reset=False))
        # Otherwise it takes a category as the number that labels it, and a time in its own unit.
        if isinstance(table, pd.DataFrame) and all(dtype.kind == "M" for dtype in table.dtypes):
            return as_matrix(np.asarray(table, dtype=self.precision))
        return as_matrix(table.astype(np.float64) if isinstance(table, pd.DataFrame) else table)

    def categories(self, names: list[str], text: dict[str, list[Any]]) -> dict[str, list[Any]]:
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

    def training_mean(self) -> float | None:
        return float(getattr(self.model, "estimators_", [self.model])[0].tree_.value[0, 0, 0])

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

    def training_mean(self) -> float | None:
        constant = getattr(getattr(self.model, "init_", None), "constant_", None)
        return None if constant is None else float(constant.item())

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        model = self.model
        if model.init not in (None, "zero"):
            raise NoTreesError("it starts from another estimator's predictions")
        base = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
        trees = [each.tree_ for each in model.estimators_.ravel()]
        return sklearn.read(sklearn.SklearnTrees(trees, base, model.learning_rate))

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        # One that stopped early still sets rows aside, and has too much patience to stop.
        count = self.model.n_estimators_
        return {"n_estimators": count, "n_iter_no_change": self.model.n_iter_no_change and count}


class SklearnHistogram(SklearnBoosting):
    """Histogram gradient boosting."""

    precision = np.float64

    def training_mean(self) -> float | None:
        start = float(np.ravel(self.model._baseline_prediction)[0])
        return (
            float(np.exp(start)) if self.objective and self.objective.link is links.LOG else start
        )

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
        return {"max_iter": self.model.n_iter_, "n_iter_no_change": self.model.n_iter_ + 1}

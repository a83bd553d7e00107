"""The Python libraries of tree models: for each, how to ask it and what to read.

None of them is imported here. They are told by the names of their classes.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.models.python.libraries.catboost import Catboost
from rangerpdp.models.python.libraries.lightgbm import Lightgbm
from rangerpdp.models.python.libraries.sklearn import (
    SklearnBoosting,
    SklearnForest,
    SklearnHistogram,
)
from rangerpdp.models.python.libraries.xgboost import Xgboost


def class_name(thing: Any) -> str:
    """Such as "sklearn.Pipeline". A subclass from elsewhere has another name, as it may predict
    in another way."""
    return f"{type(thing).__module__.partition('.')[0]}.{type(thing).__name__}"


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
    Catboost: ["catboost.CatBoost", "catboost.CatBoostRanker", *_both("catboost.CatBoost")],
}
_BY_CLASS = {name: library for library, names in _LIBRARIES.items() for name in names}


def library_of(model: Any) -> TreeLibrary | None:
    """None for a model of any other library."""
    library = _BY_CLASS.get(class_name(model))
    return library(model) if library else None


def has_library(model: Any) -> bool:
    """Whether `library_of` has an answer."""
    return class_name(model) in _BY_CLASS


def trees_within(thing: Any) -> Iterable[Any]:
    """The fitted trees that an object holds, if no later fit can change them."""
    library = _BY_CLASS.get(class_name(thing))
    return library.lasting_trees(thing) if library else ()

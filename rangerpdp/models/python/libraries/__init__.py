"""The Python libraries whose trees can be read: for each, how to ask it and what to read.

None of them is imported here. They are told by the names of their classes.
"""

from __future__ import annotations

from typing import Any

from rangerpdp.models.python.libraries.base import TreeLibrary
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
}


def library_of(model: Any) -> TreeLibrary | None:
    """None if the model's trees, should it have any, cannot be read."""
    name = class_name(model)
    return next((library(model) for library, names in _LIBRARIES.items() if name in names), None)

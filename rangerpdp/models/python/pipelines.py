"""What scikit-learn's pipelines do to the features before the final estimator sees them."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.models.python.libraries import class_name

_SEARCHES = [
    f"sklearn.{kind}SearchCV" for kind in ("Grid", "Randomized", "HalvingGrid", "HalvingRandom")
]
#: Steps that keep each column in its place, as a monotone function of itself.
_MONOTONE = [
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
]
#: Steps that only choose columns, or flag missing ones.
_CHOOSING = [
    "MissingIndicator",
    "RFE",
    "RFECV",
    "SelectFromModel",
    "SelectKBest",
    "SelectPercentile",
    "VarianceThreshold",
]
_ENCODERS = ["OneHotEncoder", "OrdinalEncoder", "TargetEncoder"]
_FUNCTIONS = (
    None,
    np.log,
    np.log1p,
    np.log2,
    np.log10,
    np.sqrt,
    np.cbrt,
    np.exp,
    np.expm1,
    np.arcsinh,
    np.negative,
)


def unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """The transformers that an estimator applies in turn, and the estimator that then predicts."""
    name = class_name(estimator)
    if name in _SEARCHES and hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    if name == "sklearn.FrozenEstimator":
        return unwrap(estimator.estimator)
    if name != "sklearn.Pipeline":
        return [], estimator
    *steps, last = (
        step for _, step in estimator.steps if step is not None and not isinstance(step, str)
    )
    inner, final = unwrap(last)
    return [*steps, *inner], final


def snapshot(estimator: Any) -> Any:
    """A copy that stays as it is when the user fits theirs again. It shares the fitted arrays."""
    copied = copy.copy(estimator)
    if class_name(copied) == "sklearn.Pipeline":
        copied.steps = [(name, snapshot(step)) for name, step in copied.steps]
    else:
        for name, value in getattr(copied, "__dict__", {}).items():
            if isinstance(value, list) and name.endswith(
                ("estimators_", "_predictors")
            ):  # warm_start appends
                setattr(copied, name, list(value))
    return copied


@dataclass
class Preprocessing:
    """What can be told of some steps without running them."""

    #: The levels that encoders stored for raw features, and those of them that an imputer made.
    levels: dict[str, list[Any]] = field(default_factory=dict)
    filled: set[Any] = field(default_factory=set)
    #: Raw features that no step reads.
    dropped: set[str] = field(default_factory=set)
    #: Why a feature map cannot be sampled from the steps, if it cannot.
    refusal: str | None = None

    @classmethod
    def of(cls, steps: list[Any], names: list[str]) -> Preprocessing:
        """`names` are the raw features."""
        preprocessing = cls()
        preprocessing._follow_all(steps, list(names))
        if steps and class_name(steps[0]) == "sklearn.ColumnTransformer":
            read = (_chosen(steps[0], c) for _, step, c in steps[0].transformers_ if step != "drop")
            preprocessing.dropped = set(names) - {names[k] for chosen in read for k in chosen}
        return preprocessing

    def _follow_all(self, steps: list[Any], raw: list[str] | None) -> list[str] | None:
        for step in steps:
            raw = self._follow(step, raw)
        return raw

    def _follow(self, step: Any, raw: list[str] | None) -> list[str] | None:
        """`raw` names the step's columns while they still hold the raw values. Returns the same
        for what comes out."""
        library, _, name = class_name(step).partition(".")
        if step is None or isinstance(step, str):
            return raw
        if library != "sklearn":
            self.refusal = f"its pipeline has a {name}"
        elif name == "Pipeline":
            return self._follow_all([part for _, part in step.steps], raw)
        elif name == "ColumnTransformer":
            for _, part, columns in step.transformers_:
                if len(chosen := _chosen(step, columns)):
                    self._follow(part, raw and [raw[k] for k in chosen])
        elif name == "FeatureUnion":
            for _, part in step.transformer_list:
                self._follow(part, raw)
        elif name == "SimpleImputer" and pd.isna(step.missing_values):
            self.filled |= {
                value for value in step.statistics_.tolist() if step.strategy == "constant"
            }
            return raw if not step.add_indicator and not pd.isna(step.statistics_).any() else None
        elif name == "FunctionTransformer" and step.func in _FUNCTIONS:
            return raw if step.func is None else None
        elif name in _ENCODERS and raw:
            for feature, levels in zip(raw, step.categories_, strict=True):
                self.levels[feature] = levels.tolist()
        elif name in _ENCODERS:
            # Numbers as categories are a function that is defined at a few points only.
            if not all(
                isinstance(level, str) or pd.isna(level)
                for own in step.categories_
                for level in own
            ):
                self.refusal = "its pipeline encodes numbers as categories after other steps"
        elif name not in _MONOTONE + _CHOOSING and (name, getattr(step, "encode", None)) != (
            "KBinsDiscretizer",
            "ordinal",
        ):
            self.refusal = f"its pipeline has a {name}"
        return None


def _chosen(transformer: Any, columns: Any) -> list[int]:
    """The positions of the input columns that one part of a ColumnTransformer takes."""
    positions = pd.Series(
        range(transformer.n_features_in_), getattr(transformer, "feature_names_in_", None)
    )
    ends = (
        [columns.start, columns.stop]
        if isinstance(columns, slice)
        else np.atleast_1d(columns).tolist()
    )
    by_name = any(isinstance(end, str) for end in ends)
    return [int(k) for k in np.atleast_1d((positions.loc if by_name else positions.iloc)[columns])]

"""What scikit-learn's pipelines do to the features before the final estimator sees them."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.models.python.libraries import class_name, has_library, library_of
from rangerpdp.models.python.libraries.base import TreeLibrary

#: For each column of a table within a pipeline, the raw feature that it still is, if any. None
#: where the columns cannot be told apart.
Raw = list[str | None] | None

SEARCHES = [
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
    if name in SEARCHES and hasattr(estimator, "best_estimator_"):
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


def members(final: Any) -> list[Any]:
    """The fitted estimators to which a meta-estimator hands its rows."""
    if class_name(final).startswith("sklearn.Calibrated"):
        return [each.estimator for each in final.calibrated_classifiers_]
    if has_library(final):
        return []
    for name in ("regressor_", "estimators_", "estimator_"):
        if (inner := getattr(final, name, None)) is not None:
            every = inner if isinstance(inner, list) else [inner]
            return [each for each in every if hasattr(each, "predict")]
    return []


@dataclass
class Preprocessing:
    """What can be told of some steps without running them."""

    #: The levels that encoders stored for raw features, and those of them that an imputer made.
    levels: dict[str, list[Any]] = field(default_factory=dict)
    filled: set[Any] = field(default_factory=set)
    #: Raw features whose values an encoder takes as labels, without listing them.
    labelled: set[str] = field(default_factory=set)
    #: Raw features that no step reads.
    dropped: set[str] = field(default_factory=set)
    #: Why a feature map cannot be sampled from the steps, if it cannot.
    refusal: str | None = None

    @classmethod
    def of(cls, estimator: Any, library: TreeLibrary | None, names: list[str]) -> Preprocessing:
        """`library` is that of the final estimator, and `names` are the raw features."""
        preprocessing, steps = cls(), unwrap(estimator)[0]
        preprocessing._follow_estimator(estimator, library, list(names))
        if steps and class_name(steps[0]) == "sklearn.ColumnTransformer":
            read = (_chosen(steps[0], c) for _, step, c in steps[0].transformers_ if step != "drop")
            preprocessing.dropped = set(names) - {names[k] for chosen in read for k in chosen}
        return preprocessing

    def _follow_estimator(self, estimator: Any, library: TreeLibrary | None, raw: Raw) -> None:
        steps, final = unwrap(estimator)
        raw = self._follow_all(steps, raw)
        if raw and library:
            self.labelled |= {name for j in library.takes_as_labels() if (name := raw[j])}
        # Bagging hands each member other columns, and a member of a few rows lacks levels.
        if not hasattr(final, "estimators_features_"):
            for member in members(final):
                self._follow_estimator(member, library_of(unwrap(member)[1]), raw)

    def _follow_all(self, steps: list[Any], raw: Raw) -> Raw:
        for step in steps:
            raw = self._follow(step, raw)
        return raw

    def _follow(self, step: Any, raw: Raw) -> Raw:
        """From the raw features in a step's columns to those in what comes out."""
        library, _, name = class_name(step).partition(".")
        if step is None or isinstance(step, str):
            return raw
        if library != "sklearn":
            self.refusal = f"its pipeline has a {name}"
            return self._follow_encoder(step, raw) if library == "category_encoders" else None
        if name == "Pipeline":
            return self._follow_all([part for _, part in step.steps], raw)
        if name == "ColumnTransformer":
            return self._follow_columns(step, raw)
        if name == "FeatureUnion":
            for _, part in step.transformer_list:
                self._follow(part, raw)
        elif name == "SimpleImputer" and pd.isna(step.missing_values):
            self.filled |= {
                value for value in step.statistics_.tolist() if step.strategy == "constant"
            }
            return raw if not step.add_indicator and not pd.isna(step.statistics_).any() else None
        elif name == "FunctionTransformer" and step.func in _FUNCTIONS:
            return raw if step.func is None else None
        elif name in _ENCODERS:
            for feature, levels in zip(raw or repeat(None), step.categories_, strict=False):
                if feature:
                    self._add_levels(feature, levels.tolist())
                # Numbers as categories are a function that is defined at a few points only.
                elif not all(isinstance(level, str) or pd.isna(level) for level in levels):
                    self.refusal = "its pipeline encodes numbers as categories after other steps"
        elif name not in _MONOTONE + _CHOOSING and (name, getattr(step, "encode", None)) != (
            "KBinsDiscretizer",
            "ordinal",
        ):
            self.refusal = f"its pipeline has a {name}"
        return None

    def _follow_columns(self, step: Any, raw: Raw) -> Raw:
        result: list[str | None] = []
        for name, part, columns in step.transformers_:
            if len(chosen := _chosen(step, columns)) and part != "drop":
                own = self._follow(part, raw and [raw[k] for k in chosen])
                place = step.output_indices_[name]
                result += own or [None] * (place.stop - place.start)
        return result

    def _follow_encoder(self, step: Any, raw: Raw) -> Raw:
        """An encoder of the package category_encoders, which leaves other columns as they are."""
        if not raw:
            return None
        features = dict(zip(step.feature_names_in_, raw, strict=True))
        mapping = getattr(getattr(step, "ordinal_encoder", None) or step, "mapping", None) or {}
        if isinstance(mapping, list):
            mapping = {entry["col"]: entry.get("mapping") for entry in mapping}
        for column in step.cols:
            if (feature := features.pop(column)) and mapping.get(column) is not None:
                self._add_levels(feature, mapping[column].index.sort_values().tolist())
            elif feature:
                self.labelled.add(feature)
        return [features.get(column) for column in step.get_feature_names_out()]

    def _add_levels(self, feature: str, levels: list[Any]) -> None:
        """Members that were fitted on folds may each lack some."""
        self.levels[feature] = list(dict.fromkeys([*self.levels.get(feature, ()), *levels]))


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

"""The adapter for scikit-learn's estimators and pipelines, and for boosting libraries."""

from __future__ import annotations

import math
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError
from rangerpdp.models.capabilities import History, Refit, StoredImportance, by_feature
from rangerpdp.models.checks import (
    require_rowwise,
    require_unpadded_levels,
    trial_rows,
    witness_rows,
)
from rangerpdp.models.evidence.markers import marker_remarks
from rangerpdp.models.model import Memory, Model, Start
from rangerpdp.models.outputs import Output
from rangerpdp.models.python.asking import Tables, explained, scores_of, transformed
from rangerpdp.models.python.containers import container_of, is_sparse, named_frame
from rangerpdp.models.python.dtypes import Dtypes
from rangerpdp.models.python.handover import Handover, Pair
from rangerpdp.models.python.inputs import input_column, input_names
from rangerpdp.models.python.libraries import class_name, library_of
from rangerpdp.models.python.libraries.base import Trainer
from rangerpdp.models.python.pipelines import Preprocessing, unwrap
from rangerpdp.models.python.targets import several_outputs, target_of
from rangerpdp.models.python.training import trainer_of
from rangerpdp.models.refits import Draw, no_settings, plan_refits
from rangerpdp.models.stated import not_for
from rangerpdp.trees.ensemble import Domain, Ensemble, NoTreesError
from rangerpdp.trees.maps import FeatureMap, InUse

_FLOAT32 = float(np.finfo(np.float32).max)
#: For so many kinds of table, what was learnt of a bare estimator is kept.
_KEPT = 4


@dataclass(frozen=True)
class Stated:
    """The options of `from_python`, and what else came with the estimator."""

    target: str | None = None
    weights: str | list[float] | None = None
    margin: bool | None = None
    missing: float | None = None
    #: A table of the kind that the user passed, without rows, if that was not pandas.
    container: Any = None
    #: The column that a call names as the exposure, which is then no feature by position.
    exposure: str | None = None


class EstimatorModel(Model):
    """A fitted estimator, pipeline or booster.

    `memories` has what was learnt of it in earlier calls. `original` is the user's own object, if
    `estimator` is a copy. A refit comes with a `handover`, and is not checked.
    """

    def __init__(
        self,
        estimator: Any,
        data: Any,
        stated: Stated,
        memories: dict[Any, Memory] | None = None,
        *,
        original: Any = None,
        handover: Handover | None = None,
    ) -> None:
        frame = None if data is None else named_frame(estimator, data)
        if (container := container_of(data)) is not None:
            stated = replace(stated, container=container)
        self.estimator, self.stated = estimator, stated
        self._steps, self._final = unwrap(estimator)
        self._library = library = library_of(self._final)
        spare = (stated.target, stated.weights, stated.exposure)
        names, by_name = input_names(estimator, library, frame, spare)
        self.by_position = not by_name
        self._preprocessing = Preprocessing.of(estimator, library, names)
        schema, dtypes = self._read_columns(frame, names)
        self._tables = Tables(dtypes, names, by_name)
        description = type(self._final).__name__ + " pipeline" * bool(self._steps)
        if description == "Booster":
            description = f"{class_name(self._final).partition('.')[0]} booster"
        key = (schema, *dtypes.by_name.values(), type(stated.container), repr(stated.missing))
        memory = _recalled(memories, (*key, stated.margin))
        target = target_of(estimator, library, stated.target)
        super().__init__(schema, target, description, frame, memory)
        if frame is not None and handover is None:
            check = partial(self._find_handover, estimator if original is None else original, data)
            handover = memory.once(("handover", self.table_and_rows(None)[1].digest), check)
        self._hand_over(handover or Handover())
        self._read_training()

    def _read_columns(
        self, frame: pd.DataFrame | None, names: list[str]
    ) -> tuple[tuple[Column, ...], Dtypes]:
        steps, library = self._preprocessing, self._library
        features = [name for name in names if name not in steps.dropped]
        given = None if frame is None else frame[[name for name in features if name in frame]]
        inferred = {} if given is None else {name: Column.infer(given[name]) for name in given}
        #: The levels of the columns that the library itself takes as categories.
        self._categories: dict[str, list[Any]] = {}
        bare = library is not None and not self._steps
        complete = len(inferred) == len(features)
        if library and bare and (complete or "lightgbm" not in class_name(self._final)):
            text = {
                str(name): given[name].astype("category").cat.categories.tolist()
                for name, column in inferred.items()
                if column.kind == "factor" and given is not None
            }
            self._categories = library.categories(features, text)
        as_categories = {} if "sklearn" in class_name(self._final) else self._categories
        # A scaler computes in float32 if it gets that, and xgboost's thresholds are its results.
        levels = steps.levels | self._categories
        schema = tuple(input_column(n, inferred.get(n), levels.get(n), steps) for n in features)
        return schema, Dtypes(given, as_categories, exact_floats=bare, levels=levels)

    def _find_handover(self, original: Any, data: Any) -> Handover:
        """Check that we predict some of the rows as the user's own object does on their table."""
        rows = witness_rows(self.table_and_rows(None)[1])
        pair = Pair(self, original, self.estimator, self._library, self._tables)
        handover = pair.handover(rows, data)
        self._hand_over(handover or Handover())
        if self._preprocessing.refusal or not self._library:
            require_rowwise(self, trial_rows(rows))
        if handover is None:
            raise ModelError(
                f"This {self.description} predicts the rows in one way, and in another when "
                "rangerpdp asks it, as with an objective that is not understood. Wrap its "
                "predict with from_function."
            )
        listed = self._preprocessing.levels | self._categories
        require_unpadded_levels(self, rows, [n for n in self.features if n not in listed])
        return handover

    def _hand_over(self, handover: Handover) -> None:
        self.typical_prediction = handover.mean
        container = self.stated.container if handover.in_container else None
        self._handover, self._tables = handover, replace(self._tables, container=container)

    def _read_training(self) -> None:
        """Settle what a booster does not record: its margin, and a marker of missing values."""
        stated, library = self.stated, self._library
        if stated.margin is not None and not (library and library.margin_argument):
            raise not_for("margin", "xgboost, LightGBM and CatBoost", self.description)
        if stated.missing is not None and not class_name(self.estimator).startswith("xgboost."):
            raise not_for("missing", "a bare xgboost model", self.description)
        self.start = Start(stated.margin)
        if library is None:
            return
        if stated.margin is None and not self.target.is_score:
            self.start = self.memory.once("start", library.start)
        library.omits_margin = bool(self.start.margin)
        self.target = replace(self.target, omits_offset=library.omits_margin)
        self._examining = stated.missing is None and not self._steps
        if stated.missing is not None and not math.isnan(stated.missing):
            library.marker = stated.missing
        if self.has_rows:
            self._examine(self.table_and_rows(None)[1])

    def _examine(self, rows: Rows) -> None:
        """Look in any rows for a marker of missing values. Once found, it holds for all."""
        library, findings = self._library, self.memory.findings
        if library is None or not self._examining or is_sparse(self.stated.container):
            return
        if "marker" not in findings:
            find = partial(library.find_marker, rows, self._tables.of)
            if (marker := self.memory.once(("marker", rows.digest), find)) is None:
                return
            findings["marker"] = marker
            self.memory.trees.clear()
        library.marker = findings["marker"]

    def table_and_rows(self, data: Any) -> tuple[pd.DataFrame, Rows]:
        if data is None:
            return super().table_and_rows(None)
        frame, rows = super().table_and_rows(named_frame(self.estimator, data))
        self._examine(rows)
        return frame, rows

    def remarks(self) -> list[str]:
        return marker_remarks(self._library.marker if self._library else None)

    def with_margin(self) -> Model | None:
        if not (self._library and self._library.margin_argument) or self.stated.margin is not None:
            return None
        stated = replace(self.stated, margin=True)
        return EstimatorModel(self.estimator, self._frame, stated, handover=self._handover)

    def saved_form(self) -> dict[str, Any]:
        return {"estimator": self.estimator, **vars(replace(self.stated, exposure=None))}

    def predict(self, data: Any = None, **options: Any) -> pd.Series | pd.DataFrame:
        if data is None or self.has_rows:
            return super().predict(data, **options)
        return EstimatorModel(self.estimator, data, self.stated).predict(**options)

    def _asking(self) -> AbstractContextManager[None]:
        return explained(f"The {self.description} refuses these rows")

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        with self._asking():
            values = scores_of(self.estimator, self._library, self._tables.of(rows), output)
        if self.target.classes is None and values.shape[1] > 1:
            raise several_outputs()
        return values

    def _feature_map(self, in_use: InUse) -> tuple[FeatureMap | None, bool]:
        """None where the trees split the features as they are; and whether they get them sparse."""
        library, sparse = self._library, []
        if library is None:
            raise NoTreesError(f"a {self.description} is predicted through its own predict")
        if self._preprocessing.refusal:
            raise NoTreesError(self._preprocessing.refusal)
        if self._handover.untouched:
            raise NoTreesError("it depends on the types of its columns, not only on their values")
        if not self._steps and all(
            column.kind in ("numeric", "logical") for column in in_use.schema
        ):
            return None, is_sparse(self._tables.container)

        def preprocess(rows: Rows) -> Floats:
            with self._asking(), np.errstate(all="ignore"):
                table = transformed(self.estimator, self._tables.of(rows))
                sparse.append(is_sparse(table))
                return library.columns(table)

        return FeatureMap(preprocess, in_use), sparse[0]

    def ensemble(self, output: Output, in_use: InUse) -> Ensemble:
        mapped, sparse = self._feature_map(in_use)
        assert self._library is not None
        ensemble = self._library.read(output.n_trees, sparse=sparse)
        if mapped:
            return mapped.rewrite(ensemble)
        # Whether it takes missing values is learnt from its predict, when the rows have some.
        missing = (
            np.array([np.isnan(values).any() for values in in_use.values])
            | self._library.takes_missing
        )
        ends = np.full(len(missing), _FLOAT32)
        return replace(ensemble, domain=Domain(-ends, ends, missing))

    def stored_importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        if self._library is None or (self._steps and not self.has_rows):
            return {}
        sources = np.arange(len(self.schema))
        try:
            if self.has_rows:
                rows = self.table_and_rows(None)[1]
                mapped, _ = self._feature_map(InUse(rows.schema, rows.columns))
                sources = mapped.sources if mapped else sources
            elif self._categories:
                return {}
            return by_feature(self._library.importance(n_trees), sources, self.features)
        except NoTreesError:
            return {}

    def useful_columns(self) -> tuple[str, ...]:
        return tuple(n for n in (self.stated.target, self.stated.weights) if isinstance(n, str))

    def history(self) -> History:
        modules = dict.fromkeys(
            class_name(part).partition(".")[0] for part in (*self._steps, self._final)
        )
        versions = {name: getattr(sys.modules[name], "__version__", None) for name in modules}
        score = (
            getattr(self._final, "oob_score_", None)
            if self._library and self._library.bagged
            else None
        )
        measure = "Out-of-bag accuracy" if self.target.classes else "Out-of-bag R²"
        return History(
            " ".join(repr(self._final).split()) if hasattr(self._final, "get_params") else None,
            {} if score is None or callable(self._final.oob_score) else {measure: float(score)},
            {name.replace("sklearn", "scikit-learn"): v for name, v in versions.items() if v},
        )

    def refit(self, n_trees: int | None) -> Refit:
        library = self._library
        if self.target.is_score and library:
            raise no_settings(self.description)
        fit = trainer_of(self.estimator, library, n_trees)
        marker = library.marker if library else None
        bare_xgboost = class_name(self.estimator).startswith("xgboost.")
        stated = replace(self.stated, weights=None, missing=None, margin=None)
        if bare_xgboost:
            stated = replace(stated, missing=math.nan if marker is None else marker)
        like = self._tables, self.schema, self._handover
        train = partial(_train, fit, *like, stated, self.target.classes)
        takes_margin = bool(library and library.margin_argument)
        return plan_refits(
            self, train, weights=self.stated.weights, n_trees=n_trees, takes_margin=takes_margin
        )


def _recalled(memories: dict[Any, Memory] | None, key: Any) -> Memory:
    if memories is None:
        return Memory()
    memories[key] = memories.pop(key, Memory())
    if len(memories) > _KEPT:
        del memories[next(iter(memories))]
    return memories[key]


def _train(
    fit: Trainer,
    tables: Tables,
    schema: tuple[Column, ...],
    handover: Handover,
    stated: Stated,
    classes: Column | None,
    draw: Draw,
) -> Model:
    table = tables.dtypes.frame(Rows.encode(schema, draw.frame)).reindex(columns=tables.names)
    response = draw.frame[stated.target].to_numpy()
    if classes:
        codes = classes.encode(draw.frame[stated.target].astype("category"))
        response = np.asarray(classes.decode(codes))
    by_row = {"weights": draw.weights, "margin": draw.margin}
    with explained("The estimator cannot be refitted on its rows"):
        fitted = fit(tables.arranged(table), response, seed=draw.seed, **by_row)
    library = library_of(unwrap(fitted)[1])
    if library and library.margin_argument:
        stated = replace(stated, margin=draw.margin is not None)
    frame = table.assign(**{str(stated.target): response})
    return EstimatorModel(fitted, frame, replace(stated, exposure=None), handover=handover)

"""The adapter for scikit-learn's estimators and pipelines, and for xgboost and LightGBM."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ArgumentError, ModelError, RangerPDPError
from rangerpdp.models import links
from rangerpdp.models.capabilities import History, Refit, StoredImportance, by_feature
from rangerpdp.models.checks import (
    require_link,
    require_rowwise,
    require_same_rows,
    require_targets_scale,
    trial_rows,
)
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, choose_output
from rangerpdp.models.python.dtypes import Dtypes
from rangerpdp.models.python.inputs import input_column, input_names, named_frame
from rangerpdp.models.python.libraries import class_name, library_of
from rangerpdp.models.python.pipelines import Preprocessing, snapshot, unwrap
from rangerpdp.models.python.targets import target_of
from rangerpdp.models.refits import not_the_training_rows, plan_refits
from rangerpdp.trees.ensemble import Domain, Ensemble, NoTreesError
from rangerpdp.trees.maps import FeatureMap, InUse

_FLOAT32 = float(np.finfo(np.float32).max)


class EstimatorModel(Model):
    """A fitted estimator, pipeline or booster."""

    def __init__(self, estimator: Any, frame: pd.DataFrame | None, target: str | None) -> None:
        self._estimator, self._target_name = estimator, target
        self._steps, self._final = unwrap(estimator)
        self._library = library_of(self._final)
        self._names, self._by_name = input_names(estimator, self._library, frame, target)
        self._preprocessing = Preprocessing.of(self._steps, self._names)
        features = [name for name in self._names if name not in self._preprocessing.dropped]
        given = None if frame is None else frame[[name for name in features if name in frame]]
        inferred = (
            {} if given is None else {name: Column.infer(given[name]) for name in given.columns}
        )
        #: The levels of the columns that the library itself takes as categories.
        self._categories: dict[str, list[Any]] = {}
        if (
            self._library
            and not self._steps
            and (len(inferred) == len(features) or "lightgbm" not in class_name(self._final))
        ):
            text = {
                name: given[name].astype("category").cat.categories.tolist()
                for name, column in inferred.items()
                if column.kind == "factor" and given is not None
            }
            self._categories = self._library.categories(features, text)
        as_categories = {} if "sklearn" in class_name(self._final) else self._categories
        # A scaler computes in float32 if it gets that, and xgboost's thresholds are its results.
        levels = self._preprocessing.levels | self._categories
        self._dtypes = Dtypes(given, as_categories, keep_float32=bool(self._steps), levels=levels)
        schema = tuple(
            input_column(name, inferred.get(name), levels.get(name), self._preprocessing.filled)
            for name in features
        )
        description = type(self._final).__name__ + " pipeline" * bool(self._steps)
        if description == "Booster":
            description = f"{class_name(self._final).partition('.')[0]} booster"
        self._checked = False
        super().__init__(schema, target_of(estimator, self._library, target), description, frame)

    def fingerprint(self) -> tuple[Any, ...]:
        """What trees that were read for this model depend on, beside the fitted objects."""
        return (
            self.schema,
            self.target,
            self._dtypes.by_name,
            self._library and self._library.fingerprint(),
        )

    def saved_form(self) -> dict[str, Any]:
        return {"estimator": self._estimator, "target": self._target_name}

    def encode(self, frame: pd.DataFrame) -> Rows:
        rows = super().encode(frame)
        if (
            not self._checked
            and self._library
            and self._library.objective
            and self._library.has_link
        ):
            with self._asking():
                table = self._transformed(self._table(trial_rows(rows)))
                margins, own = (
                    self._library.scores(table, self._library.rounds),
                    self._library.predictions(table),
                )
            require_link(self.target, _by_row(margins), _by_row(own))
        if not self._checked and (self._preprocessing.refusal or not self._library):
            require_rowwise(self, trial_rows(rows))
        if not self._checked and self._library and not self._steps:
            self._library.check(rows)
        elif not self._checked:
            require_same_rows(self, frame, rows, self._scores_as_given)
        self._checked = True
        return rows

    def predict(self, data: Any = None, **options: Any) -> pd.Series | pd.DataFrame:
        if data is None or self.has_reference:
            return super().predict(data, **options)
        frame = named_frame(self._estimator, data)
        return EstimatorModel(self._estimator, frame, self._target_name).predict(**options)

    def _table(self, rows: Rows) -> Any:
        """The rows as the estimator takes them."""
        return self._arranged(self._dtypes.frame(rows))

    def _arranged(self, table: pd.DataFrame) -> Any:
        table = table.reindex(columns=self._names)
        return table if self._by_name else table.to_numpy()

    def _transformed(self, table: Any) -> Any:
        for step in self._steps:
            table = step.transform(table)
        return table

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except RangerPDPError:
            raise
        except (ValueError, TypeError, KeyError) as error:
            reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise ModelError(f"The {self.description} refuses these rows: {reason}") from error

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        return self._scores_of(self._table(rows), output)

    def _scores_as_given(self, frame: pd.DataFrame) -> Floats:
        table = self._arranged(self._dtypes.with_nones(frame))
        return self._scores_of(table, choose_output(self.target))

    def _scores_of(self, table: Any, output: Output) -> Floats:
        estimator = self._estimator
        with self._asking():
            if self._library:
                return _by_row(self._library.scores(self._transformed(table), output.n_trees))
            if self.target.classes is None:
                values = _by_row(estimator.predict(table))
            elif output.rule.asks == "labels" or self.target.link is links.LABELS_ONLY:
                return _by_row(np.reshape(estimator.predict(table), (-1, 1)) == estimator.classes_)
            else:
                return _by_row(estimator.predict_proba(table))
        if values.shape[1] > 1:
            raise ModelError("This model has several outputs. Wrap one of them with from_function.")
        return values

    def _feature_map(self, in_use: InUse) -> tuple[FeatureMap | None, bool]:
        """None where the trees split the features as they are; and whether they get them sparse."""
        library, sparse = self._library, []
        if library is None:
            raise NoTreesError(f"a {self.description} is predicted through its own predict")
        if self._preprocessing.refusal:
            raise NoTreesError(self._preprocessing.refusal)
        if not self._steps and all(
            column.kind in ("numeric", "logical") for column in in_use.schema
        ):
            return None, False

        def preprocess(rows: Rows) -> Floats:
            with self._asking(), np.errstate(all="ignore"):
                table = self._transformed(self._table(rows))
                sparse.append(hasattr(table, "toarray"))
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
        if self._library is None or (self._steps and not self.has_reference):
            return {}
        sources = np.arange(len(self.schema))
        try:
            if self.has_reference:
                rows = self.reference(None)[1]
                mapped, _ = self._feature_map(InUse(rows.schema, rows.columns))
                sources = mapped.sources if mapped else sources
            elif self._categories:
                return {}
            return by_feature(self._library.importance(n_trees), sources, self.features)
        except NoTreesError:
            return {}

    def useful_columns(self) -> tuple[str, ...]:
        return (self._target_name,) if self._target_name else ()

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
        if not hasattr(self._estimator, "get_params"):
            raise ModelError(
                f"A {self.description} does not keep its settings, so it has no bootstrap. Use "
                "the library's scikit-learn estimator, or from_function with refit=."
            )
        if not self.has_reference:
            raise not_the_training_rows("it has none")
        self.observed(self.reference(None)[0])
        from sklearn.base import clone

        template = clone(getattr(self._estimator, "best_estimator_", self._estimator))
        if self._library:
            unwrap(template)[1].set_params(**self._library.refit_settings(n_trees))
        blank = self._dtypes, self.reference(None)[1].schema, self._names, self._by_name
        train = partial(_train, template, *blank, str(self._target_name), self.target.classes)
        return plan_refits(self, train, known_to_match=False, n_trees=n_trees)


def _train(
    template: Any,
    dtypes: Dtypes,
    schema: tuple[Column, ...],
    names: list[str],
    by_name: bool,
    target: str,
    classes: Column | None,
    frame: pd.DataFrame,
    weights: None,
    seed: int,
) -> Model:
    from sklearn.base import clone

    estimator = clone(template)
    fixed = {"random_state": seed, "n_jobs": 1}
    own = {name: name.rpartition("__")[2] for name in estimator.get_params()}
    estimator.set_params(**{name: fixed[short] for name, short in own.items() if short in fixed})
    table = dtypes.frame(Rows.encode(schema, frame)).reindex(columns=names)
    response = frame[target].to_numpy()
    if classes:
        response = np.asarray(classes.decode(classes.encode(frame[target].astype("category"))))
    try:
        estimator.fit(table if by_name else table.to_numpy(), response)
    except (ValueError, TypeError) as error:
        raise ModelError(
            f"The estimator cannot be refitted on its reference rows: {error}"
        ) from error
    return EstimatorModel(estimator, table.assign(**{target: response}), target)


def _by_row(values: Any) -> Floats:
    return np.asarray(values, dtype=np.float64).reshape(len(values), -1)


def is_estimator(thing: Any) -> bool:
    """Whether `from_python` is the way to wrap it."""
    bare = class_name(thing) in ("xgboost.Booster", "lightgbm.Booster")
    return bare or (hasattr(thing, "get_params") and not isinstance(thing, type))


def from_python(estimator: Any, data: Any = None, *, target: str | None = None) -> Model:
    """Wrap a fitted scikit-learn estimator or pipeline, or an xgboost or LightGBM model.

    It needs no R. Every effect also takes such a model directly, with `data=`.

    Parameters
    ----------
    estimator : object
        A classifier is asked through `predict_proba` where it has one.
    data : DataFrame or array, optional
        The default reference rows. If the model stored no column names, the columns are taken in
        order, and their number must match. An array's columns are called x0, x1 and so on.
    target : str, optional
        The name of the response, for labels. If `data` has that column, it serves
        `observed=True`, permutation importance and the bootstrap.
    """
    if not is_estimator(estimator):
        raise ArgumentError(
            f"Expected a fitted estimator or booster, not {type(estimator).__name__}. "
            "Wrap a function with from_function, and an R object with from_r."
        )
    if hasattr(estimator, "get_params"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise ModelError(
                f"This {type(estimator).__name__} is not fitted. Call its fit first."
            ) from None
        if not hasattr(estimator, "predict"):
            raise ModelError(f"This {type(estimator).__name__} has no predict.")
    frame = None if data is None else named_frame(estimator, data)
    model = EstimatorModel(snapshot(estimator), frame, target)
    require_targets_scale(model, frame)
    return model

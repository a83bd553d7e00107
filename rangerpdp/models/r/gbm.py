"""The adapter for gbm models."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import RFrame, frame_from_r, frame_to_r, rows_to_r
from rangerpdp.bridge.records import as_record
from rangerpdp.bridge.session import call, call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError
from rangerpdp.models.capabilities import StoredImportance
from rangerpdp.models.objectives import GBM_DISTRIBUTIONS, objective_of
from rangerpdp.models.outputs import Output, Target
from rangerpdp.models.r.base import RMeasure, unrecorded_column, with_target
from rangerpdp.models.r.calling import run_fit, training_rows
from rangerpdp.models.r.fittable import FittableModel, Fitted
from rangerpdp.models.r.metadata import Expression, FitSettings, Metadata
from rangerpdp.models.r.unwrapping import InnerTrees
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.maps import InUse
from rangerpdp.trees.readers import gbm

#: The loss that gbm reports for each distribution.
_LOSSES = {
    "gaussian": "mean squared error",
    "laplace": "mean absolute error",
    "tdist": "t-distribution loss",
    "quantile": "quantile loss",
    "coxph": "Cox deviance",
    "poisson": "Poisson deviance, less a constant",
    "pairwise": "ranking loss",
    "bernoulli": "Bernoulli deviance",
    "adaboost": "exponential loss",
    "huberized": "Huberized hinge loss",
    "multinomial": "multinomial deviance",
}


@dataclass(frozen=True)
class _Description:
    distribution: str
    trees: int
    best: int
    rows: int
    training_rows: int
    #: The trees' columns: whether each is a plain column of the data, and what gbm kept of it.
    names: tuple[str, ...]
    plain: Flags
    levels: tuple[tuple[str, ...], ...]
    deciles: tuple[Any, ...]
    by_set: Flags
    #: The columns of the data behind those.
    features: tuple[str, ...]
    omits_offset: bool
    offsets: tuple[Expression, ...] = ()
    alpha: float | None = None
    classes: tuple[str, ...] = ()
    response: Expression | None = None


@dataclass(frozen=True)
class _Accuracy:
    method: str = ""
    error: float | None = None


class GbmModel(FittableModel):
    """A gbm model of any distribution."""

    family, strip = "gbm", "gbm_without_rows"

    def __init__(self, fit: RObject, metadata: Metadata, data: Any) -> None:
        described = call_as(_Description, "gbm_describe", fit)
        self.distribution, self.offsets = described.distribution, described.offsets
        if self.distribution not in GBM_DISTRIBUTIONS:
            raise ModelError(f"gbm's distribution {self.distribution!r} is not supported.")
        self.n_rows, self.n_grown = described.rows, described.training_rows
        self._transformed = not described.plain.all()
        stored = zip(described.names, described.levels, strict=True)
        self.coding = {name: levels for name, levels in stored if levels}
        metadata = with_target(metadata, described.response, data)
        positions = {name: j for j, name in enumerate(described.names)}
        schema = tuple(
            _column(name, positions.get(name), described, metadata) for name in described.features
        )
        self._terms_checked = not self._transformed
        target = _target(described, metadata)
        super().__init__(fit, metadata, schema, target, f"{self.distribution} gbm", data)

    @classmethod
    def adapt(cls, fit: RObject, metadata: Metadata, data: pd.DataFrame | None) -> Self:
        if data is None and metadata.settings is None and (kept := call("gbm_kept_rows", fit)):
            data = frame_from_r(as_record(RFrame, kept))
        return cls(fit, metadata, data)

    @classmethod
    def fit_in_r(
        cls, frame: pd.DataFrame, response: Expression, metadata: Metadata, weights: Floats | None
    ) -> Fitted:
        settings = metadata.settings
        assert settings is not None
        # gbm refuses logicals and dates, though its predict reads both as numbers.
        columns = metadata.columns.values()
        numbers = {c.name: c.encode(frame[c.name]) for c in columns if c.kind != "factor"}
        rows = training_rows(frame, response, settings)
        data = frame_to_r(
            pd.DataFrame({name: numbers.get(name, rows[name]) for name in rows.columns})
        )
        answer = run_fit(
            "gbm",
            "gbm_fit",
            *(
                data,
                response.source,
                settings.terms,
                settings.offsets,
                settings.args,
                weights,
                settings.seed,
            ),
            settings=settings,
            cause=_likely_crash(frame, response, settings),
        )
        return as_record(Fitted, answer)

    def _to_r(self, rows: Rows) -> RObject:
        # A model fitted in R saw real dates inside its transformed terms; ours saw numbers.
        settings = self.metadata.settings
        numbers_only = bool(settings and not settings.function) or not self._transformed
        return rows_to_r(rows, self.coding, numbers_only=numbers_only)

    def encode(self, frame: pd.DataFrame) -> Rows:
        rows = super().encode(frame)
        if not self._terms_checked:
            self.ask(object, "gbm_check_terms", self.fit, self._to_r(rows))
            self._terms_checked = len(rows) > 10
        return rows

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        return self.ask(np.ndarray, "gbm_scores", self.fit, self._to_r(rows), output.n_trees)

    def ensemble(self, output: Output, in_use: InUse) -> Ensemble:
        if self._transformed:
            return InnerTrees(self.fit, None, self._to_r, in_use).sums(output.n_trees)
        ensemble = gbm.read(self.ask(gbm.GbmNodes, "gbm_nodes", self.fit, output.n_trees))
        return replace(ensemble, codes=self.codes(self.coding, first=0))

    def stored_importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        measures = self.ask(dict[str, RMeasure], "gbm_importance", self.fit, n_trees)
        return {name: measure.stored() for name, measure in measures.items()}

    def accuracy(self) -> dict[str, float]:
        held_out = self.ask(_Accuracy, "gbm_accuracy", self.fit)
        name = f"{held_out.method} {_LOSSES[self.distribution]}"
        return {} if held_out.error is None else {name: held_out.error}

    def refit_settings(self, n_trees: int | None) -> FitSettings:
        if self.distribution == "pairwise":
            raise ModelError("A pairwise gbm cannot be refitted: its rows are not independent.")
        settings = self.recorded_settings()
        # A resample repeats rows, so a held-out part of it could not choose the tree count.
        fixed = {"n.trees": n_trees, "cv.folds": 0, "train.fraction": 1, "verbose": False}
        args = {"distribution": self.distribution, **settings.args, **fixed, "keep.data": False}
        return replace(settings, args=args)


def _likely_crash(frame: pd.DataFrame, response: Expression, settings: FitSettings) -> str:
    if "Surv(" in response.source:
        return (
            "Its Cox model does so when a tree finds no split, as with few rows, events or "
            "distinct values, var_monotone, weights of zero or a large shrinkage. Lower "
            "n_minobsinnode or shrinkage, or raise bag_fraction."
        )
    counts = frame[list(response.columns)].value_counts()
    if len(counts) == 2 and counts.min() < 2 * settings.args.get("cv.folds", 0):
        return (
            f"The rarer class of {response.name} has only {counts.min()} of the rows, so a "
            "cross-validation fold can lack it. Leave out cv_folds."
        )
    return ""


def _column(name: str, j: int | None, described: _Description, metadata: Metadata) -> Column:
    if name in metadata.columns and (metadata.settings or j is None):
        return metadata.columns[name]
    if j is None:  # it appears only inside a transformed term
        return Column(
            name, open_as="any", takes_labels=f"factor({name}" in "".join(described.names)
        )
    if described.levels[j]:
        return Column(name, "factor", described.levels[j], ordered=not described.by_set[j])
    return unrecorded_column(name, described.deciles[j])


def _target(described: _Description, metadata: Metadata) -> Target:
    classes = metadata.classes
    if classes is None and described.distribution == "multinomial":
        classes = Column("", "factor", described.classes)
    objective = objective_of("gbm", described.distribution, described.alpha)
    return replace(
        objective.target(metadata.response.name if metadata.response else None, classes),
        omits_offset=described.omits_offset,
        max_trees=described.trees,
        default_trees=described.best,
    )

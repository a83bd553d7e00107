"""The adapter for bare xgboost and LightGBM models in R, whose scores are their margins."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import rows_to_r
from rangerpdp.bridge.session import call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError, Option
from rangerpdp.models import links
from rangerpdp.models.capabilities import Refit
from rangerpdp.models.checks import gives_predictions
from rangerpdp.models.evidence.margins import (
    has_own_objective,
    lightgbm_start,
    xgboost_start,
)
from rangerpdp.models.evidence.markers import blanked, find_marker, marker_remarks
from rangerpdp.models.model import Model, Start
from rangerpdp.models.objectives import lightgbm_objective, objective_of
from rangerpdp.models.outputs import Output, Target
from rangerpdp.models.r.generic import GenericModel
from rangerpdp.models.r.metadata import FitSettings, Metadata
from rangerpdp.models.refits import Draw, no_settings
from rangerpdp.models.stated import not_for
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.maps import InUse
from rangerpdp.trees.readers import lightgbm, xgboost


@dataclass(frozen=True)
class _Rounds:
    count: int
    #: Where early stopping has `predict` stop.
    best: int | None = None
    #: The saved text of the first rounds; none for a linear booster.
    text: str | None = None
    #: xgboost's configuration, as JSON.
    settings: str | None = None
    #: R has kept the call of the fit, and that names a margin.
    has_call: bool = False
    margin: bool = False


class BoosterModel(GenericModel):
    """An `xgb.Booster` or an `lgb.Booster`."""

    def _target(self, metadata: Metadata, data: pd.DataFrame | None) -> Target:
        about = self._about
        self._rounds = rounds = self.ask(
            _Rounds, "booster_rounds", self.inputs.model, xgboost.FIRST_ROUNDS
        )
        self._marker: float | None = None
        self._averaged, self.start = False, Start()
        if rounds.settings is None and rounds.text:
            objective = lightgbm_objective(rounds.text)
            self._averaged = "average_output" in lightgbm.header_of(rounds.text)
        else:
            own = rounds.text and has_own_objective(
                self._settings, lambda: self._first, has_call=rounds.has_call
            )
            objective = objective_of("xgboost", None if own else about.objective, about.alpha)
        margins = self._margins(self._trial, rounds.best or rounds.count, self.coding)
        labels = Column("", "factor", about.class_labels) if about.class_labels else None
        name = metadata.response.name if metadata.response else None
        target = objective.target(name, labels, margins.shape[1])
        if not gives_predictions(target, margins, self.answer(self._trial, "predict").values):
            raise ModelError(
                "This booster's objective is not understood: its margins do not give its "
                "predictions. Give a function that predicts it as ",
                *(Option("predict"), "."),
            )
        self._read_training(metadata, target)
        return replace(
            target,
            link=links.first_class_wins_ties(target.link) if target.classes else target.link,
            omits_offset=bool(self.start.margin),
            max_trees=rounds.count,
            default_trees=rounds.best or rounds.count,
        )

    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = json.loads(str(self._rounds.settings))["learner"]
        return settings

    @cached_property
    def _first(self) -> xgboost.FirstRounds:
        return xgboost.read_first_rounds(str(self._rounds.text))

    def _read_training(self, metadata: Metadata, target: Target) -> None:
        """Settle what a booster does not record: its margin, and a marker of missing values."""
        rounds, is_xgboost = self._rounds, self._rounds.settings is not None
        if metadata.missing is not None and not is_xgboost:
            raise not_for("missing", "a bare xgboost model", "LightGBM booster")
        if metadata.margin is not None or rounds.margin:
            self.start = Start(rounds.margin if metadata.margin is None else metadata.margin)
        elif rounds.text and not target.is_score:
            self.start = xgboost_start(self._first) if is_xgboost else lightgbm_start(rounds.text)
        self._examining = metadata.missing is None and is_xgboost and bool(rounds.text)
        if metadata.missing is not None and not math.isnan(metadata.missing):
            self._marker = metadata.missing

    def encode(self, frame: pd.DataFrame) -> Rows:
        rows = super().encode(frame)
        if self._examining and "marker" not in self.memory.findings:
            whole = partial(self._trees, None, InUse(rows.schema, rows.columns))
            find = partial(find_marker, rows, self._first.trees, whole, self._leaves)
            if (marker := self.memory.once(("marker", rows.digest), find)) is not None:
                self.memory.findings["marker"] = marker
                self.memory.trees.clear()
        return rows

    @property
    def marker(self) -> float | None:
        """The number that stood for a missing value in training."""
        found = self.memory.findings.get("marker") if hasattr(self, "memory") else None
        return self._marker if found is None else found

    def remarks(self) -> list[str]:
        return marker_remarks(self.marker)

    def with_margin(self) -> Model | None:
        if self.metadata.margin is not None:
            return None
        return BoosterModel(self.fit, replace(self.metadata, margin=True), self._frame)

    def _leaves(self, rows: Rows) -> Floats:
        data, count = rows_to_r(rows, self.coding), min(xgboost.FIRST_ROUNDS, self._rounds.count)
        return self.ask(np.ndarray, "xgboost_leaves", self.inputs.model, data, count)

    def _margins(self, rows: Rows, rounds: int, coding: dict[str, tuple[str, ...]]) -> Floats:
        data, from_zero = rows_to_r(blanked(rows, self.marker), coding), bool(self.start.margin)
        sums = self.ask(np.ndarray, "booster_margins", self.inputs.model, data, rounds, from_zero)
        return sums / rounds if self._averaged else sums

    def _scores(self, rows: Rows, output: Output, coding: dict[str, tuple[str, ...]]) -> Floats:
        return self._margins(rows, int(output.n_trees or 0), coding)

    def _trees(self, n_trees: int | None, in_use: InUse) -> Ensemble:
        return self.inner_trees(in_use).sums(n_trees)

    def ensemble(self, output: Output, in_use: InUse) -> Ensemble:
        trees = xgboost.with_marker(self._trees(output.n_trees, in_use), self.marker)
        return replace(trees, base=np.zeros_like(trees.base)) if self.start.margin else trees

    def refit(self, n_trees: int | None) -> Refit:
        if self.target.is_score or not self._rounds.text:
            raise no_settings(self.description)
        metadata = replace(self.metadata, weights=None)
        if self._rounds.settings is None:
            parameters = {"categorical": lightgbm.categorical_columns(self._rounds.text)}
        else:
            parameters = xgboost.refit_parameters(self._settings)
            metadata = replace(metadata, missing=math.nan if self.marker is None else self.marker)
        train = partial(_train, self, metadata, parameters, n_trees)
        return self.plan(None, train, FitSettings(), n_trees, takes_margin=True)


def _train(
    model: BoosterModel,
    metadata: Metadata,
    parameters: dict[str, Any],
    rounds: int | None,
    draw: Draw,
) -> Model:
    marker = None if metadata.missing is None or math.isnan(metadata.missing) else metadata.missing
    data = rows_to_r(blanked(Rows.encode(model.schema, draw.frame), marker), model.coding)
    by_row = {"y": model.observed(draw.frame), "weights": draw.weights, "margin": draw.margin}
    again = call_as(
        RObject, "booster_train", model.inputs.model, data, by_row, parameters, rounds, draw.seed
    )
    frame = draw.frame[[*model.features, *(metadata.response.columns if metadata.response else ())]]
    return BoosterModel(again, replace(metadata, margin=draw.margin is not None), frame)

"""The adapter for bare xgboost and LightGBM models in R, whose scores are their margins."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import rows_to_r
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import Option
from rangerpdp.models import links
from rangerpdp.models.checks import require_dense_training, require_link
from rangerpdp.models.objectives import lightgbm_objective, objective_of
from rangerpdp.models.outputs import Output, Target, choose_output
from rangerpdp.models.r.generic import GenericModel
from rangerpdp.models.r.metadata import Metadata
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.maps import InUse
from rangerpdp.trees.readers.lightgbm import header_of


@dataclass(frozen=True)
class _Rounds:
    count: int
    #: Where early stopping has `predict` stop.
    best: int | None = None
    #: LightGBM's saved text for one round.
    text: str | None = None


class BoosterModel(GenericModel):
    """An `xgb.Booster` or an `lgb.Booster`."""

    def _target(self, metadata: Metadata, data: pd.DataFrame | None) -> Target:
        about, rounds = self.about(), self.ask(_Rounds, "booster_rounds", self.inputs.model)
        objective = objective_of("xgboost", about.objective, about.alpha)
        self._averaged, self._is_xgboost = False, not rounds.text
        if rounds.text:
            objective, self._averaged = (
                lightgbm_objective(rounds.text),
                "average_output" in header_of(rounds.text),
            )
        margins = self._margins(self._trial, rounds.best or rounds.count, self.coding)
        labels = Column("", "factor", about.class_labels) if about.class_labels else None
        name = metadata.response.name if metadata.response else None
        target = objective.target(name, labels, margins.shape[1])
        require_link(target, margins, self.answer(self._trial, "predict").values)
        if about.quantity and not target.classes:
            target = replace(
                target, quantity=about.quantity.replace("{}", target.name), is_score=about.score
            )
        link = links.first_class_wins_ties(target.link) if target.classes else target.link
        return replace(
            target, link=link, max_trees=rounds.count, default_trees=rounds.best or rounds.count
        )

    def _check(self, rows: Rows) -> None:
        super()._check(rows)
        if self._is_xgboost:
            trees = partial(
                self.ensemble, choose_output(self.target), InUse(rows.schema, rows.columns)
            )
            require_dense_training(rows, trees, Option("predict"))

    def _margins(self, rows: Rows, rounds: int, coding: dict[str, tuple[str, ...]]) -> Floats:
        sums: Floats = self.ask(
            np.ndarray, "booster_margins", self.inputs.model, rows_to_r(rows, coding), rounds
        )
        return sums / rounds if self._averaged else sums

    def _scores(self, rows: Rows, output: Output, coding: dict[str, tuple[str, ...]]) -> Floats:
        return self._margins(rows, int(output.n_trees or 0), coding)

    def ensemble(self, output: Output, in_use: InUse) -> Ensemble:
        return self.inner_trees(in_use).sums(output.n_trees)

"""LightGBM's boosters and estimators."""

from __future__ import annotations

import re
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rangerpdp.data.frames import Floats
from rangerpdp.errors import ModelError
from rangerpdp.models.evidence.margins import lightgbm_start
from rangerpdp.models.model import Start
from rangerpdp.models.objectives import lightgbm_objective, objective_of
from rangerpdp.models.python.libraries.base import Trainer, TreeLibrary
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.readers import lightgbm

#: The parameters that a refit sets anew.
_LEFT_OUT = re.compile(r".*seed|early_stopping.*|num_iterations|metric")


class Lightgbm(TreeLibrary):
    """A booster, or its scikit-learn estimator."""

    margin_argument = "init_score"

    def __init__(self, model: Any) -> None:
        self.model, self._booster = model, getattr(model, "booster_", model)
        self._first = text = self._booster.model_to_string(num_iteration=1)
        self.objective, self._averaged = (
            lightgbm_objective(text),
            "average_output" in lightgbm.header_of(text),
        )
        if hasattr(model, "classes_") and self.objective == objective_of(
            "lightgbm", "cross_entropy"
        ):
            self.objective = objective_of("lightgbm", "binary")
        self.max_rounds = self._booster.current_iteration()
        self.rounds = (
            min(self._booster.best_iteration, self.max_rounds)
            if self._booster.best_iteration > 0
            else self.max_rounds
        )

    @property
    def width(self) -> int:
        return int(self._booster.num_model_per_iteration())

    @property
    def reweights_classes(self) -> bool:
        stated = lightgbm.parameters_of(self._first)
        second = stated.get("is_unbalance") == "1" or float(stated.get("scale_pos_weight", 1)) != 1
        return second or super().reweights_classes

    def start(self) -> Start:
        return lightgbm_start(self._first)

    def takes_as_labels(self) -> list[int]:
        return lightgbm.categorical_columns(self._first)

    def inputs(self) -> tuple[list[str] | None, int]:
        names = self._booster.feature_name()
        return None if names[0] == "Column_0" else names, len(names)

    def categories(self, names: list[str], text: dict[str, list[Any]]) -> dict[str, list[Any]]:
        # It lists the categories of its categorical columns in order, without their names.
        stored = self._booster.pandas_categorical or []
        if len(stored) != len(text):
            raise ModelError(
                f"This LightGBM model was trained on {len(stored)} pandas categories, but the data "
                f"have {len(text)} columns of text or categories. Pass each in its training type."
            )
        return dict(zip(text, stored, strict=True))

    def scores(self, table: Any, rounds: int | None) -> Any:
        sums = self._booster.predict(table, raw_score=True, num_iteration=rounds)
        return sums / rounds if self._averaged else sums

    def predictions(self, table: Any) -> Any:
        return self._booster.predict(table)

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        return lightgbm.read(
            lightgbm.LightgbmModel(self._booster.model_to_string(num_iteration=rounds))
        )

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        stops = {
            name: None for name in self.model.get_params() if name.startswith("early_stopping")
        }
        # Columns of numbers that were named as categories in the call of fit.
        named = self._booster.params.get("categorical_column")
        kinds = (
            {"categorical_column": named} if named and not self._booster.pandas_categorical else {}
        )
        return {"n_estimators": rounds, **stops, **kinds}

    def trainer(self, rounds: int | None) -> Trainer:
        # Read from a file, a booster has every parameter under its one main name. LightGBM 4.6
        # reads none from a string.
        with TemporaryDirectory() as folder:
            (path := Path(folder, "model.txt")).write_text(self._first, encoding="utf-8")
            stored = import_module("lightgbm").Booster(model_file=path).params
        kept = {name: value for name, value in stored.items() if not _LEFT_OUT.fullmatch(name)}
        return partial(_train, kept | {"num_threads": 1, "verbosity": -1}, rounds)


def _train(
    parameters: dict[str, Any],
    rounds: int | None,
    table: Any,
    response: Floats,
    *,
    seed: int,
    weights: Floats | None,
    margin: Floats | None,
) -> Any:
    library, parameters = import_module("lightgbm"), {**parameters, "seed": seed}
    categories = [int(j) for j in parameters.pop("categorical_feature", ())]
    rows = library.Dataset(
        table, response, weight=weights, init_score=margin, categorical_feature=categories or "auto"
    )
    return library.train(parameters, rows, rounds)

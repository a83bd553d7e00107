"""CatBoost's models. They are asked for their margins; their trees are not read."""

from __future__ import annotations

import re
from typing import Any

from rangerpdp.models.objectives import objective_of
from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.trees.ensemble import Ensemble, NoTreesError


class Catboost(TreeLibrary):
    """A regressor, a classifier, a ranker, or a bare `CatBoost`, which predicts raw scores."""

    margin_argument = "baseline"

    def __init__(self, model: Any) -> None:
        self.model, self._settings = model, model.get_all_params()
        loss = str(self._settings.get("loss_function"))
        alpha = re.search(r"alpha=([\d.]+)", loss)
        known = type(model).__name__.endswith(("Regressor", "Classifier"))
        self.objective = objective_of(
            "catboost", loss.partition(":")[0] if known else None, float(alpha[1] if alpha else 0.5)
        )
        self.max_rounds = self.rounds = model.tree_count_

    @property
    def width(self) -> int:
        return len(self.model.get_leaf_values()) // int(self.model.get_tree_leaf_counts().sum())

    @property
    def reweights_classes(self) -> bool:
        return len(set(self._settings.get("class_weights") or ())) > 1

    def inputs(self) -> tuple[list[str] | None, int]:
        # A copy has n_features_in_ = 0, and the columns of an array are named 0, 1, ...
        names = list(self.model.feature_names_)
        return None if names == list(map(str, range(len(names)))) else names, len(names)

    def takes_as_labels(self) -> list[int]:
        return list(self.model.get_cat_feature_indices())

    def scores(self, table: Any, rounds: int | None) -> Any:
        if type(self.model).__name__ == "CatBoostRanker":
            return self.model.predict(table, ntree_end=rounds or 0)
        return self.model.predict(table, prediction_type="RawFormulaVal", ntree_end=rounds or 0)

    def columns(self, table: Any) -> Any:
        raise _not_read()

    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        raise _not_read()

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        """CatBoost refuses a parameter under two of its names, so each keeps the user's."""
        given = self.model.get_params()
        count = next((name for name in _COUNTS if name in given), _COUNTS[0])
        stops = {name: None for name in given if name.startswith(("od_", "early_stopping"))}
        seed = "random_state" if "random_state" in given else "random_seed"
        return {
            **stops,
            **{name: None for name in ("verbose", "silent", "use_best_model") if name in given},
            count: rounds,
            seed: 0,
            # By default it follows from the number of rounds.
            "eta" if "eta" in given else "learning_rate": self._settings["learning_rate"],
            "cat_features": self.takes_as_labels() or None,
            "logging_level": "Silent",
            "allow_writing_files": False,
            "thread_count": 1,
        }


_COUNTS = ("iterations", "n_estimators", "num_boost_round", "num_trees")


def _not_read() -> NoTreesError:
    return NoTreesError("a CatBoost model is predicted through its own predict")

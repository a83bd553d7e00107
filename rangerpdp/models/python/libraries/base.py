"""What is asked of a Python library whose trees can be read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError
from rangerpdp.models.capabilities import StoredImportance, gain_importance
from rangerpdp.models.model import Start
from rangerpdp.models.objectives import Objective
from rangerpdp.trees.ensemble import Ensemble

#: Takes a table, its response, and by keyword `seed`, `weights` and `margin`. It has to pickle.
Trainer = Callable[..., Any]


def as_matrix(table: Any) -> Floats:
    """Any table as dense doubles, with categories as their codes."""
    if hasattr(table, "toarray"):
        table = table.toarray()
    if isinstance(table, pd.DataFrame):
        coded = {
            c: table[c].cat.codes.where(table[c].notna())
            for c in table.select_dtypes("category").columns
        }
        return (table.assign(**coded) if coded else table).to_numpy(np.float64, na_value=np.nan)
    return np.asarray(table, dtype=np.float64)


class TreeLibrary(ABC):
    """One fitted model of trees. `table` is always what its own `predict` would be given."""

    #: What its scores are; None for class probabilities.
    objective: Objective | None
    #: Its boosting rounds, and those that `predict` uses, if it can stop earlier.
    max_rounds: int | None = None
    rounds: int | None = None
    #: Every model of the library takes missing values.
    takes_missing = True
    #: It has an out-of-bag score if it was asked for one.
    bagged = False
    #: A copy is its plain attributes, and `scores` come from its own `predict`.
    plain = False
    #: What its `fit` calls a margin, if it takes one.
    margin_argument: str | None = None
    #: The fit had a margin, and the scores are to be those at a margin of 0.
    omits_margin = False
    #: A number that stood for a missing value in training, which the model does not record.
    marker: float | None = None

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    def lasting_trees(model: Any) -> Iterable[Any]:
        """The parts of a model that a copy can share, because a later fit only replaces them."""
        return ()

    @abstractmethod
    def scores(self, table: Any, rounds: int | None) -> Any:
        """What the trees add up to, from the library itself."""

    @abstractmethod
    def read(self, rounds: int | None, *, sparse: bool) -> Ensemble:
        """The trees, on the columns that `columns` gives."""

    @property
    def width(self) -> int:
        """How many scores a row has."""
        count = len(getattr(self.model, "classes_", ()))
        return count if count > 2 else 1

    @property
    def reweights_classes(self) -> bool:
        """Whether the fit gave the classes weights."""
        return getattr(self.model, "class_weight", None) is not None

    def training_mean(self) -> float | None:
        """About the mean of its training response, where that can be had without predicting."""
        return None

    def start(self) -> Start:
        """Whether the fit had a margin, as far as the trees tell."""
        return Start()

    def find_marker(self, rows: Rows, table_of: Callable[[Rows], Any]) -> float | None:
        """A number in rows that are given to it directly, which training took as missing."""
        return None

    def columns(self, table: Any) -> Floats:
        return as_matrix(table)

    def inputs(self) -> tuple[list[str] | None, int]:
        """The names of its columns, if it stored any, and their number."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else list(names), self.model.n_features_in_

    def categories(self, names: list[str], text: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """The levels that it stored, by column. `text` has those that the data have."""
        return {}

    def takes_as_labels(self) -> list[int]:
        """The columns whose values, also numbers, name categories that it does not list."""
        return []

    def predictions(self, table: Any) -> Any:
        """What its own `predict` gives, or `predict_proba`."""
        return getattr(self.model, "predict_proba", self.model.predict)(table)

    def importance(self, rounds: int | None) -> dict[str, StoredImportance]:
        """By the columns that `columns` gives."""
        return gain_importance(self.read(rounds, sparse=False))

    def refit_settings(self, rounds: int | None) -> dict[str, Any]:
        """Parameters to set on a clone, for a refit that has no rows to stop early on."""
        return {}

    def trainer(self, rounds: int | None) -> Trainer:
        """How to fit a booster that is no estimator again."""
        raise ModelError("This booster does not keep its settings, so it has no refits.")

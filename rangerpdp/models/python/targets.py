"""What a Python estimator predicts: its classes, its link and its quantity."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.errors import ModelError
from rangerpdp.models import links
from rangerpdp.models.objectives import Objective, objective_of
from rangerpdp.models.outputs import Target
from rangerpdp.models.python.libraries import class_name, library_of
from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.models.python.pipelines import unwrap


def target_of(estimator: Any, library: TreeLibrary | None, name: str | None) -> Target:
    """`library` is that of its final estimator, and `name` the response as the user named it."""
    final = unwrap(estimator)[1]
    labels = getattr(estimator, "classes_", None)
    if isinstance(labels, list) or getattr(final, "n_outputs_", 1) > 1:
        raise ModelError("This model has several outputs. Wrap one of them with from_function.")
    classes = None
    if labels is not None:
        classes = Column.infer(pd.Series(pd.Categorical(labels, labels), name=name or "response"))
    if library and library.objective:
        target = library.objective.target(name, classes, library.width)
        link = links.first_class_wins_ties(target.link) if target.classes else target.link
        return replace(
            target, link=link, max_trees=library.max_rounds, default_trees=library.rounds
        )
    if classes is None:
        return _plain_objective(final).target(name, None)
    shares = links.shares(len(classes.levels))
    link = (
        links.first_class_wins_ties(shares)
        if library
        else shares.with_scale("label", links.OWN_LABELS)
    )
    link = link if hasattr(estimator, "predict_proba") else links.LABELS_ONLY
    return Target(name or "response", link, classes, named=name is not None)


def _plain_objective(final: Any) -> Objective:
    """What an estimator without trees or classes predicts."""
    if class_name(final) == "sklearn.TransformedTargetRegressor":  # a quantile stays one
        inner = unwrap(final.regressor_)[1]
        library = library_of(inner)
        objective = library.objective if library and library.objective else _plain_objective(inner)
        return replace(objective, link=links.UNKNOWN)
    if class_name(final) == "sklearn.QuantileRegressor":
        return objective_of("sklearn", "quantile", final.quantile)
    if any(kind.__name__ == "RegressorMixin" for kind in type(final).__mro__):
        return Objective(links.UNKNOWN)
    return Objective(links.UNKNOWN, "output of predict() for {}", is_score=True)

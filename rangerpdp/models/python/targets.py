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
from rangerpdp.models.python.pipelines import members, unwrap


def several_outputs() -> ModelError:
    """The error for a model of several responses, or of labels that do not exclude each other."""
    return ModelError("This model has several outputs. Wrap one of them with from_function.")


def target_of(estimator: Any, library: TreeLibrary | None, name: str | None) -> Target:
    """`library` is that of its final estimator, and `name` the response as the user named it."""
    final = unwrap(estimator)[1]
    labels = getattr(estimator, "classes_", None)
    if isinstance(labels, list) or (library and getattr(final, "n_outputs_", 1) > 1):
        raise several_outputs()
    classes = None
    if labels is not None and len(labels):  # a CatBoost regressor has an empty array
        classes = Column.infer(pd.Series(pd.Categorical(labels, labels), name=name or "response"))
    if library and library.objective:
        target = library.objective.target(name, classes, library.width)
        link = links.first_class_wins_ties(target.link) if target.classes else target.link
        target = replace(
            target, link=link, max_trees=library.max_rounds, default_trees=library.rounds
        )
    elif classes is None:
        target = _plain_objective(final).target(name, None)
    else:
        shares = links.shares(len(classes.levels))
        link = (
            links.first_class_wins_ties(shares)
            if library
            else shares.with_scale("label", links.OWN_LABELS)
        )
        link = link if hasattr(estimator, "predict_proba") else links.LABELS_ONLY
        target = Target(name or "response", link, classes, named=name is not None)
    reweighted = bool(target.classes) and _reweights_classes(estimator, library)
    return replace(target, reweighted=reweighted)


def _plain_objective(estimator: Any) -> Objective:
    """What an estimator without classes predicts, when it is asked through its `predict`."""
    final = unwrap(estimator)[1]
    name, library = class_name(final), library_of(final)
    if library and library.objective:
        return library.objective.of_predictions()
    if name == "sklearn.QuantileRegressor":
        return objective_of("sklearn", "quantile", final.quantile)
    if name in ("sklearn.PoissonRegressor", "sklearn.GammaRegressor", "sklearn.TweedieRegressor"):
        link, power = getattr(final, "link", "log"), getattr(final, "power", 1)
        logged = link == "log" or (link == "auto" and power > 0)
        return Objective(links.EXPONENTIATED if logged else links.IDENTITY)
    if type(final).__module__.startswith("sklearn.linear_model") and not members(final):
        return Objective()
    if not any(kind.__name__ == "RegressorMixin" for kind in type(final).__mro__):
        return Objective(links.UNKNOWN, "output of predict() for {}", is_score=True)
    # A stack is fitted to the response anew. Any other combination of quantiles is no mean.
    inner = [final.final_estimator_] if hasattr(final, "final_estimator_") else members(final)
    kinds = {(o.quantity, o.is_score) for o in map(_plain_objective, inner)} or {(None, False)}
    if len(kinds) > 1:
        return Objective(links.UNKNOWN, "combined prediction of {}", any(k[1] for k in kinds))
    return Objective(links.UNKNOWN, *kinds.pop())


def _reweights_classes(estimator: Any, library: TreeLibrary | None = None) -> bool:
    steps, final = unwrap(estimator)
    if class_name(final).startswith("sklearn.Calibrated"):  # which undoes the weights
        return False
    if any(hasattr(step, "fit_resample") for step in steps):
        return True
    if library := library or library_of(final):
        return library.reweights_classes
    inner = [final.final_estimator_] if hasattr(final, "final_estimator_") else members(final)
    return getattr(final, "class_weight", None) is not None or any(map(_reweights_classes, inner))

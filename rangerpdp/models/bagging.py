"""A forest grown for the package's own use, by ranger or by scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Ints
from rangerpdp.data.rows import Rows
from rangerpdp.errors import SetupError
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output
from rangerpdp.models.python.estimator import EstimatorModel
from rangerpdp.models.r.fitting import fit_ranger
from rangerpdp.models.r.ranger import RangerModel
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.readers import sklearn


@dataclass(frozen=True)
class Growth:
    """How to grow the forest."""

    n_trees: int
    #: Features to try at each split.
    mtry: int
    #: A node with no more rows than this is a leaf.
    node_size: int
    seed: int


@dataclass(frozen=True)
class BaggedForest:
    ensemble: Ensemble
    #: The rows that it was grown on.
    rows: Rows
    #: Rows by trees: the leaf reached, numbered through the ensemble, and how often the row is
    #: in the bag.
    leaves: Ints
    counts: Ints


def grow_forest(
    beside: Model, predictors: pd.DataFrame, y: pd.Series, growth: Growth
) -> BaggedForest:
    """A forest of `y`, from the library that the user of the model `beside` is sure to have."""
    has_sklearn = find_spec("sklearn") is not None
    if isinstance(beside, EstimatorModel) and has_sklearn:
        return _by_sklearn(predictors, y, growth)
    try:
        return _by_ranger(predictors, y, growth)
    except SetupError as error:
        if has_sklearn:
            return _by_sklearn(predictors, y, growth)
        raise SetupError(
            "Support needs a forest from scikit-learn (pip install scikit-learn) or from R's "
            f"ranger. {error}"
        ) from error


def _by_ranger(predictors: pd.DataFrame, y: pd.Series, growth: Growth) -> BaggedForest:
    forest = fit_ranger(
        "y",
        predictors.assign(y=y),
        num_trees=growth.n_trees,
        mtry=growth.mtry,
        min_node_size=growth.node_size,
        respect_unordered_factors="order",
        seed=growth.seed,
    )
    assert isinstance(forest, RangerModel)
    bags, ensemble = forest.bags(), forest.ensemble(choose_output(forest.target))
    rows = forest.reference(None)[1]
    return BaggedForest(ensemble, rows, bags.leaves.astype(np.intp), bags.counts.astype(np.intp))


def _by_sklearn(predictors: pd.DataFrame, y: pd.Series, growth: Growth) -> BaggedForest:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    rows = Rows.encode([Column.infer(predictors[name]) for name in predictors], predictors)
    classes = isinstance(y.dtype, pd.CategoricalDtype)
    response = np.asarray(y.cat.codes if classes else y, dtype=np.float64)
    # It splits in float32, so it gets ranks. A factor's are those of its levels' mean responses.
    columns, codes, distinct = [], {}, []
    for j, (column, values) in enumerate(zip(rows.schema, rows.columns, strict=True)):
        known, rank = np.unique(values, return_inverse=True)
        if column.kind == "factor":
            place = (np.bincount(rank, response) / np.bincount(rank)).argsort().argsort()
            codes[j], rank = dict(zip(column.levels, place.tolist(), strict=True)), place[rank]
            known = np.arange(float(len(known)))
        columns.append(rank)
        distinct.append(known)
    table = np.column_stack(columns).astype(np.float32)
    forest = (RandomForestClassifier if classes else RandomForestRegressor)(
        growth.n_trees,
        max_features=growth.mtry,
        min_samples_split=growth.node_size + 1,
        random_state=growth.seed,
        n_jobs=-1,
    ).fit(table, response)
    ensemble = sklearn.read(sklearn.SklearnTrees([each.tree_ for each in forest.estimators_]))
    threshold = ensemble.threshold.copy()
    for j, known in enumerate(distinct):
        own = ensemble.feature == j
        threshold[own] = np.interp(threshold[own], np.arange(len(known)), known)
    leaves = np.cumsum(ensemble.feature < 0)[forest.apply(table) + ensemble.starts[:-1]] - 1
    counts = [np.bincount(bag, minlength=len(table)) for bag in forest.estimators_samples_]
    ensemble = replace(ensemble, threshold=threshold, codes=codes)
    return BaggedForest(ensemble, rows, leaves, np.column_stack(counts))

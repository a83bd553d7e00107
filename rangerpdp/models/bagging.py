"""A forest of scikit-learn's trees, grown for the package's own use."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.readers import sklearn


@dataclass(frozen=True)
class Growth:
    """How to grow the forest."""

    n_trees: int
    #: Features to try at each split.
    mtry: int
    #: A node with no more rows of the bag than this is a leaf.
    node_size: int
    seed: int


@dataclass(frozen=True)
class BaggedForest:
    ensemble: Ensemble
    #: The rows that it was grown on.
    rows: Rows
    #: Rows by trees: the leaf reached, numbered through the ensemble, and whether the row is in
    #: the bag.
    leaves: Ints
    in_bag: Flags


def grow_forest(
    predictors: pd.DataFrame, y: pd.Series, growth: Growth, threads: int
) -> BaggedForest:
    """A forest of `y`, which is numbers or categories. It uses no OpenMP, so a fork may grow it."""
    rows = Rows.encode([Column.infer(predictors[name]) for name in predictors], predictors)
    classes = isinstance(y.dtype, pd.CategoricalDtype)
    response = np.asarray(y.cat.codes if classes else y, dtype=np.float64)
    # scikit-learn splits in float32, so it gets ranks.
    columns, codes, distinct = [], {}, []
    for j, (column, values) in enumerate(zip(rows.schema, rows.columns, strict=True)):
        known, rank = np.unique(values, return_inverse=True)
        if column.kind == "factor":
            place = _level_scores(rank, response, classes).argsort().argsort()
            codes[j], rank = dict(zip(column.levels, place.tolist(), strict=True)), place[rank]
            known = np.arange(float(len(known)))
        columns.append(rank)
        distinct.append(known)
    table = np.array(columns, dtype=np.float32).T
    trees, in_bag = _grow_trees(table, response, classes, growth, threads)
    ensemble = sklearn.read(sklearn.SklearnTrees([tree.tree_ for tree in trees]))
    threshold = ensemble.threshold.copy()
    for j, known in enumerate(distinct):
        splits = ensemble.feature == j
        threshold[splits] = np.interp(threshold[splits], np.arange(len(known)), known)
    nodes = np.column_stack([tree.apply(table, check_input=False) for tree in trees])
    leaves = np.cumsum(ensemble.feature < 0)[nodes + ensemble.starts[:-1]] - 1
    return BaggedForest(replace(ensemble, threshold=threshold, codes=codes), rows, leaves, in_bag)


def _level_scores(levels: Ints, response: Floats, classes: bool) -> Floats:
    """A number for each level of a factor, such that levels with like responses are neighbours.

    It is the mean response, or for classes the first principal component of their shares.
    """
    sizes = np.bincount(levels)
    if not classes:
        return np.asarray(np.bincount(levels, response) / sizes)
    tally = np.zeros((len(sizes), int(response.max()) + 1))
    np.add.at(tally, (levels, response.astype(np.intp)), 1)
    centred = tally / sizes[:, None] - tally.sum(axis=0) / len(levels)
    direction = np.linalg.eigh(centred.T * sizes @ centred)[1][:, -1]
    return np.asarray(centred @ direction)


def _grow_trees(
    table: Any, response: Floats, classes: bool, growth: Growth, threads: int
) -> tuple[list[Any], Flags]:
    """The trees, and rows by trees which rows each was grown on.

    A tree gets half of the rows, which vary as much as a resample of all and take less time.
    scikit-learn's forests are slow to set up trees this small, and would run on
    whatever joblib backend the user has configured.
    """
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    random, size = np.random.default_rng(growth.seed), len(table)
    in_bag = np.array([random.permutation(size) < size // 2 for _ in range(growth.n_trees)])

    def grow(k: int) -> Any:
        tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
            max_features=growth.mtry,
            min_samples_split=growth.node_size + 1,
            random_state=growth.seed + k,
        )
        with config_context(skip_parameter_validation=True):
            return tree.fit(table, response, sample_weight=in_bag[k], check_input=False)

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(grow, range(growth.n_trees))), np.ascontiguousarray(in_bag.T)

"""Ensembles drawn by Hypothesis, and a plain walk that shares no code with the engine."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from rangerpdp.data.columns import Column
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Target
from rangerpdp.trees.ensemble import Cuts, Ensemble, children_of, starts_of

#: Thresholds and data take the same few values, so that ties are the rule.
POINTS = [-2.0, -0.5, 0.0, 0.1, 0.3, 1.0, 4.0]


@st.composite
def ensembles(draw, n_features=3, points=POINTS):
    """Trees with thresholds and lists of cuts, and a side or a child for missing values."""
    feature, threshold, children, sizes, lists = [], [], [], [], {}

    def grow(root, depth):
        node = len(feature)
        splits = depth > 0 and draw(st.integers(0, 4)) > 0
        feature.append(draw(st.integers(0, n_features - 1)) if splits else -1)
        threshold.append(draw(st.sampled_from(points)) if splits else 0.0)
        children.append((0, 0, 0))
        if splits:
            if draw(st.integers(0, 2)) == 0:
                lists[node] = sorted(draw(st.sets(st.sampled_from([*points, np.inf]), max_size=4)))
            left, right = grow(root, depth - 1), grow(root, depth - 1)
            missing = draw(st.sampled_from([left, right, None]))
            children[node] = (left, right, grow(root, 0) if missing is None else missing)
        return node - root

    for _ in range(draw(st.integers(1, 4))):
        root = len(feature)
        grow(root, draw(st.integers(0, 4)))
        sizes.append(len(feature) - root)
    feature = np.array(feature, dtype=np.int32)
    nodes = np.array(sorted(lists), dtype=np.intp)
    cuts = Cuts(
        nodes,
        starts_of([len(lists[n]) for n in nodes]),
        np.array([c for n in nodes for c in lists[n]]),
    )
    return Ensemble(
        n_features=n_features,
        starts=starts_of(sizes),
        feature=feature,
        threshold=np.array(threshold),
        children=children_of(*np.array(children).T),
        values=np.random.default_rng(1).normal(size=((feature < 0).sum(), 1)),
        slot=np.zeros(len(sizes), dtype=np.intp),
        base=np.array([0.5]),
        averaged=draw(st.booleans()),
        cuts=cuts,
    )


def walk(ensemble, x):
    """The score of each row of a matrix, one row and one node at a time."""
    cuts = ensemble.cuts
    lists = dict(zip(cuts.nodes, np.split(cuts.values, cuts.starts[1:-1]), strict=False))
    leaf, total = np.cumsum(ensemble.feature < 0) - 1, np.zeros(len(x))
    for i, row in enumerate(x):
        for root in ensemble.starts[:-1]:
            node = root
            while ensemble.feature[node] >= 0:
                value = row[ensemble.feature[node]]
                passed = sum(value <= cut for cut in lists.get(node, [ensemble.threshold[node]]))
                node = root + ensemble.children[node, 2 if np.isnan(value) else 1 - passed % 2]
            total[i] += ensemble.values[leaf[node], 0]
    return ensemble.base[0] + total / (len(ensemble.slot) if ensemble.averaged else 1)


class Handbuilt(Model):
    """Predicts by `walk` on `columns` of the rows; its trees are whatever `trees` returns."""

    def __init__(self, ensemble, data, columns=np.asarray, trees=None, target=Target("y")):  # noqa: B008
        self.own, self.columns, self.trees = ensemble, columns, trees
        super().__init__(tuple(Column.infer(data[name]) for name in data), target, "tree", data)

    def scores(self, rows, output, threads):
        return walk(self.own, self.columns(np.column_stack(rows.columns)))[:, None]

    def ensemble(self, output, in_use):
        return self.trees(in_use) if self.trees else self.own

    def saved_form(self):
        raise NotImplementedError


def tied_rows(n, missing=True, seed=1, n_features=3):
    values = [*POINTS, *np.nextafter(POINTS, 9), *[np.nan] * missing]
    return pd.DataFrame(np.random.default_rng(seed).choice(values, (n, n_features))).add_prefix("x")

"""randomForest's trees."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.trees.ensemble import Ensemble, children_of, starts_of
from rangerpdp.trees.readers.ranger import bits_of


@dataclass(frozen=True)
class RandomForestNodes:
    """The used part of each column of the matrices in `$forest`, which count from 1."""

    sizes: Ints
    leaf: Flags
    column: Ints
    #: A threshold, or for a column that is split `by_set` a mask of the levels that go left.
    split: Floats
    #: At a leaf, a number or a class.
    value: Floats
    left: Ints
    right: Ints
    by_set: Flags
    n_classes: int
    #: The intercept and slope of `corr.bias`.
    correction: Floats | None = None


def read(nodes: RandomForestNodes) -> Ensemble:
    """A class's score is its share of the votes. A factor's codes start at 1."""
    feature = np.where(nodes.leaf, -1, nodes.column - 1).astype(np.int32)
    values = nodes.value[nodes.leaf, None]
    if nodes.n_classes:
        values = values == np.arange(1, nodes.n_classes + 1)
    intercept, slope = (0.0, 1.0) if nodes.correction is None else nodes.correction
    ensemble = Ensemble(
        n_features=len(nodes.by_set),
        starts=starts_of(nodes.sizes),
        feature=feature,
        threshold=nodes.split,
        # It predicts no row with a missing value, so their side does not matter.
        children=children_of(nodes.left - 1, nodes.right - 1, nodes.left - 1),
        values=values * slope,
        slot=np.zeros(len(nodes.sizes), dtype=np.intp),
        base=np.full(values.shape[1], intercept),
        averaged=True,
    )
    masked = np.flatnonzero(~nodes.leaf & nodes.by_set[feature])
    return ensemble.with_level_sets(masked, bits_of(nodes.split[masked]), 1, left=True)

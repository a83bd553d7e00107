"""gbm's trees."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.trees.ensemble import Ensemble, below, children_of, starts_of


@dataclass(frozen=True)
class GbmNodes:
    """The vectors of `$trees`, one tree after another. A leaf has the column -1."""

    sizes: Ints
    column: Ints
    #: A threshold; for a column that is split `by_set` the number of a set; at a leaf its score.
    value: Floats
    left: Ints
    right: Ints
    missing: Ints
    cover: Floats
    by_set: Flags
    #: The sets one after another: for each level, -1 if it goes left.
    set_sizes: Ints
    sets: Ints
    base: float
    #: The trees take turns among this many classes.
    n_scores: int


def read(nodes: GbmNodes) -> Ensemble:
    """A factor's codes start at 0."""
    feature = nodes.column.astype(np.int32)
    ensemble = Ensemble(
        n_features=len(nodes.by_set),
        starts=starts_of(nodes.sizes),
        feature=feature,
        threshold=below(nodes.value),
        children=children_of(nodes.left, nodes.right, nodes.missing),
        values=nodes.value[feature < 0, None],
        slot=np.arange(len(nodes.sizes)) % nodes.n_scores,
        base=np.full(nodes.n_scores, nodes.base),
        printed_side="right",
        cover=nodes.cover,
    )
    goes_left = np.zeros((len(nodes.set_sizes), nodes.set_sizes.max(initial=0)), dtype=bool)
    goes_left[np.arange(goes_left.shape[1]) < nodes.set_sizes[:, None]] = nodes.sets == -1
    on_sets = np.flatnonzero((feature >= 0) & nodes.by_set[feature])
    chosen = goes_left[nodes.value[on_sets].astype(np.intp)]
    return ensemble.with_level_sets(on_sets, chosen, 0, left=True)

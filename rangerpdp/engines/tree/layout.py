"""An ensemble rearranged for walking: depth-first nodes, each with the test that admits a row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.engines.tree.compiling import kernel
from rangerpdp.trees.ensemble import Ensemble

Int32s = NDArray[np.int32]

# The columns of `Layout.nodes`.
#: The parent's threshold as a position in `Layout.thresholds`, or ~k for row k of `level_sets`.
TEST = 0
#: 4 times the parent's feature, plus RIGHT and MISSING.
SIDE = 1
DEPTH = 2
#: The node after this one's subtree, or ~k for leaf k.
NEXT = 3

#: The node takes the known values that fail the test, instead of those that pass.
RIGHT = 1
#: The node takes the missing values too.
MISSING = 2


@dataclass(frozen=True)
class Layout:
    """Plain arrays, so that a worker without R can use them."""

    nodes: Int32s
    #: The first node and the first leaf of each tree, then the totals.
    starts: Ints
    leaf_starts: Ints
    #: Each feature's distinct thresholds in ascending order, one feature after another; every
    #: code for a feature that is split by sets. One more position, past the end, is a test
    #: that no value passes.
    thresholds: Floats
    offsets: Ints
    #: The same tests as `x <= at_most`, whether the model compares with < or <=.
    at_most: Floats
    #: For each feature, the most nodes that can hang from splits on it.
    n_children: Ints
    level_sets: Flags
    by_set: Flags
    strict: bool
    #: Leaves in depth-first order by their vectors, and each leaf's number in the ensemble.
    values: Floats
    leaf_origin: Int32s
    slot: Ints
    base: Floats
    averaged: bool
    codes: tuple[dict[str, int] | None, ...]
    max_depth: int
    #: Each node's share of the training weight that its parent sent left or right.
    share: Floats | None

    @property
    def n_trees(self) -> int:
        return len(self.slot)

    @cached_property
    def nodes_below(self) -> Floats:
        """For each feature, the sizes of the subtrees under its splits, summed."""
        sizes = np.maximum(self.nodes[:, NEXT] - np.arange(len(self.nodes)), 1)
        return np.asarray(np.bincount(self.nodes[:, SIDE] >> 2, sizes)[:-1], dtype=np.float64)

    def thresholds_of(self, feature: int) -> Floats:
        """The distinct thresholds of one feature, in ascending order."""
        return self.thresholds[self.offsets[feature] : self.offsets[feature + 1]]


def lay_out(ensemble: Ensemble) -> Layout:
    """Rearrange an ensemble. Raises ValueError if its arrays do not make up trees."""
    feature, n_features = ensemble.feature, len(ensemble.codes)
    is_leaf = feature < 0
    if is_leaf.sum() != len(ensemble.values) or feature.max() >= n_features:
        raise ValueError("the leaves or features do not match the nodes")
    splits = np.flatnonzero(~is_leaf)
    split_on = feature[splits].astype(np.min_scalar_type(n_features))  # small, for a radix sort
    splits = splits[np.argsort(split_on, kind="stable")]
    bounds = np.r_[0, np.cumsum(np.bincount(split_on, minlength=n_features))]
    test = np.zeros(len(feature), dtype=np.int32)
    thresholds, offsets = [], [0]
    for j, codes in enumerate(ensemble.codes):
        here = splits[bounds[j] : bounds[j + 1]]
        if ensemble.by_set[j]:
            if (ensemble.threshold[here] >= len(ensemble.level_sets)).any():
                raise ValueError("a split names a set that does not exist")
            distinct = np.arange(max((codes or {}).values()) + 1.0)
            test[here] = ~ensemble.threshold[here].astype(np.int32)
        else:
            distinct, position = np.unique(ensemble.threshold[here], return_inverse=True)
            test[here] = offsets[-1] + position
        thresholds.append(distinct)
        offsets.append(offsets[-1] + len(distinct))

    nodes = np.empty((len(feature), 4), dtype=np.int32)
    origin = np.empty(len(feature), dtype=np.int32)
    starts = ensemble.starts.astype(np.intp)
    pending = np.empty((np.diff(starts).max() + 3, 5), dtype=np.int32)
    children, never = ensemble.children, offsets[-1]
    if not _order(starts, feature, children, test, never, n_features, pending, nodes, origin):
        raise ValueError("the nodes do not make up trees")
    leaves = nodes[:, NEXT] < 0
    leaf_origin = np.cumsum(is_leaf, dtype=np.int32).take(origin.compress(leaves)) - 1
    width = max(ensemble.level_sets.shape[1], *np.diff(offsets)[ensemble.by_set], 1)
    level_sets = np.zeros((len(ensemble.level_sets), width), dtype=bool)
    level_sets[:, : ensemble.level_sets.shape[1]] = ensemble.level_sets
    return Layout(
        nodes=nodes,
        starts=starts,
        leaf_starts=np.r_[0, np.cumsum(np.add.reduceat(leaves, starts[:-1], dtype=np.intp))],
        thresholds=np.concatenate(thresholds),
        at_most=np.concatenate(
            [
                np.nextafter(values, -np.inf) if ensemble.strict and not by_set else values
                for values, by_set in zip(thresholds, ensemble.by_set, strict=True)
            ]
        ),
        n_children=3 * np.diff(bounds),
        offsets=np.array(offsets, dtype=np.intp),
        level_sets=level_sets,
        by_set=ensemble.by_set,
        strict=ensemble.strict,
        values=ensemble.values.take(leaf_origin, axis=0),
        leaf_origin=leaf_origin,
        slot=ensemble.slot.astype(np.intp),
        base=ensemble.base,
        averaged=ensemble.averaged,
        codes=ensemble.codes,
        max_depth=int(nodes[:, DEPTH].max()),
        share=None if ensemble.cover is None else _shares(ensemble, splits)[origin],
    )


def _shares(ensemble: Ensemble, splits: Ints) -> Floats:
    assert ensemble.cover is not None
    roots = np.repeat(ensemble.starts[:-1], np.diff(ensemble.starts))
    sides = ensemble.children[splits, :2] + roots[splits, None]
    share = np.zeros(len(roots))
    share[ensemble.starts[:-1]] = 1
    with np.errstate(invalid="ignore"):
        share[sides] = ensemble.cover[sides] / ensemble.cover[sides].sum(axis=1, keepdims=True)
    return share


@kernel
def _order(
    starts: Ints,
    feature: Int32s,
    children: Int32s,
    test: Int32s,
    never: int,
    n_features: int,
    pending: Int32s,
    nodes: Int32s,
    origin: Int32s,
) -> bool:
    """Fill `nodes` depth first, and `origin` with where each came from."""
    # `pending` is a stack of source, TEST, SIDE and DEPTH. Its last column lists the ancestors.
    open_nodes = pending[:, 4]
    n_leaves = 0
    for tree in range(len(starts) - 1):
        root, stop = starts[tree], starts[tree + 1]
        # A root hangs from one more feature, on which every row goes both ways.
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, never, 4 * n_features, 0
        waiting, n_open, node = 1, 0, root
        while waiting:
            waiting -= 1
            source, depth = root + pending[waiting, 0], pending[waiting, 3]
            if node >= stop or not root <= source < stop:
                return False
            while n_open > depth:
                n_open -= 1
                nodes[open_nodes[n_open], NEXT] = node
            nodes[node, TEST], nodes[node, SIDE] = pending[waiting, 1], pending[waiting, 2]
            nodes[node, DEPTH], origin[node] = depth, source
            if feature[source] < 0:
                nodes[node, NEXT] = ~n_leaves
                n_leaves += 1
            else:
                open_nodes[n_open] = node
                n_open += 1
                missing = children[source, 2]
                apart = missing != children[source, 0] and missing != children[source, 1]
                if waiting + 3 > len(pending):
                    return False
                for k in range(2 if apart else 1, -1, -1):
                    child = children[source, k]
                    side = (RIGHT if k == 1 else 0) + (MISSING if child == missing else 0)
                    pending[waiting, 0], pending[waiting, 1] = (
                        child,
                        never if k == 2 else test[source],
                    )
                    pending[waiting, 2], pending[waiting, 3] = 4 * feature[source] + side, depth + 1
                    waiting += 1
            node += 1
        if node != stop:
            return False
        for k in range(n_open):
            nodes[open_nodes[k], NEXT] = stop
    return True

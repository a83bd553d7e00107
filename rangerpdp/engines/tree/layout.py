"""An ensemble rearranged for walking: depth-first nodes, each with the test that admits a row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.engines.tree.compiling import kernel
from rangerpdp.trees.ensemble import Domain, Ensemble, Int32s

# The columns of `Layout.nodes`.
#: The parent's threshold as a position in `Layout.thresholds`, or ~k for list k of them.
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
    #: The tests `x <= threshold`: each feature's distinct thresholds and cuts in ascending order,
    #: one feature after another. One more position, past the end, is a test that no value passes.
    thresholds: Floats
    offsets: Ints
    #: List k is the ascending tests `listed[list_starts[k] : list_starts[k + 1]]`.
    list_starts: Ints
    listed: Ints
    #: For each feature, the most nodes that can hang from splits on it, and its longest list.
    n_children: Ints
    longest_list: Ints
    #: Leaves in depth-first order by their vectors.
    values: Floats
    #: As in the ensemble, with no rows if that has none.
    places: Int32s
    slot: Ints
    max_depth: int
    #: Each node's share of the training weight that its parent sent left or right.
    share: Floats | None
    # As in the ensemble.
    base: Floats
    averaged: bool
    codes: dict[int, dict[str, int]]
    domain: Domain | None
    then: Callable[[Floats], Floats] | None
    printed_side: Literal["left", "right"]
    #: What other modules work out from the layout once.
    derived: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def n_trees(self) -> int:
        return len(self.slot)

    @property
    def n_features(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def nodes_below(self) -> Floats:
        """For each feature, the sizes of the subtrees under its splits, summed."""
        sizes = np.maximum(self.nodes[:, NEXT] - np.arange(len(self.nodes)), 1)
        return np.asarray(np.bincount(self.nodes[:, SIDE] >> 2, sizes)[:-1], dtype=np.float64)

    def thresholds_of(self, feature: int) -> Floats:
        """The distinct thresholds of one feature, in ascending order."""
        return self.thresholds[self.offsets[feature] : self.offsets[feature + 1]]

    def steps_of(self, feature: int) -> Floats:
        """Those thresholds as the library prints them, which lie on `printed_side`."""
        thresholds = self.thresholds_of(feature)
        return thresholds if self.printed_side == "left" else np.nextafter(thresholds, np.inf)


def lay_out(ensemble: Ensemble) -> Layout:
    """Rearrange an ensemble. Raises ValueError if its arrays do not make up trees."""
    feature, n_features, cuts = ensemble.feature, ensemble.n_features, ensemble.cuts
    is_leaf = feature < 0
    if is_leaf.sum() != len(ensemble.values) or feature.max() >= n_features:
        raise ValueError("the leaves or features do not match the nodes")
    owners, values = ensemble.tests_of(np.flatnonzero(~is_leaf))
    plain = owners[: len(owners) - len(cuts.values)]
    thresholds, offsets, tests = _number_tests(feature[owners], values, n_features)
    test = np.zeros(len(feature), dtype=np.int32)
    test[plain], test[cuts.nodes] = tests[: len(plain)], ~np.arange(len(cuts.nodes))
    longest_list = np.ones(n_features, dtype=np.intp)
    np.maximum.at(longest_list, feature[cuts.nodes], np.diff(cuts.starts))

    nodes = np.empty((len(feature), 4), dtype=np.int32)
    origin = np.empty(len(feature), dtype=np.int32)
    given = ensemble.starts.astype(np.intp)
    starts = np.zeros_like(given)
    pending = np.empty((np.diff(given).max() + 3, 5), dtype=np.int32)
    children, never = ensemble.children, len(thresholds)
    if not _order(
        given, feature, children, test, never, n_features, pending, starts, nodes, origin
    ):
        raise ValueError("the nodes do not make up trees")
    nodes, origin = nodes[: starts[-1]], origin[: starts[-1]]
    leaves = nodes[:, NEXT] < 0
    leaf_origin = np.cumsum(is_leaf, dtype=np.int32).take(origin.compress(leaves)) - 1
    return Layout(
        nodes=nodes,
        starts=starts,
        leaf_starts=np.r_[0, np.cumsum(np.add.reduceat(leaves, starts[:-1], dtype=np.intp))],
        thresholds=thresholds,
        offsets=offsets,
        list_starts=cuts.starts.astype(np.intp),
        listed=tests[len(plain) :].astype(np.intp),
        n_children=3 * np.bincount(feature + 1, minlength=n_features + 1)[1:],
        longest_list=longest_list,
        values=np.ascontiguousarray(ensemble.values.take(leaf_origin, axis=0), dtype=np.float64),
        places=np.empty((0, 0), dtype=np.int32)
        if ensemble.places is None
        else ensemble.places[leaf_origin],
        slot=ensemble.slot.astype(np.intp),
        max_depth=int(nodes[:, DEPTH].max()),
        share=None if ensemble.cover is None else _shares(ensemble)[origin],
        base=ensemble.base,
        averaged=ensemble.averaged,
        codes=ensemble.codes,
        domain=ensemble.domain,
        then=ensemble.then,
        printed_side=ensemble.printed_side,
    )


def _number_tests(feature: Int32s, values: Floats, n_features: int) -> tuple[Floats, Ints, Int32s]:
    """Each feature's distinct values, where each feature's begin, and every value's position."""
    # In the smallest type that holds them, numpy sorts the features by radix.
    order = np.argsort(feature.astype(np.min_scalar_type(n_features)), kind="stable")
    bounds = np.r_[0, np.cumsum(np.bincount(feature, minlength=n_features))]
    tests = np.empty(len(values), dtype=np.int32)
    thresholds, offsets = [], [0]
    for first, stop in pairwise(bounds):
        distinct, position = np.unique(values[order[first:stop]], return_inverse=True)
        tests[order[first:stop]] = offsets[-1] + position
        thresholds.append(distinct)
        offsets.append(offsets[-1] + len(distinct))
    return np.concatenate(thresholds), np.array(offsets, dtype=np.intp), tests


def _shares(ensemble: Ensemble) -> Floats:
    assert ensemble.cover is not None
    splits = np.flatnonzero(ensemble.feature >= 0)
    roots = np.repeat(ensemble.starts[:-1], np.diff(ensemble.starts))
    sides = ensemble.children[splits, :2] + roots[splits, None]
    share = np.zeros(len(roots))
    share[ensemble.starts[:-1]] = 1
    with np.errstate(invalid="ignore"):
        share[sides] = ensemble.cover[sides] / ensemble.cover[sides].sum(axis=1, keepdims=True)
    return share


@kernel
def _order(
    given: Ints,
    feature: Int32s,
    children: Int32s,
    test: Int32s,
    never: int,
    n_features: int,
    pending: Int32s,
    starts: Ints,
    nodes: Int32s,
    origin: Int32s,
) -> bool:
    """Fill `nodes` depth first with those that can be reached, and `origin` with their sources.

    The trees begin at `given` in the ensemble, and at `starts` in `nodes`.
    """
    # `pending` is a stack of source, TEST, SIDE and DEPTH. Its last column lists the ancestors.
    open_nodes = pending[:, 4]
    n_leaves = 0
    for tree in range(len(starts) - 1):
        root, stop = given[tree], given[tree + 1]
        # A root hangs from one more feature, on which every row goes both ways.
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, never, 4 * n_features, 0
        waiting, n_open, node = 1, 0, starts[tree]
        while waiting:
            waiting -= 1
            source, depth = root + pending[waiting, 0], pending[waiting, 3]
            if node - starts[tree] >= stop - root or not root <= source < stop:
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
        starts[tree + 1] = node
        for k in range(n_open):
            nodes[open_nodes[k], NEXT] = node
    return True

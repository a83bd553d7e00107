"""A tree ensemble as flat arrays, whichever library grew it.

There is one split rule: a known value goes left if `x <= threshold`. A reader stores the largest
double that its library sends left, so `<` and float32 comparisons end there.

A split that sends several stretches of values left, as one on a set of levels does, has a list of
*cuts* in place of the threshold. The side changes at each cut: a value goes left if it is `<=` an
odd number of them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.errors import ModelError

Int32s = NDArray[np.int32]


class NoTreesError(ModelError):
    """The model's predictions cannot be read off its trees; the message says why."""


class Cuts(NamedTuple):
    """Node `nodes[k]` has the ascending cuts `values[starts[k] : starts[k + 1]]`."""

    nodes: Ints
    starts: Ints
    values: Floats

    @classmethod
    def none(cls) -> Cuts:
        return cls(np.empty(0, dtype=np.intp), np.zeros(1, dtype=np.intp), np.empty(0))

    @property
    def node_of_each(self) -> Ints:
        return np.repeat(self.nodes, np.diff(self.starts))


class Domain(NamedTuple):
    """For each feature, the values for which the trees are known to be the model."""

    low: Floats
    high: Floats
    takes_missing: Flags

    def holds(self, feature: int, values: Floats) -> bool:
        if not self.takes_missing[feature] and np.isnan(values).any():
            return False
        return not ((values < self.low[feature]).any() or (values > self.high[feature]).any())


@dataclass(frozen=True)
class Ensemble:
    """The nodes of all trees, one tree after another, with each tree's root first.

    A row's scores are `base` plus the vectors of the leaves it reaches, summed or averaged
    over the trees. A tree's vectors start at score `slot[tree]`, which is how a tree of a
    multiclass booster feeds one class only.
    """

    n_features: int
    #: The first node of each tree, then the number of nodes. Nodes may be unreachable.
    starts: Ints
    #: The feature that each node splits on; -1 at a leaf.
    feature: Int32s
    threshold: Floats
    #: Nodes by 3: the left child, the right child and the child that takes missing values
    #: (which may be one of the two), counted from the tree's root.
    children: Int32s
    #: Leaves, in node order, by the length of a leaf's vector.
    values: Floats
    slot: Ints
    base: Floats
    averaged: bool = False
    cuts: Cuts = field(default_factory=Cuts.none)
    #: For each feature that is a factor, the number that stands for each level's label.
    codes: dict[int, dict[str, int]] = field(default_factory=dict)
    #: How far the library's own sums may be off, as a share of the largest of them.
    tolerance: float = 1e-10
    #: None where the trees take any value.
    domain: Domain | None = None
    #: What turns the trees' sums into the model's scores, if they are not the same.
    then: Callable[[Floats], Floats] | None = None
    #: Where the leaves' vectors are mostly zeros: the score of each of `values`, which then hold
    #: the other numbers first. With these, `then` has to be linear.
    places: Int32s | None = None
    #: The side to which the library sends the number that it prints as a threshold. It only
    #: decides which end of each step `grid="steps"` shows.
    printed_side: Literal["left", "right"] = "left"
    #: The training weight that reached each node, where the model records it.
    cover: Floats | None = None
    #: How much each split lowered the training loss, likewise.
    gain: Floats | None = None

    def with_cuts(self, nodes: Ints, node_of_each: Ints, values: Floats) -> Ensemble:
        """Give `nodes` new tests, from cuts in any order. Two equal cuts of a node cancel."""
        if len(nodes) == 0:
            return self
        kept = ~np.isin(self.cuts.node_of_each, nodes)
        node_of_each = np.r_[node_of_each, self.cuts.node_of_each[kept]]
        values = np.r_[values, self.cuts.values[kept]]
        order = np.lexsort((values, node_of_each))
        node_of_each, values = node_of_each[order], values[order]
        new = np.ones(len(values) + 1, dtype=bool)
        new[1:-1] = (node_of_each[1:] != node_of_each[:-1]) | (values[1:] != values[:-1])
        firsts = np.flatnonzero(new)
        odd = firsts[:-1][np.diff(firsts) % 2 == 1]
        node_of_each, values = node_of_each[odd], values[odd]

        counts = np.bincount(node_of_each, minlength=len(self.feature))
        alone = counts[node_of_each] == 1
        threshold = self.threshold.copy()
        threshold[node_of_each[alone]] = values[alone]
        listed = np.union1d(nodes, self.cuts.nodes)
        listed = listed[counts[listed] != 1]
        cuts = Cuts(listed, np.r_[0, np.cumsum(counts[listed])], values[~alone])
        return replace(self, threshold=threshold, cuts=cuts)

    def with_stretches(
        self, nodes: Ints, node_of_each: Ints, above: Floats, up_to: Floats, *, left: bool
    ) -> Ensemble:
        """Let `nodes` send the values in (`above`, `up_to`] one way, and all others the other."""
        owners, values = np.r_[node_of_each, node_of_each], np.r_[above, up_to]
        if not left:  # every known value is <= infinity, so that cut swaps the sides
            owners, values = np.r_[owners, nodes], np.r_[values, np.full(len(nodes), np.inf)]
        return self.with_cuts(nodes, owners, values)

    def with_level_sets(
        self, nodes: Ints, chosen: Flags, first_code: int, *, left: bool
    ) -> Ensemble:
        """Let `nodes` send the codes that are `chosen` (nodes by codes) one way."""
        which, position = np.nonzero(chosen)
        code = (position + first_code).astype(np.float64)
        return self.with_stretches(nodes, nodes[which], code - 1, code, left=left)

    def as_missing(self, nodes: Ints, above: float, up_to: float) -> Ensemble:
        """Let `nodes` send the values in (`above`, `up_to`] the way of missing ones."""
        owners, tests = self.tests_of(nodes)
        goes_left = np.bincount(owners, up_to <= tests, len(self.feature))[nodes] % 2 == 1
        turned = nodes[goes_left != (self.children[nodes, 2] == self.children[nodes, 0])]
        owners, tests = self.tests_of(turned)
        ends = np.repeat([above, up_to], len(turned))
        return self.with_cuts(turned, np.r_[owners, turned, turned], np.r_[tests, ends])

    def tests_of(self, nodes: Ints) -> tuple[Ints, Floats]:
        """The thresholds and cuts of some splits, each with its node."""
        plain = (
            nodes[~np.isin(nodes, self.cuts.nodes, kind="table")] if len(self.cuts.nodes) else nodes
        )
        listed = np.isin(self.cuts.node_of_each, nodes)
        owners = np.r_[plain, self.cuts.node_of_each[listed]]
        return owners, np.r_[self.threshold[plain], self.cuts.values[listed]]


def children_of(left: Floats | Ints, right: Floats | Ints, missing: Floats | Ints) -> Int32s:
    """Three columns of node numbers as `Ensemble.children`."""
    children = np.empty((len(left), 3), dtype=np.int32)
    children[:, 0], children[:, 1], children[:, 2] = left, right, missing
    return children


def starts_of(sizes: Ints | Flags | list[int]) -> Ints:
    """The trees' numbers of nodes as `Ensemble.starts`."""
    return np.asarray(np.r_[0, np.cumsum(sizes)], dtype=np.intp)


def below(threshold: Floats) -> Floats:
    """The largest double `x` with `x < threshold`."""
    return np.nextafter(threshold, -np.inf)


def at_most_in_float32(threshold: Floats) -> Floats:
    """The largest double `x` with `float32(x) <= threshold`."""
    with np.errstate(over="ignore", invalid="ignore"):
        last = threshold.astype(np.float32)
        last = np.where(last > threshold, np.nextafter(last, np.float32(-np.inf)), last)
        # Doubles round to `last` up to halfway to the next float32; the tie can go either way.
        halfway = (last.astype(np.float64) + np.nextafter(last, np.float32(np.inf))) / 2
        return np.where(halfway.astype(np.float32) <= threshold, halfway, below(halfway))


def below_in_float32(threshold: Floats) -> Floats:
    """The largest double `x` with `float32(x) < float32(threshold)`."""
    previous = np.nextafter(threshold.astype(np.float32), np.float32(-np.inf))
    return at_most_in_float32(previous.astype(np.float64))

"""The stretches of nodes that one walk covers: whole trees, or the branches of a feature.

A feature's *branches* are the subtrees under the first split on it along each path. Changing the
feature changes nothing outside them, so one ordinary walk and the branches serve every feature.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rangerpdp.data.frames import Ints
from rangerpdp.engines.tree.compiling import kernel
from rangerpdp.engines.tree.layout import NEXT, SIDE, Layout
from rangerpdp.trees.ensemble import Int32s, starts_of


class Walks(NamedTuple):
    """Walk w covers the nodes from `first[w]` up to `stop[w]`, and `n_leaves[w]` leaves."""

    first: Ints
    stop: Ints
    first_leaf: Ints
    n_leaves: Ints
    #: The first of the scores that its tree feeds.
    slot: Ints
    #: Where its leaves begin in arrays that have an entry for each leaf of each walk.
    entry: Ints

    @classmethod
    def whole_trees(cls, layout: Layout) -> Walks:
        starts, leaves = layout.starts, layout.leaf_starts
        return cls(starts[:-1], starts[1:], leaves[:-1], np.diff(leaves), layout.slot, leaves[:-1])

    @property
    def n_entries(self) -> int:
        return int(self.n_leaves.sum())

    def alone(self) -> Walks:
        """With their entries counted from 0."""
        return self._replace(entry=self.entry - self.entry[:1])


@dataclass(frozen=True)
class Branches:
    """The branches of all features, one feature after another."""

    walks: Walks
    #: Where each feature's branches begin, and then their number.
    offsets: Ints
    #: For each node, the branch that hangs from it, or -1.
    below: Int32s

    @classmethod
    def of(cls, layout: Layout) -> Branches:
        """Found once for a layout."""
        if "branches" not in layout.derived:
            layout.derived["branches"] = cls._find(layout)
        branches: Branches = layout.derived["branches"]
        return branches

    @classmethod
    def _find(cls, layout: Layout) -> Branches:
        nodes = layout.nodes
        feature = np.empty(len(nodes), dtype=np.int32)
        _first_splits(nodes, np.zeros(layout.n_features, dtype=np.int32), feature)
        tops = np.flatnonzero(feature >= 0)
        tops = tops[np.argsort(feature[tops], kind="stable")]
        below = np.full(len(nodes), -1, dtype=np.int32)
        below[tops] = np.arange(len(tops))
        leaves_before, stop = starts_of(nodes[:, NEXT] < 0), nodes[tops, NEXT].astype(np.intp)
        first_leaf, n_leaves = leaves_before[tops], leaves_before[stop] - leaves_before[tops]
        slot = layout.slot[layout.starts.searchsorted(tops, "right") - 1]
        walks = Walks(tops + 1, stop, first_leaf, n_leaves, slot, starts_of(n_leaves)[:-1])
        return cls(walks, starts_of(np.bincount(feature[tops], minlength=layout.n_features)), below)

    def of_feature(self, j: int) -> Walks:
        """One feature's, with their entries counted from 0."""
        return Walks(*(part[self.offsets[j] : self.offsets[j + 1]] for part in self.walks)).alone()


@kernel
def _first_splits(nodes: Int32s, open_until: Int32s, feature: Int32s) -> None:
    """For each node, the feature that it splits on if no ancestor does; otherwise -1."""
    for node in range(len(nodes)):
        feature[node] = -1
        if nodes[node, NEXT] >= 0 and node >= open_until[nodes[node + 1, SIDE] >> 2]:
            feature[node] = nodes[node + 1, SIDE] >> 2
            open_until[feature[node]] = nodes[node, NEXT]

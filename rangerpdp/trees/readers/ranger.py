"""ranger's trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.trees.ensemble import Ensemble, NoTreesError, children_of, starts_of

#: A set of levels is the bits of a double, so ranger refuses to partition more levels than this.
_MASK_BITS = 53


@dataclass(frozen=True)
class Rises:
    """How often each leaf's cumulative hazard rises; then, leaf by leaf, when and by how much."""

    counts: Ints
    at: Floats
    sizes: Floats


@dataclass(frozen=True)
class RangerNodes:
    """The vectors of `$forest`, one tree after another. A leaf has the children 0 and 0."""

    sizes: Ints
    column: Floats
    #: A threshold; for a column that is split `by_set` a mask; at a leaf a number or a class.
    value: Floats
    left: Floats
    right: Floats
    by_set: Flags
    #: Where training had missing values, the side that they took; 0 where it chose none.
    missing: Floats | None = None
    #: The classes in the order in which they first appeared in training.
    class_values: Floats | None = None
    #: The leaves' vectors one after another, if a leaf holds more than `value`.
    vectors: Floats | None = None
    rises: Rises | None = None
    #: Each tree's value is a score of its own, as a quantile over the trees needs.
    trees_apart: bool = False

    def splits_by_column(self) -> list[Floats]:
        """For each column, the thresholds or masks of the splits on it."""
        splits = np.flatnonzero(self.left > 0)
        column = self.column[splits].astype(np.min_scalar_type(len(self.by_set)))
        ends = np.cumsum(np.bincount(column, minlength=len(self.by_set)))
        return np.split(self.value[splits[np.argsort(column, kind="stable")]], ends[:-1])


def read(nodes: RangerNodes) -> Ensemble:
    """Classes come in ascending order. A factor's codes start at 1."""
    is_leaf, n_trees = nodes.left == 0, len(nodes.sizes)
    feature = np.where(is_leaf, np.int32(-1), nodes.column.astype(np.int32))
    missing = nodes.left  # unless training chose a side
    if nodes.missing is not None:
        missing = np.where(nodes.missing > 0, nodes.missing, nodes.left)
    values = _leaf_values(nodes, is_leaf)
    ensemble = Ensemble(
        n_features=len(nodes.by_set),
        starts=starts_of(nodes.sizes),
        feature=feature,
        threshold=nodes.value,
        children=children_of(nodes.left, nodes.right, missing),
        values=values,
        slot=np.arange(n_trees) if nodes.trees_apart else np.zeros(n_trees, dtype=np.intp),
        base=np.zeros(n_trees if nodes.trees_apart else values.shape[1]),
        averaged=not nodes.trees_apart,
    )
    if not nodes.by_set.any():
        return ensemble
    masked = np.flatnonzero(~is_leaf & nodes.by_set[feature])
    return ensemble.with_level_sets(masked, bits_of(nodes.value[masked]), 1, left=False)


def read_rises(nodes: RangerNodes, order: Ints) -> Ensemble:
    """A survival forest at many times. `order` has each score's position among the ascending."""
    rises = nodes.rises
    assert rises is not None
    if np.isnan(rises.sizes).any():
        raise NoTreesError("some leaves hold no value")
    filled = np.arange(int(rises.counts.max(initial=1))) < rises.counts[:, None]
    values, places = np.zeros(filled.shape), np.zeros(filled.shape, dtype=np.int32)
    values[filled], places[filled] = rises.sizes, rises.at
    then, base = partial(_accumulated, order), np.zeros(order.max() + 1)
    return replace(read(nodes), values=values, places=places, base=base, then=then)


def _accumulated(order: Ints, rises: Floats) -> Floats:
    return rises.cumsum(axis=-1).take(order, axis=-1)


def bits_of(masks: Floats) -> Flags:
    """Masks by bits, the lowest bit first, up to the highest that any mask has set."""
    width = min(int(masks.max(initial=0)).bit_length(), _MASK_BITS)
    return np.asarray(masks.astype(np.int64)[:, None] >> np.arange(width) & 1 == 1)


def _leaf_values(nodes: RangerNodes, is_leaf: Flags) -> Floats:
    stored = nodes.value.compress(is_leaf)[:, None]
    if nodes.vectors is None:
        if nodes.class_values is None:
            return stored
        return np.asarray(stored == np.unique(nodes.class_values), dtype=np.float64)
    values = np.asarray(nodes.vectors, dtype=np.float64).reshape(len(stored), -1)
    if np.isnan(values).any():
        raise NoTreesError("some leaves hold no value")
    return values if nodes.class_values is None else values[:, np.argsort(nodes.class_values)]


def doubtful_levels(coding: Sequence[str | None], splits: Floats, by_set: bool) -> tuple[str, ...]:
    """The listed levels that the splits give no sign of having seen.

    ranger lists a factor's unused levels along with the rest.
    """
    count, splits = len(coding), np.unique(splits)
    seen = _seen_in_masks(splits, count) if by_set else _seen_between_thresholds(splits, count)
    return tuple(level for level, sure in zip(coding, seen, strict=True) if level and not sure)


def _seen_in_masks(masks: Floats, count: int) -> list[bool]:
    """A mask sends right only levels that its node holds, and never the last of those.

    So a level was seen if some mask has its bit, or if it follows the highest bit of all.
    """
    ever_right = bits_of(masks).any(axis=0)
    return [*ever_right, True, *[False] * count][:count]


def _seen_between_thresholds(thresholds: Floats, count: int) -> list[bool]:
    """A threshold lies halfway between two codes that its node holds.

    The trees sooner or later cut a level that was seen off from both its neighbours. An unseen
    code can be bounded too, by nodes that span it; but a threshold such as 2.5 directly beside
    it takes a node that holds it.
    """
    # Boundary k lies between the codes k and k + 1. The two outer ones need no split.
    outer = {0, count}
    cut = outer | set(np.floor(thresholds).astype(int).tolist())
    cut_halfway = outer | set(np.floor(thresholds[thresholds % 1 > 0]).astype(int).tolist())
    return [{k, k + 1} <= cut and bool({k, k + 1} & cut_halfway) for k in range(count)]

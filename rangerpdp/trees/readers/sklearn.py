"""scikit-learn's trees, forests and gradient boosting, from their arrays of nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats
from rangerpdp.trees.ensemble import (
    Ensemble,
    NoTreesError,
    at_most_in_float32,
    children_of,
    starts_of,
)

# The values of `split_kind`.
_NUMERIC, _BITSET, _HASH = 0, 1, 2


@dataclass(frozen=True)
class SklearnTrees:
    #: Each estimator's `tree_`.
    trees: Sequence[Any]
    #: For boosting, the scores to start from; the trees take turns among them.
    base: Floats | None = None
    learning_rate: float = 1.0
    #: The leaves hold the weight of each class.
    shares: bool = False


@dataclass(frozen=True)
class HistogramTrees:
    #: One after another, the predictors of each round.
    predictors: Sequence[Any]
    n_features: int
    base: Floats


def read(stored: SklearnTrees) -> Ensemble:
    """Without a base, the scores are the mean over the trees. A factor's codes start at 0."""
    trees, boosted = stored.trees, stored.base is not None

    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    left, right = joined("children_left"), joined("children_right")
    is_leaf = left < 0
    values = joined("value")[:, 0].compress(is_leaf, axis=0) * stored.learning_rate
    if stored.shares:
        values /= values.sum(axis=1, keepdims=True)
    threshold = joined("threshold")
    threshold[~is_leaf] = at_most_in_float32(threshold[~is_leaf])
    base = np.zeros(values.shape[1]) if stored.base is None else stored.base
    ensemble = Ensemble(
        n_features=trees[0].n_features,
        starts=starts_of([tree.node_count for tree in trees]),
        feature=np.maximum(joined("feature"), -1).astype(np.int32),
        threshold=threshold,
        children=children_of(left, right, np.where(joined("missing_go_to_left"), left, right)),
        values=values,
        slot=np.arange(len(trees)) % len(base) * boosted,
        base=base,
        averaged=not boosted,
    )
    if not hasattr(trees[0], "split_kind"):  # categories came with version 1.10
        return ensemble
    kind = joined("split_kind")
    on_sets = np.flatnonzero(~is_leaf & (kind != _NUMERIC))
    if len(on_sets) == 0:
        return ensemble
    if not np.isin(kind[on_sets], (_BITSET, _HASH)).all():
        raise NoTreesError("it has a kind of split that is not known here")
    words, count = joined("_left_cat_bitset")[on_sets], int(trees[0]._n_categories.max())
    chosen = _mixed(words[:, :1] ^ np.arange(count, dtype=np.uint32)) & 1 == 1
    listed = kind[on_sets] == _BITSET
    chosen[listed, :256] = _members(words[listed])[:, :count]
    return ensemble.with_level_sets(on_sets, chosen, 0, left=True)


def _members(words: NDArray[np.uint32]) -> Flags:
    """Sets of eight words, by 256 codes."""
    octets = np.ascontiguousarray(words, dtype="<u4").view(np.uint8).reshape(-1, 32)
    return np.unpackbits(octets, axis=1, bitorder="little").astype(bool)


def _mixed(numbers: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Wellons's hash lowbias32. Extra trees send a level left if that of seed ^ code is odd."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        numbers = (numbers ^ numbers >> shift) * np.uint32(factor)
    return numbers


def read_histogram(stored: HistogramTrees) -> Ensemble:
    """Histogram boosting compares doubles, and has the learning rate in its leaves."""
    predictors = stored.predictors
    nodes = np.concatenate([predictor.nodes for predictor in predictors])
    sizes = [len(predictor.nodes) for predictor in predictors]
    is_leaf, left, right = nodes["is_leaf"] > 0, nodes["left"], nodes["right"]
    ensemble = Ensemble(
        n_features=stored.n_features,
        starts=starts_of(sizes),
        feature=np.where(is_leaf, -1, nodes["feature_idx"]).astype(np.int32),
        threshold=nodes["num_threshold"],
        children=children_of(left, right, np.where(nodes["missing_go_to_left"], left, right)),
        values=nodes["value"][is_leaf, None],
        slot=np.arange(len(predictors)) % len(stored.base),
        base=stored.base,
        gain=nodes["gain"],
    )
    on_sets = np.flatnonzero(~is_leaf & (nodes["is_categorical"] > 0))
    sets = [predictor.raw_left_cat_bitsets for predictor in predictors]
    first = np.repeat(starts_of([len(own) for own in sets])[:-1], sizes)
    words = np.concatenate(sets)[(first + nodes["bitset_idx"])[on_sets]]
    return ensemble.with_level_sets(on_sets, _members(words), 0, left=True)

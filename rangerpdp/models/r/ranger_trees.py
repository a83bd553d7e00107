"""Reading ranger's tree storage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import Ensemble, NoTreesError

if TYPE_CHECKING:
    from rangerpdp.models.r.ranger import RangerModel

#: A mask is a double, so ranger refuses to partition more levels than this.
_MASK_BITS = 53


def split_values(nodes: dict[str, Any], column: int) -> Floats:
    """The distinct thresholds or masks of the splits on one column."""
    return np.unique(nodes["value"][(nodes["left"] > 0) & (nodes["column"] == column)])


def doubtful_levels(coding: Sequence[str | None], splits: Floats, by_set: bool) -> tuple[str, ...]:
    """The listed levels that the splits give no sign of having seen.

    ranger lists a factor's unused levels along with the rest.
    """
    if by_set:
        # Only levels in the node go right, and the last of them never does.
        bits = int(np.bitwise_or.reduce(splits.astype(np.int64)))
        seen = [bits >> k & 1 or k == bits.bit_length() for k in range(len(coding))]
    else:
        # A threshold lies halfway between two codes that a node holds. A level that was seen
        # gets cut off from both its neighbours sooner or later.
        cut = {0, len(coding), *np.floor(splits).astype(int).tolist()}
        halves = {0, len(coding), *np.floor(splits[splits % 1 > 0]).astype(int).tolist()}
        seen = [{k, k + 1} <= cut and bool({k, k + 1} & halves) for k in range(len(coding))]
    return tuple(level for level, sure in zip(coding, seen, strict=True) if level and not sure)


def export(model: RangerModel, output: Output, steps: Ints | None) -> Ensemble:
    """The first `output.n_trees` trees, with the leaf vectors that `output` needs."""
    nodes = model.ask("ranger_nodes", output.n_trees)
    children = np.empty((len(nodes["left"]), 3), dtype=np.int32)
    children[:, 0], children[:, 1] = nodes["left"], nodes["right"]
    # Missing values go left unless training chose a side.
    chosen = nodes["missing"]
    children[:, 2] = nodes["left"] if chosen is None else np.where(chosen, chosen, nodes["left"])
    leaf = nodes["left"] == 0
    feature = (nodes["column"].astype(np.int32) + 1) * ~leaf - 1
    threshold = nodes["value"]
    values = _leaf_values(model, output, steps, threshold.compress(leaf), nodes["class_values"])

    # Bit k of a mask sends the level with code k + 1 right.
    masked = np.flatnonzero(np.append(model.by_set, False).take(feature))
    masks, threshold[masked] = np.unique(threshold[masked], return_inverse=True)
    level_sets = np.zeros((len(masks), _MASK_BITS + 1), dtype=bool)
    level_sets[:, 1:] = masks.astype(np.int64)[:, None] >> np.arange(_MASK_BITS) & 1 == 0

    n_trees = len(nodes["sizes"])
    # A quantile needs each tree's value apart, so each tree gets a score of its own.
    apart = output.kind == "quantile"
    codings = (model.coding.get(name) for name in model.features)
    return Ensemble(
        starts=np.r_[0, np.cumsum(nodes["sizes"])],
        feature=feature,
        threshold=threshold,
        children=children,
        values=values,
        slot=np.arange(n_trees) if apart else np.zeros(n_trees, dtype=np.intp),
        base=np.zeros(n_trees if apart else values.shape[1]),
        averaged=not apart,
        strict=False,
        by_set=model.by_set,
        level_sets=level_sets,
        codes=tuple((c and {label: k + 1 for k, label in enumerate(c)}) or None for c in codings),
    )


def _leaf_values(
    model: RangerModel, output: Output, steps: Ints | None, stored: Floats, class_values: Any
) -> Floats:
    kind, quantiles = model.kind, output.kind == "quantile"
    if kind == "regression" and not quantiles:
        return stored[:, None]
    if kind == "vote":
        return np.asarray(stored[:, None] == np.sort(class_values), dtype=np.float64)
    flat = model.ask("ranger_leaves", output.n_trees, steps, quantiles)
    values = np.asarray(flat, dtype=np.float64).reshape(len(stored), -1)
    if np.isnan(values).any():
        raise NoTreesError("some leaves hold no value")
    # Probabilities are stored in the order in which the classes first appeared in training.
    return values.take(np.argsort(class_values), axis=1) if kind == "probability" else values

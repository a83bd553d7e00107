"""LightGBM's trees, from the text that it saves in R and in Python."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from rangerpdp.trees.ensemble import Ensemble, NoTreesError, below, children_of, starts_of

#: Smaller numbers count as 0.
_ZERO = float(np.float32(1e-35))
# The bits of `decision_type`, and the two of them that say what is missing.
_CATEGORICAL, _DEFAULT_LEFT, _MISSING_TYPE = 1, 2, 12
_NONE_MISSING, _ZERO_MISSING = 0, 4


@dataclass(frozen=True)
class LightgbmModel:
    text: str
    #: How many boosting rounds to read; by default all.
    rounds: int | None = None


def header_of(text: str) -> dict[str, str]:
    """The settings above the trees. A flag, such as `average_output`, has an empty value."""
    return _settings(text[: text.index("\nTree=")])


def parameters_of(text: str) -> dict[str, str]:
    """The parameters of the fit, which are listed below the trees."""
    return dict(re.findall(r"^\[(\w+): (.*)\]$", text[text.rfind("parameters:\n[") :], re.M))


def categorical_columns(text: str) -> list[int]:
    """The columns that it splits on sets. It lists their codes, and for others a range."""
    described = header_of(text)["feature_infos"].split()
    return [j for j, values in enumerate(described) if values[0] != "[" and values != "none"]


def first_tree(text: str) -> dict[str, str]:
    """The lines of the first tree, by their names."""
    start = text.index("\nTree=")
    return _settings(text[start : text.index("\n\n", start)])


def _settings(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def read(stored: LightgbmModel) -> Ensemble:
    """The scores are raw scores; a forest's are their mean. A factor's codes start at 0."""
    header, body = header_of(stored.text), stored.text[: stored.text.index("end of trees")]
    width = int(header["num_tree_per_iteration"])
    trees = [_settings(block) for block in body.split("\nTree=")[1:]]
    trees = trees[: stored.rounds * width] if stored.rounds else trees
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise NoTreesError("its leaves are linear models")

    def joined(name: str, dtype: Any) -> Any:
        return np.array(" ".join(tree.get(name, "") for tree in trees).split(), dtype=dtype)

    # Here a tree's splits come first, and then its leaves, which LightGBM numbers as ~k.
    n_splits = np.array([int(tree["num_leaves"]) - 1 for tree in trees])
    starts = starts_of(2 * n_splits + 1)
    tree_of = np.repeat(np.arange(len(trees)), n_splits)
    splits = starts[tree_of] + np.arange(len(tree_of)) - starts_of(n_splits)[tree_of]

    def spread(values: Any, filler: float) -> Any:
        every = np.full(starts[-1], filler, dtype=values.dtype)
        every[splits] = values
        return every

    sides = (joined(name, np.intp) for name in ("left_child", "right_child"))
    left, right = (np.where(side < 0, n_splits[tree_of] + ~side, side) for side in sides)
    stated, decision = joined("threshold", np.float64), joined("decision_type", np.intp)
    threshold = np.where(
        np.abs(stated) > _ZERO, stated, np.where(stated < 0, below(np.array(-_ZERO)), _ZERO)
    )
    on_sets, missing_type = decision & _CATEGORICAL > 0, decision & _MISSING_TYPE
    # Where training had nothing missing, NaN counts as 0. At a set it goes right.
    missing_left = np.where(
        missing_type == _NONE_MISSING, threshold >= 0, decision & _DEFAULT_LEFT > 0
    )
    missing = np.where(missing_left & ~on_sets, left, right)
    values = joined("leaf_value", np.float64)[:, None]
    ensemble = Ensemble(
        n_features=int(header["max_feature_idx"]) + 1,
        starts=starts,
        feature=spread(joined("split_feature", np.int32), -1),
        threshold=spread(threshold, 0),
        children=children_of(spread(left, 0), spread(right, 0), spread(missing, 0)),
        values=values * width / len(trees) if "average_output" in header else values,
        slot=np.arange(len(trees)) % width,
        base=np.zeros(width),
        gain=spread(joined("split_gain", np.float64), 0),
    )
    zero_missing = splits[(missing_type == _ZERO_MISSING) & ~on_sets]
    ensemble = ensemble.as_missing(zero_missing, float(below(np.array(-_ZERO))), _ZERO)

    # A set is some 32-bit words; its threshold is its position among the tree's sets.
    bounds = [np.array(tree.get("cat_boundaries", "0").split(), dtype=np.intp) for tree in trees]
    word_starts = starts_of(np.concatenate([np.diff(ends) for ends in bounds]))
    position = starts_of([len(ends) - 1 for ends in bounds])[tree_of] + np.where(on_sets, stated, 0)
    node_of_set = np.empty(len(word_starts) - 1, dtype=np.intp)
    node_of_set[position[on_sets].astype(np.intp)] = splits[on_sets]
    words = joined("cat_threshold", np.int64).astype("<u4")
    bits = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
    owner = word_starts.searchsorted(bits // 32, "right") - 1
    codes = (bits - 32 * word_starts[owner]).astype(np.float64)
    # It cuts fractions off towards zero, so everything above -1 belongs to code 0.
    above = np.where(codes > 0, below(codes), -1)
    return ensemble.with_stretches(
        splits[on_sets], node_of_set[owner], above, below(codes + 1), left=True
    )

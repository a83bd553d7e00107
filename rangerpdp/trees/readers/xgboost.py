"""xgboost's trees, from the JSON that `save_raw` gives in R and in Python."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.trees.ensemble import (
    Ensemble,
    NoTreesError,
    at_most_in_float32,
    below_in_float32,
    children_of,
    starts_of,
)

#: The objectives whose `base_score` is stored as a probability, and as a positive number.
_LOGISTIC = ("binary:logistic", "reg:logistic")
_LOG = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
#: So many rounds show how a fit began, and whether it saw missing values.
FIRST_ROUNDS = 10


@dataclass(frozen=True)
class XgboostModel:
    text: str
    #: How many boosting rounds to read; by default all.
    rounds: int | None = None
    #: A value that counts as missing beside NaN.
    missing: float | None = None
    #: The rows come as a sparse matrix, whose zeros are missing.
    sparse: bool = False


@dataclass(frozen=True)
class FirstRounds:
    """A booster's first trees, with their covers, and what they show of how the fit began."""

    trees: Ensemble
    objective: str
    #: On the response's scale.
    base_score: float
    base_is_estimated: bool
    #: What each tree would have added to every row without a split, before shrinking.
    root_steps: Floats
    #: That of the first tree.
    root_hessian: float
    #: For each tree, the gains of its splits.
    gains: list[Floats]
    #: Poisson's `max_delta_step`, and Tweedie's variance power (2 for gamma).
    damping: float
    power: float


def read(stored: XgboostModel) -> Ensemble:
    """The scores are margins. A factor's codes start at 0."""
    ensemble = _ensemble(json.loads(stored.text)["learner"], stored.rounds)
    if stored.sparse and stored.missing != 0:
        splits = np.flatnonzero(ensemble.feature >= 0)
        ensemble = ensemble.as_missing(splits, np.nextafter(0, -1), 0)
    return with_marker(ensemble, stored.missing)


def with_marker(ensemble: Ensemble, marker: float | None) -> Ensemble:
    """The same trees, with a number that they treat as missing."""
    if marker is None:
        return ensemble
    value = np.array([marker], dtype=np.float32).astype(np.float64)
    splits = np.flatnonzero((ensemble.feature >= 0) & ~np.isin(ensemble.feature, [*ensemble.codes]))
    return ensemble.as_missing(splits, below_in_float32(value)[0], at_most_in_float32(value)[0])


def read_first_rounds(text: str) -> FirstRounds:
    """From the text of a booster that has been cut down to a few rounds."""
    learner = json.loads(text)["learner"]
    booster, settings = learner["gradient_booster"], learner["learner_model_param"]
    trees, objective = booster.get("gbtree", booster)["model"]["trees"], learner["objective"]
    cover = np.concatenate([tree["sum_hessian"] for tree in trees])
    return FirstRounds(
        replace(_ensemble(learner, None), cover=cover),
        objective["name"],
        float(settings["base_score"].strip("[]").partition(",")[0]),
        settings.get("boost_from_average") == "1",
        np.array([tree["base_weights"][0] for tree in trees]),
        cover[0],
        [np.array(tree["loss_changes"])[np.array(tree["left_children"]) > 0] for tree in trees],
        float(objective.get("poisson_regression_param", {}).get("max_delta_step", 0)),
        float(objective.get("tweedie_regression_param", {}).get("tweedie_variance_power", 2)),
    )


def _ensemble(learner: dict[str, Any], rounds: int | None) -> Ensemble:
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise NoTreesError("it is a linear booster")
    model = booster.get("gbtree", booster)["model"]
    count = model["iteration_indptr"][rounds or -1]
    trees = model["trees"][:count]

    def joined(name: str, dtype: Any) -> Any:
        return np.fromiter(chain.from_iterable(tree[name] for tree in trees), dtype)

    sizes = [len(tree["left_children"]) for tree in trees]
    starts, tree_of = starts_of(sizes), np.repeat(np.arange(count), sizes)
    left, right = joined("left_children", np.intp), joined("right_children", np.intp)
    # The decimals in the text stand for float32 numbers.
    conditions = joined("split_conditions", np.float32).astype(np.float64)
    is_leaf = left < 0
    width = max(int(trees[0]["tree_param"]["size_leaf_vector"]), 1)
    if width == 1:
        values = conditions[is_leaf, None]
    elif "leaf_weights" in trees[0]:  # a leaf's right child is its row there
        first = starts_of([len(tree["leaf_weights"]) // width for tree in trees])
        values = joined("leaf_weights", np.float32).reshape(-1, width)[
            (first[tree_of] + right)[is_leaf]
        ]
    else:
        values = joined("base_weights", np.float32).reshape(-1, width)[is_leaf]
    if dropped := booster.get("weight_drop") or model.get("weight_drop"):  # dart
        values = (
            values * np.array(dropped, dtype=np.float32).astype(np.float64)[tree_of[is_leaf], None]
        )
    base = _base_margins(learner)
    ensemble = Ensemble(
        n_features=int(learner["learner_model_param"]["num_feature"]),
        starts=starts,
        feature=np.where(is_leaf, -1, joined("split_indices", np.int64)).astype(np.int32),
        threshold=below_in_float32(conditions),
        children=children_of(left, right, np.where(joined("default_left", bool), left, right)),
        values=values.astype(np.float64),
        slot=np.array(model["tree_info"][:count]),
        base=base,
        # It adds in float32, and each tree can cost a rounding.
        tolerance=(count * width / len(base) + 4) * 2.0**-24,
        gain=joined("loss_changes", np.float64),
    )
    on_sets = joined("categories_nodes", np.intp)
    on_sets += np.repeat(starts[:-1], [len(tree["categories_nodes"]) for tree in trees])
    owners, codes = (
        np.repeat(on_sets, joined("categories_sizes", np.intp)),
        joined("categories", np.float64),
    )
    real = ~is_leaf[owners]  # pruning can leave a set behind
    ends = below_in_float32(codes[real]), below_in_float32(codes[real] + 1)
    return ensemble.with_stretches(on_sets[~is_leaf[on_sets]], owners[real], *ends, left=False)


def _base_margins(learner: dict[str, Any]) -> Floats:
    settings, objective = learner["learner_model_param"], learner["objective"]["name"]
    score = np.array(settings["base_score"].strip("[]").split(","), dtype=np.float32)
    if objective in _LOGISTIC:
        score = -np.log(1 / score - 1)
    elif objective in _LOG:
        score = np.log(score)
    width = max(int(settings["num_class"]), int(settings.get("num_target", 1)), 1)
    return np.broadcast_to(score, width).astype(np.float64)


def refit_parameters(settings: dict[str, Any]) -> dict[str, Any]:
    """The parameters that grow such trees again, from the `learner` of a configuration.

    A booster that was read from a .json or .ubj file has the defaults there, not its own.
    """
    booster, model = settings["gradient_booster"], settings["learner_model_param"]
    trees = booster.get("gbtree", booster)
    groups = [group for group in settings["objective"].values() if isinstance(group, dict)]
    parameters = {
        **trees["tree_train_param"],
        **{name: value for group in groups for name, value in group.items()},
        **booster.get("dart_train_param", {}),
        **{
            k: settings["learner_train_param"][k]
            for k in ("booster", "objective", "multi_strategy")
        },
        "tree_method": trees["gbtree_train_param"]["tree_method"],
        "num_parallel_tree": trees["gbtree_model_param"]["num_parallel_tree"],
        "nthread": 1,
        "verbosity": 0,
    }
    if model["boost_from_average"] == "0":
        parameters["base_score"] = model["base_score"]
    return {name: value for name, value in parameters.items() if value not in ("", "()")}


def stored_levels(text: str) -> dict[int, list[Any]]:
    """For each categorical column that was trained from pandas, its labels in coding order."""
    booster = json.loads(text)["learner"]["gradient_booster"]
    encodings = booster.get("gbtree", booster)["model"].get("cats", {}).get("enc", [])
    levels = {}
    for column, encoding in enumerate(encodings):
        if "offsets" not in encoding:
            levels[column] = encoding["values"]
        elif ends := encoding["offsets"]:
            letters = np.array(encoding["values"]).astype(np.uint8).tobytes()
            pieces = (letters[start:stop] for start, stop in pairwise(ends))
            levels[column] = [piece.decode(errors="replace") for piece in pieces]
    return levels

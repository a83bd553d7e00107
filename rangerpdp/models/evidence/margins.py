"""Whether a booster was fitted with a margin: xgboost's `base_margin`, LightGBM's `init_score`.

Neither library records it. But without one a booster starts at the mean response, and its first
tree then has no common shift to make.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.models.model import Start
from rangerpdp.trees.readers import lightgbm
from rangerpdp.trees.readers.xgboost import FirstRounds

#: xgboost's `base_score` where it did not estimate one: before 2.0, or for the user's objective.
_UNSET = 0.5
#: The first step of a Poisson model is damped by the exponential of this, by default.
_POISSON_DAMPING = 0.7


def has_own_objective(
    settings: dict[str, Any], first: Callable[[], FirstRounds], *, has_call: bool = False
) -> bool:
    """Whether xgboost was given an objective function, by the `learner` of its configuration.

    It then records squared errors, and never sets its base. Nor did versions before 2.0.
    """
    start = settings["learner_model_param"]
    unset = float(start["base_score"].strip("[]").partition(",")[0]) == _UNSET
    plain = settings["objective"]["name"] == "reg:squarederror"
    if not (unset and plain and start.get("boost_from_average") == "1"):
        return False
    trees = first().trees
    assert trees.cover is not None
    roots = trees.cover[trees.starts[:-1]]
    if (trees.cover % 1).any() and not np.allclose(roots, roots[0], rtol=1e-5):
        return True  # under squared errors a row's hessian never changes
    # A model from a file has neither metrics nor R's call. Any other would start at its mean.
    no_default = settings["learner_train_param"]["disable_default_eval_metric"] == "1"
    recent = has_call or settings.get("metrics") or no_default
    return bool(recent and abs(first().root_steps[0]) > 1e-3)


def xgboost_start(first: FirstRounds) -> Start:
    """With a margin, xgboost still stores a `base_score`, which its trees did not start from."""
    # A tree that is grown has no split that loses. These were refreshed on other rows.
    if any((gains < 0).any() for gains in first.gains):
        return Start()
    if not first.base_is_estimated or first.base_score == _UNSET or len(first.trees.base) > 1:
        return Start()
    start, steps = float(first.trees.base[0]), first.root_steps
    if (at_start := _derivatives(first, start)) is None:
        return Start()
    least_usual, most_usual = sorted([0, _step_after_newton(first, start)])
    shift = steps[0] - np.clip(steps[0], least_usual, most_usual)
    slope, level = at_start[1]
    n_rows = first.root_hessian / (slope * first.base_score + level)
    if _is_real(shift, first.root_hessian, n_rows, first.gains):
        return Start(margin=True)
    # Few and strong splits hide the noise. But it also shows as jitter in the trees' shifts,
    # which after a margin die away smoothly.
    least = 0.1 * np.sqrt(first.gains[0].sum() / first.root_hessian) + 1e-4 * abs(start)
    least += 0.03 * (first.objective != "reg:squarederror")
    smooth = len(steps) >= 8 and (steps[:3] / (steps[0] or 1) > 0.2).all()
    return Start(margin=bool(smooth and abs(shift) > max(least, 6 * np.diff(steps, 2).std())))


def _step_after_newton(first: FirstRounds, start: float) -> float:
    """The first tree's shift if the base was one Newton step from 0, and so short of the mean.

    xgboost 2 sets it that way, and later versions do under `scale_pos_weight`. A model does not
    keep the number of its version.
    """
    (a, b), (c, d) = _derivatives(first, 0) or ()
    mean = -(b + start * d) / (a + start * c)
    if mean <= 0 or (mean >= 1 and "logistic" in first.objective):
        return 0
    (a, b), (c, d) = _derivatives(first, start) or ()
    return -(a * mean + b) / (c * mean + d)


def _derivatives(first: FirstRounds, margin: float) -> tuple[tuple[float, float], ...] | None:
    """A row's gradient and hessian at `margin`, each as its slope and its level in the response."""
    if first.objective == "reg:squarederror":
        return (-1, margin), (0, 1)
    if first.objective in ("binary:logistic", "reg:logistic"):
        share = 1 / (1 + np.exp(-margin))
        return (-1, share), (0, share * (1 - share))
    if first.objective == "count:poisson":
        return (-1, np.exp(margin)), (0, np.exp(margin + first.damping))
    if first.objective in ("reg:gamma", "reg:tweedie"):
        low, high = 1 - first.power, 2 - first.power
        one, two = np.exp(low * margin), np.exp(high * margin)
        return (-one, two), (-low * one, high * two)
    return None


def lightgbm_start(text: str) -> Start:
    """LightGBM folds the mean into its first tree, and then marks that tree as not shrunk.

    It does not where there is an `init_score`, or where the mean's link is exactly 0.
    """
    settings, tree = lightgbm.parameters_of(text), lightgbm.first_tree(text)
    objective, shrinkage = settings.get("objective"), float(tree["shrinkage"])
    at_zero = {
        "regression": 1,
        "huber": 1,
        "fair": np.nan,  # its hessian varies, so the first tree's mark has to do
        "gamma": 1,
        "tweedie": 1,
        "poisson": np.exp(float(settings.get("poisson_max_delta_step", _POISSON_DAMPING))),
        "binary": float(settings.get("sigmoid", 1)) ** 2 / 4,
        "cross_entropy": 1 / 4,
        "multiclass": np.nan,  # the logarithm of a class's share is never 0
    }
    plain = settings.get("boosting") in ("gbdt", "goss") and settings["boost_from_average"] == "1"
    if not plain or objective not in at_zero or tree["num_leaves"] == "1":
        return Start()
    if shrinkage == 1:
        return Start(margin=None if float(settings["learning_rate"]) == 1 else False)
    weights, counts, values, gains = (
        np.array(tree[name].split(), dtype=np.float64)
        for name in ("leaf_weight", "leaf_count", "leaf_value", "split_gain")
    )
    step = np.average(values, weights=weights) / shrinkage
    shifted = _is_real(step, weights.sum(), counts.sum(), [gains])
    from_zero = np.isclose(weights.sum() / counts.sum(), at_zero[objective], rtol=0.01)
    return Start(margin=bool(shifted or not from_zero), at_level=not shifted)


def _is_real(step: float, hessian: float, n_rows: float, gains: list[Floats]) -> bool:
    """Whether a common shift is more than a sample of the rows would make by chance.

    step² × hessian is the gain of that shift. By chance it is about one row's variance: the part
    that the first tree explains, and the rest, which is less than an ordinary split's gain.
    """
    every = np.concatenate(gains)
    if len(every) == 0:
        return False
    return bool(step**2 * hessian > 25 * gains[0].sum() / n_rows + 15 * np.median(every))

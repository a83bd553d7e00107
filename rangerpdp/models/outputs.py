"""What a model predicts, and the classes, times, quantiles and scale that a call asks for.

Models produce *scores*: the quantity that adds up over their trees. An `Output` turns one
row's scores into the numbers that are averaged, so that the order is always transform first,
average second.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from rangerpdp.data.columns import Column, show_number
from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError, one_of, unknown, whole_number

#: What a model's scores are.
Scores = Literal[
    "value",  # the prediction itself
    "log",  # its logarithm
    "logit",  # log-odds of the second class, or of a ranking score
    "half_logit",  # half the log-odds of the second class
    "margin",  # positive for the second class, with no probability behind it
    "softmax",  # a log-probability for each class, up to a constant
    "probability",
    "votes",  # share of trees that vote for each class
    "assigned",  # 1 for the predicted class, 0 for the others
    "cumhaz",
]

SCALES = ("response", "link", "label", "clr", "cumhaz")
#: Forests predict probabilities of exactly 0, which have no logarithm.
FLOOR = 1e-6
#: Scores this close count as tied, so that rounding cannot decide a row's class.
_TIE = 1e-11


@dataclass(frozen=True)
class Target:
    """What a model predicts."""

    name: str
    scores: Scores = "value"
    classes: Column | None = None
    #: How to call a numeric prediction, if not "predicted <name>".
    quantity: str | None = None
    #: The name of a link that the model applies itself when asked (`glm`).
    own_link: str | None = None
    times: tuple[float, ...] = ()
    default_times: tuple[float, ...] = ()
    has_quantiles: bool = False
    has_offset: bool = False
    max_trees: int | None = None
    default_trees: int | None = None


@dataclass(frozen=True)
class Output:
    """The numbers that one call averages."""

    target: Target
    scale: str
    n_trees: int | None
    kind: Literal["value", "class", "time", "quantile"] = "value"
    #: Class labels, times or quantile levels; one None for a plain value.
    labels: tuple[Any, ...] = (None,)
    #: The classes' positions among the model's.
    picked: tuple[int, ...] = (0,)
    #: The name of a function in `_TRANSFORMS`.
    transform: str = "same"

    @property
    def linear(self) -> bool:
        """Whether averaging scores and then finishing gives the mean of finished rows."""
        return self.kind != "quantile" and self.transform in ("same", "share", "signed", "centre")

    @property
    def keyword(self) -> str | None:
        """The option that chooses the labels."""
        return {"class": "classes", "time": "times", "quantile": "quantiles"}.get(self.kind)

    @property
    def unit(self) -> str:
        """What the numbers measure, apart from the target's name: equal units can share an axis."""
        target = self.target
        if self.kind == "class":
            as_share = self.scale == "response" and target.scores != "margin"
            scores = "probability" if as_share or target.scores == "votes" else target.scores
            plain = replace(target, name="y", scores=scores)
        else:
            scored = target.quantity and not target.quantity.startswith("predicted")
            plain = replace(target, name="y", quantity="score" if scored else None)
        return replace(self, target=plain, labels=(None, None)).quantity()

    def finish(self, scores: Floats) -> Floats:
        """Turn scores (last axis) into one number for each label."""
        values = _TRANSFORMS[self.transform](scores)
        return values[..., list(self.picked)] if self.kind == "class" else values

    def quantity(self, label: Any = None) -> str:
        """Name the number for one row, such as "P(type = Yes)"; for one label if given."""
        target = self.target
        if label is None and len(self.labels) == 1:
            label = self.labels[0]
        if self.kind == "class":
            text = self._class_quantity(f"{target.name} = {'class' if label is None else label}")
        elif self.kind == "time":
            text = "cumulative hazard" if self.scale == "cumhaz" else "survival probability"
            text += "" if label is None else f" at {target.name} = {show_number(label, 4)}"
        elif self.kind == "quantile":
            text = f"predicted {'' if label is None else f'{label:g} '}quantile of {target.name}"
        else:
            text = target.quantity or f"predicted {target.name}"
            link = target.own_link or {"log": "log", "logit": "logit"}.get(target.scores)
            text += f", {link} scale" if self.scale == "link" and link else ""
        return text + (", excluding offset" if target.has_offset else "")

    def mean_quantity(self, label: Any = None) -> str:
        """Name the mean over rows, such as "Mean P(type = Yes)"."""
        text = self.quantity(label)
        if text.startswith("indicator of predicted"):
            return text.replace("indicator of predicted", "Share of rows assigned", 1)
        return f"Mean {text}"

    def _class_quantity(self, event: str) -> str:
        scores = self.target.scores
        if self.scale == "label" or scores == "assigned":
            return f"indicator of predicted {event}"
        if scores == "margin":
            return f"margin score for {event}"
        share = f"vote share for {event}" if scores == "votes" else f"P({event})"
        if self.scale == "response":
            return share
        if self.transform in ("centre", "centred_log"):
            return f"centred log {share}"
        if scores == "softmax":
            return f"multinomial score for {event}"
        if self.target.own_link not in (None, "logit"):
            return f"{self.target.own_link} of {share}"
        half = "half " if scores == "half_logit" else ""
        return f"logit of {share}" if scores == "votes" else f"{half}log-odds of {event}"


def choose_output(
    target: Target,
    *,
    classes: Any = None,
    times: Any = None,
    quantiles: Any = None,
    scale: str | None = None,
    n_trees: int | None = None,
) -> Output:
    """Check a call's options against the model, and fill in the defaults."""
    scale = one_of("scale", "response" if scale is None else scale, SCALES)
    for name, value, allowed, fix in (
        ("classes", classes, target.classes, "a model with a categorical target"),
        ("times", times, target.times, "a survival forest"),
        ("quantiles", quantiles, target.has_quantiles, "a forest grown with quantreg=True"),
        ("n_trees", n_trees, target.max_trees, "a ranger or gbm model"),
    ):
        if value is not None and not allowed:
            raise InputError(f"{name}= needs {fix}, which this model of {target.name} is not.")
    if n_trees is None:
        n_trees = target.default_trees
    elif (n_trees := whole_number("n_trees", n_trees)) > (target.max_trees or 0):
        raise InputError(f"n_trees={n_trees:,}, but the model has {target.max_trees:,} trees.")
    transforms = _transforms(target)
    if scale not in transforms:
        raise InputError(
            f"scale={scale!r} has no meaning for this model of {target.name}. "
            f"Use {' or '.join(map(repr, transforms))}."
        )
    output = Output(target, scale, n_trees, transform=transforms[scale])
    if target.classes:
        picked = _pick_classes(target.classes, classes)
        values = target.classes.level_values
        return replace(output, kind="class", labels=tuple(values[k] for k in picked), picked=picked)
    if target.times:
        every = isinstance(times, str) and times == "all"
        times = target.times if every else target.default_times if times is None else times
        return replace(output, kind="time", labels=_numbers("times", times, np.inf))
    if quantiles is not None:
        return replace(output, kind="quantile", labels=_numbers("quantiles", quantiles, 1))
    return output


def _transforms(target: Target) -> dict[str, str]:
    """The transform of the scores for each scale that has a meaning."""
    scores = target.scores
    if scores == "cumhaz":
        return {"response": "survival", "cumhaz": "same"}
    if target.classes is None:
        return {"response": {"log": "exp", "logit": "sigmoid"}.get(scores, "same"), "link": "same"}
    if scores in ("logit", "half_logit", "margin"):
        response = "signed" if scores == "margin" else scores
        return {"response": response, "link": "signed", "label": "sign"}
    if scores == "softmax":
        return {"response": "softmax", "link": "same", "label": "winner", "clr": "centre"}
    if scores == "assigned":
        return {"response": "same", "label": "same"}
    link = "log_odds" if len(target.classes.levels) == 2 else "centred_log"
    link = "same" if target.own_link else link
    return {"response": "share", "link": link, "label": "winner", "clr": "centred_log"}


def _pick_classes(column: Column, classes: Any) -> tuple[int, ...]:
    count = len(column.levels)
    if classes is None:
        return (1,) if count == 2 else tuple(range(count))
    if isinstance(classes, str) and classes == "all" and "all" not in column.levels:
        return tuple(range(count))
    picked = []
    for label in _as_list(classes):
        if (position := column.position(label)) is None:
            raise InputError(unknown("class", label, column.level_values))
        picked.append(position)
    if not picked:
        raise InputError("classes is empty. Name at least one class, or leave it out.")
    return tuple(dict.fromkeys(picked))


def _as_list(values: Any) -> list[Any]:
    return [values] if isinstance(values, str) or not np.iterable(values) else list(values)


def _numbers(name: str, values: Any, most: float) -> tuple[float, ...]:
    try:
        found = [float(value) for value in _as_list(values)]
    except (TypeError, ValueError):
        found = []
    if not found or not all(0 <= value <= most for value in found):
        wanted = "numbers from 0 to 1" if most == 1 else "numbers of 0 or more, or 'all'"
        raise InputError(f"{name} must be {wanted}; got {values!r}.")
    return tuple(dict.fromkeys(found))


def _signed(score: Floats) -> Floats:
    return np.concatenate([-score, score], axis=-1)


def _sigmoid(score: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-score)))


def _softmax(scores: Floats) -> Floats:
    powers: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def _winner(scores: Floats) -> Floats:
    """1 for the best class. Tied classes share it, as ranger's random tie-break does on average."""
    best = scores >= scores.max(axis=-1, keepdims=True) - _TIE
    shares: Floats = best / best.sum(axis=-1, keepdims=True)
    return shares


def _centre(scores: Floats) -> Floats:
    centred: Floats = scores - scores.mean(axis=-1, keepdims=True)
    return centred


def _centred_log(shares: Floats) -> Floats:
    return _centre(np.log(np.clip(shares, FLOOR, 1 - FLOOR)))


_TRANSFORMS: dict[str, Callable[[Floats], Floats]] = {
    "same": lambda scores: scores,
    "share": lambda scores: np.clip(scores, 0, 1),  # only rounding can leave the range
    "exp": np.exp,
    "sigmoid": _sigmoid,
    "signed": _signed,
    "logit": lambda score: _sigmoid(_signed(score)),
    "half_logit": lambda score: _sigmoid(2 * _signed(score)),
    "sign": lambda score: _winner(_signed(score)),
    "softmax": _softmax,
    "winner": _winner,
    "centre": _centre,
    "centred_log": _centred_log,
    "log_odds": lambda shares: 2 * _centred_log(shares),
    "survival": lambda cumhaz: np.exp(-np.maximum(cumhaz, 0)),
}

"""What a model predicts, and the classes, times, quantiles and scale that a call asks for.

An `Output` turns one row's scores into the numbers that are averaged, so that the order is
always transform first, average second.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from rangerpdp.data.columns import Column, show_number
from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError, Option, Phrase, one_of, unknown, whole_number
from rangerpdp.models.links import IDENTITY, Link, Scale, restricted_mean
from rangerpdp.models.transformation import Transformation

SCALES = ("response", "link", "label", "clr", "risk", "rmst", "cumhaz")
#: The scales of a survival model alone.
OVER_TIME = ("risk", "rmst", "cumhaz")
_QUANTREG = Phrase("a forest grown with quantreg=True", "a forest grown with quantreg = TRUE")


@dataclass(frozen=True)
class Target:
    """What a model predicts."""

    name: str
    link: Link = IDENTITY
    classes: Column | None = None
    #: How to call a numeric prediction that is not the response's mean: "predicted median y".
    quantity: str | None = None
    #: That prediction is not even in the response's units, as a log relative hazard is not.
    is_score: bool = False
    #: False where `name` is a stand-in, because the model does not record its response.
    named: bool = True
    times: tuple[float, ...] = ()
    default_times: tuple[float, ...] = ()
    has_quantiles: bool = False
    #: The model was fitted with an offset, which its predictions leave out.
    omits_offset: bool = False
    #: With `exposure`: the response column holds rates already, and not counts or amounts. None
    #: where the rows cannot tell.
    holds_rates: bool | None = False
    #: The fit gave the classes other weights than their shares, so its probabilities are shifted.
    reweighted: bool = False
    max_trees: int | None = None
    default_trees: int | None = None


class Unit(NamedTuple):
    """What numbers measure, apart from the target's name. Equal units can share an axis."""

    measure: str
    quantile: bool
    omits_offset: bool
    exposure: str | None
    transform: Transformation | None

    def __str__(self) -> str:
        text = "quantile of " * self.quantile + self.measure
        text += (
            f" per unit of {self.exposure}" if self.exposure else ", no offset" * self.omits_offset
        )
        return text + (f", through {self.transform.name or 'a function'}" if self.transform else "")


@dataclass(frozen=True)
class Output:
    """The numbers that one call averages."""

    target: Target
    #: The value of `scale=`, and what it means for this model.
    scale: str
    rule: Scale
    n_trees: int | None
    kind: Literal["value", "class", "time", "quantile"] = "value"
    #: Class labels, times or quantile levels; one None for a plain value.
    labels: tuple[Any, ...] = (None,)
    #: The classes' positions among the model's.
    picked: tuple[int, ...] = (0,)
    transform: Transformation | None = None
    #: The column behind the offset that the predictions leave out, where the user has named it.
    exposure: str | None = None

    @property
    def restored(self) -> str | None:
        """The column y, if the response is log(y) and the transform takes predictions back."""
        logged = re.fullmatch(r"log\(([\w.]+|`[^`]+`)\)", self.target.name)
        undone = self.transform and self.transform.function is np.exp and self.like_response
        return logged[1].strip("`") if logged and undone else None

    @property
    def linear(self) -> bool:
        """Whether averaging scores and then finishing gives the mean of finished rows."""
        return self.kind != "quantile" and self.rule.linear and not self.transform

    @property
    def like_response(self) -> bool:
        """Whether the numbers can be set beside the observed response."""
        target = self.target
        offset_unclear = target.omits_offset and target.link.offset is None
        return self.rule.like_response and not (target.quantity or offset_unclear)

    @property
    def has_zero(self) -> bool:
        """Whether zero means "none", so that a ratio of two means has a meaning."""
        if self.transform:  # the user has chosen the scale
            return True
        scores = self.target.is_score or (self.target.link.signed and self.scale != "label")
        return not scores and (self.scale not in ("link", "clr") or self.rule.like_response)

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that the numbers can be."""
        if self.transform:
            return 0 if self.transform.function is np.exp else -np.inf, np.inf
        if self.kind in ("class", "time") and self.has_zero:
            return 0, np.inf if self.scale in ("cumhaz", "rmst") else 1
        positive = self.target.link.offset == "factor" and self.has_zero
        return 0 if positive else -np.inf, np.inf

    @property
    def score_times(self) -> tuple[float, ...]:
        """The times at which a survival model is asked for its cumulative hazard."""
        if self.scale != "rmst":
            return self.labels if self.kind == "time" else ()
        last = max(self.labels)
        return tuple(time for time in self.target.times if time < last) or self.target.times[:1]

    @property
    def keyword(self) -> str | None:
        """The option that chooses the labels."""
        return {"class": "classes", "time": "times", "quantile": "quantiles"}.get(self.kind)

    @property
    def unit(self) -> Unit:
        measure = f"score ({self.rule.unit})" if self.target.is_score else self.rule.unit
        transform = None if self.restored else self.transform
        return Unit(
            measure, self.kind == "quantile", self.target.omits_offset, self.exposure, transform
        )

    def finish(self, scores: Floats) -> Floats:
        """Turn scores (last axis) into one number for each label."""
        values = self.rule.finish(scores)
        values = values[..., list(self.picked)] if self.kind == "class" else values
        return self.transform(values) if self.transform else values

    def quantity(self, label: Any = None) -> str:
        """Name the number for one row, such as "P(type = Yes)"; for one label if given."""
        text = self._worded(self.rule.wording, label)
        if self.transform is None:
            return text
        if self.restored:
            return f"{text.replace(self.target.name, self.restored)}, back-transformed"
        return f"{self.transform.name}({text})" if self.transform.name else f"transformed {text}"

    def mean_quantity(self, label: Any = None) -> str:
        """Name the mean over rows, such as "Mean P(type = Yes)"."""
        if self.transform:
            return f"Mean {self.quantity(label)}"
        return self._worded(self.rule.mean_wording or f"Mean {self.rule.wording}", label)

    def _worded(self, wording: str, label: Any) -> str:
        target = self.target
        if label is None and len(self.labels) == 1:
            label = self.labels[0]
        if self.kind == "class":
            subject = f"{target.name} = {'class' if label is None else label}"
        elif self.kind == "time":
            at = "up to" if self.scale == "rmst" else "at"
            subject = "" if label is None else f" {at} {target.name} = {show_number(label, 4)}"
        elif self.kind == "quantile":
            subject = f"predicted {'' if label is None else f'{label:g} '}quantile of {target.name}"
        else:
            subject = target.quantity or f"predicted {target.name}"
        if self.exposure:
            return wording.replace("{}", f"{subject} per unit of {self.exposure}")
        remarks = ", excluding offset" * target.omits_offset
        return wording.replace("{}", subject) + remarks + ", classes reweighted" * target.reweighted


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
        ("times", times, target.times, "a survival forest or a coxph fit"),
        ("quantiles", quantiles, target.has_quantiles, _QUANTREG),
        ("n_trees", n_trees, target.max_trees, "a ranger forest or a booster"),
    ):
        if value is not None and not allowed:
            problem = f", which this model of {target.name} is not."
            raise InputError(Option(name), " needs ", fix, problem)
    if n_trees is None:
        n_trees = target.default_trees
    elif (n_trees := whole_number("n_trees", n_trees)) > (target.max_trees or 0):
        problem = f", but the model has {target.max_trees:,} trees."
        raise InputError(Option("n_trees", n_trees), problem)
    scales = target.link.scales
    if scale not in scales:
        raise InputError(
            Option("scale", scale),
            f" has no meaning for this model of {target.name}. "
            f"Use {' or '.join(map(repr, scales))}.",
        )
    output = Output(target, scale, scales[scale], n_trees)
    if target.classes:
        picked = _pick_classes(target.classes, classes)
        values = target.classes.level_values
        return replace(output, kind="class", labels=tuple(values[k] for k in picked), picked=picked)
    if target.times:
        every = isinstance(times, str) and times == "all"
        times = target.times if every else target.default_times if times is None else times
        output = replace(output, kind="time", labels=_numbers("times", times, np.inf))
        if scale != "rmst":
            return output
        area = partial(restricted_mean, np.array(output.score_times), np.array(output.labels))
        return replace(output, rule=replace(output.rule, finish=area))
    if quantiles is not None:
        return replace(output, kind="quantile", labels=_numbers("quantiles", quantiles, 1))
    return output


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
        numbers = [float(value) for value in _as_list(values)]
    except (TypeError, ValueError):
        numbers = []
    if not numbers or not all(0 <= value <= most for value in numbers):
        wanted = "numbers from 0 to 1" if most == 1 else "numbers of 0 or more, or 'all'"
        raise InputError(f"{name} must be {wanted}; got {values!r}.")
    return tuple(dict.fromkeys(numbers))

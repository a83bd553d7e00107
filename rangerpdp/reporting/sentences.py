"""Findings in short sentences. They describe the model's predictions, never causes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import label_of, show_number
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Means
from rangerpdp.models.outputs import Output
from rangerpdp.reporting.changes import Change
from rangerpdp.reporting.sizes import Span, is_flat, span_of
from rangerpdp.reporting.subjects import Subject
from rangerpdp.results.effect import Effect
from rangerpdp.results.subgroups import Subgroups

#: Support below this is called poor.
POOR = 0.25


def of_curve(means: Means, ice: RowCurves) -> list[str]:
    """The size and direction of the change, where support is poor, and how rows differ."""
    axis, output, span = means.features[0].axis, means.provenance.output, span_of(means)
    sentences = _change(means, span)
    if len(output.labels) > 1 and not is_flat(means):
        sentences.append(
            f"Of the {len(output.labels)} {output.keyword} shown, this one changes most."
        )
    if means.support is not None:
        order = _order(axis)
        sentences += _support(axis, axis.values[order], means.support[0, order])
    return sentences + (_rows(ice, span) if len(axis) > 1 else [])


def of_fit(fit: Effect) -> list[str]:
    """For each model, the bin whose observed mean is farthest from its modelled one."""
    sentences = []
    for model, means in fit.estimates.parts.items():
        assert means.observed is not None
        (feature,), output = means.features, means.provenance.output
        keys = [key for key in (feature.key, "output") if key in means.observed]
        both = means.observed[[*keys, "estimate"]].merge(means.table, on=keys, suffixes=("", " m"))
        row = int((both["estimate"] - both["estimate m"]).abs().argmax())
        seen, modelled = both[["estimate", "estimate m"]].iloc[row]
        gap, whose = abs(seen - modelled), f"{model}: the" if model else "The"
        if gap <= 1e-9 * both["estimate"].abs().max():
            sentences.append(f"{whose} modelled mean is the observed one in every bin.")
            continue
        place = feature.axis.column.show(feature.places_in(both)[row])
        label = _for(output, both["output"].iloc[row]) if "output" in both else ""
        sentences.append(
            f"{whose} widest gap is {'at' if feature.discrete else 'near'} {place}{label}, with "
            f"{_number(seen, gap)} observed and {_number(modelled, gap)} modelled."
        )
    return sentences


def of_subgroups(groups: Subgroups, whole: Means) -> list[str]:
    """How much the groups explain, and each one's change where the whole curve's is told."""
    axis, curves = whole.features[0].axis, groups.estimates.estimate
    span = span_of(whole)
    changes = curves[:, span.stop, span.label] - curves[:, span.start, span.label]
    output, whose = whole.provenance.output, "rows" if whole.weights is None else "the weight"
    between = _between(axis, span).removeprefix("From") + _for(output, output.labels[span.label])
    return [
        f"{len(curves)} groups explain {groups.explained:.0%} of the spread among the curves.",
        *(
            f"Where {rule} ({share:.0%} of {whose}), the change from{between} is "
            f"{_number(change, np.abs(changes).max(), '+')}."
            for (_, rule, share), change in zip(groups.rules.to_numpy(), changes, strict=True)
        ),
    ]


def of_surface(surface: Effect, strength: float) -> str:
    low, high = surface.data["estimate"].agg(["min", "max"])
    return (
        f"H² = {strength:.2g}. {surface.label} runs from {_number(low, high - low)} to "
        f"{_number(high, high - low)} over this grid."
    )


def of_levels(subjects: Mapping[str, Subject]) -> str:
    """The models' mean predictions, whose difference the centred curves leave out."""
    outputs = [subject.request.output for subject in subjects.values()]
    by_label = pd.DataFrame(
        pd.Series(subject.mean_prediction, list(map(label_of, output.labels)))
        for subject, output in zip(subjects.values(), outputs, strict=True)
    ).to_numpy()
    k = int(np.ptp(by_label, axis=0).argmax())
    means, quantity = by_label[:, k], quantity_of(outputs[0], outputs[0].labels[k])
    span = max(np.ptp(means), np.abs(means).max() / 100)
    each = [f"{_number(mean, span)} in {name}" for name, mean in zip(subjects, means, strict=True)]
    return f"On these rows, {quantity} is {_listed(each)}."


def of_change(change: Change, first: str, subjects: Mapping[str, Subject]) -> str:
    """How far a feature's centred curves lie apart, and where most."""
    name, output = change.feature, subjects[first].request.output
    if change.size == 0:
        return f"{name}: the curves have the same shape."
    text = (
        f"{name}: {first} and {change.other} are typically {_number(change.size, change.size)} "
        f"apart{_for(output, change.label)}. At {change.where}, {first} is "
        f"{_number(abs(change.gap), change.size)} {'higher' if change.gap > 0 else 'lower'}."
    )
    unused = [model for model, subject in subjects.items() if name not in subject.model.features]
    return text + (f" It is no feature of {_listed(unused)}." if unused else "")


def size_texts(row: pd.Series, *, ratio: bool) -> tuple[str, str]:
    """A row of the summary as its size and its interval, to the same decimals."""
    numbers = [row[key] for key in ("estimate", "lower", "upper") if pd.notna(row.get(key))]
    span = 0.3 * min(numbers[0], 1) if ratio else max(map(abs, numbers))
    size, *ends = (_number(number, span, "" if ratio else "+") for number in numbers)
    return size, " to ".join(ends)


def quantity_of(output: Output, label: Any = None) -> str:
    """The mean, as it stands within a sentence."""
    quantity = output.mean_quantity(label)
    return f"the {quantity[0].lower()}{quantity[1:]}"


def _for(output: Output, label: Any) -> str:
    """Which class, time or quantile is meant, if there are several."""
    shown = label if output.kind == "class" or label is None else show_number(label, 4)
    return f" for {output.kind} {shown}" if len(output.labels) > 1 else ""


def _listed(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _order(axis: Axis) -> Any:
    return np.arange(len(axis)) if axis.column.discrete else np.argsort(axis.values)


def _between(axis: Axis, span: Span) -> str:
    start, stop = axis.column.show_apart(axis.values[[span.start, span.stop]])
    return f"From {start} to {stop}"


def _number(value: float, span: float, sign: str = "") -> str:
    """With enough decimals to show differences of the size of `span` to two or three digits."""
    decimals = min(max(0, 1 - math.floor(math.log10(span / 3))), 12) if span > 0 else 2
    return f"{round(value, decimals) + 0.0:{sign},.{decimals}f}".replace("-", "−")


def _change(means: Means, span: Span) -> list[str]:
    axis, output, curve = (
        means.features[0].axis,
        means.provenance.output,
        means.estimate[0, :, span.label],
    )
    name, show, size = axis.column.name, axis.column.show, float(np.ptp(curve))
    quantity = quantity_of(output, output.labels[span.label])
    if is_flat(means):
        return [f"At every value of {name}, {quantity} is {curve[0]:.3g}."]
    start, stop = (show(axis.values[k]) for k in (span.start, span.stop))
    low, high = (_number(curve[k], size) for k in (span.start, span.stop))
    net = curve[span.stop] - curve[span.start]
    if not span.steady:
        return [
            f"T{quantity[1:]} is lowest at {name} = {start} ({low}).",
            f"It is highest at {stop} ({high}), a difference of {_number(net, size)}.",
        ]
    sentences = [
        f"As {name} goes from {start} to {stop}, {quantity} "
        f"{'rises' if net > 0 else 'falls'} by {_number(abs(net), size)}, from {low} to {high}."
    ]
    points, done = np.sort(axis.values), (curve[_order(axis)] - curve[span.start]) / net
    last = int((done >= 0.8).argmax())
    first = int(np.flatnonzero(done[:last] <= 0.2)[-1])
    if points[last] - points[first] < 0.45 * np.ptp(points):
        sentences.append(
            f"Most of that change lies between {show(points[first])} and {show(points[last])}."
        )
    return sentences


def _support(axis: Axis, points: Floats, support: Floats) -> list[str]:
    poor, show = support < POOR, axis.column.show
    if not poor.any():
        least = math.floor(round(support.min() * 100, 6))
        return [f"Support is {'at least ' * (least < 100)}{least}% throughout."]
    if poor.all():
        return ["Support is poor throughout.", "The whole curve rests on extrapolation."]
    if axis.column.discrete:
        places = [f"at {show(point)}" for point in points[poor]]
    else:
        runs = [
            list(run) for is_poor, run in groupby(range(len(poor)), poor.__getitem__) if is_poor
        ]
        places = [
            f"at {show(points[run[0]])}"
            if len(run) == 1
            else f"from {show(points[run[0]])} to {show(points[run[-1]])}"
            for run in runs
        ]
    if len(places) > 4:
        places[3:] = [f"in {len(places) - 3} more places"]
    return [f"Support is poor {_listed(places)}.", "There the curve rests on extrapolation."]


def _rows(ice: RowCurves, span: Span) -> list[str]:
    changes = ice.values[:, span.stop, span.label] - ice.values[:, span.start, span.label]
    weights = np.ones(len(changes)) if ice.weights is None else ice.weights
    low, high = np.quantile(changes, [0.1, 0.9], weights=weights, method="inverted_cdf")
    size, mean = float(np.abs(changes).max()), np.average(changes, weights=weights)
    between = _between(ice.feature.axis, span)
    if np.ptp(changes) <= 1e-9 * np.abs(ice.values).max():
        return [f"{between}, every row's prediction changes by the same amount."]
    against = np.average(changes * (np.sign(mean) or 1) < -1e-6 * size, weights=weights)
    share = "None" if against == 0 else "Under 1%" if against < 0.005 else f"{against:.0%}"
    width = max(abs(low), abs(high)) or size
    return [
        f"{between}, the middle 80% of rows change by {_number(low, width, '+')} to "
        f"{_number(high, width, '+')}.",
        f"{share} move against the mean"
        + (", so the mean hides opposite effects." if against >= 0.2 else "."),
    ]

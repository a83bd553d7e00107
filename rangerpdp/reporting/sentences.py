"""A curve in a few sentences. They describe the model's predictions, never causes."""

from __future__ import annotations

import math
from itertools import groupby

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.results.effect import Effect
from rangerpdp.results.ice import Ice

#: Support below this is called poor.
POOR = 0.25


def describe(effect: Effect, ice: Ice) -> list[str]:
    """The size and direction of the change, where support is poor, and how rows differ."""
    axis, output = effect.estimates.features[0].axis, effect.provenance.output
    order = np.arange(len(axis)) if axis.column.discrete else np.argsort(axis.values)
    means = effect.data["estimate"].to_numpy().reshape(len(output.labels), -1)[:, order]
    k = int(np.ptp(means, axis=1).argmax())
    mean, rows, points = means[k], ice.estimates.values[:, order, k], axis.values[order]
    quantity = output.mean_quantity(output.labels[k])
    quantity = f"the {quantity[0].lower()}{quantity[1:]}"
    flat = np.ptp(mean) <= 1e-9 * np.abs(rows).max()

    sentences = [_change(axis, points, mean, quantity, flat)]
    if len(output.labels) > 1 and not flat:
        sentences.append(
            f"Of the {len(output.labels)} {output.keyword} shown, this one changes most."
        )
    if "support" in effect.data:
        sentences.append(
            _support(axis, points, effect.data["support"].to_numpy()[: len(axis)][order])
        )
    if len(axis) > 1:
        # The same two points as the first sentence compares.
        ends = (0, -1) if flat or _is_steady(axis, mean) else (mean.argmin(), mean.argmax())
        sentences.append(_rows(axis, points[list(ends)], rows[:, ends[1]] - rows[:, ends[0]], ice))
    return sentences


def _number(value: float, span: float, sign: str = "") -> str:
    """With enough decimals to show differences of the size of `span` to two or three digits."""
    decimals = max(0, 1 - math.floor(math.log10(span / 3))) if span > 0 else 2
    return f"{round(value, decimals) + 0.0:{sign},.{decimals}f}".replace("-", "−")


def _is_steady(axis: Axis, mean: Floats) -> bool:
    """Whether the change from end to end tells most of the story."""
    return not axis.column.discrete and bool(abs(mean[-1] - mean[0]) >= 0.8 * np.ptp(mean))


def _change(axis: Axis, points: Floats, mean: Floats, quantity: str, flat: bool) -> str:
    name, show, span = axis.column.name, axis.column.show, float(np.ptp(mean))
    if flat:
        return f"At every value of {name}, {quantity} is {mean[0]:.3g}."
    net = mean[-1] - mean[0]
    if not _is_steady(axis, mean):
        low, high = mean.argmin(), mean.argmax()
        return (
            f"T{quantity[1:]} is lowest at {name} = {show(points[low])} "
            f"({_number(mean[low], span)}) and highest at {show(points[high])} "
            f"({_number(mean[high], span)}), a difference of {_number(span, span)}."
        )
    text = (
        f"As {name} goes from {show(points[0])} to {show(points[-1])}, {quantity} "
        f"{'rises' if net > 0 else 'falls'} by {_number(abs(net), span)}, from "
        f"{_number(mean[0], span)} to {_number(mean[-1], span)}."
    )
    done = (mean - mean[0]) / net
    last = int((done >= 0.8).argmax())
    first = int(np.flatnonzero(done[:last] <= 0.2)[-1])
    if points[last] - points[first] < 0.45 * np.ptp(points):
        text += f" Most of that change lies between {show(points[first])} and {show(points[last])}."
    return text


def _support(axis: Axis, points: Floats, support: Floats) -> str:
    poor, show = support < POOR, axis.column.show
    plausible = f"fewer than {POOR:.0%} of the rows are plausible"
    if not poor.any():
        return f"Support is at least {math.floor(support.min() * 100)}% throughout."
    if poor.all():
        return f"Support is poor throughout: {plausible} at any value, given their other features."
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
    listed = places[0] if len(places) == 1 else f"{', '.join(places[:-1])} and {places[-1]}"
    return f"Support is poor {listed}: {plausible} there, so the curve rests on extrapolation."


def _rows(axis: Axis, ends: Floats, changes: Floats, ice: Ice) -> str:
    weights = np.ones(len(changes)) if ice.estimates.weights is None else ice.estimates.weights
    low, high = np.quantile(changes, [0.1, 0.9], weights=weights, method="inverted_cdf")
    size, mean = float(np.abs(changes).max()), np.average(changes, weights=weights)
    between = f"From {axis.column.show(ends[0])} to {axis.column.show(ends[1])}"
    if np.ptp(changes) <= 1e-9 * np.abs(ice.estimates.values).max():
        return f"{between}, every row's prediction changes by the same amount."
    against = np.average(changes * (np.sign(mean) or 1) < -1e-6 * size, weights=weights)
    share = "none" if against == 0 else "under 1%" if against < 0.005 else f"{against:.0%}"
    span = max(abs(low), abs(high)) or size
    return (
        f"{between}, the middle 80% of rows change by {_number(low, span, '+')} to "
        f"{_number(high, span, '+')}; {share} move against the mean"
        + (", so the mean hides opposite effects." if against >= 0.2 else ".")
    )

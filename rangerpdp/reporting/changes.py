"""How far the curves of several models lie apart, once each is centred."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Floats
from rangerpdp.estimates.means import Means
from rangerpdp.reporting.subjects import Subject


@dataclass(frozen=True)
class Change:
    """One feature's curve in the first model, less that in the model which differs most."""

    feature: str
    other: str
    #: The class, time or quantile that differs most.
    label: Any
    #: The root mean square of the gap over the rows.
    size: float
    #: The gap that is farthest from zero, and the feature's value there.
    gap: float
    where: str


def change_of(curves: Mapping[str, Means], first: Subject, values: Mapping[str, Floats]) -> Change:
    """`values` has the feature in each row, in the encoding of each model's curve."""
    (leader, lead), *others = curves.items()
    labels, (feature,) = lead.provenance.output.labels, lead.features
    given = first.request.weights
    changes = []
    for name, means in others:
        gaps = _at_rows(lead, values[leader], labels) - _at_rows(means, values[name], labels)
        weights = (np.ones(len(gaps)) if given is None else given) * ~np.isnan(gaps[:, 0])
        if not weights.any():
            changes.append(Change(feature.name, name, labels[0], 0.0, 0.0, ""))
            continue
        kept = weights > 0
        gaps = gaps[kept] - np.average(gaps[kept], axis=0, weights=weights[kept])
        sizes = np.sqrt(np.average(gaps**2, axis=0, weights=weights[kept]))
        k = int(sizes.argmax())
        row, axis = int(np.abs(gaps[:, k]).argmax()), feature.axis
        place = np.clip(values[leader][kept][row], axis.values.min(), axis.values.max())
        # Equal models differ by rounding, which must not decide the order or make a sentence.
        real = sizes[k] > 1e-9 * np.abs(lead.estimate).max()
        size, gap = (float(sizes[k]), float(gaps[row, k])) if real else (0.0, 0.0)
        changes.append(Change(feature.name, name, labels[k], size, gap, axis.column.show(place)))
    return max(changes, key=lambda change: change.size)


def _at_rows(means: Means, values: Floats, labels: tuple[Any, ...]) -> Floats:
    """Rows by labels: the curve at each row's own value, or NaN if that is missing."""
    axis, own = means.features[0].axis, list(map(label_of, means.provenance.output.labels))
    curve = means.estimate[0][:, [own.index(label_of(label)) for label in labels]]
    cells = axis.nearest(values)
    if axis.column.discrete or axis.step:
        if axis.step:
            after = axis.values.searchsorted(values, axis.step) - (axis.step == "right")
            cells = np.where(cells < 0, -1, np.clip(after, 0, len(axis) - 1))
        return np.where(cells[:, None] < 0, np.nan, curve[cells])
    order = np.argsort(axis.values)
    lines = [np.interp(values, axis.values[order], column) for column in curve[order].T]
    return np.where(cells[:, None] < 0, np.nan, np.column_stack(lines))

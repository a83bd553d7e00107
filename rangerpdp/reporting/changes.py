"""How far the curves of several models lie apart, once each is centred."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.means import Means
from rangerpdp.reporting.subjects import Subject

#: Refits are set against each other on so many rows.
_ROWS = 300
#: A few refits understate the rarest gaps, and a report looks at many features.
_LEEWAY = 1.2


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
    #: The size that refitting alone seldom passes; NaN unless both models can be refitted.
    by_refitting: float


def change_of(
    curves: Mapping[str, Means],
    first: Subject,
    values: Mapping[str, Floats],
    unused: Container[str],
    *,
    ratio: bool,
) -> Change:
    """`values` has the feature in each row, in the encoding of each model's curve. The models that
    leave it `unused` need no refits. For a `ratio`, gaps are between logarithms."""
    (leader, lead), *others = curves.items()
    labels, (feature,) = lead.provenance.output.labels, lead.features
    given = first.request.weights

    def at_rows(model: str, means: Means, rows: Any = slice(None)) -> Floats:
        found = _at_rows(means, values[model][rows], labels)
        return np.log(np.maximum(found, 1e-300)) if ratio else found

    def moves(model: str, rows: Ints) -> Floats | None:
        """Refits by rows by labels: how far each lies from their mean."""
        means = curves[model]
        if not isinstance(means.band, Refits):
            return np.zeros((1, 1, 1)) if model in unused else None
        each = [at_rows(model, replace(means, estimate=curve), rows) for curve in means.band.curves]
        return np.asarray(each - np.mean(each, axis=0))

    changes = []
    for name, means in others:
        gaps = at_rows(leader, lead) - at_rows(name, means)
        weights = (np.ones(len(gaps)) if given is None else given) * ~np.isnan(gaps[:, 0])
        if not len(kept := np.flatnonzero(weights)):
            changes.append(Change(feature.name, name, labels[0], 0.0, 0.0, "", np.nan))
            continue
        gaps, sizes = _centred(gaps[kept], weights[kept])
        k = int(sizes.argmax())
        row, axis = int(np.abs(gaps[:, k]).argmax()), feature.axis
        place = np.clip(values[leader][kept][row], axis.values.min(), axis.values.max())
        # Equal models differ by rounding, which must not decide the order or make a sentence.
        real = sizes[k] > 1e-9 * (1 if ratio else np.abs(lead.estimate).max())
        size, gap = (float(sizes[k]), float(gaps[row, k])) if real else (0.0, 0.0)
        some = kept[:: 1 + len(kept) // _ROWS]
        ours, theirs, chance = moves(leader, some), moves(name, some), np.nan
        if ours is not None and theirs is not None:
            by_chance = [_centred(a - b, weights[some])[1].max() for a in ours for b in theirs]
            chance = float(_LEEWAY * np.quantile(by_chance, 0.99))
        changes.append(
            Change(feature.name, name, labels[k], size, gap, axis.column.show(place), chance)
        )
    return max(changes, key=lambda change: change.size)


def _centred(gaps: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Rows by labels, less their mean; and each label's root mean square."""
    gaps = gaps - weights @ gaps / weights.sum()
    return gaps, np.sqrt(weights @ gaps**2 / weights.sum())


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

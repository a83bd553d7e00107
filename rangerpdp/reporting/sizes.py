"""A curve as one number: its change between two points, with an interval from the refits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import Axis
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.means import Means

#: Typical values lie between these quantiles, and a typical level has this share of the rows.
_TYPICAL, _COMMON = (0.1, 0.9), 0.05


@dataclass(frozen=True)
class Span:
    """The two cells between which a curve's change is told, for one of its labels."""

    start: int
    stop: int
    label: int

    def thinned(self, axis: Axis, size: int) -> Axis:
        """The grid with about `size` of its values, among them these two; or all its levels."""
        step = 1 if axis.column.discrete else 1 + (len(axis) - 2) // size
        kept = np.union1d(np.arange(0, len(axis), max(step, 1)), [self.start, self.stop])
        return replace(axis, values=axis.values[kept], step=None)

    def change(self, curves: Floats, *, ratio: bool) -> Floats:
        """That of each of some curves, whose last two axes are cells and labels."""
        first, second = curves[..., self.start, self.label], curves[..., self.stop, self.label]
        return np.asarray(second / first if ratio else second - first)


def span_of(means: Means, k: int, reference: float | None = None, *, ratio: bool = False) -> Span:
    """From a low typical value to a high one; or, if the curve turns, between its extremes there.

    From an encoded `reference`, to the typical value that differs most from it. `k` is the label.
    """
    axis, cells = means.features[0].axis, _typical_cells(means)
    values = np.log(np.maximum(means.estimate[0], 1e-300)) if ratio else means.estimate[0]
    curve, ends = values[:, k], cells[[0, -1]]
    if reference is not None:
        start = int(np.argmax(axis.values == reference))
        others = cells[cells != start] if (cells != start).any() else cells
        return Span(start, int(others[np.abs(curve[others] - curve[start]).argmax()]), k)
    unordered = axis.column.kind == "factor" and not axis.column.ordered and len(cells) > 2
    if not is_flat(means) and (unordered or np.ptp(curve[ends]) < 0.8 * np.ptp(curve[cells])):
        extremes = [curve[cells].argmin(), curve[cells].argmax()]
        ends = cells[extremes if unordered else sorted(extremes)]
    return Span(int(ends[0]), int(ends[1]), k)


def _typical_cells(means: Means) -> Ints:
    """The cells that many rows are at or near, in the feature's order."""
    (feature,) = means.features
    axis, places = feature.axis, feature.axis.nearest(feature.values)
    order = np.argsort(axis.values)
    shares = np.bincount(places + 1, feature.weights, len(axis) + 1)[1:][order]
    shares = shares / (shares.sum() or 1)
    if axis.column.discrete:
        kept = shares >= min(_COMMON, np.sort(shares)[-2:][0])
    else:
        low, high = shares.cumsum().searchsorted(np.array(_TYPICAL) + 1e-9)
        kept = (np.arange(len(axis)) >= low) & (np.arange(len(axis)) <= high)
        if kept.sum() < 2:  # most rows have one value, so the other is typical of the rest
            rest = np.where(kept, 0, shares).cumsum()
            kept[rest.searchsorted(rest[-1] / 2)] = True
    return np.asarray(order[kept] if kept.sum() > 1 else order)


def is_flat(means: Means) -> bool:
    """Whether no curve varies by more than rounding."""
    return bool(np.ptp(means.estimate, axis=1).max() <= 1e-9 * np.abs(means.estimate).max())


def span_in(means: Means, lead: Means, span: Span) -> Span | None:
    """The `lead` curve's span in another model's curve; None if that model lacks its levels."""
    axis, own = lead.features[0].axis, means.features[0].axis
    ends = axis.values[[span.start, span.stop]]
    wanted = list(map(label_of, axis.column.decode(ends)))
    places = list(map(label_of, own.column.decode(own.values)))
    labels = list(map(label_of, means.provenance.output.labels))
    label = labels.index(label_of(lead.provenance.output.labels[span.label]))
    if set(wanted) <= set(places):
        return Span(places.index(wanted[0]), places.index(wanted[1]), label)
    if not own.step:
        return None
    # Each model has its own steps, so the cell is the one that holds the value.
    cells = np.clip(
        own.values.searchsorted(ends, own.step) - (own.step == "right"), 0, len(own) - 1
    )
    return Span(int(cells[0]), int(cells[1]), label)


def span_words(means: Means, span: Span) -> dict[str, Any]:
    """The columns that say which change of which curve a line is of."""
    axis, labels = means.features[0].axis, means.provenance.output.labels
    start, stop = axis.column.show_apart(axis.values[[span.start, span.stop]])
    return ({"output": labels[span.label]} if labels[1:] else {}) | {"from": start, "to": stop}


def size_rows(
    curves: Mapping[str, Means], lead: Means, span: Span, *, ratio: bool
) -> list[dict[str, Any]]:
    """A row of the summary for each model, all between the two points of the `lead` curve."""
    rows = []
    for name, means in curves.items():
        if (own := span_in(means, lead, span)) is None:
            continue
        row: dict[str, Any] = {"feature": lead.features[0].name}
        row |= ({"model": name} if len(curves) > 1 else {}) | span_words(lead, span)
        row["estimate"] = float(own.change(means.estimate[0], ratio=ratio))
        if isinstance(band := means.band, Refits):
            one = replace(
                band, curves=own.change(band.curves[:, 0], ratio=ratio), simultaneous=False
            )
            row["lower"], row["upper"] = one.ends_around(np.array(row["estimate"]), ratio=ratio)
        row["mean_from"], row["mean_to"] = means.estimate[0, [own.start, own.stop], own.label]
        rows.append(row)
    return rows

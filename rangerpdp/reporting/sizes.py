"""A curve as one number: its change between two points, with an interval from the refits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rangerpdp.data.columns import label_of
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.means import Means


@dataclass(frozen=True)
class Span:
    """The two cells between which a curve's change is told, for one of its labels."""

    start: int
    stop: int
    label: int
    #: They are the ends of the grid, and the change between them is most of the curve's range.
    steady: bool = False


def span_of(means: Means, reference: float | None = None) -> Span:
    """From end to end if that tells most of the story, else from the lowest to the highest.

    From an encoded `reference`, to the cell that differs most from it.
    """
    axis = means.features[0].axis
    k = int(np.ptp(means.estimate[0], axis=0).argmax())
    curve = means.estimate[0, :, k]
    if reference is not None:
        start = int(np.argmax(axis.values == reference))
        return Span(start, int(np.abs(curve - curve[start]).argmax()), k)
    first, last = int(axis.values.argmin()), int(axis.values.argmax())
    if is_flat(means):
        return Span(first, last, k)
    if not axis.column.discrete and abs(curve[last] - curve[first]) >= 0.8 * np.ptp(curve):
        return Span(first, last, k, steady=True)
    return Span(int(curve.argmin()), int(curve.argmax()), k)


def is_flat(means: Means) -> bool:
    """Whether no curve varies by more than rounding."""
    return bool(np.ptp(means.estimate, axis=1).max() <= 1e-9 * np.abs(means.estimate).max())


def size_rows(
    curves: Mapping[str, Means], lead: Means, span: Span, *, ratio: bool
) -> list[dict[str, Any]]:
    """A row of the summary for each model, all between the two points of the `lead` curve."""
    axis, output = lead.features[0].axis, lead.provenance.output
    ends = axis.values[[span.start, span.stop]]
    wanted, shown = list(map(label_of, axis.column.decode(ends))), axis.column.show_apart(ends)
    rows = []
    for name, means in curves.items():
        own = means.features[0].axis
        places = list(map(label_of, own.column.decode(own.values)))
        if own.step:  # each model has its own steps, so the cell is the one that holds the value
            cells = own.values.searchsorted(ends, own.step) - (own.step == "right")
            start, stop = np.clip(cells, 0, len(own) - 1)
        elif set(wanted) <= set(places):
            start, stop = map(places.index, wanted)
        else:  # a level that this model never saw
            continue
        k = list(map(label_of, means.provenance.output.labels)).index(
            label_of(output.labels[span.label])
        )
        between = np.divide if ratio else np.subtract
        row: dict[str, Any] = {"feature": axis.column.name}
        row |= {"model": name} if len(curves) > 1 else {}
        row |= {"output": output.labels[span.label]} if len(output.labels) > 1 else {}
        row |= {"from": shown[0], "to": shown[1]}
        row["estimate"] = between(means.estimate[0, stop, k], means.estimate[0, start, k])
        if isinstance(band := means.band, Refits):
            changes = between(band.curves[:, 0, stop, k], band.curves[:, 0, start, k])
            one = replace(band, curves=changes, simultaneous=False)
            row["lower"], row["upper"] = one.ends_around(np.array(row["estimate"]), ratio=ratio)
        rows.append(row)
    return rows

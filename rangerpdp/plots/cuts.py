"""Leaving out of a figure what would leave no room for the rest. The caption says so."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rangerpdp.data.columns import show_number
from rangerpdp.plots.axes import coordinates
from rangerpdp.plots.marks import Curve


def without_far_ends(curve: Curve) -> Curve:
    """Drop an end of the grid where one outlier would take much of the axis."""
    feature, grid = curve.feature, np.sort(curve.feature.axis.values)
    bulk = np.ptp(feature.spaced(grid[1:-1]))
    ends = ((grid[0], grid[1]), (grid[-1], grid[-2]))
    far = [end for end, inner in ends if np.ptp(feature.spaced(np.array([end, inner]))) > bulk / 2]
    if not far:
        return curve
    shown = " or ".join(feature.axis.column.show(end) for end in far)
    note = f"Not drawn: the outermost interval, to {feature.name} = {shown}."
    kept = curve.table[~np.isin(coordinates(feature, curve.table), far)]
    return replace(curve, table=kept, notes=(*curve.notes, note))


def without_vast_intervals(curves: list[Curve]) -> list[Curve]:
    """Cut intervals where a few of them would flatten all the curves on a shared axis."""
    ratio = curves[0].baseline == 1
    tables = [curve.table.filter(["estimate", "lower", "upper"]).dropna() for curve in curves]
    each = [table.to_numpy(float).T for table in tables if table.shape[1] == 3 and len(table)]
    if len(each) < 3:
        return curves
    each = [np.log(np.maximum(part, 1e-300)) if ratio else part for part in each]
    estimates, lower, upper = np.hstack(each)
    reach = max(np.median([np.max(high - low) for _, low, high in each]), np.ptp(estimates) / 2)
    limits = np.array([estimates.min() - reach, estimates.max() + reach])
    if not upper.max() - lower.min() > 1.5 * np.ptp(limits):
        return curves
    low, high = np.exp(limits) if ratio else limits
    note = (
        f"Not drawn: the parts of intervals below {show_number(low)} or above {show_number(high)}."
    )
    cut = [
        curve.table.assign(**curve.table[["lower", "upper"]].clip(low, high)) for curve in curves
    ]
    return [
        replace(curve, table=table, notes=(*curve.notes, note))
        for curve, table in zip(curves, cut, strict=True)
    ]

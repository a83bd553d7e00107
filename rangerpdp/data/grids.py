"""The values at which a feature is evaluated."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.errors import InputError, LimitError, Option, listing, warn

GRID_SIZE = 51
MAX_CELLS = 10_000_000
METHODS = ("uniform", "full", "quantile", "steps")


@dataclass(frozen=True)
class Axis:
    """One feature's grid, encoded."""

    index: int
    column: Column
    values: Floats
    #: The grid leaves out the lowest and highest 1% of the data.
    trimmed: bool = False
    #: For an exact step function, the side of each value on which the function equals it.
    step: Literal["left", "right"] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def nearest(self, values: Floats) -> Ints:
        """The grid position closest to each value; -1 if missing or a level off the grid."""
        order = np.argsort(self.values)
        ranked = self.values[order]
        closest = order[np.searchsorted((ranked[1:] + ranked[:-1]) / 2, values)]
        usable = self.values[closest] == values if self.column.discrete else ~np.isnan(values)
        return np.where(usable, closest, -1)


def shape_of(axes: Sequence[Axis]) -> tuple[int, ...]:
    """The size of each axis. Cells are numbered with the last axis changing fastest."""
    return tuple(len(axis) for axis in axes)


def require_room(cells: int) -> None:
    """Refuse a table of means with too many values."""
    if cells > MAX_CELLS:
        raise LimitError(
            f"This grid needs {cells:,} values; the limit is {MAX_CELLS:,}. Lower ",
            Option("grid_size"),
            ", pass a shorter grid, or ask for fewer classes, times or groups.",
        )


def observed_values(column: Column, values: Floats) -> Floats:
    """The finite values of a feature, sorted."""
    ranked = np.sort(values[np.isfinite(values)])
    if len(ranked) == 0:
        raise InputError(
            f"Column {column.name!r} has no observed value to build a grid from. Pass ",
            Option("grid", [...]),
            ", or data in which it is filled.",
            column=column.name,
        )
    return ranked


def level_axis(index: int, column: Column, values: Floats) -> Axis:
    """The levels seen in training."""
    codes = np.arange(len(column.level_values), dtype=np.float64)
    doubtful = [column.levels.index(level) for level in column.doubtful]
    keep = ~np.isin(codes, doubtful) | np.isin(codes, values) if doubtful else slice(None)
    return Axis(index, column, codes[keep])


def range_axis(index: int, column: Column, values: Floats, method: str | None, size: int) -> Axis:
    """Up to `size` points over the bulk of a numeric or date feature, or its "full" range."""
    ranked = observed_values(column, values)
    distinct = ranked[np.r_[True, ranked[1:] != ranked[:-1]]]
    if method is None and len(distinct) <= size:
        return Axis(index, column, distinct)
    require_room(size)
    low, high = ranked_quantiles(ranked, np.array([0.01, 0.99]))
    tail = 0.01
    if low == high or method == "full":
        low, high, tail = ranked[0], ranked[-1], 0.0
    at_quantiles = {"uniform": 0, "full": 0, "quantile": size, None: size // 2 + 1}[method]
    # The quantiles supply the two ends, so a mixed grid takes the even points between them.
    even = np.linspace(low, high, size - at_quantiles + 2 if at_quantiles else size)
    points = np.r_[ranked_quantiles(ranked, np.linspace(tail, 1 - tail, at_quantiles)), even]
    whole = column.kind == "date" or (method is None and np.all(distinct == np.round(distinct)))
    if (whole or column.whole) and math.floor(high) > math.ceil(low):
        points = np.clip(np.round(points), math.ceil(low), math.floor(high))
    points = column.snap(points)
    points = np.unique(points)
    # A quantile and an even point that differ by rounding alone are one point.
    points = points[np.r_[np.diff(points) > 1e-12 * (high - low), True]]
    return Axis(index, column, points, trimmed=low > ranked[0] or high < ranked[-1])


def slice_axis(index: int, column: Column, values: Floats, count: int = 4) -> Axis:
    """A few typical values, for a numeric feature that is drawn as panels."""
    ranked = observed_values(column, values)
    if len(distinct := np.unique(ranked)) <= count + 2:
        return Axis(index, column, distinct)
    middles = (np.arange(count) + 0.5) / count
    typical = np.unique(ranked[(middles * len(ranked)).astype(int)])
    if len(typical) == 1:
        typical = np.unique(distinct[np.r_[0, (middles[1:] * len(distinct)).astype(int)]])
    return Axis(index, column, typical)


def step_axis(
    index: int, column: Column, values: Floats, thresholds: Floats, side: Literal["left", "right"]
) -> Axis:
    """The ends of the data's range, and every threshold between them."""
    ranked = observed_values(column, values)
    low, high = ranked[0], ranked[-1]
    inside = thresholds[np.searchsorted(thresholds, low, "right") : thresholds.searchsorted(high)]
    points = np.r_[low, inside, high] if high > low else ranked[:1]
    if column.whole:  # the last whole number on each step, or the first
        points = np.unique(np.floor(points) if side == "left" else np.ceil(points))
    return Axis(index, column, points, step=side)


def given_axis(index: int, column: Column, given: Iterable[Any]) -> Axis:
    """Exactly the user's values, in their order."""
    points = pd.unique(column.encode_values(given))
    if len(points) == 0:
        raise InputError(f"The grid for {column.name!r} is empty. Give at least one value.")
    return Axis(index, column, points)


def warn_outside(column: Column, values: Floats, points: Floats) -> None:
    """Warn of points beyond the range of the data."""
    known = values[np.isfinite(values)]
    if column.discrete or len(known) == 0:
        return
    low, high = known.min(), known.max()
    if len(outside := points[(points < low) | (points > high)]):
        shown = listing(column.show(point) for point in outside).replace("'", "")
        warn(
            f"{column.name} = {shown} lies outside the data, which run from "
            f"{column.show(low)} to {column.show(high)}. The model extrapolates there."
        )


def ranked_quantiles(ranked: Floats, shares: Floats) -> Floats:
    """R's default quantiles of values that are sorted already along their last axis."""
    position = shares * (ranked.shape[-1] - 1)
    below = position.astype(np.intp)
    above = np.minimum(below + 1, ranked.shape[-1] - 1)
    low, high = ranked[..., below], ranked[..., above]
    return np.asarray(low + (high - low) * (position - below))

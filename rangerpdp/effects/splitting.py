"""The best division of rows in two, on one feature, by the spread of their curves that it removes.

A row is a vector of `sums`: its weight, then its weighted deviations from the mean curve. The
spread that a division removes follows from those vectors' total on either side.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.conditions import Condition

#: Up to this many levels, every set of them is tried.
_EXHAUSTIVE = 12
#: A threshold is written with the fewest digits that keep this share of the best gain.
_ROUNDING = 0.999


@dataclass(frozen=True)
class Split:
    """Two conditions that between them take each row once."""

    gain: float
    left: Condition
    right: Condition


def best_split(column: Column, values: Floats, sums: Floats, least: float) -> Split | None:
    """None if no division leaves a weight of `least` on both sides. `sums` is parts by rows."""
    return (_on_levels if column.discrete else _on_range)(column, values, sums, least)


def _gains(left: Floats, total: float, least: float) -> Floats:
    """The deviations add up to zero, so those on the right are minus those on the left."""
    weight = left[0]
    allowed = np.minimum(weight, total - weight) >= least * (1 - 1e-9)
    squares = np.einsum("kr,kr->r", left[1:], left[1:]) * total
    gains = np.zeros(len(weight))
    np.divide(squares, weight * (total - weight), out=gains, where=allowed)
    return gains


def _on_range(column: Column, values: Floats, sums: Floats, least: float) -> Split | None:
    order = np.argsort(values)  # missing values come last
    known, total = len(values) - int(np.isnan(values).sum()), float(sums[0].sum())
    if known == 0:
        return None
    ranked, below = values[order[:known]], sums.take(order[:known], axis=1).cumsum(axis=1)
    ends = np.r_[ranked[1:] > ranked[:-1], True]
    gains, gaps, gaps_left = _gains(below, total, least) * ends, known < len(values), False
    if gaps:
        with_gaps = below + sums[:, order[known:]].sum(axis=1, keepdims=True)
        if (other := _gains(with_gaps, total, least) * ends).max() > gains.max():
            gains, gaps_left = other, True
    best = int(gains.argmax())
    if gains[best] <= 0:
        return None
    cut = math.inf if best == known - 1 else _round_cut(column, ranked, gains, best)
    return Split(
        float(gains[best]),
        Condition(column, high=cut, missing=gaps_left),
        Condition(column, low=cut, missing=gaps and not gaps_left),
    )


def _round_cut(column: Column, ranked: Floats, gains: Floats, best: int) -> float:
    if column.kind == "numeric":
        for digits in range(1, 16):
            for near in (ranked[best], (ranked[best] + ranked[best + 1]) / 2):
                cut = float(f"{near:.{digits}g}")
                last = int(ranked.searchsorted(cut, "right")) - 1
                if last >= 0 and gains[last] >= _ROUNDING * gains[best]:
                    return cut
    return float(ranked[best])


def _on_levels(column: Column, values: Floats, sums: Floats, least: float) -> Split | None:
    gap = len(column.level_values)
    codes = np.where(np.isnan(values), gap, values).astype(np.intp)
    present = np.flatnonzero(np.bincount(codes))
    if len(present) < 2:
        return None
    by_level = np.array([np.bincount(codes, part)[present] for part in sums])
    total, count = float(by_level[0].sum()), len(present)
    if count <= _EXHAUSTIVE:
        sets = np.arange(1, 2 ** (count - 1)) >> np.arange(count)[:, None] & 1
        gains = _gains(by_level @ sets, total, least)
        chosen = sets[:, gains.argmax()] == 1
    else:
        # In order along the main direction in which the levels' curves differ (Coppersmith and
        # others, 1999), which finds the best set if they differ in that one alone.
        weight = np.maximum(by_level[0], 1e-300)
        direction = np.linalg.svd(by_level[1:] / np.sqrt(weight), full_matrices=False)[0][:, 0]
        order = np.argsort(direction @ by_level[1:] / weight)
        gains = _gains(by_level[:, order].cumsum(axis=1), total, least)
        chosen = np.isin(np.arange(count), order[: gains.argmax() + 1])
    if gains.max() <= 0:
        return None

    def condition(own: Ints) -> Condition:
        return Condition(column, levels=frozenset(own[own < gap].tolist()), missing=gap in own)

    first = chosen == chosen[0]
    return Split(float(gains.max()), condition(present[first]), condition(present[~first]))

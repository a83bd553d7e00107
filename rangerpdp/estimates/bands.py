"""Bands around a mean curve: from refits, from the rows' own curves, or from the data."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rangerpdp.data.frames import Floats


def tails(share: float) -> list[float]:
    """The two quantile levels that enclose a central share."""
    return [(1 - share) / 2, (1 + share) / 2]


def least_refits(level: float) -> int:
    """The fewest refits of which the most extreme one gives a simultaneous band."""
    return max(math.ceil(round(level / (1 - level), 6)), 3)


@dataclass(frozen=True, eq=False)
class Refits:
    """A band from a bootstrap."""

    #: Refits by groups by cells by labels.
    curves: Floats
    level: float
    n_repaired: int
    #: The band is to hold each whole curve, not each point.
    simultaneous: bool = False
    #: Each refit is a forest of so few trees.
    few_trees: int | None = None
    #: The band as a record has it. A simultaneous one would shrink if worked out for fewer cells.
    ends: Floats | None = None
    #: The column whose clusters were resampled, and not single rows.
    cluster: str | None = None

    def with_curves(self, curves: Floats) -> Refits:
        """The band of other curves from the same refits."""
        return replace(self, curves=curves, ends=None)

    @property
    def of_quantiles(self) -> bool:
        """Whether the band is simply the central share of the refits."""
        return not (self.simultaneous or self.few_trees)

    def ends_around(self, estimate: Floats, *, ratio: bool = False) -> Floats:
        """The lower and the upper end, each of the estimate's shape."""
        if self.few_trees and not ratio:
            reach = _student_reach(self.curves, self.level)
            ends = np.array([estimate - reach, estimate + reach])
        else:
            # A small forest's ratio is too skewed for a t interval, even as a logarithm. Weibull's
            # quantiles allow for there being few refits.
            method: Any = "weibull" if self.few_trees else "linear"
            ends = np.quantile(self.curves, tails(self.level), axis=0, method=method)
        if not self.simultaneous:
            return ends
        # A ratio varies in proportion to its size. Each curve is judged by itself.
        logs = ratio & ((self.curves > 0).all(axis=0) & (estimate > 0)).all(axis=1, keepdims=True)
        curves, middle = (np.log(a, out=a.copy(), where=logs) for a in (self.curves, estimate))
        reach = _reach(curves, middle, self.level)
        low, high = (np.exp(a, out=a, where=logs) for a in (middle - reach, middle + reach))
        return np.array([np.minimum(low, ends[0]), np.maximum(high, ends[1])])


def _student_reach(curves: Floats, level: float) -> Floats:
    """The half-width of a t interval from each cell's standard deviation.

    That keeps the small forests' own noise: a bootstrap understates how much a forest varies, and
    with the noise taken out a 95% band covers 90%.
    """
    from scipy.special import stdtrit

    return np.asarray(stdtrit(len(curves) - 1, tails(level)[1]) * curves.std(axis=0, ddof=1))


def _reach(curves: Floats, estimate: Floats, level: float) -> Floats:
    """The half-width of a sup-t band: one multiple of each cell's standard deviation."""
    # From the estimate and not from the refits' own mean, which gives too narrow a band.
    count, deviations = len(curves), np.abs(curves - estimate)
    spread = curves.std(axis=0, ddof=1)
    # Cells that no refit moves, such as a reference, would divide rounding error by itself.
    moves = spread > 1e-9 * np.nan_to_num(np.abs(curves)).max(axis=(0, 2), keepdims=True)[0]
    worst = np.divide(deviations, spread, out=np.zeros_like(curves), where=moves).max(axis=2)
    rank = min(math.ceil(round((count + 1) * level, 6)), count)
    return np.asarray(np.sort(worst, axis=0)[rank - 1][:, None] * spread)


@dataclass(frozen=True, eq=False)
class Spread:
    """A band that holds the central share of the rows' own curves."""

    level: float
    #: The lower and the upper end, each of the estimate's shape.
    ends: Floats


@dataclass(frozen=True, eq=False)
class Interval:
    """A confidence interval of a corrected curve."""

    level: float
    simultaneous: bool
    #: The column whose clusters count as the independent units.
    cluster: str | None
    #: The lower and the upper end, each of the estimate's shape.
    ends: Floats

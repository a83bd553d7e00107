"""A feature as columns of a regression: a dummy for each level, or a natural spline."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from rangerpdp.data.frames import Floats


def knots_for(count: float) -> int:
    """How many knots so many independent values bear: 7 for a thousand, 27 for a million."""
    return max(2, round(1.7 * count**0.2))


class Step(NamedTuple):
    """A jump just above a value: where it most likely is, and how low and how high it may be."""

    likeliest: float
    lowest: float
    highest: float


def _spline(knots: Floats) -> CubicSpline:
    return CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")


@dataclass(frozen=True)
class Basis:
    """Columns that are all 0 at the first point, and where the feature is missing."""

    #: The levels, the most frequent first; or the knots.
    points: Floats
    discrete: bool
    #: Beyond each of these two the spline is flat, and outliers have a slope of their own.
    far: tuple[float, float] = (-np.inf, np.inf)
    #: How far beyond them the farthest outlier lies.
    reach: float = 1
    steps: tuple[Step, ...] = ()

    @classmethod
    def of_levels(cls, values: Floats) -> Basis:
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        return cls(levels[np.argsort(-counts, kind="stable")], discrete=True)

    @classmethod
    def of_numbers(cls, values: Floats, count: int) -> Basis:
        """With about `count` knots, at quantiles from the 1st to the 99th percentile."""
        known = values[np.isfinite(values)]
        knots = np.unique(known)
        if len(knots) <= count:
            return cls(knots, discrete=False)
        quantiles = np.quantile(known, np.linspace(0.01, 0.99, count), method="nearest")
        knots, repeats = np.unique(quantiles, return_counts=True)
        if len(knots) < count:  # one value fills several, as zeros may: spread the rest anew
            knots = np.union1d(knots[repeats > 1], knots[[0, -1]])
            shares = np.linspace(0, 1, count - len(knots) + 2)[1:-1]
            more = np.quantile(known[~np.isin(known, knots)], shares, method="nearest")
            knots = np.union1d(knots, more)
        low, high = knots[0] - np.ptp(knots), knots[-1] + np.ptp(knots)
        far = low if known.min() < low else -np.inf, high if known.max() > high else np.inf
        reach = max(low - known.min(), known.max() - high, np.ptp(knots))
        return cls(knots, False, far, reach)

    def with_steps(self, steps: Iterable[Step]) -> Basis:
        """With these steps beside its own."""
        by_place = {step.likeliest: step for step in (*steps, *self.steps)}
        return replace(self, steps=tuple(sorted(by_place.values())))

    def elsewhere(self, values: Floats) -> list[Basis]:
        """With its steps at their lowest, and at their highest, if that matters to these values."""
        moved = (
            replace(self, steps=tuple(step._replace(likeliest=step[end]) for step in self.steps))
            for end in (1, 2)
        )
        return [basis for basis in moved if (basis(values) != self(values)).any()]

    def bends(self) -> Floats:
        """Inner knots by the spline's columns: its curvature there, weighted by their spacing."""
        if self.discrete or len(self.points) < 3:
            return np.empty((0, 0))
        knots = (self.points - self.points[0]) / np.ptp(self.points)
        return np.asarray(_spline(knots)(knots[1:-1], 2) * np.sqrt(knots[2:] - knots[:-2])[:, None])

    def __call__(self, values: Floats) -> Floats:
        if self.discrete or len(self.points) < 2:
            return np.asarray(values[:, None] == self.points[1:], dtype=np.float64)
        known = np.where(np.isfinite(values), values, self.points[0])
        near = np.clip(known, *self.far)
        inside = np.clip(near, self.points[0], self.points[-1])
        spline = _spline(self.points)
        columns = [spline(inside) + spline(inside, 1) * (near - inside)[:, None]]
        excess = (known - near) / self.reach
        sides = zip((-1, 1), self.far, strict=True)
        columns += [np.maximum(side * excess, 0) for side, end in sides if np.isfinite(end)]
        return np.column_stack([*columns, *(known > step.likeliest for step in self.steps)])

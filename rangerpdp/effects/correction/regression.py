"""A generalised linear regression that says how far each unit moves its coefficients.

statsmodels has no jackknife by cluster for such models, nor the loadings behind their degrees of
freedom, and its solver holds several copies of the design.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rangerpdp.data.frames import Flags, Floats
from rangerpdp.effects.correction.units import Units
from rangerpdp.effects.family import Family

_BLOCK, _MOST_ROUNDS = 20_000, 40
#: On a link scale, a coefficient's prior variance. It only keeps those without events finite.
_PRIOR = 9.0
#: A cluster with less leverage than this is left out of the fit as if row by row.
_SLIGHT = 0.05


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is regressed."""

    values: Floats
    #: Each row's weight in the fit, which is 0 if it lacks the feature; and in the mean.
    weights: Floats
    shares: Floats
    #: The variance of a row is inversely as this: its exposure, or 1.
    precision: Floats
    units: Units
    family: Family
    #: The model's own predictions, from which a fit starts.
    predicted: Floats

    def among(self, known: Flags) -> Outcome:
        """The outcome for a fit on some of its rows."""
        return self if known.all() else replace(self, weights=self.weights * known)

    def dispersion(self, mean: Floats) -> float:
        """The factor between the variance function and the variance."""
        if self.family.name == "logit":
            return 1.0
        used = self.weights > 0
        squares, mean = (self.precision * (self.values - mean) ** 2)[used], mean[used]
        if self.family.counts_events:  # one event where none is expected would decide a mean
            return float(squares.sum() / mean.sum())
        return float(np.mean(squares / self.family.variance(mean)))

    @cached_property
    def start(self) -> Floats:
        return self.family.link(self.predicted)

    @cached_property
    def information(self) -> float:
        """How many rows of a numeric response would say as much: for events, 4 for each."""
        count = self.weights.sum() ** 2 / (self.weights**2 / self.precision).sum()
        if not self.family.counts_events:
            return float(count)
        spread = self.family.variance(np.array(self.family.centre))
        dispersion = self.dispersion(self.family.mean(self.start))
        mean_information = spread if self.family.name == "logit" else self.family.centre
        return float(
            min(
                np.count_nonzero(self.weights),
                4 * count * mean_information / max(dispersion, 1e-300),
            )
        )


class Regression:
    """The fit of an outcome on a design whose first column is ones, and whose others are near 1."""

    def __init__(self, design: Floats, outcome: Outcome) -> None:
        self.design, self.outcome, family = design, outcome, outcome.family
        linear, ridge = outcome.start, np.r_[0.0, np.ones(design.shape[1] - 1)]
        for _ in range(1 if family.name == "identity" else _MOST_ROUNDS):
            self._linearise(linear)
            share = 1e-9 + family.counts_events * 4 / _PRIOR / outcome.information
            self.gram = _gram(design, self.weights) + np.diag(share * self.weights.sum() * ridge)
            self.inverse = np.linalg.inv(self.gram)
            self.coefficients = self.inverse @ ((self.weights * (linear + self.errors)) @ design)
            change = design @ self.coefficients - linear
            # Under a link, a full step from a poor start can overshoot by many powers of ten.
            linear = linear + (change if family.name == "identity" else np.clip(change, -2, 2))
            if np.abs(change).max() < 1e-4:
                break
        self.linear: Floats = design @ self.coefficients
        self._linearise(self.linear)

    def _linearise(self, linear: Floats) -> None:
        """The working weights and errors: those of the least squares problem that is nearest."""
        family, self.mean = self.outcome.family, self.outcome.family.mean(linear)
        slope = family.slope(self.mean)
        self.weights = self.outcome.weights * slope**2 / family.variance(self.mean)
        self.errors = (self.outcome.values - self.mean) / slope

    @cached_property
    def leverage(self) -> Floats:
        blocks = np.array_split(self.design, 1 + len(self.design) // _BLOCK)
        sizes = np.concatenate([((block @ self.inverse) * block).sum(axis=1) for block in blocks])
        return np.minimum(self.weights * sizes, 0.99)

    @cached_property
    def scores(self) -> Floats:
        """Each row's weighted error, from the fit without its unit: the jackknife's."""
        units, errors = self.outcome.units, self.errors / (1 - self.leverage)
        for unit in np.flatnonzero(units.clustered & (units.sums(self.leverage) > _SLIGHT)):
            rows = np.flatnonzero(units.codes == unit)
            own, weights = self.design[rows], self.weights[rows]
            without = self.gram - 0.99 * _gram(own, weights)
            shift = np.linalg.solve(without, (weights * self.errors[rows]) @ own)
            errors[rows] = self.errors[rows] + own @ shift
        return np.asarray(self.weights * errors)

    @cached_property
    def expected_squares(self) -> Floats:
        """The variance of each row's score by the variance function."""
        outcome, family = self.outcome, self.outcome.family
        spare = 1 - self.leverage[self.weights > 0].mean()
        variance = outcome.dispersion(self.mean) / spare * family.variance(self.mean)
        return (self.weights / family.slope(self.mean)) ** 2 * variance / outcome.precision


def _gram(design: Floats, weights: Floats) -> Floats:
    total = np.zeros((design.shape[1],) * 2)
    for start in range(0, len(design), _BLOCK):
        block = design[start : start + _BLOCK] * np.sqrt(weights[start : start + _BLOCK, None])
        total += block.T @ block
    return total

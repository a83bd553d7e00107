"""From an adjusted effect to intervals and tests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import fdtrc, ndtr, stdtrit

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.correction.adjusted import Adjusted
from rangerpdp.effects.correction.regression import Regression
from rangerpdp.effects.correction.selection import chi_squared

_DRAWS = 20_000


@dataclass(frozen=True)
class Estimates:
    """Means or contrasts at some points, with how each unit moves them. Ratios are logarithms."""

    values: Floats
    #: Units by points, and those units' numbers.
    influence: Floats
    units: Ints
    #: The least covariance, which is what the variance function gives.
    floor: Floats
    #: For each point, Satterthwaite's degrees of freedom.
    freedom: Floats

    @classmethod
    def of(cls, adjusted: Adjusted, points: Floats, base: int | None, ratio: bool) -> Estimates:
        """At the points, against the one at position `base`. A ratio of means below 0 is NaN."""
        fit, units, shares = adjusted.fit, adjusted.outcome.units, adjusted.outcome.shares
        moves, gradient = adjusted.means(points)
        values = shares @ moves
        moves -= values  # the rows are a sample too, so the mean over them varies
        moves *= shares[:, None]
        more = np.diag(np.zeros(len(points)) if ratio else _two_more_events(fit, values, gradient))
        if ratio:
            values = np.where(values > 0, values, np.nan)
            moves /= np.nan_to_num(values, nan=np.inf)
            gradient, values = gradient / np.nan_to_num(values, nan=np.inf), np.log(values)
        if base is not None:
            moves -= moves[:, [base]]
            more = more - more[base] - more[:, [base]] + more[base, base]
            gradient, values = gradient - gradient[:, [base]], values - values[base]
        loadings = fit.design @ (fit.inverse @ gradient)
        moves += loadings * fit.scores[:, None]
        loadings *= np.sqrt(fit.expected_squares)[:, None]
        floor = loadings.T @ (loadings * adjusted.sparseness()[:, None]) + more
        shares = units.sums(np.square(loadings, out=loadings))
        shares /= np.maximum(shares.sum(axis=0), 1e-300)
        freedom = 1 / np.maximum(np.einsum("up,up->p", shares, shares), 1e-9)
        return cls(values, units.sums(moves), units.numbers, floor, np.maximum(freedom - 1, 2))

    def ends(self, level: float, random: np.random.Generator | None) -> Floats:
        """The lower and the upper end. With `random`, they hold all the points at once."""
        covariance = self.influence.T @ self.influence
        spread = np.sqrt(np.maximum(np.diag(covariance), np.diag(self.floor)))
        tail = (1 + level) / 2
        if random is not None and (moves := np.diag(covariance) > 0).sum() > 1:
            sizes = np.sqrt(np.diag(covariance)[moves])
            variances, directions = np.linalg.eigh(
                covariance[moves][:, moves] / sizes / sizes[:, None]
            )
            kept = variances > 1e-6 * variances[-1]
            roots = directions[:, kept] * np.sqrt(variances[kept])
            draws = random.standard_normal((_DRAWS, kept.sum())) @ roots.T
            tail = max(tail, ndtr(np.quantile(np.abs(draws).max(axis=1), level)))
        reach = stdtrit(self.freedom, tail) * spread
        return np.array([self.values - reach, self.values + reach])


def _two_more_events(fit: Regression, means: Floats, gradient: Floats) -> Floats:
    """What they would add to each mean's variance. Without that, a mean of no events has none."""
    family = fit.outcome.family
    if not family.counts_events:
        return np.zeros(len(means))
    dispersion = fit.expected_squares.sum() / fit.weights.sum()
    variances = dispersion * np.einsum("cp,cp->p", gradient, fit.inverse @ gradient)
    return np.asarray(2 * (variances / family.variance(means)) ** 2)


def p_equal(parts: Sequence[Estimates], weights: Floats, expected: Floats | float = 0) -> float:
    """Wald's test that some sums of the parts' values, a row of `weights` each, are as expected."""
    gaps = weights @ np.nan_to_num(np.concatenate([part.values for part in parts])) - expected
    influence = np.zeros((1 + max(part.units.max() for part in parts), len(weights)))
    ends = np.cumsum([len(part.values) for part in parts])
    for part, own in zip(parts, np.split(weights, ends[:-1], axis=1), strict=True):
        influence[part.units] += part.influence @ own.T
    floor = weights @ block_diag(*(part.floor for part in parts)) @ weights.T
    statistic, rank = chi_squared(gaps, influence.T @ influence, floor)
    freedom = np.concatenate([part.freedom for part in parts])[weights.any(axis=0)]
    return float(fdtrc(rank, 1 / np.mean(1 / freedom), statistic / rank)) if rank else np.nan

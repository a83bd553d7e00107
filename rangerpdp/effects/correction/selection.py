"""Score tests of terms that a regression lacks, and choosing terms by them.

The tests take their variance from the units' own errors, so they hold with clusters, with weights
and with errors of unequal size.
"""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc

from rangerpdp.data.frames import Floats
from rangerpdp.effects.correction.units import Units

#: The most terms that are chosen for one target.
_MOST = 12


def least_among(count: int) -> float:
    """A chi-squared that the best of so many idle terms seldom reaches."""
    return float(2 * np.log(count + 20))


def chi_squared(gaps: Floats, covariance: Floats, floor: Floats) -> tuple[float, int]:
    """The statistic and its degrees of freedom, by the larger variance in each direction."""
    sizes = np.sqrt(np.diag(covariance + floor))
    if not (usable := sizes > 0).any():
        return 0.0, 0
    scale = np.outer(sizes[usable], sizes[usable])
    covariance, floor = (matrix[usable][:, usable] / scale for matrix in (covariance, floor))
    excess, directions = np.linalg.eigh(floor - covariance)
    covariance += directions * np.maximum(excess, 0) @ directions.T
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > 1e-9 * variances[-1]
    along = (gaps[usable] / sizes[usable]) @ directions[:, kept]
    return float((along**2 / variances[kept]).sum()), int(kept.sum())


class Leftovers:
    """What a weighted least squares fit on some columns leaves of others."""

    def __init__(self, columns: Floats, weights: Floats, units: Units) -> None:
        self._root, self.units = np.sqrt(weights / weights.mean())[:, None], units
        columns = columns * self._root
        sizes, directions = np.linalg.eigh(columns.T @ columns)
        kept = sizes > 1e-10 * sizes[-1]
        self._span = columns @ (directions[:, kept] / np.sqrt(sizes[kept]))

    def of(self, columns: Floats) -> Floats:
        """Each is weighted. One of which only rounding is left is 0."""
        left = columns * self._root
        before = np.einsum("rc,rc->c", left, left)
        left -= self._span @ (self._span.T @ left)
        left *= np.einsum("rc,rc->c", left, left) > 1e-10 * before
        return left

    @property
    def rank(self) -> int:
        return int(self._span.shape[1])

    def p_value(
        self,
        target: Floats,
        terms: Floats,
        variances: Floats | None = None,
        *,
        cautious: bool = False,
    ) -> float:
        """Of the hypothesis that none of the terms has a part in the target.

        `variances` are the least that the rows' targets have, whatever their errors. A
        `cautious` test takes each row's error from the fit without it, which allows for terms
        having been chosen on the same rows.
        """
        errors, left = self.of(target[:, None]), self.of(terms)
        total = errors[:, 0] @ left
        free = np.maximum(1 - (self._span**2).sum(axis=1, keepdims=True), 0.01)
        errors /= free if cautious else np.sqrt(free)
        by_unit = self.units.sums(left * errors)
        left *= 0 if variances is None else self._root * np.sqrt(variances)[:, None]
        statistic, rank = chi_squared(total, by_unit.T @ by_unit, left.T @ left)
        return float(chdtrc(rank, statistic)) if rank else 1.0

    def statistics(self, errors: Floats, left: Floats) -> Floats:
        """A chi-squared for each term alone. Both arguments are leftovers already."""
        by_unit = self.units.sums(left * errors[:, None])
        spread = np.einsum("uc,uc->c", by_unit, by_unit)
        return np.asarray(by_unit.sum(axis=0) ** 2 / np.where(spread > 0, spread, np.inf))

    def choose(self, targets: Floats, terms: Floats, least: Floats) -> list[int]:
        """Terms, one at a time, while one has a chi-squared for some target above its `least`."""
        left, chosen = self.of(np.column_stack([targets, terms])), []
        count, before = targets.shape[1], np.einsum("rc,rc->c", left, left)
        for k in range(count):
            for _ in range(_MOST):
                sizes = np.einsum("rc,rc->c", left, left)
                clear = self.statistics(left[:, k], left) > np.r_[np.full(count, np.inf), least]
                clear &= sizes > 1e-6 * before
                if not clear.any() or sizes[k] <= 1e-10 * before[k]:
                    break
                gains = (left[:, k] @ left) ** 2 / np.where(clear, sizes, np.inf)
                chosen.append((best := int(gains.argmax())) - count)
                direction = left[:, best] / np.sqrt(sizes[best])
                left -= np.outer(direction, direction @ left)
        return chosen

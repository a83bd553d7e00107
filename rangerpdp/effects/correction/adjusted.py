"""One feature's effect on one outcome, adjusted for the other features.

The outcome is regressed on a basis of the feature, on what the model says of each row, and on
terms of the other features that predict either the outcome or the feature. The curve is that
regression's partial dependence. docs/corrected.md gives the reasons.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.correction.basis import Basis
from rangerpdp.effects.correction.regression import Outcome, Regression
from rangerpdp.effects.correction.shrinkage import shrunk

#: The position of a shape, and the column by which the rows differ in that shape.
Modifier = tuple[int, Floats]


@dataclass(frozen=True)
class Claims:
    """What the model says of each row, on the link scale."""

    #: From a fit that has not seen the row: the mean prediction over typical values of the
    #: feature, and what the row's own value adds to that.
    baseline: Floats
    effect: Floats
    #: Rows by `points`, from the model itself: what each of those values adds.
    curves: Floats
    #: Quantiles of the feature, or its levels; and the share of the rows that each stands for.
    points: Floats
    shares: Floats

    @cached_property
    def spread(self) -> float:
        """What the `effect` is divided by in the regression."""
        return float(self.effect.std() + 1e-6 * (self.baseline.std() or 1))

    def smoothed(self, basis: Basis, at: Floats) -> Floats:
        """The curves where the basis has the values `at`, without the wiggles that it lacks.

        Those are mostly the model's noise, which no interval of the regression would allow for.
        """
        smoother = np.c_[np.ones(len(at)), at] @ self.onto(basis)
        return np.asarray(self.curves @ smoother.T)

    def onto(self, basis: Basis) -> Floats:
        """What turns a curve at the `points` into a constant and coefficients of the basis."""
        root, known = np.sqrt(self.shares), np.c_[np.ones(len(self.points)), basis(self.points)]
        return np.asarray(np.linalg.pinv(known * root[:, None], 1e-6) * root)


@dataclass(frozen=True)
class Adjusted:
    """The fitted regression, and how a curve is read off it."""

    #: Its columns are `n_others` terms to adjust for, the basis, a product for each modifier, and
    #: the effect that the model claims.
    fit: Regression
    n_others: int
    basis: Basis
    #: At values of the feature, the ways in which the curve may differ between rows.
    shapes: Callable[[Floats], Floats]
    modifiers: list[Modifier]
    claims: Claims
    #: The basis by which the curve is read off. Its steps may lie elsewhere than the fit's.
    drawn: Basis

    @property
    def outcome(self) -> Outcome:
        return self.fit.outcome

    def with_steps_moved(self, points: Floats) -> list[Adjusted]:
        """Itself; and the same fit with its jumps at each end of where they may lie."""
        return [self, *(replace(self, drawn=basis) for basis in self.basis.elsewhere(points))]

    def best_guess(self, points: Floats, doubtful: list[Ints]) -> Floats:
        """The mean at each point, with only as much as the data show of the curve's bends, and of
        each `doubtful` set of the other terms."""
        n, bends, every = self.n_others, self.basis.bends(), np.eye(self.fit.design.shape[1])
        # The curve bends by its own spline, and by the share that it takes of the model's curve.
        claimed = self.claims.onto(self.basis) @ (self.outcome.shares @ self.claims.curves)
        spline = np.arange(bends.shape[1])
        curve = every[n + spline] + np.outer(claimed[1 + spline] / self.claims.spread, every[-1])
        sums = [bends @ curve, *(every[columns] for columns in doubtful)]
        effects = self.claims.smoothed(self.basis, self.drawn(points))
        return self.outcome.shares @ self._fitted(points, effects, shrunk(self.fit, sums))

    def _fitted(self, points: Floats, effects: Floats, coefficients: Floats) -> Floats:
        n, basis, shapes = self.n_others, self.drawn(points), self.shapes(points)
        fixed, curve, modified, claimed = np.split(coefficients, [n, n + basis.shape[1], -1])
        linear = effects * (claimed / self.claims.spread)
        linear += (self.fit.design[:, :n] @ fixed)[:, None]
        linear += basis @ curve
        for (k, modifier), coefficient in zip(self.modifiers, modified, strict=True):
            linear += np.outer(coefficient * modifier, shapes[:, k])
        return self.outcome.family.mean(linear)

    def means(self, points: Floats) -> tuple[Floats, Floats]:
        """Rows by points, the fitted mean with the feature at each point; and coefficients by
        points, the gradient of its weighted mean."""
        basis, shapes = self.drawn(points), self.shapes(points)
        effects = self.claims.smoothed(self.basis, basis)
        means = self._fitted(points, effects, self.fit.coefficients)
        slopes = self.outcome.family.slope(means) * self.outcome.shares[:, None]
        gradient = [
            self.fit.design[:, : self.n_others].T @ slopes,
            basis.T * slopes.sum(axis=0),
            *(modifier @ slopes * shapes[:, k] for k, modifier in self.modifiers),
            np.einsum("rp,rp->p", effects, slopes) / self.claims.spread,
        ]
        return means, np.vstack(gradient)

    def sparseness(self) -> Floats:
        """From 0 to 1, how far each row's variance has to be taken from the variance function.

        That is so for events, and where a level or a tail has too few rows to show its spread.
        """
        if self.outcome.family.counts_events:
            return np.ones(len(self.fit.design))
        return np.minimum((5 * self.fit.leverage) ** 2, 1)

"""One feature's effect on one outcome, adjusted for the other features.

The outcome is regressed on a basis of the feature, on what the model says of each row, and on
terms of the other features that predict either the outcome or the feature. The curve is that
regression's partial dependence. docs/corrected.md gives the reasons.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np

from rangerpdp.data.frames import Flags, Floats
from rangerpdp.effects.correction.basis import Basis, knots_for
from rangerpdp.effects.correction.controls import Controls, scaled
from rangerpdp.effects.correction.regression import Outcome, Regression
from rangerpdp.effects.correction.selection import Leftovers, least_among
from rangerpdp.effects.correction.shape import refined

#: So many of a factor's levels have terms sought that predict them.
_SOUGHT_LEVELS = 4
#: The most predictions of the feature's columns that are adjusted for.
_MOST_SCORES = 8


class Design:
    """What the feature's relation to the others settles, whatever the outcome."""

    def __init__(
        self, values: Floats, discrete: bool, controls: Controls, information: float
    ) -> None:
        self.values, self.controls, units = values, controls, controls.units
        knots = knots_for(min(units.count_behind(values), information))
        self.basis = Basis.of_levels(values) if discrete else Basis.of_numbers(values, knots)
        self.known: Flags = np.isfinite(values)
        if discrete:
            leading = np.asarray(values[:, None] == self.basis.points, dtype=np.float64)
            leading = leading[:, len(self.basis.points) == 2 :]
        else:
            ends = self.basis.points[[0, -1]]
            leading = np.clip(np.where(self.known, values, ends.mean()), *ends)[:, None]
        leading = scaled(leading)
        kept, self.spare = controls.within(information)
        base = np.hstack(
            [np.ones((len(values), 1)), scaled(np.where(self.known, 0.0, 1.0)[:, None]), *kept]
        )
        rows = controls.searched
        even, some = np.ones(len(rows)), units.take(rows)
        sought = leading[rows, :_SOUGHT_LEVELS]
        found = controls.lacking(Leftovers(base[rows], even, some), sought, self.spare)
        base = np.hstack([base, found])
        columns = _principal(scaled(self.basis(values)), _MOST_SCORES)
        scores = controls.predictions(columns)
        least = np.full(scores.shape[1], least_among(scores.shape[1] ** 2))
        useful = Leftovers(base[rows], even, some).choose(columns[rows], scores[rows], least)
        #: A column of ones, and the terms to adjust for.
        self.others = np.hstack([base, scaled(scores[:, useful])])
        #: Where among the rows the feature tends to be high, or of one kind.
        self.tendency = scaled(_principal(scores, 1))
        fit = Leftovers(self.others[rows], even, some)
        left = fit.of(leading[rows]).var(axis=0) * len(rows) / max(len(rows) - fit.rank, 1)
        #: The share of the feature's variance, or of a level's, that the others do not tell.
        self.free = float((left / np.maximum(leading[rows].var(axis=0), left)).min(initial=1))


def _principal(columns: Floats, most: int) -> Floats:
    centred = columns - columns.mean(axis=0)
    sizes, directions = np.linalg.eigh(centred.T @ centred)
    return np.asarray(centred @ directions[:, sizes > 1e-6 * sizes[-1]][:, -most:])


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

    def smoothed(self, basis: Basis, at: Floats) -> Floats:
        """The curves at other points, without the wiggles that the basis lacks.

        Those are mostly the model's noise, which no interval of the regression would allow for.
        """
        known, wanted = (np.column_stack([np.ones(len(v)), basis(v)]) for v in (self.points, at))
        root = np.sqrt(self.shares)
        smoother = wanted @ np.linalg.pinv(known * root[:, None], 1e-6) * root
        return np.asarray(self.curves @ smoother.T)


class Adjusted:
    """The fitted regression."""

    def __init__(self, design: Design, outcome: Outcome, claims: Claims) -> None:
        values, controls, rows = design.values, design.controls, design.controls.searched
        self.outcome, self._values, self._claims = outcome, values, claims
        units = outcome.units.take(rows)
        baseline = scaled(claims.baseline[:, None])
        others = np.hstack([design.others, baseline])
        rough = Regression(np.hstack([others, design.basis(values)]), outcome)
        self._shape = design.basis, rough.coefficients[others.shape[1] :]
        shape = self._shaped(values)
        weights, target = rough.weights[rows], (rough.linear + rough.errors)[rows]
        fit = Leftovers(rough.design[rows], weights, units)
        del rough
        found = controls.lacking(fit, (target - shape[rows])[:, None], design.spare)
        others = np.hstack([others, found])
        #: Of the hypothesis that the feature has no effect.
        self.p_flat = _p_without(design.basis(values), others, outcome)
        basis = self._stepped = design.basis
        if not basis.discrete:
            basis, self._stepped = refined(
                basis, values[rows], target, others[rows], weights, units
            )
        # Where the effect differs between rows, its mean over all of them is wanted, and not its
        # mean over those in which the feature varies most.
        fit = Leftovers(np.hstack([others[rows], basis(values[rows])]), weights, units)
        modifiers = np.hstack([baseline, design.tendency, controls.plain]) / (shape.std() or 1)
        least = np.full(modifiers.shape[1], 2 * np.log(len(rows)))
        chosen = fit.choose(target[:, None], modifiers[rows] * shape[rows, None], least)
        self._modifiers, self._n_others = modifiers[:, chosen], others.shape[1]
        del modifiers
        self._spread = claims.effect.std() + 1e-6 * (claims.baseline.std() or 1)
        self._regress(basis, others, claims.effect / self._spread)

    def _regress(self, basis: Basis, others: Floats, claimed: Floats) -> None:
        modified = self._modifiers * self._shaped(self._values)[:, None]
        design = np.column_stack([others, basis(self._values), modified, claimed])
        self.basis, self.fit = basis, Regression(design, self.outcome)

    def with_step(self) -> Adjusted | None:
        """The same with a jump at the likeliest place, if the feature has room for one."""
        if self._stepped.steps == self.basis.steps:
            return None
        other, design = copy.copy(self), self.fit.design
        Adjusted._regress(other, self._stepped, design[:, : self._n_others], design[:, -1])
        return other

    def _shaped(self, values: Floats) -> Floats:
        """A first estimate of the curve."""
        basis, coefficients = self._shape
        return np.asarray(basis(values) @ coefficients)

    def means(self, points: Floats) -> tuple[Floats, Floats]:
        """Rows by points, the fitted mean with the feature at each point; and coefficients by
        points, the gradient of its weighted mean."""
        n, outcome, family = self._n_others, self.outcome, self.outcome.family
        basis, shape = self.basis(points), self._shaped(points)
        fixed, curve, modified, claimed = np.split(
            self.fit.coefficients, [n, n + basis.shape[1], -1]
        )
        others, effects = self.fit.design[:, :n], self._claims.smoothed(self.basis, points)
        linear = effects * (claimed / self._spread)
        linear += (others @ fixed)[:, None]
        linear += basis @ curve
        if len(modified):
            linear += np.outer(self._modifiers @ modified, shape)
        means = family.mean(linear)
        slopes = family.slope(means) * (outcome.weights / outcome.weights.sum())[:, None]
        gradient = [
            others.T @ slopes,
            basis.T * slopes.sum(axis=0),
            self._modifiers.T @ slopes * shape,
            np.einsum("rp,rp->p", effects, slopes) / self._spread,
        ]
        return means, np.vstack(gradient)

    def sparseness(self) -> Floats:
        """From 0 to 1, how far each row's variance has to be taken from the variance function.

        That is so for events, and where a level or a tail has too few rows to show its spread.
        """
        if self.outcome.family.counts_events:
            return np.ones(len(self.fit.design))
        return np.minimum((5 * self.fit.leverage) ** 2, 1)


def _p_without(terms: Floats, others: Floats, outcome: Outcome) -> float:
    """A score test, whose errors are those of the fit without the terms."""
    without = Regression(others, outcome)
    return Leftovers(others, without.weights, outcome.units).p_value(without.errors, terms)

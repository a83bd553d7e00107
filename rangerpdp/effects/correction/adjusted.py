"""One feature's effect on one outcome, adjusted for the other features.

The outcome is regressed on a basis of the feature, on what the model says of each row, and on
terms of the other features that predict either the outcome or the feature. The curve is that
regression's partial dependence. docs/corrected.md gives the reasons.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.correction.basis import Basis, knots_for
from rangerpdp.effects.correction.controls import Controls, principal, scaled
from rangerpdp.effects.correction.regression import Outcome, Regression
from rangerpdp.effects.correction.selection import Leftovers, least_among
from rangerpdp.effects.correction.shape import refined
from rangerpdp.effects.correction.shrinkage import shrunk

#: So many of a factor's levels have terms sought that predict them.
_SOUGHT_LEVELS = 4
#: The most predictions of the feature's columns that are adjusted for.
_MOST_SCORES = 8
#: So many features, or levels of them, are tried as modifiers of the effect.
_MOST_MODIFIERS = 60


class Design:
    """What the feature's relation to the others settles, whatever the outcome's values."""

    def __init__(
        self, values: Floats, discrete: bool, controls: Controls, outcome: Outcome
    ) -> None:
        self.values, self.controls, rows = values, controls, controls.searched
        knots = knots_for(min(outcome.units.count_behind(values), outcome.information))
        self.basis = Basis.of_levels(values) if discrete else Basis.of_numbers(values, knots)
        leading = self.leading(values)
        base = np.hstack([np.ones((len(values), 1)), *controls.kept])
        n_kept, even, some = base.shape[1], np.ones(len(rows)), outcome.units.take(rows)
        sought = scaled(leading[rows, :_SOUGHT_LEVELS])
        base = np.hstack([base, controls.lacking(Leftovers(base[rows], even, some), sought)])
        columns = principal(scaled(self.basis(values)))[:, -_MOST_SCORES:]
        scores = controls.predictions(columns)
        least = np.full(scores.shape[1], least_among(scores.shape[1] ** 2))
        useful = Leftovers(base[rows], even, some).choose(columns[rows], scores[rows], least)
        base = np.hstack([base, scaled(scores[:, useful])])
        projected = controls.projections(self.basis(values), base, outcome.weights)
        #: A column of ones, and the terms to adjust for.
        self.others = np.hstack([base, scaled(projected)])
        #: Sets of those that the outcome may have no use for: each feature's bends, and the terms
        #: that are there because they predict the feature.
        self.doubtful = [1 + columns for columns in controls.kept_bends()]
        self.doubtful.append(np.arange(n_kept, self.others.shape[1]))
        #: Where among the rows the feature tends to be high, or of one kind.
        self.tendency = scaled(principal(scores)[:, -1:])
        fit, own = Leftovers(self.others[rows], even, some), scaled(leading[rows])
        left = fit.of(own).var(axis=0) * len(rows) / max(len(rows) - fit.rank, 1)
        #: The share of the feature's variance, or of a level's, that the others do not tell.
        self.free = float(left.min(initial=1))

    def leading(self, values: Floats) -> Floats:
        """The feature itself, without its far tails; or a dummy for each level."""
        points = self.basis.points
        if self.basis.discrete:
            return np.asarray(values[:, None] == points[len(points) == 2 :], dtype=np.float64)
        inside = np.nan_to_num((values - points[0]) / np.ptp(points))
        return np.asarray(np.clip(inside, 0, 1)[:, None])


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
        """The curves where the basis has the values `at`, without the wiggles that it lacks.

        Those are mostly the model's noise, which no interval of the regression would allow for.
        """
        smoother = np.c_[np.ones(len(at)), at] @ self.onto(basis)
        return np.asarray(self.curves @ smoother.T)

    def onto(self, basis: Basis) -> Floats:
        """What turns a curve at the `points` into a constant and coefficients of the basis."""
        root, known = np.sqrt(self.shares), np.c_[np.ones(len(self.points)), basis(self.points)]
        return np.asarray(np.linalg.pinv(known * root[:, None], 1e-6) * root)


class Adjusted:
    """The fitted regression."""

    def __init__(self, design: Design, outcome: Outcome, claims: Claims) -> None:
        values, controls, rows = design.values, design.controls, design.controls.searched
        self.outcome, self._design, self._claims = outcome, design, claims
        units, baseline = outcome.units.take(rows), scaled(claims.baseline[:, None])
        others = np.hstack([design.others, baseline])
        rough = Regression(np.hstack([others, design.basis(values)]), outcome)
        #: A first estimate of the curve.
        self._rough = rough.coefficients[others.shape[1] :]
        self._rough = self._rough / ((curve := design.basis(values[rows]) @ self._rough).std() or 1)
        weights, target = rough.weights[rows], (rough.linear + rough.errors)[rows]
        fit = Leftovers(rough.design[rows], weights, units)
        del rough
        others = np.hstack([others, controls.lacking(fit, (target - curve)[:, None])])
        #: Of the hypothesis that the feature has no effect.
        self.p_flat = _p_without(design.basis(values), others, outcome)
        basis = self._stepped = design.basis
        if not basis.discrete:
            basis, self._stepped = refined(
                basis, values[rows], target, others[rows], weights, units
            )
        # Where the effect differs between rows, its mean over all of them is wanted, and not its
        # mean over those in which the feature varies most.
        blocks = [baseline, design.tendency, *controls.by_feature()[:_MOST_MODIFIERS]]
        fit = Leftovers(np.hstack([others[rows], basis(values[rows])]), weights, units)
        self._modified: list[tuple[int, Floats]] = []
        self._spread = claims.effect.std() + 1e-6 * (claims.baseline.std() or 1)
        modifiers = _modifiers(blocks, rows, self._shapes(values[rows]), target, fit)
        self._regress(basis, others, modifiers)

    def _shapes(self, values: Floats) -> Floats:
        """How the curve may differ between rows: in its size, its slope or a level."""
        design = self._design
        return np.column_stack(
            [design.basis(values) @ self._rough, design.leading(values)[:, :_SOUGHT_LEVELS]]
        )

    def _regress(self, basis: Basis, others: Floats, more: list[tuple[int, Floats]]) -> None:
        """Fit the curve, with `more` modifiers than so far."""
        values, shapes = self._design.values, self._shapes(self._design.values)
        self._modified, self._n_others = self._modified + more, others.shape[1] + len(more)
        modified = [shapes[:, k] * modifier for k, modifier in self._modified]
        alone, claimed = [modifier for _, modifier in more], self._claims.effect / self._spread
        design = np.column_stack([others, *alone, basis(values), *modified, claimed])
        self.basis, self.fit = basis, Regression(design, self.outcome)
        #: The basis by which the curve is read off. Its steps may lie elsewhere than the fit's.
        self.drawn = basis

    def with_steps_moved(self, points: Floats) -> list[Adjusted]:
        """Itself; and the same fit with its jumps at each end of where they may lie."""
        fits = [self]
        for basis in self.basis.elsewhere(points):
            fits.append(copy.copy(self))
            fits[-1].drawn = basis
        return fits

    def loosened(self) -> Adjusted:
        """A numeric feature's fit with what is too slight to be sure of: further jumps, and a size
        and a slope that change with how high the feature tends to be in such a row."""
        other, tendency = copy.copy(self), self._design.tendency.T
        more = [(shape, column) for shape in (0, 1) for column in tendency]
        Adjusted._regress(other, self._stepped, self.fit.design[:, : self._n_others], more)
        return other

    def best_guess(self, points: Floats) -> Floats:
        """The mean at each point, with only as much of the doubtful terms as the data show."""
        n, bends, every = self._n_others, self.basis.bends(), np.eye(self.fit.design.shape[1])
        # The curve bends by its own spline, and by the share that it takes of the model's curve.
        claimed = self._claims.onto(self.basis) @ (self.outcome.shares @ self._claims.curves)
        spline = np.arange(bends.shape[1])
        curve = every[n + spline] + np.outer(claimed[1 + spline] / self._spread, every[-1])
        doubtful = [bends @ curve, *(every[columns] for columns in self._design.doubtful)]
        effects = self._claims.smoothed(self.basis, self.drawn(points))
        return self.outcome.shares @ self._fitted(points, effects, shrunk(self.fit, doubtful))

    def _fitted(self, points: Floats, effects: Floats, coefficients: Floats) -> Floats:
        n, basis, shapes = self._n_others, self.drawn(points), self._shapes(points)
        fixed, curve, modified, claimed = np.split(coefficients, [n, n + basis.shape[1], -1])
        linear = effects * (claimed / self._spread)
        linear += (self.fit.design[:, :n] @ fixed)[:, None]
        linear += basis @ curve
        for (k, modifier), coefficient in zip(self._modified, modified, strict=True):
            linear += np.outer(coefficient * modifier, shapes[:, k])
        return self.outcome.family.mean(linear)

    def means(self, points: Floats) -> tuple[Floats, Floats]:
        """Rows by points, the fitted mean with the feature at each point; and coefficients by
        points, the gradient of its weighted mean."""
        basis, shapes = self.drawn(points), self._shapes(points)
        effects = self._claims.smoothed(self.basis, basis)
        means = self._fitted(points, effects, self.fit.coefficients)
        slopes = self.outcome.family.slope(means) * self.outcome.shares[:, None]
        gradient = [
            self.fit.design[:, : self._n_others].T @ slopes,
            basis.T * slopes.sum(axis=0),
            *(modifier @ slopes * shapes[:, k] for k, modifier in self._modified),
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


def _modifiers(
    blocks: list[Floats], rows: Ints, shapes: Floats, target: Floats, fit: Leftovers
) -> list[tuple[int, Floats]]:
    """The columns to multiply by one of the shapes, with which. A block goes in whole."""
    some = np.hstack([block[rows] for block in blocks])
    terms = np.hstack([some * shape[:, None] for shape in shapes.T])
    least = np.full(terms.shape[1], 2 * np.log(len(rows)))
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    chosen = fit.choose(target[:, None], terms, least)
    pairs = dict.fromkeys((k // len(owners), owners[k % len(owners)]) for k in chosen)
    return [(shape, column) for shape, owner in pairs for column in blocks[owner].T]


def _p_without(terms: Floats, others: Floats, outcome: Outcome) -> float:
    """A score test, whose errors are those of the fit without the terms."""
    fit, variances = Regression(others, outcome), None
    if outcome.family.counts_events:
        variances = fit.expected_squares / np.where(fit.weights > 0, fit.weights, 1) ** 2
    left = Leftovers(others, fit.weights, outcome.units)
    return left.p_value(fit.errors, terms, variances, cautious=True)

"""A feature's basis, and the terms of the other features that predict the feature."""

from __future__ import annotations

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.effects.correction.basis import Basis, knots_for
from rangerpdp.effects.correction.controls import Controls, principal, scaled
from rangerpdp.effects.correction.regression import Outcome
from rangerpdp.effects.correction.selection import Leftovers, least_among

#: So many of a factor's levels have terms sought that predict them, or modify their effect.
SOUGHT_LEVELS = 4
#: The most predictions of the feature's columns that are adjusted for.
_MOST_SCORES = 8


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
        sought = scaled(leading[rows, :SOUGHT_LEVELS])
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

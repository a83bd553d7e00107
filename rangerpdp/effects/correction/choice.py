"""Choosing the terms of one outcome's regression: confounders, the curve's shape, and modifiers."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.correction.adjusted import Adjusted, Claims, Modifier
from rangerpdp.effects.correction.basis import Basis
from rangerpdp.effects.correction.controls import scaled
from rangerpdp.effects.correction.design import SOUGHT_LEVELS, Design
from rangerpdp.effects.correction.regression import Outcome, Regression
from rangerpdp.effects.correction.selection import Leftovers
from rangerpdp.effects.correction.shape import refined

#: So many features, or levels of them, are tried as modifiers of the effect.
_MOST_MODIFIERS = 60


class Choice:
    """The terms that one outcome needs, and its regression on them."""

    def __init__(self, design: Design, outcome: Outcome, claims: Claims) -> None:
        values, controls, rows = design.values, design.controls, design.controls.searched
        self.design, self._outcome, self._claims = design, outcome, claims
        units, baseline = outcome.units.take(rows), scaled(claims.baseline[:, None])
        others = np.hstack([design.others, baseline])
        rough = Regression(np.hstack([others, design.basis(values)]), outcome)
        first = rough.coefficients[others.shape[1] :]
        first = first / ((curve := design.basis(values[rows]) @ first).std() or 1)
        self._shapes = partial(_shapes, design, first)
        weights, target = rough.weights[rows], (rough.linear + rough.errors)[rows]
        fit = Leftovers(rough.design[rows], weights, units)
        del rough
        others = np.hstack([others, controls.lacking(fit, (target - curve)[:, None])])
        #: Of the hypothesis that the feature has no effect.
        self.p_flat = _p_flat(design, others, outcome)
        basis = self._stepped = design.basis
        if not basis.discrete:
            basis, self._stepped = refined(
                basis, values[rows], target, others[rows], weights, units
            )
        # Where the effect differs between rows, its mean over all of them is wanted, and not its
        # mean over those in which the feature varies most.
        blocks = [baseline, design.tendency, *controls.by_feature()[:_MOST_MODIFIERS]]
        fit = Leftovers(np.hstack([others[rows], basis(values[rows])]), weights, units)
        modifiers = _modifiers(blocks, rows, self._shapes(values[rows]), target, fit)
        self.adjusted = self._regress([others, *(m for _, m in modifiers)], basis, modifiers)

    def loosened(self) -> Adjusted:
        """A numeric feature's fit with what is too slight to be sure of: further jumps, and a size
        and a slope that change with how high the feature tends to be in such a row."""
        chosen, tendency = self.adjusted, self.design.tendency
        more = [(shape, column) for shape in (0, 1) for column in tendency.T]
        others = [chosen.fit.design[:, : chosen.n_others], tendency]
        return self._regress(others, self._stepped, chosen.modifiers + more)

    def _regress(self, others: list[Floats], basis: Basis, modifiers: list[Modifier]) -> Adjusted:
        values, claims = self.design.values, self._claims
        shapes, curve = self._shapes(values), basis(values)
        modified = [shapes[:, k] * modifier for k, modifier in modifiers]
        columns = np.column_stack([*others, curve, *modified, claims.effect / claims.spread])
        n_others = columns.shape[1] - curve.shape[1] - len(modified) - 1
        fit = Regression(columns, self._outcome)
        return Adjusted(fit, n_others, basis, self._shapes, modifiers, claims, drawn=basis)


def _shapes(design: Design, first: Floats, values: Floats) -> Floats:
    """How the curve may differ between rows: in the size of its `first` estimate, in its slope,
    or at a level."""
    leading = design.leading(values)[:, :SOUGHT_LEVELS]
    return np.column_stack([design.basis(values) @ first, leading])


def _modifiers(
    blocks: list[Floats], rows: Ints, shapes: Floats, target: Floats, fit: Leftovers
) -> list[Modifier]:
    """The columns to multiply by one of the shapes, with which. A block goes in whole."""
    some = np.hstack([block[rows] for block in blocks])
    terms = np.hstack([some * shape[:, None] for shape in shapes.T])
    least = np.full(terms.shape[1], 2 * np.log(len(rows)))
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    chosen = fit.choose(target[:, None], terms, least)
    pairs = dict.fromkeys((k // len(owners), owners[k % len(owners)]) for k in chosen)
    return [(shape, column) for shape, owner in pairs for column in blocks[owner].T]


def _p_flat(design: Design, others: Floats, outcome: Outcome) -> float:
    """Score tests, whose errors are those of the fit without the feature.

    A spline's test spreads its power over all shapes, and most effects only rise or fall. So half
    of the level goes to a test for a trend in the feature's ranks.
    """
    tested = [design.basis(design.values)]
    if not design.basis.discrete and tested[0].shape[1] > 1:
        tested.append(pd.DataFrame(design.values).rank(pct=True).fillna(0).to_numpy())
    fit, variances = Regression(others, outcome), None
    if outcome.family.counts_events:
        variances = fit.expected_squares / np.where(fit.weights > 0, fit.weights, 1) ** 2
    left = Leftovers(others, fit.weights, outcome.units)
    least = min(left.p_value(fit.errors, terms, variances, cautious=True) for terms in tested)
    return min(len(tested) * least, 1)

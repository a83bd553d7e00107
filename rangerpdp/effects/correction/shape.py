"""How fine a numeric feature's spline has to be, and where its curve jumps.

A curve that is smoother than the truth has an interval about the wrong values. So the spline gets
more knots, or a step, for as long as the errors show that it lacks them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from rangerpdp.data.frames import Floats
from rangerpdp.effects.correction.basis import Basis, Step
from rangerpdp.effects.correction.selection import Leftovers
from rangerpdp.effects.correction.units import Units

_ROUNDS, _MOST_KNOTS = 6, 60
#: Below these p-values, a term is added to the curve; and a jump is allowed for in a band.
_CLEAR, _POSSIBLE = 0.005, 0.5
#: Steps are sought at so many cuts, which are worth about so many independent tests.
_CUTS, _TESTS = 200, 40
#: The 99% point of the likelihood ratio for a threshold's place (Hansen, 2000).
_PLAUSIBLE = 10.6
#: A fine spline mimics a jump and so hides it. One of so many knots does not.
_STIFF = 3
#: The chi-squared by which such a spline with a jump has to beat the fine one without.
_BETTER = 4


def refined(
    basis: Basis, values: Floats, target: Floats, others: Floats, weights: Floats, units: Units
) -> tuple[Basis, Basis]:
    """The basis for a weighted regression of `target` on the feature and the `others`; and the
    same with steps at the likeliest places for one more."""
    known = values[np.isfinite(values)]
    distinct = np.unique(known)
    most = min(len(distinct), units.count_behind(values) // 15, _MOST_KNOTS)
    cuts = np.unique(np.quantile(known, np.arange(1, _CUTS) / _CUTS, method="lower"))
    jumps = np.asarray(np.nan_to_num(values, nan=-np.inf)[:, None] > cuts, dtype=np.float64)
    count = len(basis.points)
    if count >= most:
        return basis, basis
    for _ in range(_ROUNDS):
        stiff = Basis.of_numbers(values, _STIFF).with_steps(basis.steps)
        fit, stiff_fit = (
            Leftovers(np.column_stack([others, each(values)]), weights, units)
            for each in (basis, stiff)
        )
        likely = [_Jump.likeliest(each, target, jumps, cuts, distinct) for each in (fit, stiff_fit)]
        # A steep rise looks like a jump to a stiff spline, but the fine one then fits as well.
        enough = likely[0].squares_without * (1 - _BETTER / len(target))
        credible = [each for each in likely if each.squares_with < enough]
        jump = min(credible or likely[:1], key=lambda each: each.p_value)
        finer = sorted({min(2 * count - 1, most), min(4 * count - 3, most)} - {count})
        p_knots = [fit.p_value(target, _bends(values, count, more)) for more in finer]
        if min([jump.p_value, *p_knots]) > _CLEAR:
            break
        if jump.p_value <= min(p_knots, default=1):
            basis = basis.with_steps([jump.step])
        else:
            count = finer[0]
            basis = Basis.of_numbers(values, count).with_steps(basis.steps)
    return basis, basis.with_steps(each.step for each in likely if each.p_value < _POSSIBLE)


def _bends(values: Floats, count: int, more: int) -> Floats:
    """What a spline of `more` knots has beyond one of `count`, which it nearly holds."""
    fine, coarse = (Basis.of_numbers(values, knots)(values) for knots in (more, count))
    left = fine - coarse @ np.linalg.lstsq(coarse, fine, rcond=None)[0]
    directions = np.linalg.eigh(left.T @ left)[1]
    return np.asarray(left @ directions[:, count - more :])


@dataclass(frozen=True)
class _Jump:
    """The jump that would add most to a fit."""

    step: Step
    p_value: float
    #: The fit's sum of squared errors.
    squares_without: float
    squares_with: float

    @classmethod
    def likeliest(
        cls, fit: Leftovers, target: Floats, jumps: Floats, cuts: Floats, distinct: Floats
    ) -> _Jump:
        errors, left = fit.of(target[:, None])[:, 0], fit.of(jumps)
        sizes = np.einsum("rc,rc->c", left, left)
        gains = (errors @ left) ** 2 / np.where(sizes > 0, sizes, np.inf)
        best, squares = int(gains.argmax()), float(errors @ errors)
        variance = abs(squares - gains[best]) / len(errors)
        near = np.abs(np.arange(len(cuts)) - best) <= max(len(cuts) // 20, 1)
        plausible = np.flatnonzero(near & (gains >= gains[best] - _PLAUSIBLE * variance))
        # It may lie anywhere between the cuts that are ruled out, also where no row does.
        below, above = np.r_[-np.inf, cuts, distinct[-1]][[plausible[0], plausible[-1] + 2]]
        lowest, beyond = distinct.take(
            distinct.searchsorted([below, cuts[best]], "right"), mode="clip"
        )
        p_value = _TESTS * chdtrc(1, fit.statistics(errors, left).max())
        step = Step((cuts[best] + beyond) / 2, lowest, np.nextafter(above, -np.inf))
        return cls(step, p_value, squares, squares - gains[best])

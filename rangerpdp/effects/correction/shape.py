"""How fine a numeric feature's spline has to be, and where its curve jumps.

A curve that is smoother than the truth has an interval about the wrong values. So the spline gets
more knots, or a step, for as long as the errors show that it lacks them.
"""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc

from rangerpdp.data.frames import Floats
from rangerpdp.effects.correction.basis import Basis
from rangerpdp.effects.correction.selection import Leftovers
from rangerpdp.effects.correction.units import Units

_CLEAR, _ROUNDS, _MOST_KNOTS = 0.005, 6, 60
#: Steps are sought at so many cuts, which are worth about so many independent tests.
_CUTS, _TESTS = 200, 40
#: The 99% point of the likelihood ratio for a threshold's place (Hansen, 2000).
_PLAUSIBLE = 10.6


def refined(
    basis: Basis, values: Floats, target: Floats, others: Floats, weights: Floats, units: Units
) -> tuple[Basis, Basis]:
    """The basis for a weighted regression of `target` on the feature and the `others`; and the
    same with a step at the likeliest place for one more."""
    known = values[np.isfinite(values)]
    most = min(len(np.unique(known)), units.count_behind(values) // 15, _MOST_KNOTS)
    cuts = np.unique(np.quantile(known, np.arange(1, _CUTS) / _CUTS, method="lower"))
    jumps = np.asarray(np.nan_to_num(values, nan=-np.inf)[:, None] > cuts, dtype=np.float64)
    count = len(basis.points)
    if count >= most:
        return basis, basis
    for _ in range(_ROUNDS):
        fit = Leftovers(np.column_stack([others, basis(values)]), weights, units)
        errors, left = fit.of(target[:, None])[:, 0], fit.of(jumps)
        stepped = basis.with_steps(_with_step(basis.steps, cuts, errors, left))
        p_step = _TESTS * chdtrc(1, fit.statistics(errors, left).max())
        finer = sorted({min(2 * count - 1, most), min(4 * count - 3, most)} - {count})
        p_knots = [fit.p_value(target, _bends(values, count, more)) for more in finer]
        if min([p_step, *p_knots]) > _CLEAR:
            break
        if p_step <= min(p_knots, default=1):
            basis = stepped
        else:
            count = finer[0]
            basis = Basis.of_numbers(values, count).with_steps(basis.steps)
    return basis, basis.with_steps(stepped.steps)


def _bends(values: Floats, count: int, more: int) -> Floats:
    """What a spline of `more` knots has beyond one of `count`, which it nearly holds."""
    fine, coarse = (Basis.of_numbers(values, knots)(values) for knots in (more, count))
    left = fine - coarse @ np.linalg.lstsq(coarse, fine, rcond=None)[0]
    directions = np.linalg.eigh(left.T @ left)[1]
    return np.asarray(left @ directions[:, count - more :])


def _with_step(
    steps: tuple[float, ...], cuts: Floats, errors: Floats, left: Floats
) -> tuple[float, ...]:
    """A step at each end of where a jump may lie, so that the interval is wide between them."""
    sizes = np.einsum("rc,rc->c", left, left)
    gains = (errors @ left) ** 2 / np.where(sizes > 0, sizes, np.inf)
    best = int(gains.argmax())
    variance = (errors @ errors - gains[best]) / len(errors)
    near = np.abs(np.arange(len(cuts)) - best) <= max(len(cuts) // 20, 1)
    plausible = cuts[near & (gains >= gains[best] - _PLAUSIBLE * abs(variance))]
    return tuple(sorted({*steps, plausible[0], plausible[-1]}))

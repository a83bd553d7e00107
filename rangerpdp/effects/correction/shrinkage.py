"""Coefficients without most of the noise that a cautious regression takes in.

An interval has to allow for every bend and confounder that the data cannot rule out. The best
guess at the curve does better with only as much of them as the data show.
"""

from __future__ import annotations

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.effects.correction.regression import Regression

#: The share of the way to the penalised fit. That fit often drops a real but slight bend whole.
_TOWARDS = 0.7
_ROUNDS = 30


def shrunk(fit: Regression, doubtful: list[Floats]) -> Floats:
    """The fit's coefficients, with some sums of them drawn towards 0.

    Each matrix in `doubtful` has a line for each of a set of sums. The sums of one set are taken
    to be random effects, whose variance is estimated by Fellner and Schall's rounds.
    """
    if not (sizes := [len(each) for each in doubtful if len(each)]):
        return fit.coefficients
    sums, sets = np.vstack(doubtful), np.repeat(np.arange(len(sizes)), sizes)
    moves = fit.inverse @ sums.T
    noise, found = sums @ moves, sums @ fit.coefficients
    # The jackknife says how large the noise is. Its shape is steadier from the design alone.
    influence = fit.design @ moves
    influence = fit.outcome.units.sums(np.multiply(influence, fit.scores[:, None], out=influence))
    size = np.trace(np.linalg.solve(noise, influence.T @ influence)) / len(sums)
    if not size > 0:
        return fit.coefficients
    variances = np.bincount(sets, found**2 / size + np.diag(noise)) / sizes
    for _ in range(_ROUNDS):
        precision = np.linalg.inv(noise + np.diag(variances[sets]))
        pull = precision @ found
        variances *= np.bincount(sets, pull**2 / size) / np.bincount(sets, np.diag(precision))
    return np.asarray(fit.coefficients - _TOWARDS * moves @ pull)

"""Whether a response holds counts or amounts, which grow with their exposure, or rates."""

from __future__ import annotations

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.models.evidence.response import Level, Paired

#: The natural logarithm of the odds at which one reading is taken.
_SURE = 5
#: Fewer rows with a response above 0 show no trend.
_FEWEST = 8


def holds_rates(paired: Paired, exposure: Floats) -> bool | None:
    """Whether the response is per unit of the exposure already. None if the rows cannot tell."""
    y = paired.response
    telling = (y != 0) & (exposure > 0) & (exposure != 1)
    if not telling.any():
        return False  # both readings are the same
    y, exposure_of_some = y[telling], exposure[telling]
    for _, column in paired.frame.select_dtypes("number").items():
        other = column.to_numpy(np.float64, na_value=np.nan)[telling]
        for rates, twin in ((True, y * exposure_of_some), (False, y / exposure_of_some)):
            # The exposure itself is the twin of a response of ones.
            if np.ptp(y) > 0 and np.allclose(other, twin, rtol=2e-3, atol=0):
                return rates
    odds = _by_digits(y, exposure_of_some) + _by_trend(paired, exposure)
    odds += _by_level(paired, exposure)
    return None if abs(odds) < _SURE else odds < 0


# Each of these gives the logarithm of the odds on amounts against rates.


def _by_digits(y: Floats, exposure: Floats) -> float:
    """Counts are whole and money has cents, but a rate is seldom round unless it was rounded."""
    fractional = exposure % 1 != 0
    if fractional.any() and is_whole(y * exposure) and (fractional.sum() > 3 or not is_whole(y)):
        return -3 * _SURE
    if is_whole(y) and np.median(y) < 5:
        return 2 * _SURE
    if is_whole(100 * y):
        return _SURE - 1
    return -2 * _SURE if is_whole(100 * y * exposure) and not is_whole(1e4 * y) else 0


def _by_trend(paired: Paired, exposure: Floats) -> float:
    """On a log scale, the mean response has a slope in the exposure of 1 for amounts, 0 for rates.

    The mean is the chance of an event times the mean size where there is one. The chance is
    taken to be Poisson's, which spares its noise.
    """
    y, predicted = paired.response, paired.predicted
    events = (y > 0) & (exposure > 0)
    if events.sum() < _FEWEST or (y < 0).any() or np.ptp(exposure[events]) == 0:
        return 0
    risk = predicted / predicted.mean() if (predicted > 0).all() else np.ones(len(y))
    expected = exposure * risk / np.mean(exposure * risk)
    scales = np.geomspace(1e-4, 1e4, 65)
    chances = -np.expm1(-scales[:, None] * expected)
    chance = chances[-1 if events.all() else np.abs(chances.mean(axis=1) - events.mean()).argmin()]
    mean, along = np.log(y[events] * chance[events] / risk[events]), np.log(exposure[events])
    along -= along.mean()
    slope = along @ mean / (along @ along)
    noise = np.var(mean - slope * along, ddof=2) / (along @ along)
    # Real amounts are not quite in proportion to their exposure.
    return float((slope - 0.5) / (noise + 0.15**2))


def _by_level(paired: Paired, exposure: Floats) -> float:
    """Rates drift, so the total says little unless the two readings are far apart."""
    expected = paired.predicted * exposure
    amounts, rates = (Level.of(y, expected) for y in (paired.response, paired.response * exposure))
    odds = (rates.gap**2 - amounts.gap**2) / 2 / (max(rates.error, amounts.error) ** 2 + 0.2**2)
    # A model of counts, or one whose margin went unseen, has the level of rates too.
    most = 2 * _SURE if np.ptp(exposure) == 0 else _SURE if odds > 0 else 2
    return float(np.clip(odds, -most, most))


def is_whole(values: Floats) -> bool:
    return bool(np.allclose(values, np.round(values), rtol=0, atol=1e-3))

"""The scale on which a response is regressed, and how its variance follows its mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import kl_div

from rangerpdp.data.frames import Floats
from rangerpdp.models.links import sigmoid

#: Forests predict exactly 0 and 1, which have no logarithm. They move this far towards the mean.
_SHRINK = 0.02
_BINS = 8


@dataclass(frozen=True)
class Family:
    """A link and a variance function, as in a generalised linear model."""

    name: Literal["identity", "log", "logit"]
    #: The response's mean over all rows.
    centre: float
    #: Under the log link, the variance is in proportion to this power of the mean.
    power: float = 1

    @classmethod
    def of(cls, response: Floats, predicted: Floats, weights: Floats, *, rates: bool) -> Family:
        """Logit for zeros and ones. Log for rates, and for amounts that vary more where large."""
        centre = float(np.average(response, weights=weights))
        if not rates and np.isin(response, (0, 1)).all():
            return cls("logit", centre)
        if response.min() < 0:
            return cls("identity", centre)
        power = _variance_power(response, predicted, weights)
        if rates or power > 0.75:
            return cls("log", centre, 2 if power > 1.5 and response.min() > 0 else 1)
        return cls("identity", centre)

    def link(self, predicted: Floats) -> Floats:
        """Any model's predictions on the link scale."""
        if self.name == "identity":
            return predicted
        mean = np.clip(predicted, 0, 1 if self.name == "logit" else None)
        mean += _SHRINK * (self.centre - mean)
        return np.log(mean / (1 - mean) if self.name == "logit" else mean)

    def mean(self, linear: Floats) -> Floats:
        """The inverse of the link."""
        if self.name == "logit":
            return sigmoid(np.clip(linear, -20, 20))
        if self.name == "log":
            middle = float(np.log(self.centre))
            return np.exp(np.clip(linear, middle - 20, middle + 20))
        return linear

    def slope(self, mean: Floats) -> Floats:
        """The mean's derivative by the linear predictor."""
        if self.name == "identity":
            return np.broadcast_to(1.0, mean.shape)
        return mean if self.name == "log" else mean * (1 - mean)

    def variance(self, mean: Floats) -> Floats:
        """The response's variance, up to a factor."""
        return mean**self.power if self.name == "log" else self.slope(mean)

    def deviance(self, values: Floats, mean: Floats) -> Floats:
        """Each row's squared error; under a link, its Poisson or binomial deviance."""
        if self.name == "identity":
            return (values - mean) ** 2
        values = np.clip(values, 0, 1 if self.name == "logit" else None)
        others = kl_div(1 - values, 1 - mean) if self.name == "logit" else 0
        return np.asarray(2 * (kl_div(values, mean) + others))

    @property
    def counts_events(self) -> bool:
        """Whether rows without events have small errors that say nothing of their variance."""
        return self.name != "identity" and self.power == 1


def _variance_power(response: Floats, predicted: Floats, weights: Floats) -> float:
    """The slope of log variance on log mean over bins of the predictions, less its error."""
    bins = np.array_split(np.argsort(predicted, kind="stable"), _BINS)
    means = np.array([np.average(response[rows], weights=weights[rows]) for rows in bins])
    # A forest is too high for the lowest bins. That bias is no variance, so it is left out.
    errors = response - predicted
    variances = np.array([np.cov(errors[rows], aweights=weights[rows], ddof=0) for rows in bins])
    usable = (means > 0) & (variances > 0)
    if usable.sum() < _BINS // 2 or np.ptp(np.log(means[usable])) < 0.1:
        return 0.0
    line, covariance = np.polyfit(np.log(means[usable]), np.log(variances[usable]), 1, cov=True)
    return float(line[0] - np.sqrt(covariance[0, 0]))

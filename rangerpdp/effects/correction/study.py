"""The rows of a call that can correct a curve, with their response and their errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.correction.regression import Outcome
from rangerpdp.effects.correction.units import Units
from rangerpdp.effects.family import Family
from rangerpdp.effects.membership import FEWEST_CLUSTERS, cluster_codes
from rangerpdp.effects.observed import row_responses
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, ModelError

#: The least that a regression is run on: rows, and of a rare outcome its events.
FEWEST_ROWS, _FEWEST_EVENTS = 50, 5


@dataclass(frozen=True, eq=False)
class Study:
    """Arrays for all of a request's rows."""

    #: Rows by labels: numbers, rates, or 1 for the row's class.
    response: Floats
    weights: Floats
    #: Each row's exposure, where the response is a rate.
    exposure: Floats | None
    #: Each row's cluster, or its own position.
    units: Ints

    @classmethod
    def of(cls, request: Request, cluster: str | None) -> Study:
        output, count = request.output, len(request.rows)
        if output.kind == "time" or not output.like_response:
            raise ModelError(
                "A corrected curve sets predictions against the response, so it is for means, "
                f"probabilities and rates. This model gives the {output.quantity()}."
            )
        response, exposure = row_responses(request)
        weights = request.weights if request.weights is not None else exposure
        weights = np.where(np.isnan(response[:, 0]), 0, 1.0 if weights is None else weights)
        units = np.arange(count) if cluster is None else cluster_codes(request.frame, cluster)
        return cls(response, weights, exposure, units)

    def family(self, rows: Ints, label: int, predicted: Floats) -> Family:
        """The link and the variance of one label's response."""
        response, rates = self.response[rows, label], self.exposure is not None
        return Family.of(response, predicted[rows, label], self.weights[rows], rates=rates)

    def outcome(self, rows: Ints, label: int, predicted: Floats, family: Family) -> Outcome:
        """One label's response in some rows."""
        precision = np.ones(len(rows)) if self.exposure is None else self.exposure[rows]
        weights, units = self.weights[rows] / self.weights[rows].mean(), Units.of(self.units[rows])
        values, start = self.response[rows, label], predicted[rows, label]
        return Outcome(values, weights, weights / len(rows), precision, units, family, start)

    def require_enough(self, rows: Ints, where: str) -> None:
        """Refuse rows that are too few, or whose response hardly varies."""
        if len(rows) < FEWEST_ROWS:
            raise InputError(
                f"A corrected curve needs at least {FEWEST_ROWS} rows with a response, and there "
                f"are {len(rows)}{where}."
            )
        if (count := len(np.unique(self.units[rows]))) < FEWEST_CLUSTERS:
            raise InputError(
                f"An interval needs {FEWEST_CLUSTERS} clusters, and there are {count}{where}."
            )
        for values in self.response[rows].T:
            if (count := int((values != np.median(values)).sum())) < _FEWEST_EVENTS:
                raise InputError(
                    f"A corrected curve needs a response that varies in at least {_FEWEST_EVENTS} "
                    f"rows, for each class, and it does so in {count}{where}."
                )

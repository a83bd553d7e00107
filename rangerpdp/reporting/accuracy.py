"""How good a model is on rows that it has not seen, and whether another is better."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.effects.correction.held_out import HeldOut
from rangerpdp.effects.family import Family
from rangerpdp.effects.observed import require_comparable, response_of, row_responses
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, Option
from rangerpdp.models.outputs import Output

_FEWEST_ROWS, _PARTS = 10, 5


@dataclass(frozen=True)
class Judged:
    """Predictions from fits that have not seen the rows, beside what was observed."""

    output: Output
    #: Rows by labels. A row that cannot be judged has no weight.
    predicted: Floats
    observed: Floats
    weights: Floats
    rates: bool
    source: str
    #: The label by which the rows are put in order.
    focus: int

    @classmethod
    def of(cls, request: Request, errors: HeldOut, focus: int) -> Judged:
        output, weights, exposure = request.output, request.weights, None
        if output.kind == "time":
            require_comparable(output, Option("report"))
            observed, known = _alive_at(output.labels[0], response_of(request))
            weights = known if weights is None else weights * known
        else:
            observed, exposure = row_responses(request)
            weights = exposure if weights is None else weights
        usable = np.isfinite(observed + errors.own).all(axis=1)
        weights = np.where(usable, 1.0 if weights is None else weights, 0)
        if np.count_nonzero(weights) < _FEWEST_ROWS or not np.ptp(observed[weights > 0]):
            raise InputError(f"It needs {_FEWEST_ROWS} rows, with a response that varies.")
        predicted, observed = np.nan_to_num(errors.own), np.nan_to_num(observed)
        return cls(output, predicted, observed, weights, exposure is not None, errors.source, focus)

    def mean(self, values: Floats) -> Any:
        return self.weights @ values / self.weights.sum()

    def losses(self, predicted: Floats) -> Floats:
        """Each row's squared error, or for a rate its deviance."""
        average = float(self.mean(self.observed)[0])
        if self.rates:
            predicted = np.maximum(predicted, average / 100)
        return np.asarray(
            Family("log" if self.rates else "identity", average)
            .deviance(self.observed, predicted)
            .sum(axis=1)
        )

    def scores(self) -> dict[str, Any]:
        """The model's error and that of guessing the average, with a measure that says more."""
        average = np.broadcast_to(self.mean(self.observed), self.observed.shape)
        error, guess = (self.mean(self.losses(each)) for each in (self.predicted, average))
        found = {"rows": np.count_nonzero(self.weights), "source": self.source}
        found |= {"error": error, "error_of_guess": guess, "reduction": 1 - error / guess}
        for mark, predicted in (("", self.predicted), ("_of_guess", average)):
            if self.output.kind == "value":
                found["miss" + mark] = self.mean(np.abs(predicted - self.observed)[:, 0])
            else:
                found["right" + mark] = self.mean(
                    _completed(predicted).argmax(1) == _completed(self.observed).argmax(1)
                )
        return {name: value for name, value in found.items() if not (self.rates and "miss" in name)}

    def fifths(self) -> Iterator[dict[str, Any]]:
        """The rows in five parts of equal weight, by their prediction."""
        k = self.focus
        order = np.argsort(self.predicted[:, k], kind="stable")
        shares = self.weights[order] / self.weights.sum()
        parts = np.minimum(((shares.cumsum() - shares / 2) * _PARTS).astype(np.intp), _PARTS - 1)
        average = self.mean(self.observed)[k]
        for part in np.unique(parts[shares > 0]):
            rows = order[parts == part]
            both = np.column_stack([self.predicted[rows, k], self.observed[rows, k]])
            predicted, observed = np.average(both, axis=0, weights=self.weights[rows])
            yield {
                "fifth": part + 1,
                "predicted": predicted,
                "observed": observed,
                "average": average,
            }


def _completed(shares: Floats) -> Floats:
    """With a last column for the classes that are not among these."""
    return np.column_stack([shares, 1 - shares.sum(axis=1)])


def _alive_at(time: float, response: Floats) -> tuple[Floats, Floats]:
    """Whether each row had no event by then, and a weight that makes up for the censored rows."""
    times, events = np.nan_to_num(response).T
    moments, places = np.unique(times, return_inverse=True)
    at_risk = np.bincount(places)[::-1].cumsum()[::-1] - np.bincount(places, events)
    followed = np.r_[1, np.cumprod(1 - np.bincount(places, 1 - events) / np.maximum(at_risk, 1))]
    alive = times > time
    chance = followed[np.where(alive, moments.searchsorted(time, "right"), places)]
    known = (alive | (events == 1)) & ~np.isnan(response).any(axis=1) & (chance > 0)
    return np.asarray(alive[:, None], np.float64), known / np.where(known, chance, 1)


def contests(judged: Mapping[str, Judged]) -> pd.DataFrame:
    """The first model against each other on the same rows: by what share its error is larger."""
    (first, lead), *others = judged.items()
    rows = []
    for name, other in others:
        weights = np.minimum(lead.weights, other.weights)
        ours, theirs = lead.losses(lead.predicted), other.losses(other.predicted)
        if (whole := weights @ theirs) > 0:
            gap = weights @ (ours - theirs) / whole
            reach = 1.96 * np.sqrt(((weights * (ours - (1 + gap) * theirs)) ** 2).sum()) / whole
            ends = {"lower": max(gap - reach, -1), "upper": gap + reach}
            rows.append({"model": first, "against": name, "estimate": gap, **ends})
    return pd.DataFrame(rows)

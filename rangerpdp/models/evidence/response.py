"""Setting a model's predictions against the response in the rows."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, Option, RangerPDPError
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output

#: A number for each row.
Predict = Callable[[Rows], Floats]

_TRANSFORMS = (np.log, np.log1p, np.log10, np.log2, np.sqrt)
_FEWEST_ROWS, _ROWS_FOR_SCALE, _ROWS_FOR_LEVEL = 20, 300, 20_000


class Paired(NamedTuple):
    """Some rows with their response and their prediction."""

    frame: pd.DataFrame
    response: Floats
    predicted: Floats

    @classmethod
    def of(
        cls,
        model: Model,
        frame: pd.DataFrame,
        rows: Rows,
        most: int = _ROWS_FOR_LEVEL,
        predict: Predict | None = None,
    ) -> Paired | None:
        """None where the rows have no numeric response, or the model predicts something else."""
        target = model.target
        if target.classes or target.times or target.is_score or not target.named:
            return None
        try:
            response = model.observed(frame)
        except RangerPDPError:
            return None
        some = np.arange(0, len(rows), 1 + len(rows) // most)
        some = some[np.isfinite(response[some])]
        if len(some) == 0:
            return None
        try:
            predicted = (predict or _by_model(model))(rows.take(some))
        except RangerPDPError:  # the curve itself will say why
            return None
        known = np.isfinite(predicted)
        return cls(frame.iloc[some[known]], response[some[known]], predicted[known])


def _by_model(model: Model) -> Predict:
    output = choose_output(model.target)
    return lambda rows: np.concatenate(list(model.predict_batches(rows, output, None)))[:, 0]


class Level(NamedTuple):
    """The logarithm of a total over what was expected of it, and its standard error."""

    gap: float
    error: float

    @classmethod
    def of(cls, observed: Floats, expected: Floats) -> Level:
        total, wanted = observed.sum(), expected.sum()
        if len(observed) < _FEWEST_ROWS or total <= 0 or wanted <= 0:
            return cls(0, np.inf)
        residuals = observed - expected * total / wanted
        return cls(np.log(total / wanted), float(np.linalg.norm(residuals) / total))

    def within(self, share: float) -> bool:
        """Whether the two may differ by no more than `share`."""
        return bool(abs(self.gap) <= np.log1p(share) + 3 * self.error)


def rises_with(paired: Paired, values: Floats) -> bool:
    """Whether the response over the prediction plainly grows with `values`, as a count does with
    its exposure."""
    y, p = paired.response, paired.predicted
    if len(y) < _FEWEST_ROWS or p.sum() <= 0 or y.sum() <= 0:
        return False
    centred = values - p @ values / p.sum()
    scores = (y - p * y.sum() / p.sum()) * centred
    # In proportion, the scores would add up to this.
    expected = y.sum() * (p @ centred**2) / (p @ values)
    return bool(scores.sum() > max(3 * np.sqrt(scores @ scores), 0.3 * expected))


def exposure_behind(
    paired: Paired, features: Collection[str], weights: str | bool = False
) -> str | None:
    """A column by which the predictions have to be multiplied to give the response.

    The column of `weights` is the likeliest, so it needs less evidence.
    """
    y, p = paired.response, paired.predicted
    if (y < 0).any():
        return None
    as_is = Level.of(y, p)
    names = [] if as_is.within(0.03) else list(paired.frame.select_dtypes("number").columns)
    others = [name for name in names if name not in features and name != weights]
    # A few large amounts hide a trend that their number shows.
    events = Paired(paired.frame, (y > 0).astype(float), p)
    for name in [weights] * isinstance(weights, str) + others:
        values = paired.frame[name].to_numpy(np.float64, na_value=np.nan)
        if (values >= 0).all() and not np.array_equal(values, y):
            level = Level.of(y, p * values)
            closer = abs(level.gap) < abs(as_is.gap) / 2
            if name == weights:
                closer |= name not in features
            if (
                closer
                and level.within(0.1)
                and any(rises_with(r, values) for r in (paired, events))
            ):
                return str(name)
    return None


def require_response_scale(
    model: Model, frame: pd.DataFrame, rows: Rows, predict: Predict | None = None
) -> None:
    """Refuse the response's column if the model plainly predicts a transform of it.

    A model does not record what was done to its response before the fit.
    """
    target = model.target
    if target.quantity or target.omits_offset or target.name not in frame:
        return
    if model.trained_on_own_rows and frame is model.table_and_rows(None)[0]:
        return

    def check() -> None:
        column, typical = frame[target.name], model.typical_prediction
        if typical is not None and column.dtype.kind in "iuf":
            values = column.to_numpy(np.float64, na_value=np.nan)
            values = values[np.isfinite(values)]
            if len(values) == 0 or abs(typical - values.mean()) <= 0.2 * values.std():
                return
        paired = Paired.of(model, frame, rows, _ROWS_FOR_SCALE, predict)
        if paired is None or (seen := _transform_behind(paired, target.name)) is None:
            return
        if exposure_behind(Paired.of(model, frame, rows) or paired, ()) is None:
            raise InputError(
                f"The model's predictions average {paired.predicted.mean():.3g} and "
                f"{target.name!r} averages {paired.response.mean():.3g}: it seems to predict "
                f"{seen}, or to leave out an offset. Add the values that it predicts as a column, "
                "and name that with ",
                *(Option("target"), "."),
                column=target.name,
            )

    model.memory.once(("response", rows.digest, target.name, *frame[target.name].array[:9]), check)


def _transform_behind(paired: Paired, name: str) -> str | None:
    """In words, what the predictions are of, if that is not the response."""
    y, own = paired.response, paired.predicted
    if len(y) < _FEWEST_ROWS or own.var() == 0 or y.var() == 0:
        return None
    gap = abs(own.mean() - y.mean())
    if gap <= 0.1 * abs(y.mean()):
        return None
    ranks = np.corrcoef(pd.Series(y).rank(), pd.Series(own).rank())[0, 1]
    related = ranks * np.sqrt(len(y)) > 3.5
    with np.errstate(all="ignore"):
        scales = {f"{f.__name__}({name})": f(y) for f in _TRANSFORMS if np.isfinite(f(y)).all()}
    misses = {text: abs(np.mean(values - own)) for text, values in scales.items()}
    # Rounded, so that log goes before log1p where they are alike.
    for text in sorted(misses, key=lambda text: round(misses[text] / own.std(), 1)):
        near = misses[text] < min(0.15 * gap, scales[text].std() / 2)
        # A small number's logarithm is much like a shift, but has to have the better slope.
        rise = _slope(scales[text], own)
        better = 0.6 < rise < 1.6 and _slope(y, own) > 2
        if related and near and rise > 0.4 and (better or abs(y.mean()) > 5 * max(own.mean(), 1)):
            return text
    looks_standard = abs(own.mean()) < 0.3 and 0.2 < own.std() < 1.2
    far = gap > y.std() and (y.std() > 3 or gap > 5)
    if related and looks_standard and far and 0.5 < _slope(y, own) / y.std() < 2:
        return f"{name} standardised"
    if related and abs(own.mean()) < 0.1 * y.std() < gap / 10 and 0.7 < _slope(y, own) < 1.5:
        return f"{name} less its mean"
    if ranks < -0.5 and ranks * np.sqrt(len(y)) < -5:
        return f"{name} negated or inverted"
    # Any other change of scale: the order is right, and both the size and the spread are far off.
    size, spread = np.linalg.norm(y) / np.linalg.norm(own), y.std() / own.std()
    if related and ranks > 0.5 and (min(size, spread) > 4 or max(size, spread) < 1 / 4):
        return f"{name} in other units"
    return None


def _slope(response: Floats, predicted: Floats) -> float:
    return float(np.cov(predicted, response, ddof=0)[0, 1] / predicted.var())

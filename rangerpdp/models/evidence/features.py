"""Whether a feature was transformed, or a column moved, between the fit and now.

The evidence is a feature's *landmarks*: values that lie among its training values, such as the
thresholds of trees. There are two ways to tell. Other rows lie far from the landmarks, where some
other reading of them would not. And on the training rows, landmarks are the very values or their
midpoints.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError

Change = Callable[[Floats], Floats]

_FEWEST_LANDMARKS, _FEWEST_ROWS = 5, 20
#: Past these, only distances are judged: to sort the columns would slow the first curve.
_MOST_TO_MATCH, _MOST_COLUMNS = 200_000, 100


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())


def _times(factor: float) -> Change:
    return lambda values: values * factor


#: What may have been done to a feature, as in "it was trained on ...".
_STANDARDISED: dict[str, Change] = {
    "it standardised": _standardised,
    "it standardised, as by R's scale": lambda x: _standardised(x) * np.sqrt(1 - 1 / len(x)),
}
_RESCALED: dict[str, Change] = {
    "it scaled from 0 to 1": lambda x: (x - x.min()) / np.ptp(x),
    **{f"it times {10.0**k:g}": _times(10.0**k) for k in (-6, -3, -2, 2, 3, 6)},
}
_CHANGES: dict[str, Change] = {
    "its logarithm": np.log,
    "the logarithm of 1 more than it": np.log1p,
    "its logarithm to base 10": np.log10,
    "its logarithm to base 2": np.log2,
    "its square root": np.sqrt,
    "its exponential": np.exp,
    **_STANDARDISED,
    **_RESCALED,
}
#: Changes that a subset or a shift can mimic. Only an exact match of the landmarks shows them.
_SLIGHT: dict[str, Change] = {
    "it less its mean": lambda x: x - x.mean(),
    **{f"it times {k}": _times(k) for k in (10, 12, 10_000)},
    **{f"it divided by {k}": _times(1 / k) for k in (7, 10, 12, 24, 60, 365, 365.25, 10_000)},
}


class _Feature:
    """A feature's landmarks, and the values of its column in the rows."""

    def __init__(self, name: str, landmarks: Floats, values: Floats) -> None:
        self.name, self.marks, self._column = name, landmarks, values
        # The outermost may part a marker or missing values from the rest.
        trim = len(landmarks) // 20
        ends = landmarks[[trim, -1 - trim]] if len(landmarks) else np.zeros(2)
        self.low, self.high = float(ends[0]), float(ends[1])
        self.width = self.high - self.low
        self.usable = len(landmarks) >= _FEWEST_LANDMARKS and self.width > 0
        some = values[:: 1 + len(values) // 1_000]
        self.some = np.sort(some[np.isfinite(some)])

    @cached_property
    def values(self) -> Floats:
        return np.sort(self._column[np.isfinite(self._column)])

    def beyond(self, share: float) -> float:
        """How far from the landmarks that share of the rows lies, in widths of their range."""
        k = int(share * (len(self.some) - 1))
        return float(max(self.low - self.some[k], self.some[-1 - k] - self.high) / self.width)

    @property
    def spans(self) -> bool:
        """Whether the rows reach past the landmarks at both ends, as training rows do."""
        slack = 0.05 * self.width
        return bool(self.some[0] <= self.low + slack and self.some[-1] >= self.high - slack)

    @property
    def is_far(self) -> bool:
        """Whether the rows lie where neither a subset nor a shift is likely to put them."""
        shrunk = 0 < np.abs(self.some).max() < self.low / 10 and self.high < 20 * self.low
        grown = self.beyond(0.5) > 5 or (not self.spans and self.beyond(0.1) > 1.5)
        # A long tail goes on for many widths past the last landmark.
        middle = self.marks[len(self.marks) // 2]
        if self.high - middle > 4 * (middle - self.low):
            grown = self.beyond(0.9) > 50
        return bool(len(self.marks) >= 2 * _FEWEST_LANDMARKS and (shrunk or grown))

    def is_explained_by(self, change: str, changed: Floats) -> bool:
        """Whether a change that `fits` is more than a chance match of a shift or a subset."""
        factor = np.exp(abs(np.log(changed.std() / self.some.std())))
        rescaled = bool(factor > 3)
        around_zero = self.low < 0 < self.high
        if change in _STANDARDISED:
            return around_zero and not self.spans and bool(factor > 1.8 or self.beyond(0.5) > 1)
        if change == "it scaled from 0 to 1":  # any tail of a skewed column would fit so
            rescaled &= len(self.some) >= 100 and self.marks[0] >= 0 and self.marks[-1] <= 1
        if change in _RESCALED and not self._could_split(changed):
            return False
        if change in _RESCALED:
            return rescaled and not around_zero and not self.spans and len(self.marks) >= 20
        return rescaled

    def _could_split(self, changed: Floats) -> bool:
        """Values that are all multiples of 100 would have left landmarks at multiples of 50."""
        if (changed % 100).any():
            return True
        return bool(np.mean(np.abs((self.marks + 25) % 50 - 25) < 0.01) > 0.8)

    def is_home_of(self, values: Floats) -> bool:
        """Whether sorted values spread over the landmarks, as the feature's own would."""
        marks = np.quantile(self.marks, [0.1, 0.3, 0.7, 0.9])
        low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
        return self.fits(values) and low <= marks[1] and high >= marks[2] and middle <= marks[3]

    def fits(self, values: Floats) -> bool:
        """Whether sorted values lie among the landmarks, and reach about as far as those do."""
        if len(values) < _FEWEST_ROWS or not np.isfinite(values).all():
            return False
        near = 0.25 * self.width
        inside = np.mean((values >= self.low - near) & (values <= self.high + near))
        return bool(inside > 0.6 and values[0] < self.low + near and values[-1] > self.high - near)

    def matches(self, values: Floats, *, most: bool = False) -> bool:
        """Whether many more landmarks than by chance are among sorted values or their midpoints;
        and if asked, `most` of the landmarks."""
        if len(values) == 0 or not np.isfinite(values).all():
            return False
        values = values[np.r_[True, values[1:] > values[:-1]]]
        steps = np.diff(values)
        hits, chance = (
            sum(self._count(values[:-1] + share * steps) for share in shares)
            for shares in ((0, 0.5), (0.29, 0.71))
        )
        return hits >= max(_FEWEST_LANDMARKS + 3 * chance, most * 0.5 * len(self.marks))

    def _count(self, points: Floats) -> int:
        """Of ascending points, those that are a landmark but for the rounding of float32."""
        slack = 2e-7 * np.abs(points)
        ends = (self.marks.searchsorted(points + sign * slack) for sign in (1, -1))
        return int(np.count_nonzero(np.subtract(*ends)))


def require_training_scales(landmarks: Sequence[Floats], rows: Rows, *, by_position: bool) -> None:
    """Refuse a column that is not the feature as the model saw it. `landmarks` are ascending."""
    features = [
        _Feature(column.name, marks[slice(*marks.searchsorted([-1e30, 1e30]))], values)
        for column, marks, values in zip(rows.schema, landmarks, rows.columns, strict=True)
        if column.kind == "numeric"
    ]
    features = [feature for feature in features if len(feature.some)]
    matching = _FEWEST_ROWS <= len(rows) <= _MOST_TO_MATCH
    if by_position and len(features) <= _MOST_COLUMNS:
        _require_order(features, matching)
    for feature in features:
        if feature.usable and (change := _change_behind(feature, matching)):
            low, high = feature.some[[0, -1]]
            raise InputError(
                f"The model knows {feature.name!r} from about {feature.low:.3g} to "
                f"{feature.high:.3g}, and these rows have {low:.3g} to {high:.3g}. It seems to "
                f"have been trained on {change}. Pass the column as the model saw it.",
                column=feature.name,
            )


def _change_behind(feature: _Feature, matching: bool) -> str | None:
    some, far = feature.some, feature.is_far
    if not far and feature.spans and feature.beyond(0) < 1:
        return None
    if len(some) < _FEWEST_ROWS or some[0] == some[-1]:
        # Logarithms crowd together, so even one value can be told from them.
        crowded = 0 < feature.high < 4 * feature.low and some[0] > 10 * feature.high
        logged = crowded and feature.low - feature.width < np.log(some[0]) < feature.high * 1.2
        return "its logarithm" if logged and len(feature.marks) >= 20 else None
    with np.errstate(all="ignore"):
        tried = {text: change(some) for text, change in _CHANGES.items()}
        fitting = [text for text in tried if feature.fits(tried[text])]
        exact = {text: _CHANGES[text] for text in fitting}
        exact |= {text: change for text, change in _SLIGHT.items() if feature.fits(change(some))}
        for text, change in exact.items() if matching else ():
            changed = change(feature.values)
            # Rows that were only shifted, or are a subset, also match once they are rescaled.
            spread, shift = changed.std() / some.std(), (changed.mean() - some.mean()) / some.std()
            moved = not 0.65 < spread < 1.55 or abs(shift) > 1.2
            # Whole numbers match whole landmarks by chance, unless they account for nearly all.
            sure = moved and feature.matches(
                changed, most=text not in _CHANGES or text in _RESCALED
            )
            if sure and not feature.matches(feature.values):
                return text
    if not far or (matching and _is_fine(feature.values) and feature.matches(feature.values)):
        return None
    if likely := [text for text in fitting if feature.is_explained_by(text, tried[text])]:
        return likely[0]
    if abs(some.mean()) < 0.3 and 0.7 < some.std() < 1.4 and feature.low > 2 * some[-1]:
        return "it before it was standardised"
    ratio = abs(np.median(some)) / max(abs(feature.low), abs(feature.high))
    remote = feature.beyond(0.5) > 30 and ratio > 10 and not feature.spans
    return "other units" if remote and len(feature.marks) >= 50 else None


def _require_order(features: list[_Feature], matching: bool) -> None:
    """Refuse columns of which one belongs in another's place, and does not belong in its own."""
    usable = sorted((f for f in features if f.usable), key=lambda f: -len(f.marks))
    astray = [f for f in features if not f.usable or f.beyond(0.5) > 0.1 or f.is_far]
    pairs = (
        (f, g)
        for f in usable
        if f.is_far and not f.spans
        for g in astray
        if f.is_home_of(g.some) and not g.some[0] <= np.median(f.some) <= g.some[-1]
        # In the tail of related columns one may lie where another did, but not the other way too.
        if any(not h.usable or h.is_home_of(f.some) for h in astray if h is not f)
    )
    pair = next(pairs, None)
    if pair is None and matching and usable:
        unmatched = [f for f in usable if not f.matches(f.values)]
        # If none matches, these may well be new rows, and one feature is enough to try.
        tried = unmatched if len(unmatched) < len(usable) else unmatched[:1]
        others = [f for f in features if f in unmatched or not f.usable]
        pairs = (
            (f, g)
            for f in tried
            for g in others
            if g is not f and f.fits(g.some) and _is_fine(g.values) and f.matches(g.values)
        )
        pair = next(pairs, None)
    if pair:
        place, column = pair
        raise InputError(
            "The model stored no column names, and takes the columns in order. But "
            f"{column.name!r} has the values that it knows in the place of {place.name!r}. Put "
            "the columns in their training order.",
            column=place.name,
        )


def _is_fine(values: Floats) -> bool:
    """Whether values have so many digits that another column would not have the same by chance."""
    distinct = np.unique(values)
    return bool(len(distinct) * np.diff(distinct).min(initial=np.inf) < 0.2 * np.ptp(distinct))

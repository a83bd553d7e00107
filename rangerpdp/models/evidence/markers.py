"""Which number xgboost took as missing: the zeros of a sparse matrix, or a marker such as -999.

A saved booster records neither. It does record how much weight reached each leaf, so the rows can
be sent down its trees both ways, to see which way fills the leaves as training did.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ON_LOADING, ModelError, Option
from rangerpdp.trees.ensemble import Ensemble

_ROWS = 2_000
#: With less than these, nothing is concluded.
_FEWEST_ROWS, _FEWEST_TREES, _FEWEST_SPLITS = 30, 3, 10
#: Rows by the first trees: the leaf that the library says each reaches, counted from its root.
Leaves = Callable[[Rows], Floats]


def find_marker(
    rows: Rows,
    first: Ensemble,
    whole: Callable[[], Ensemble],
    leaves: Leaves,
    *,
    only_zero: bool = False,
) -> float | None:
    """The number in `rows` that stood for a missing value in training, if there is one.

    `first` are the first trees, with their covers. Raises if there seems to be such a number, and
    the rows do not settle it. `only_zero` is for a model that would have recorded any other.
    """
    if not _saw_missing(first):
        return None
    whole = cache(whole)
    for marker in _candidates(rows, first):
        if only_zero and marker != 0:
            continue
        some = rows.spread(_ROWS)
        as_is, as_missing = (_distances(first, leaves(r)) for r in (some, blanked(some, marker)))
        apart = as_is != as_missing
        if apart.any() and len(some) >= _FEWEST_ROWS:
            as_is, as_missing = as_is[apart].mean(), as_missing[apart].mean()
            if as_is < min(0.6 * as_missing, 0.3):
                continue
            # A subset can fill the leaves of a tree or two better by chance.
            close = 0.3 if apart.sum() >= _FEWEST_TREES else 0.02
            if as_missing < min(0.6 * as_is, close) and marker in _candidates(rows, whole()):
                return marker
        if (
            (marker == 0 or _is_usual(marker))
            and _unseen_in(rows, first, marker, 1)
            and (name := _unseen_in(rows, whole(), marker, _FEWEST_SPLITS))
        ):
            how = ", as when it is trained on a sparse matrix" * (marker == 0)
            raise ModelError(
                f"This xgboost model seems never to have seen {marker:g} in {name!r}, only "
                f"missing values{how}. If {marker:g} stood for a missing value, pass ",
                *(Option("missing", int(marker)), ON_LOADING, "; if not, "),
                *(Option("missing", "none"), "."),
                column=name,
            )
    return None


def marker_remarks(marker: float | None) -> list[str]:
    """For a caption."""
    return [] if marker is None else [f"A value of {marker:g} counts as missing, as in training."]


def blanked(rows: Rows, marker: float | None) -> Rows:
    """The rows with NaN in place of the marker. xgboost compares them in float32."""
    if marker is None:
        return rows
    with np.errstate(over="ignore"):
        return rows.overwrite(
            {
                j: np.where(values.astype(np.float32) == np.float32(marker), np.nan, values)
                for j, values in enumerate(rows.columns)
                if rows.schema[j].kind != "factor"
            }
        )


def _saw_missing(trees: Ensemble) -> bool:
    """Without missing values in training, every split sends them the same way."""
    splits = np.setdiff1d(np.flatnonzero(trees.feature >= 0), trees.cuts.nodes)
    left = trees.children[splits, 2] == trees.children[splits, 0]
    return bool((left.any() and not left.all()) or _beside_one(trees.threshold[splits]).any())


def _beside_one(thresholds: Floats) -> Floats:
    """Where xgboost splits a column of ones from its missing values: just past 2, or below 0."""
    past_two = (thresholds > 2.0000005) & (thresholds < 2.0001)
    return np.asarray(past_two | ((thresholds < -1e-7) & (thresholds > -1e-4)))


def _thresholds(trees: Ensemble, j: int) -> Floats:
    return np.unique(trees.threshold[trees.feature == j].round(7))


def _is_count(thresholds: Floats) -> bool:
    """Whether a feature is split as whole numbers are: at them, or halfway between."""
    return bool(
        len(thresholds) and np.allclose(2 * thresholds, np.round(2 * thresholds), atol=1e-4)
    )


def _candidates(rows: Rows, trees: Ensemble) -> list[float]:
    """Zero, unless some split sets it apart from one, and the ends of columns that look like
    markers: numbers such as -1 or 999, and others that many rows have and that lie far out."""
    numeric = [j for j, column in enumerate(rows.schema) if column.kind != "factor"]
    found, zero_was_seen = set(), False
    for j in numeric:
        values, cuts = rows.columns[j], _thresholds(trees, j)
        if len(cuts) == 0 or np.isnan(values).all():
            continue
        zero_was_seen |= _is_count(cuts) and 0.4 < cuts[0] < 1.1
        ends = (np.nanmin(values), np.nanmax(values))
        found |= {float(end) for end in ends if _is_usual(end) or _stands_out(end, values, cuts)}
        found |= {0.0} if (values == 0).any() else set()
    return sorted(found - {0.0} if zero_was_seen else found)


def _is_usual(marker: float) -> bool:
    return re.fullmatch(r"-1|-?9+|-?100+", f"{marker:.15g}") is not None


def _stands_out(end: float, values: Floats, cuts: Floats) -> bool:
    """Whether many rows have this value, and it is the only negative one or beyond all splits."""
    far = max(cuts[0] - end, end - cuts[-1]) > np.ptp(cuts) > 0
    if not (far or end < 0):
        return False
    count = np.count_nonzero(values == end)
    return bool(count >= max(3, len(values) / 100) and (far or count == (values < 0).sum()))


def _unseen_in(rows: Rows, trees: Ensemble, marker: float, splits: int) -> str | None:
    """A feature in which the rows hold the marker, and so many splits show no trace of it."""
    if any(np.isnan(values).any() for values in rows.columns):
        return None  # these rows mark their missing values in the usual way
    for j, (column, values) in enumerate(zip(rows.schema, rows.columns, strict=True)):
        cuts = _thresholds(trees, j)
        if column.kind == "factor" or len(cuts) == 0 or not (values == marker).any():
            continue
        if marker == 0:
            # Zeros that are rare may simply never have been worth a split.
            from_two = _is_count(cuts) and 1.4 < cuts[0] < 2.1 and np.mean(values == 0) > 0.15
            unseen = _beside_one(cuts).all() or (from_two and (trees.feature == j).sum() >= splits)
        else:
            unseen = max(cuts[0] - marker, marker - cuts[-1]) > max(np.ptp(cuts), abs(marker) / 2)
        if unseen and (_saw_missing_in(trees, j) or _beside_one(cuts).any()):
            return column.name
    return None


def _saw_missing_in(trees: Ensemble, j: int) -> bool:
    """Whether some split of one feature sends missing values another way than most splits do."""
    left = trees.children[:, 2] == trees.children[:, 0]
    return bool((left[trees.feature == j] != (left[trees.feature >= 0].mean() > 0.5)).any())


def _distances(trees: Ensemble, leaves: Floats) -> Floats:
    """For each tree, the share of the rows that would have to move to match its covers."""
    assert trees.cover is not None
    starts = trees.starts[:-1]
    nodes = leaves.reshape(len(leaves), -1).astype(np.intp) + starts
    reached = np.bincount(nodes.ravel(), minlength=len(trees.feature)) / len(leaves)
    covers = np.where(trees.feature < 0, trees.cover, 0)
    shares = covers / np.repeat(trees.cover[starts], np.diff(trees.starts))
    return np.asarray(np.add.reduceat(np.abs(reached - shares), starts) / 2)

"""Where a feature can be cut, and the best few cuts among those."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.estimates.banding import Banding

#: Bands are put together from at most so many pieces.
MOST_PIECES = 200
_NO_CUTS, _NO_GROUPS = np.empty(0), np.empty(0, dtype=np.intp)


def whole_banding(column: Column, values: Floats, cuts: Floats = _NO_CUTS) -> Banding:
    """A band for each level that the rows have, or else those of the `cuts`."""
    missing, groups = np.isnan(values), _NO_GROUPS
    if column.discrete:
        seen = np.bincount(values[~missing].astype(np.intp), minlength=len(column.level_values)) > 0
        groups = np.where(seen, seen.cumsum() - 1, -1)
    # The tables take what the model could not.
    return Banding(replace(column, no_missing=None, whole=False), cuts, groups, bool(missing.any()))


def candidate_cuts(column: Column, values: Floats) -> Floats:
    """A round number between each two values of the rows, or between each two quantiles."""
    known = np.sort(values[np.isfinite(values)])
    points = np.unique(known)
    if len(points) > (most := min(max(len(known) // 10, 24), MOST_PIECES)):
        points = np.unique(known[np.linspace(0, len(known) - 1, most).astype(np.intp)])
        # A value that many rows have, as zero may be, can be a band of its own.
        after = known.searchsorted(points, "right")
        heavy = (after - known.searchsorted(points) > len(known) / most) & (after < len(known))
        points = np.union1d(points, known[after[heavy]])
    cuts, lower, unset = points[1:].copy(), points[:-1], np.ones(max(len(points) - 1, 0), bool)
    for step, digits in round_steps(column, points) if len(cuts) else ():
        rounded = np.round(np.floor(cuts / step + 1e-9) * step, digits)
        fits = unset & (rounded > lower) & (rounded <= cuts)
        cuts[fits], unset = rounded[fits], unset & ~fits
        if not unset.any():
            break
    return cuts


def round_steps(column: Column, points: Floats) -> Iterator[tuple[float, int]]:
    """Steps between round values, from coarse to fine, each with its decimals."""
    if column.kind != "numeric":
        yield from (
            (step, 0) for step in ((1,) if column.kind == "date" else (86_400, 3_600, 60, 1))
        )
        return
    top = int(np.ceil(np.log10(np.abs(points).max() or 1)))
    for power in range(top, top - 12, -1):
        yield from ((10.0**power, -power), (10.0**power / 2, 1 - power))


def best_runs(
    sums: Floats, weights: Floats, most: int, penalty: float, shares: Floats, least: float
) -> Ints:
    """Join pieces that stand side by side into at most `most` runs, by dynamic programming.

    `sums` and `weights` are pieces by the columns of a table. Each further run has to lower the
    weighted sum of squares by `penalty`, and each needs the `least` of the pieces' `shares`.
    Gives each piece's run.
    """
    count = len(sums)
    total, weight, share = (
        np.concatenate([np.zeros_like(a[:1]), a.cumsum(axis=0)]) for a in (sums, weights, shares)
    )
    gain = np.zeros((count + 1, count + 1))  # by a run's end, and its start
    for k in range(sums.shape[1]):
        inside = np.maximum(weight[:, k, None] - weight[:, k], 1e-12 * weight[-1].sum())
        gain += (total[:, k, None] - total[:, k]) ** 2 / inside
    whole = gain[count, 0]
    gain[share[:, None] - share < max(least - 1e-12, 1e-15)] = -np.inf
    best, starts, totals = gain[:, 0], [], [whole]
    for _ in range(min(most, count) - 1):
        options = gain + best
        starts.append(options.argmax(axis=1))
        best = options[np.arange(count + 1), starts[-1]]
        totals.append(best[count] - penalty * len(starts))
        if totals[-1] < max(totals) - 2 * penalty:
            break
    runs, end = np.zeros(count, dtype=np.intp), count
    for start in starts[: int(np.argmax(totals))][::-1]:
        runs[(end := start[end]) :] += 1
    return runs


def regrouped(
    pieces: Banding,
    sums: Floats,
    weights: Floats,
    shares: Floats,
    most: int,
    penalty: float,
    least: float,
    direction: int = 0,
) -> Ints:
    """Each piece's band, as by `best_runs`. Levels without an order are sorted by their effect."""
    count, column = pieces.n_known, pieces.column
    if count < 2:
        return np.arange(len(pieces))
    sums, weights, shares = sums[:count], weights[:count], shares[:count]
    order, filled = np.arange(count), weights.sum(axis=1) > 0
    means = np.divide(sums, weights, out=np.zeros_like(sums), where=weights > 0)
    if direction and filled.any():
        fitted = isotonic_regression(
            means[filled, 0], weights=weights[filled, 0], increasing=direction > 0
        )
        sums = sums.copy()
        sums[filled, 0] = fitted.x * weights[filled, 0]
    elif column.kind == "factor" and not column.ordered:
        means[~filled] = means[shares.argmax()]
        order = np.argsort(means @ np.linalg.eigh(sums.T @ means)[1][:, -1], kind="stable")
    starts = np.unique(np.linspace(0, count, 2 * MOST_PIECES, endpoint=False).astype(np.intp))
    sums, weights, shares = (np.add.reduceat(a[order], starts) for a in (sums, weights, shares))
    most = max(most - pieces.has_missing, 1 + (most > 1))
    runs = best_runs(sums, weights, most, penalty, shares, least)
    bands = np.empty(count, dtype=np.intp)
    bands[order] = runs.repeat(np.diff(starts, append=count))
    first = np.unique(bands, return_index=True)[1]
    bands = first.argsort().argsort()[bands]  # in the order of their first levels
    return np.append(bands, [bands.max() + 1] * pieces.has_missing).astype(np.intp)


def joined(pieces: Banding, bands: Ints) -> Banding:
    """The banding that results where each piece goes into its band."""
    known = bands[: pieces.n_known]
    if pieces.column.discrete:
        return replace(pieces, groups=np.r_[known, -1][pieces.groups])
    return replace(pieces, cuts=pieces.cuts[np.diff(known) > 0])

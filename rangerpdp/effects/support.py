"""Support: the share of substituted rows that could exist.

A forest of the feature on the other features gives each row, out of bag, a
distribution for the feature: the mean over trees of the in-bag values in its leaf
(Meinshausen's quantile forest). That mean adds up over trees, so the tree engine computes it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.bridge.forks import in_copy, on_all_cores
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.table import Groups
from rangerpdp.io.machine import cores
from rangerpdp.io.progress import Tick, silent
from rangerpdp.models.bagging import BaggedForest, Growth, grow_forest
from rangerpdp.models.outputs import Target, choose_output

MIN_ROWS, MAX_ROWS = 30, 2_000
#: A number is plausible within the row's central 95%.
TAIL = 0.025
#: A level is plausible at this probability, or at a quarter of its overall share if that is less.
FAIR = 0.05
_TREES = 100
_MAX_POINTS = 101
#: Past so many levels, the forest is grown on so many clusters of them.
_CLASSES = 20


def supports_of(
    request: Request, grids: Sequence[Sequence[Axis]], groups: Groups | None, tick: Tick
) -> list[Floats]:
    """For each grid, groups by cells."""
    if any(len(axes) > 2 for axes in grids):
        raise InputError(Option("support", True), " is for one or two features.")
    chosen = [_choose_rows(request, axes, groups) for axes in grids]
    seed = int(request.random(Stream.SUPPORT_FOREST).integers(1, 2**30))

    def support(k: int) -> Floats:
        return _support(request, grids[k], chosen[k], groups, seed)

    supports = []
    with closing(_each(request, support, range(len(grids)))) as every:
        for shares in every:
            supports.append(shares)
            tick(1 / len(grids))
    return supports


def plausible_for(request: Request, case: Rows, axes: Sequence[Axis]) -> list[Floats | None]:
    """For each grid, 1 where a value is plausible for one case and else 0; or None, where too few
    rows have the feature."""
    seed = int(request.random(Stream.SUPPORT_FOREST).integers(1, 2**30))
    chosen = {}
    for k, axis in enumerate(axes):
        with suppress(InputError):
            chosen[k] = _choose_rows(request, [axis], None)

    def judge(k: int) -> Floats:
        rows, axis = request.rows.take(chosen[k]), axes[k]
        columns = [np.r_[both] for both in zip(case.columns, rows.columns, strict=True)]
        # The case is judged out of bag, so its own value has no say, and any will do.
        columns[axis.index][0] = rows.columns[axis.index][0]
        plausible, (coarse,) = _judged(request, Rows(rows.schema, tuple(columns)), [axis], seed)
        return np.asarray(plausible[0, coarse.nearest(axis.values)], dtype=np.float64)

    found = dict(zip(chosen, _each(request, judge, list(chosen)), strict=True))
    return [found.get(k) for k in range(len(axes))]


def _each(
    request: Request, work: Callable[[int], Floats], keys: Sequence[int]
) -> Generator[Floats, None, None]:
    yield from map(work, keys[:1])  # here, so that the others find scikit-learn and kernels loaded
    with closing(on_all_cores(work, keys[1:], request.options.get("threads"))) as others:
        yield from others


def _support(
    request: Request, axes: Sequence[Axis], chosen: Ints, groups: Groups | None, seed: int
) -> Floats:
    rows = request.rows.take(chosen)
    plausible, coarse = _judged(request, rows, axes, seed)
    weights = np.ones(len(rows)) if request.weights is None else request.weights[chosen]
    codes = groups.codes[chosen] if groups else np.zeros(len(rows), dtype=np.intp)
    cells = np.ix_(*(few.nearest(axis.values) for few, axis in zip(coarse, axes, strict=True)))
    shares = np.full((len(groups or [0]), math.prod(len(axis) for axis in axes)), np.nan)
    for code in np.unique(codes):
        own = codes == code
        shares[code] = np.average(plausible[own], axis=0, weights=weights[own])[cells].ravel()
    return np.asarray(np.clip(shares, 0, 1))


def _judged(
    request: Request, rows: Rows, axes: Sequence[Axis], seed: int
) -> tuple[Flags, list[Axis]]:
    """Rows by thinned grids, and those grids. A second feature is judged given the first."""
    others = {
        f"x{j}": _filled(column, values)
        for j, (column, values) in enumerate(zip(rows.schema, rows.columns, strict=True))
        if j not in [axis.index for axis in axes]
    }
    predictors = pd.DataFrame(others or {"constant": np.zeros(len(rows))})
    coarse = [_coarse(axis) for axis in axes]
    threads = 1 if in_copy() else request.options.get("threads") or cores()
    plausible = _plausible(predictors, rows, coarse[0], None, seed, threads)[:, 0]
    if len(axes) == 2:
        plausible = plausible[..., None] & _plausible(
            predictors, rows, coarse[1], coarse[0], seed, threads
        )
    return plausible, coarse


def _choose_rows(request: Request, axes: Sequence[Axis], groups: Groups | None) -> Ints:
    known = np.all([np.isfinite(request.rows.columns[axis.index]) for axis in axes], axis=0)
    chosen = np.flatnonzero(known if request.weights is None else known & (request.weights > 0))
    if len(chosen) < MIN_ROWS:
        raise InputError(
            Option("support", True),
            " learns what is plausible from the reference rows, and needs at least "
            f"{MIN_ROWS} in which the feature is observed; there are {len(chosen)}.",
        )
    if len(chosen) <= MAX_ROWS:
        return chosen
    chosen = request.random(Stream.SUPPORT_ROWS).permutation(chosen)
    # Rare levels and small groups keep a row, so that each has an estimate.
    labels = [request.rows.columns[axis.index] for axis in axes if axis.column.discrete]
    labels += [groups.codes.astype(np.float64)] if groups else []
    firsts = [np.unique(values[chosen], return_index=True)[1] for values in labels]
    if (note := f"Support is estimated on {MAX_ROWS:,} rows.") not in request.notes:
        request.notes.append(note)
    kept: Ints = chosen[pd.unique(np.concatenate([*firsts, np.arange(MAX_ROWS)]))[:MAX_ROWS]]
    return np.sort(kept)


def _filled(column: Column, values: Floats) -> Any:
    """A predictor with no missing values: they become a level, or a number below all others."""
    if column.kind == "factor":
        return pd.Categorical(np.nan_to_num(values, nan=-1).astype(np.intp))
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    return np.nan_to_num(values, nan=2 * low - high - 1, posinf=high, neginf=low)


def _coarse(axis: Axis) -> Axis:
    """The grid, sorted and thinned. Support changes slowly, so its neighbours share a value."""
    values = np.sort(axis.values)
    if len(values) > _MAX_POINTS and not axis.column.discrete:
        values = values[np.linspace(0, len(values) - 1, _MAX_POINTS).astype(np.intp)]
    return replace(axis, values=values)


def _plausible(
    predictors: pd.DataFrame, rows: Rows, axis: Axis, given: Axis | None, seed: int, threads: int
) -> Flags:
    """Rows by the grid of `given` by the grid of `axis`."""
    from rangerpdp.engines.tree.layout import lay_out  # these import numba
    from rangerpdp.engines.tree.walk import TreeEngine

    values = rows.columns[axis.index]
    table = predictors.copy()
    if given:
        table["given"] = _filled(given.column, rows.columns[given.index])
    varied = axis.column.discrete and len(np.unique(values)) > 1
    # Ranks, so that a long tail does not take all the splits.
    response = _classes(values, table, seed) if varied else pd.Series(values).rank()
    size = int(np.clip(len(rows) // 50, 5, 25))
    growth = Growth(_TREES, math.ceil(0.7 * table.shape[1]), size, seed)
    forest = grow_forest(table, response, growth, threads)
    own, shares = forest.rows, _leaf_shares(forest, values, axis)
    ensemble = replace(forest.ensemble, values=shares, base=np.zeros(shares.shape[1]))
    engine = TreeEngine(lay_out(ensemble), choose_output(Target("share")), None)

    along, present = [], np.ones(1, dtype=bool)
    if given:
        column = own.schema[-1]
        present = np.isin(given.values, rows.columns[given.index]) | (column.kind != "factor")
        along = [Axis(len(own.schema) - 1, column, column.encode_values(given.values[present]))]
    plausible = np.zeros((len(rows), len(present), len(axis)), dtype=bool)
    if not present.any():
        return plausible
    overall = (values[:, None] == axis.values).mean(axis=0)
    for some, scores in engine.score_blocks(replace(own, oob=~forest.in_bag), along, silent):
        if axis.column.discrete:
            plausible[some, present] = (scores >= np.minimum(FAIR, overall / 4)) & (overall > 0)
        else:
            plausible[some, present] = (scores[..., : len(axis)] >= TAIL) & (
                scores[..., len(axis) :] >= TAIL
            )
    return plausible


def _classes(codes: Floats, predictors: pd.DataFrame, seed: int) -> pd.Series:
    """The classes that the forest is grown on; its leaves then count each level apart.

    A split costs more with each class, so of many levels those with like rows share one.
    """
    levels, own = np.unique(codes, return_inverse=True)
    most = min(_CLASSES, len(codes) // 2)  # scikit-learn warns of more classes than half the rows
    if len(levels) <= most:
        return pd.Series(pd.Categorical(codes))
    from scipy.cluster.vq import kmeans, vq

    ranks = pd.get_dummies(predictors, dtype=float).rank(pct=True)
    centres = ranks.groupby(own).mean().to_numpy()
    first = np.random.default_rng(seed).permutation(centres)[:most]
    classes = vq(centres, kmeans(centres, first)[0])[0]
    return pd.Series(pd.Categorical((classes if classes.any() else levels % 2)[own]))


def _leaf_shares(forest: BaggedForest, values: Floats, axis: Axis) -> Floats:
    """For each leaf, the share of its in-bag rows at each level; for numbers, the shares at or
    below and then at or above each grid value."""
    rows, leaves = forest.in_bag.nonzero()[0], forest.leaves[forest.in_bag]
    size, n_leaves = len(axis) + 1, len(forest.ensemble.values)

    def histogram(bins: Ints) -> Floats:
        flat = np.bincount(leaves * size + bins[rows], minlength=n_leaves * size)
        table = flat.reshape(n_leaves, size)
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    if axis.column.discrete:
        return np.ascontiguousarray(histogram(axis.nearest(values) + 1)[:, 1:])
    at_most = histogram(axis.values.searchsorted(values, "left")).cumsum(axis=1)
    below = histogram(axis.values.searchsorted(values, "right")).cumsum(axis=1)
    return np.hstack([at_most[:, :-1], 1 - below[:, :-1]])

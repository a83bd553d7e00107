"""The engine that walks the trees once for a whole grid, instead of once for each cell."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rangerpdp.data.frames import Floats, Ints, Selection
from rangerpdp.data.grids import Axis, ranked_quantiles
from rangerpdp.data.rows import Rows
from rangerpdp.engines.base import Engine
from rangerpdp.engines.tree.branches import Branches
from rangerpdp.engines.tree.compiling import BLOCK
from rangerpdp.engines.tree.each_feature import BlockOfRows, by_block, mean_sums
from rangerpdp.engines.tree.layout import DEPTH, NEXT, SIDE, Layout
from rangerpdp.engines.tree.regions import (
    Steps,
    at_cells,
    find_regions,
    on_grid,
    whole_grid,
)
from rangerpdp.engines.tree.walker import BLOCK_BYTES, Walker, gather, in_order
from rangerpdp.errors import ModelError, Option
from rangerpdp.io.progress import Tick, silent
from rangerpdp.models.outputs import Output

#: From this many curves on, one ordinary walk and their branches cost less than a walk for each.
_SEVERAL = 3


class TreeEngine(Engine):
    """Exact over every row; needs no R once it has the layout."""

    name = "trees"

    def __init__(self, layout: Layout, output: Output, threads: int | None) -> None:
        self.layout, self.output, self.threads = layout, output, threads

    @property
    def linear_time(self) -> bool:
        return self.output.linear and (self.layout.then is None or len(self.layout.places) > 0)

    def blocks(
        self, rows: Rows, axes: Sequence[Axis], tick: Tick
    ) -> Iterator[tuple[Selection, slice, Floats]]:
        walker = Walker(self.layout, rows, self.threads)
        steps = [walker.steps(axis) for axis in axes]
        cells = _cells(steps)
        for some_rows, scores in self._scores(walker, steps, tick):
            yield some_rows, slice(None), self._finish(scores)[:, cells]

    def sums(self, rows: Rows) -> Floats:
        """Rows by the trees' sums, to check against the model."""
        return gather(self.score_blocks(rows, (), silent), len(rows))[:, 0]

    def score_blocks(
        self, rows: Rows, axes: Sequence[Axis], tick: Tick
    ) -> Iterator[tuple[Selection, Floats]]:
        """Blocks of rows by cells by the trees' sums."""
        walker = Walker(self.layout, rows, self.threads)
        steps = [walker.steps(axis) for axis in axes]
        for some_rows, scores in self._scores(walker, steps, tick):
            yield some_rows, scores[:, _cells(steps)]

    def _scores(
        self, walker: Walker, steps: list[Steps], tick: Tick
    ) -> Iterator[tuple[Selection, Floats]]:
        regions, free = (
            find_regions(self.layout, walker.whole, steps),
            walker.flags(s.feature for s in steps),
        )
        for some_rows, sums in walker.row_sums(free, regions, _shape(steps), tick):
            scores = walker.scores(sums, some_rows)
            if self.output.kind == "quantile":
                ranked = np.sort(scores, axis=-1)  # far faster than np.quantile's own selection
                scores = ranked_quantiles(ranked, np.array(self.output.labels))
            yield some_rows, scores

    def _finish(self, scores: Floats) -> Floats:
        return self.output.finish(self.layout.then(scores) if self.layout.then else scores)

    def mean(
        self, rows: Rows, axes: Sequence[Axis], weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        walker = Walker(self.layout, rows, self.threads)
        steps = [walker.steps(axis) for axis in axes]
        return self._mean(walker, steps, weights, tick)[_cells(steps)]

    def _mean(
        self, walker: Walker, steps: list[Steps], weights: Floats | None, tick: Tick
    ) -> Floats:
        """By the steps' own cells."""
        if self.linear_time:
            shares = walker.leaf_shares(walker.flags(s.feature for s in steps), weights, tick)
            return self._spread(walker, shares, steps)
        weights = _normalized(weights, walker.rows)
        blocks = self._scores(walker, steps, tick)
        return np.asarray(
            sum(_weighted(weights[some], self._finish(scores)) for some, scores in blocks)
        )

    def _spread(self, walker: Walker, leaf_weights: Floats, steps: list[Steps]) -> Floats:
        sums = sum(on_grid(*own, _shape(steps)) for own in walker.corners(leaf_weights, steps))
        return self._finish(sums + self.layout.base)

    def _by_branches(self, cells: int) -> bool:
        """Whether a block's curves for one feature are small enough to go by its branches."""
        size = 8 * BLOCK * cells * len(self.layout.base)
        return self.output.kind != "quantile" and size <= BLOCK_BYTES

    def means(
        self, rows: Rows, grids: Sequence[Sequence[Axis]], weights: Floats | None, tick: Tick
    ) -> list[Floats]:
        if len(grids) < _SEVERAL or any(len(axes) != 1 for axes in grids):
            return super().means(rows, grids, weights, tick)
        walker = Walker(self.layout, rows, self.threads)
        steps = [walker.steps(axis) for (axis,) in grids]
        if self.linear_time and _better_apart(walker, len(steps)):
            means = self._separate_means(walker, steps, weights, tick)
        elif self.linear_time:
            means = [self._finish(sums) for sums in mean_sums(walker, steps, weights, tick)]
        elif self._by_branches(max(own.size for own in steps)):
            means = self._finished_means(walker, steps, _normalized(weights, rows), tick)
        else:
            return super().means(rows, grids, weights, tick)
        return [mean[own.position] for mean, own in zip(means, steps, strict=True)]

    def _separate_means(
        self, walker: Walker, steps: list[Steps], weights: Floats | None, tick: Tick
    ) -> list[Floats]:
        # A feature for each thread keeps all cores busy through the serial steps too.
        short = len(walker.rows) <= 4 * walker.rows_per_task()
        each = Walker(self.layout, walker.rows, 1) if short else walker
        means = []
        for mean in in_order(
            lambda own: self._mean(each, [own], weights, silent),
            steps,
            walker.workers if short else 1,
        ):
            means.append(mean)
            tick(1 / len(steps))
        return means

    def _finished_means(
        self, walker: Walker, steps: list[Steps], weights: Floats, tick: Tick
    ) -> list[Floats]:
        walks = [Branches.of(self.layout).of_feature(own.feature) for own in steps]
        regions = [find_regions(self.layout, w, [own]) for w, own in zip(walks, steps, strict=True)]

        def work(block: BlockOfRows, some_rows: Selection, k: int) -> Floats:
            scores = walker.scores(block.along(steps[k], walks[k], regions[k]), some_rows)
            return _weighted(weights[some_rows], self._finish(scores))

        means = [np.zeros((own.size, len(self.output.labels))) for own in steps]
        for _, k, total in by_block(walker, len(steps), work, tick):
            means[k] += total
        return means

    def predict_replaced(
        self, rows: Rows, columns: Mapping[int, Floats], tick: Tick
    ) -> list[Floats]:
        if not self._by_branches(max(map(len, columns.values()))):
            return super().predict_replaced(rows, columns, tick)
        walker, features = Walker(self.layout, rows, self.threads), list(columns)
        coded = [walker.coded(j, columns[j]) for j in features]
        walks = [Branches.of(self.layout).of_feature(j) for j in features]

        def work(block: BlockOfRows, some_rows: Selection, k: int) -> Floats:
            sums = block.replaced(features[k], walks[k], coded[k][:, some_rows])
            return self._finish(walker.scores(sums, some_rows))

        answers = [np.empty((len(rows), len(values), len(self.output.labels))) for values in coded]
        for some_rows, k, block in by_block(walker, len(features), work, tick):
            answers[k][some_rows] = block
        return answers

    def mean_at_rows(
        self, rows: Rows, features: Sequence[int], weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        walker = Walker(self.layout, rows, self.threads)
        steps = [Steps.of(self.layout, j, walker.columns[j]) for j in features]
        shape, cells = (
            _shape(steps),
            np.ravel_multi_index([s.position for s in steps], _shape(steps)),
        )
        # A whole grid costs one addition for a cell that no row has. A prediction costs far more,
        # and so does each leaf in a sweep.
        if math.prod(shape) <= max(20 * len(rows), self.linear_time * len(self.layout.values)):
            return self._mean(walker, steps, weights, tick)[cells]
        if not self.linear_time:
            return super().mean_at_rows(rows, features, weights, tick)
        corners = walker.corners(walker.leaf_shares(walker.flags(features), weights, tick), steps)
        sums = in_order(lambda own: at_cells(*own, shape, cells), corners, walker.workers)
        return self._finish(sum(sums) + self.layout.base)

    def mean_without(
        self, rows: Rows, feature: int, weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        walker, layout = Walker(self.layout, rows, self.threads), self.layout
        steps = Steps.of(layout, feature, walker.columns[feature])
        mass = np.bincount(steps.position, _normalized(weights, rows))
        if not self.linear_time:
            blocks = (
                (some, self._finish(s).swapaxes(1, 2) @ mass)
                for some, s in self._scores(walker, [steps], tick)
            )
            return gather(blocks, len(rows))
        # Each leaf counts by the share of rows whose own value lies in its region.
        regions, from_here = find_regions(layout, walker.whole, [steps]), mass[::-1].cumsum()[::-1]
        owner = np.repeat(np.arange(len(regions.starts) - 1), np.diff(regions.starts))
        shares = np.bincount(
            owner, regions.signs * from_here[regions.cells], len(regions.starts) - 1
        )
        values = layout.values * shares[regions.of_entry, None]
        sums = walker.row_sums(walker.flags([feature]), whole_grid(len(values)), (), tick, values)
        return self._finish(
            gather(((some, walker.scores(s, some)[:, 0]) for some, s in sums), len(rows))
        )

    def traversal(self, rows: Rows, axes: Sequence[Axis]) -> Floats:
        """`plot.gbm`'s estimate, which weights each branch by the training weight it took."""
        nodes, share = self.layout.nodes, self.layout.share
        if share is None or self.layout.then:
            problem = " is plot.gbm's method, and needs a gbm model."
            raise ModelError(Option("estimator", "traversal"), problem)
        walker = Walker(self.layout, rows, self.threads)
        free = np.append(walker.flags(axis.index for axis in axes), True)
        weight = np.where(free[nodes[:, SIDE] >> 2], 1.0, share)
        for depth in range(1, self.layout.max_depth + 1):
            above = np.flatnonzero(nodes[:, DEPTH] == depth - 1)
            here = np.flatnonzero(nodes[:, DEPTH] == depth)
            weight[here] *= weight[above[above.searchsorted(here) - 1]]
        steps = [walker.steps(axis) for axis in axes]
        return self._spread(walker, weight[nodes[:, NEXT] < 0], steps)[_cells(steps)]


def _better_apart(walker: Walker, n_curves: int) -> bool:
    """Where the branches are most of every tree, they save less than a walk of its own gains
    from blocks that are compact in the other features."""
    entries = Branches.of(walker.layout).walks.n_entries
    share = entries / len(walker.layout.values) / walker.layout.n_features
    return share * n_curves + 1 > 0.6 * n_curves and len(walker.rows) > 4 * BLOCK


def _shape(steps: Sequence[Steps]) -> list[int]:
    return [own.size for own in steps]


def _cells(steps: Sequence[Steps]) -> Ints:
    """For each cell of the grid that was asked for, its cell among the steps."""
    if not steps:
        return np.zeros(1, dtype=np.intp)
    return np.ravel_multi_index(np.ix_(*(own.position for own in steps)), _shape(steps)).ravel()


def _normalized(weights: Floats | None, rows: Rows) -> Floats:
    return np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()


def _weighted(weights: Floats, block: Floats) -> Floats:
    return np.asarray(np.einsum("r,rck->ck", weights, block))

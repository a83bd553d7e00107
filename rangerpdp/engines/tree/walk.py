"""The engine that walks the trees once for a whole grid, instead of once for each cell."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import islice, pairwise
from operator import iadd
from typing import TypeVar

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats, Ints, Selection
from rangerpdp.data.grids import Axis, ranked_quantiles, shape_of
from rangerpdp.data.rows import Rows
from rangerpdp.engines.base import Engine
from rangerpdp.engines.tree.compiling import BLOCK
from rangerpdp.engines.tree.layout import DEPTH, NEXT, SIDE, Layout
from rangerpdp.engines.tree.regions import Regions, find_regions, integrate, spread, whole_grid
from rangerpdp.engines.tree.rowsets import (
    Blocks,
    Scratch,
    Trees,
    add_leaves,
    neighbours,
    weigh_leaves,
)
from rangerpdp.errors import ModelError, Option
from rangerpdp.io.progress import Tick, part, silent
from rangerpdp.models.outputs import Output

T = TypeVar("T")
#: Some rows, and a range of trees.
Task = tuple[Selection, int, int]

#: Memory for one block of curves.
_BLOCK_BYTES = 32 * 2**20
#: Nodes that one task may visit, so that Ctrl-C and the progress bar get their turn.
_TASK_NODES = 40_000_000
_TASK_BLOCKS = 64
#: In trees of more nodes than this, it pays to bring similar rows together.
_DEEP = 500


def default_threads() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class TreeEngine(Engine):
    """Exact over every row; needs no R once it has the layout."""

    name = "trees"

    def __init__(self, layout: Layout, output: Output, threads: int | None) -> None:
        self.layout, self.output, self.threads = layout, output, threads

    @property
    def linear_time(self) -> bool:
        return self.output.linear and self.layout.then is None

    def blocks(
        self, rows: Rows, axes: Sequence[Axis], tick: Tick
    ) -> Iterator[tuple[Selection, slice, Floats]]:
        then = self.layout.then or np.asarray
        for some_rows, scores in self.score_blocks(rows, axes, tick):
            yield some_rows, slice(None), self.output.finish(then(scores))

    def sums(self, rows: Rows) -> Floats:
        """Rows by the trees' sums, to check against the model."""
        return _gather(
            ((some, s[:, 0]) for some, s in self.score_blocks(rows, (), silent)), len(rows)
        )

    def score_blocks(
        self, rows: Rows, axes: Sequence[Axis], tick: Tick
    ) -> Iterator[tuple[Selection, Floats]]:
        """Blocks of rows by cells by the trees' sums."""
        layout, shape = self.layout, shape_of(axes)
        regions, back = self._regions(axes)
        free = self._flags(axis.index for axis in axes)
        for some_rows, sums in self._row_sums(rows, free, layout.values, regions, shape, tick):
            if layout.averaged:
                sums /= layout.n_trees if rows.oob is None else rows.oob[some_rows].sum(axis=1)
            scores = sums[back].transpose(2, 0, 1)
            if self.output.kind == "quantile":
                ranked = np.sort(scores, axis=-1)  # far faster than np.quantile's own selection
                yield some_rows, ranked_quantiles(ranked, np.array(self.output.labels))
            else:
                yield some_rows, scores + layout.base

    def mean(
        self, rows: Rows, axes: Sequence[Axis], weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        if not self.linear_time:
            return super().mean(rows, axes, weights, tick)
        free = self._flags(axis.index for axis in axes)
        return self._spread(self._leaf_shares(rows, free, weights, tick), axes)

    def means(
        self, rows: Rows, grids: Sequence[Sequence[Axis]], weights: Floats | None, tick: Tick
    ) -> list[Floats]:
        short = self.linear_time and len(rows) <= _TASK_BLOCKS * BLOCK
        if len(grids) < 2 * self._workers or not short:
            return super().means(rows, grids, weights, tick)
        # A grid for each thread keeps all cores busy through the serial steps too.
        alone, found = TreeEngine(self.layout, self.output, 1), []
        for mean in _in_order(lambda axes: alone.mean(rows, axes, weights), grids, self._workers):
            found.append(mean)
            tick(1 / len(grids))
        return found

    def mean_at_rows(
        self, rows: Rows, features: Sequence[int], weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        if not self.linear_time:
            return super().mean_at_rows(rows, features, weights, tick)
        # The other features give each leaf its weight; then `features` alone pick the leaves.
        free = self._flags(features)
        shares = self._leaf_shares(rows, free, weights, part(tick, 0.1))
        values, regions = self.layout.values * shares[:, None], whole_grid(self.layout)
        blocks = self._row_sums(rows, ~free, values, regions, (), part(tick, 0.9))
        sums = _gather(((some, block[0].T) for some, block in blocks), len(rows))
        return self.output.finish(sums + self.layout.base)

    def traversal(self, axes: Sequence[Axis]) -> Floats:
        """`plot.gbm`'s estimate, which weights each branch by the training weight it took."""
        nodes, share = self.layout.nodes, self.layout.share
        if share is None or self.layout.then:
            problem = " is plot.gbm's method, and needs a gbm model."
            raise ModelError(Option("estimator", "traversal"), problem)
        free = np.append(self._flags(axis.index for axis in axes), True)
        weight = np.where(free[nodes[:, SIDE] >> 2], 1.0, share)
        for depth in range(1, self.layout.max_depth + 1):
            above = np.flatnonzero(nodes[:, DEPTH] == depth - 1)
            here = np.flatnonzero(nodes[:, DEPTH] == depth)
            weight[here] *= weight[above[above.searchsorted(here) - 1]]
        return self._spread(weight[nodes[:, NEXT] < 0], axes)

    def _flags(self, features: Iterable[int]) -> Flags:
        flags = np.zeros(self.layout.n_features, dtype=bool)
        flags[list(features)] = True
        return flags

    def _coded(self, j: int, column: Column, values: Floats) -> Floats:
        domain, codes = self.layout.domain, self.layout.codes.get(j)
        if domain and not domain.holds(j, values):
            raise ModelError(
                f"{column.name!r} has values for which the trees were not read. Use ",
                Option("engine", "substitute"),
                ".",
                column=column.name,
            )
        return values if codes is None else column.recode(values, codes)

    def _regions(self, axes: Sequence[Axis]) -> tuple[Regions, Ints | slice]:
        """The regions on the sorted grid, and the index that puts its cells back in order."""
        grids = [self._coded(axis.index, axis.column, axis.values) for axis in axes]
        back: Ints | slice = slice(None)
        if not all(np.all(grid[1:] > grid[:-1]) for grid in grids):
            ranks = [np.argsort(np.argsort(grid)) for grid in grids]
            back = np.ravel_multi_index(np.ix_(*ranks), shape_of(axes)).ravel()
            grids = [np.sort(grid) for grid in grids]
        return find_regions(self.layout, [axis.index for axis in axes], grids), back

    def _spread(self, leaf_weights: Floats, axes: Sequence[Axis]) -> Floats:
        layout, shape = self.layout, shape_of(axes)
        regions, back = self._regions(axes)
        sums = np.zeros((math.prod(shape), len(layout.base)))
        totals = np.zeros((len(layout.base), len(regions.starts) - 1))
        spread(leaf_weights, layout.values, layout.leaf_starts, layout.slot, regions, totals, sums)
        integrate(sums, shape)
        return self.output.finish(sums[back] + layout.base)

    def _leaf_shares(self, rows: Rows, free: Flags, weights: Floats | None, tick: Tick) -> Floats:
        """What each leaf's vector counts for in the mean."""
        layout, trees = self.layout, Trees.of(self.layout, free)
        divisor = len(rows) if weights is None else weights.sum()
        if rows.oob is not None:
            weights = (1 if weights is None else weights) / rows.oob.sum(axis=1)
        elif layout.averaged:
            divisor *= layout.n_trees

        def weigh(task: Task) -> Floats:
            some_rows, first, stop = task
            blocks = self._blocks(rows.take(some_rows))
            given = np.empty(0) if weights is None else np.array(weights[some_rows])
            totals = np.zeros(len(layout.values))
            weigh_leaves(trees, Scratch.of(layout), blocks, given, first, stop, totals)
            return totals

        most = min(max(_TASK_NODES // len(layout.nodes), 1), _TASK_BLOCKS) * BLOCK
        n_tasks = math.ceil(len(rows) / most / self._workers) * self._workers
        step = math.ceil(len(rows) / n_tasks / BLOCK) * BLOCK
        shares: Floats = reduce(
            iadd, (sums for _, sums in self._run(weigh, rows, free, step, tick))
        )
        shares /= divisor
        return shares

    def _row_sums(
        self,
        rows: Rows,
        free: Flags,
        values: Floats,
        regions: Regions,
        shape: Sequence[int],
        tick: Tick,
    ) -> Iterator[tuple[Selection, Floats]]:
        """Blocks of cells by scores by rows: the sum of the vectors of the leaves reached."""
        layout, trees = self.layout, Trees.of(self.layout, free)
        size = (math.prod(shape), len(layout.base))

        def add(task: Task) -> Floats:
            some_rows, first, stop = task
            taken = rows.take(some_rows)
            sums = np.zeros((*size, len(taken)))
            scratch, blocks = Scratch.of(layout), self._blocks(taken)
            add_leaves(trees, scratch, blocks, values, layout.slot, regions, first, stop, sums)
            integrate(sums, shape)
            return sums

        step = min(max(_BLOCK_BYTES // (8 * math.prod(size)), 1), BLOCK)
        yield from self._run(add, rows, free, step, tick)

    def _blocks(self, rows: Rows) -> Blocks:
        pairs = enumerate(zip(rows.schema, rows.columns, strict=True))
        return Blocks.of(
            [self._coded(j, column, values) for j, (column, values) in pairs], rows.oob
        )

    @property
    def _workers(self) -> int:
        return self.threads or default_threads()

    def _run(
        self, work: Callable[[Task], Floats], rows: Rows, free: Flags, step: int, tick: Tick
    ) -> Iterator[tuple[Selection, Floats]]:
        """Do `work` on `step` rows at a time. If that leaves cores idle, split the trees too."""
        layout, starts = self.layout, range(0, len(rows), step)
        chunks: list[Selection] = [slice(start, start + step) for start in starts]
        if len(rows) > BLOCK and len(layout.nodes) > _DEEP * layout.n_trees:
            order = neighbours(layout, rows.columns, free)
            chunks = [order[chunk] for chunk in chunks]
        pieces = min(math.ceil(self._workers / len(chunks)), 1 + len(layout.nodes) // 20_000)
        bounds = [layout.n_trees * k // pieces for k in range(pieces + 1)]
        tasks = [(chunk, first, stop) for chunk in chunks for first, stop in pairwise(bounds)]
        results = _in_order(work, tasks, self._workers)
        for chunk in chunks:
            total = reduce(iadd, islice(results, pieces))
            tick(1 / len(chunks))
            yield chunk, total


def _gather(blocks: Iterable[tuple[Selection, Floats]], n_rows: int) -> Floats:
    """Blocks of rows by scores, put back in the rows' order."""
    chosen, values = zip(*blocks, strict=True)
    whole = np.empty((n_rows, values[0].shape[1]))
    for some_rows, block in zip(chosen, values, strict=True):
        whole[some_rows] = block
    return whole


def _in_order(work: Callable[[T], Floats], tasks: Sequence[T], threads: int) -> Iterator[Floats]:
    """Map on a thread pool, with few enough tasks under way to bound memory and stop soon."""
    if threads == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Floats]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

"""Running the kernels over all the rows, in short tasks on a thread pool."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import islice, pairwise, product
from operator import iadd
from typing import TypeVar

import numpy as np

from rangerpdp.data.frames import Flags, Floats, Ints, Selection
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.engines.tree.branches import Walks
from rangerpdp.engines.tree.compiling import BLOCK
from rangerpdp.engines.tree.layout import Layout
from rangerpdp.engines.tree.regions import Regions, Steps, corner_values, find_regions, integrate
from rangerpdp.engines.tree.rowsets import Blocks, Scratch, Trees, index, neighbours
from rangerpdp.engines.tree.sums import Entering, add_leaves, weigh_leaves
from rangerpdp.errors import ModelError, Option
from rangerpdp.io.machine import cores
from rangerpdp.io.progress import Tick

T = TypeVar("T")
R = TypeVar("R")

#: Memory for one block of curves.
BLOCK_BYTES = 32 * 2**20
#: Nodes that one task may visit, so that Ctrl-C and the progress bar get their turn.
_TASK_NODES = 40_000_000
_TASK_BLOCKS = 64
#: So many nodes, with their leaves, fit in a processor's last cache.
_CACHED_NODES = 1_000_000
#: Less work than this many nodes is not worth a thread.
_THREAD_NODES = 20_000
#: In trees of more nodes than this, it pays to bring similar rows together.
_DEEP = 500


class Walker:
    """Some rows, in the codes of one layout."""

    def __init__(self, layout: Layout, rows: Rows, threads: int | None) -> None:
        self.layout, self.rows, self.workers = layout, rows, threads or cores()
        self.trees, self.whole = Trees.of(layout), Walks.whole_trees(layout)
        self.columns = [self.coded(j, values) for j, values in enumerate(rows.columns)]

    def coded(self, j: int, values: Floats) -> Floats:
        """Values of a feature as the numbers that the trees split."""
        column, domain, codes = self.rows.schema[j], self.layout.domain, self.layout.codes.get(j)
        if domain and not domain.holds(j, values):
            raise ModelError(
                f"{column.name!r} has values for which the trees were not read. Use ",
                Option("engine", "substitute"),
                ".",
                column=column.name,
            )
        return values if codes is None else column.recode(values, codes)

    def steps(self, axis: Axis) -> Steps:
        return Steps.of(self.layout, axis.index, self.coded(axis.index, axis.values))

    def flags(self, features: Iterable[int]) -> Flags:
        flags = np.zeros(self.layout.n_features, dtype=bool)
        flags[list(features)] = True
        return flags

    def blocks(self, some_rows: Selection, trees: slice = slice(None)) -> Blocks:
        oob = None if self.rows.oob is None else self.rows.oob[some_rows, trees]
        return Blocks.of([column[some_rows] for column in self.columns], oob)

    def chunks(self, free: Flags, step: int) -> list[Selection]:
        """The rows, `step` at a time."""
        layout, n_rows = self.layout, len(self.rows)
        chunks: list[Selection] = [slice(start, start + step) for start in range(0, n_rows, step)]
        if n_rows > BLOCK and len(layout.nodes) > _DEEP * layout.n_trees:
            order = neighbours(layout, self.columns, free)
            return [order[chunk] for chunk in chunks]
        return chunks

    def rows_per_task(self, walks: float = 1) -> int:
        """Whole blocks, if each takes so many `walks` of all the trees."""
        return min(max(int(_TASK_NODES / walks / len(self.layout.nodes)), 1), _TASK_BLOCKS) * BLOCK

    def pieces(self, wanted: int) -> list[slice]:
        """The trees in up to `wanted` ranges."""
        count = min(wanted, self.layout.n_trees, 1 + len(self.layout.nodes) // _THREAD_NODES)
        bounds = [self.layout.n_trees * k // count for k in range(count + 1)]
        return [slice(*ends) for ends in pairwise(bounds)]

    def some_trees(self, piece: slice) -> tuple[Walks, Flags]:
        """Their walks, and a flag for each that says it is entered."""
        walks = Walks(*(part[piece] for part in self.whole))
        return walks, np.ones(len(walks.first), dtype=bool)

    def row_weights(self, weights: Floats | None) -> tuple[Floats, float]:
        """Each row's weight in a tree (none for 1 each), and what turns their sum into a mean."""
        divisor = len(self.rows) if weights is None else weights.sum()
        if self.rows.oob is not None:
            weights = (1 if weights is None else weights) / self.rows.oob.sum(axis=1)
        elif self.layout.averaged:
            divisor *= self.layout.n_trees
        return np.empty(0) if weights is None else np.asarray(weights, dtype=np.float64), divisor

    def leaf_shares(self, free: Flags, weights: Floats | None, tick: Tick) -> Floats:
        """What each leaf's vector counts for in the mean."""
        given, divisor = self.row_weights(weights)

        def weigh(task: tuple[Selection, slice]) -> Floats:
            some_rows, piece = task
            (walks, every), own = self.some_trees(piece), given[some_rows] if len(given) else given
            blocks, scratch = self.blocks(some_rows, piece), Scratch.of(self.layout)
            totals = np.zeros(walks.n_entries)
            weigh_leaves(
                self.trees, scratch, blocks, free, walks.alone(), every, np.array(own), totals
            )
            return totals

        # A large forest goes a piece at a time, which stays in the cache from block to block.
        n_rows, n_pieces = len(self.rows), max(len(self.layout.nodes) // _CACHED_NODES, 1)
        n_chunks = math.ceil(n_rows / self.rows_per_task(1 / n_pieces))
        if n_pieces == 1:
            n_chunks = self._for_all_workers(n_chunks)
        chunks = self.chunks(free, math.ceil(n_rows / n_chunks / BLOCK) * BLOCK)
        pieces = self.pieces(math.ceil(self._for_all_workers(n_pieces * len(chunks)) / len(chunks)))
        tasks, shares = list(product(chunks, pieces)), np.zeros(len(self.layout.values))
        for (_, piece), totals in zip(tasks, in_order(weigh, tasks, self.workers), strict=True):
            shares[self.layout.leaf_starts[piece.start] :][: len(totals)] += totals
            tick(1 / len(tasks))
        shares /= divisor
        return shares

    def _for_all_workers(self, n_tasks: int) -> int:
        return math.ceil(n_tasks / self.workers) * self.workers

    def corners(self, leaf_weights: Floats, axes: Sequence[Steps]) -> list[tuple[Ints, Floats]]:
        """For each piece of the trees, the cells at which its leaves add something, and what."""

        def of_piece(piece: slice) -> tuple[Ints, Floats]:
            walks = self.some_trees(piece)[0]
            regions = find_regions(self.layout, walks, axes)
            own = leaf_weights[walks.entry[0] :]
            return regions.cells, corner_values(self.layout, walks.alone(), regions, own)

        pieces = self.pieces(min(self.workers, 1 + 4 * len(self.layout.nodes) // _CACHED_NODES))
        return list(in_order(of_piece, pieces, self.workers))

    def row_sums(
        self,
        free: Flags,
        regions: Regions,
        shape: Sequence[int],
        tick: Tick,
        values: Floats | None = None,
    ) -> Iterator[tuple[Selection, Floats]]:
        """Blocks of cells by scores by rows: the sum of the leaves' vectors, or of `values`."""
        trees = self.trees if values is None else self.trees._replace(values=values)
        size = (math.prod(shape), len(self.layout.base))

        def add(some_rows: Selection, piece: slice) -> Floats:
            blocks, scratch = self.blocks(some_rows, piece), Scratch.of(self.layout)
            sums, (walks, every) = (
                np.zeros((*size, len(self.columns[0][some_rows]))),
                self.some_trees(piece),
            )
            index(trees, scratch, blocks.x[0], free)
            add_leaves(trees, scratch, walks, Entering(blocks.entering[0], every), regions, sums)
            integrate(sums, shape)
            return sums

        yield from self._run(
            add, free, min(max(BLOCK_BYTES // (8 * math.prod(size)), 1), BLOCK), tick
        )

    def scores(self, sums: Floats, some_rows: Selection) -> Floats:
        """Cells by sums by rows, as rows by cells by the ensemble's own scores."""
        layout, oob = self.layout, self.rows.oob
        if layout.averaged:
            sums /= layout.n_trees if oob is None else oob[some_rows].sum(axis=1)
        sums += layout.base[:, None]
        return sums.transpose(2, 0, 1)

    def _run(
        self, work: Callable[[Selection, slice], Floats], free: Flags, step: int, tick: Tick
    ) -> Iterator[tuple[Selection, Floats]]:
        """Do `work` on `step` rows at a time. If that leaves cores idle, split the trees too."""
        chunks = self.chunks(free, step)
        pieces = self.pieces(math.ceil(self.workers / len(chunks)))
        tasks = [(chunk, piece) for chunk in chunks for piece in pieces]
        results = in_order(lambda task: work(*task), tasks, self.workers)
        for chunk in chunks:
            total = reduce(iadd, islice(results, len(pieces)))
            tick(1 / len(chunks))
            yield chunk, total


def gather(blocks: Iterable[tuple[Selection, Floats]], n_rows: int) -> Floats:
    """Blocks of rows by anything, put back in the rows' order."""
    whole = None
    for some_rows, block in blocks:
        whole = np.empty((n_rows, *block.shape[1:])) if whole is None else whole
        whole[some_rows] = block
    assert whole is not None
    return whole


def in_order(work: Callable[[T], R], tasks: Sequence[T], threads: int) -> Iterator[R]:
    """Map on a thread pool, with few enough tasks under way to bound memory and stop soon."""
    if threads == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[R]] = deque()
    try:
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

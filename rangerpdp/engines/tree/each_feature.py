"""Changing each of many features in turn, for one ordinary walk and each feature's branches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from rangerpdp.data.frames import Floats, Selection
from rangerpdp.engines.tree.branches import Branches, Walks
from rangerpdp.engines.tree.compiling import BLOCK
from rangerpdp.engines.tree.regions import (
    Regions,
    Steps,
    corner_values,
    find_regions,
    integrate,
    on_grid,
    whole_grid,
)
from rangerpdp.engines.tree.rowsets import (
    Scratch,
    aligned_sets,
    enter_branches,
    index,
    index_feature,
    set_free,
)
from rangerpdp.engines.tree.sums import Entering, add_leaves, weigh_branches
from rangerpdp.engines.tree.walker import Walker, in_order
from rangerpdp.io.progress import Tick

R = TypeVar("R")


def _entering(branches: Branches) -> Entering:
    count = len(branches.walks.first)
    return Entering(aligned_sets(count), np.zeros(count, dtype=bool))


def mean_sums(
    walker: Walker, axes: Sequence[Steps], weights: Floats | None, tick: Tick
) -> list[Floats]:
    """For each axis, positions by scores: the mean over the rows of the trees' scores."""
    layout, branches, none = walker.layout, Branches.of(walker.layout), walker.flags(())
    given, divisor = walker.row_weights(weights)
    features = np.unique([steps.feature for steps in axes])
    totals, branch_totals = np.zeros(len(layout.values)), np.zeros(branches.walks.n_entries)
    # Each thread has trees of its own, and so entries of its own in the totals.
    workers = [
        (piece, Scratch.of(layout), _entering(branches)) for piece in walker.pieces(walker.workers)
    ]
    chunks = walker.chunks(none, walker.rows_per_task(0.25 * len(branch_totals) / len(totals) + 1))
    for chunk in chunks:

        def weigh(worker: tuple[slice, Scratch, Entering], chunk: Selection = chunk) -> None:
            piece, scratch, entering = worker
            own = np.array(given[chunk] if len(given) else given)
            weigh_branches(
                *(
                    walker.trees,
                    scratch,
                    walker.blocks(chunk, piece),
                    none,
                    *walker.some_trees(piece),
                    own,
                    totals,
                ),
                *(
                    branches.walks,
                    branches.offsets,
                    branches.below,
                    features,
                    entering,
                    branch_totals,
                ),
            )

        list(in_order(weigh, workers, walker.workers))
        tick(1 / len(chunks))
    everywhere = whole_grid(len(totals))
    unchanged = corner_values(layout, walker.whole, everywhere, totals)

    def curve(steps: Steps) -> Floats:
        walks, first = branches.of_feature(steps.feature), branches.offsets[steps.feature]
        regions = find_regions(layout, walks, [steps])
        own = branch_totals[branches.walks.entry[first] :] if len(walks.first) else totals
        changed = on_grid(regions.cells, corner_values(layout, walks, regions, own), [steps.size])
        replaced = corner_values(layout, walks._replace(entry=walks.first_leaf), everywhere, totals)
        return np.asarray((unchanged - replaced + changed) / divisor + layout.base)

    return list(in_order(curve, axes, walker.workers))


class BlockOfRows:
    """One block after its ordinary walk. Its methods return cells by sums by rows."""

    def __init__(self, walker: Walker, some_rows: Selection, one_cell: Regions) -> None:
        self._walker, self._branches, self._one_cell = walker, Branches.of(walker.layout), one_cell
        self._scratch, self._entering = Scratch.of(walker.layout), _entering(self._branches)
        blocks, (whole, every) = walker.blocks(some_rows), walker.some_trees(slice(None))
        self._x, self._n_rows = blocks.x[0], len(walker.columns[0][some_rows])
        index(walker.trees, self._scratch, self._x, walker.flags(()))
        enter_branches(
            walker.trees,
            self._scratch,
            whole,
            blocks.entering[0],
            self._branches.below,
            *self._entering,
        )
        self._sums = self._add(whole, Entering(blocks.entering[0], every), one_cell, self._zeros(1))

    def _zeros(self, cells: int) -> Floats:
        return np.zeros((cells, len(self._walker.layout.base), self._n_rows))

    def _add(self, walks: Walks, entering: Entering, regions: Regions, sums: Floats) -> Floats:
        add_leaves(self._walker.trees, self._scratch, walks, entering, regions, sums)
        return sums

    def _own(self, j: int, walks: Walks) -> tuple[Entering, Floats]:
        """The rows that enter a feature's branches, and the sums from outside those."""
        own = slice(self._branches.offsets[j], self._branches.offsets[j + 1])
        entering = Entering(self._entering.sets[own], self._entering.filled[own])
        return entering, self._sums - self._add(walks, entering, self._one_cell, self._zeros(1))

    def along(self, steps: Steps, walks: Walks, regions: Regions) -> Floats:
        """With one feature at each of its positions."""
        j, sums = steps.feature, self._zeros(steps.size)
        entering, sums[:1] = self._own(j, walks)
        set_free(self._walker.trees, self._scratch, j)
        integrate(self._add(walks, entering, regions, sums), [steps.size])
        index_feature(self._walker.trees, self._scratch, j, self._x[j])
        return sums

    def replaced(self, j: int, walks: Walks, columns: Floats) -> Floats:
        """With one feature replaced by each of `columns` in turn."""
        entering, outside = self._own(j, walks)
        sums, padded = np.repeat(outside, len(columns), axis=0), np.zeros(BLOCK)
        for k, values in enumerate(columns):
            padded[: len(values)] = values
            index_feature(self._walker.trees, self._scratch, j, padded)
            self._add(walks, entering, self._one_cell, sums[k : k + 1])
        index_feature(self._walker.trees, self._scratch, j, self._x[j])
        return sums


def by_block(
    walker: Walker, count: int, work: Callable[[BlockOfRows, Selection, int], R], tick: Tick
) -> Iterator[tuple[Selection, int, R]]:
    """Do `work` on every block, for each number below `count`."""
    one_cell = whole_grid(len(walker.layout.values))
    Branches.of(walker.layout)  # before the threads each find them
    chunks = walker.chunks(walker.flags(()), BLOCK)
    shares = min(math.ceil(walker.workers / len(chunks)), count)
    tasks = [(chunk, range(k, count, shares)) for chunk in chunks for k in range(shares)]

    def run(task: tuple[Selection, range]) -> list[tuple[Selection, int, R]]:
        block = BlockOfRows(walker, task[0], one_cell)
        return [(task[0], k, work(block, task[0], k)) for k in task[1]]

    for results in in_order(run, tasks, walker.workers):
        tick(1 / len(tasks))
        yield from results

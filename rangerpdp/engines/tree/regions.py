"""The grid's side of the walk: which cells reach each leaf.

A split on a plotted feature divides the grid positions, so each leaf owns a region of the grid:
on every axis some runs of positions (one run, unless a split has several cuts). Adding a value
to a region takes a few signed entries in a difference array, its *corners*.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.engines.tree.branches import Walks
from rangerpdp.engines.tree.compiling import kernel
from rangerpdp.engines.tree.layout import DEPTH, MISSING, NEXT, RIGHT, SIDE, TEST, Layout
from rangerpdp.trees.ensemble import Int32s

AXES = 3


class Steps(NamedTuple):
    """Values of one feature, with those that no split tells apart taken as one position."""

    feature: int
    #: One known value for each position, ascending. A missing value has one more position.
    known: Floats
    size: int
    #: The position of each of the values.
    position: Ints

    @classmethod
    def of(cls, layout: Layout, feature: int, values: Floats) -> Steps:
        """`values` are in the model's own codes."""
        thresholds = layout.thresholds_of(feature)
        step = np.where(np.isnan(values), len(thresholds) + 1, thresholds.searchsorted(values))
        _, first, position = np.unique(step, return_index=True, return_inverse=True)
        known = values[first]
        return cls(feature, known[~np.isnan(known)], len(first), position)


class Regions(NamedTuple):
    """Region r adds `signs[c]` at `cells[c]`, for c from `starts[r]` up to `starts[r + 1]`."""

    #: The region of each entry of the walks.
    of_entry: Int32s
    starts: Ints
    cells: Ints
    signs: Floats


def whole_grid(n_entries: int) -> Regions:
    """The regions when nothing is plotted: one cell, which every leaf owns."""
    of_entry = np.zeros(n_entries, dtype=np.int32)
    return Regions(of_entry, np.arange(2), np.zeros(1, dtype=np.intp), np.ones(1))


class _Grid(NamedTuple):
    #: For each feature its axis, or -1; for each axis its positions, and its known ones.
    axis_of: Ints
    shape: Ints
    known: Ints
    #: For each test, how many of its feature's positions pass it.
    passing: Ints
    list_starts: Ints
    listed: Ints


def find_regions(layout: Layout, walks: Walks, axes: Sequence[Steps]) -> Regions:
    """The regions of the leaves of `walks`."""
    if not axes:
        return whole_grid(walks.n_entries)
    grid = _Grid(
        np.full(layout.n_features + 1, -1, dtype=np.intp),
        np.ones(AXES, dtype=np.intp),
        np.ones(AXES, dtype=np.intp),
        np.empty(len(layout.thresholds) + 1, dtype=np.intp),
        layout.list_starts,
        layout.listed,
    )
    grid.passing[-1], most_edges, capacity = 0, 2, 1
    for axis, steps in enumerate(axes):
        j, tests = steps.feature, slice(*layout.offsets[steps.feature : steps.feature + 2])
        grid.axis_of[j], grid.shape[axis], grid.known[axis] = axis, steps.size, len(steps.known)
        grid.passing[tests] = steps.known.searchsorted(layout.thresholds[tests], "right")
        # Each cut of a list can add a run at every depth, and the missing position one more.
        runs = 1 + (steps.size > len(steps.known))
        runs += int(layout.longest_list[j] // 2) * layout.max_depth
        most_edges = max(most_edges, min(steps.size + 1, 2 * runs))
        capacity += int(layout.n_children[j])
    spans = np.empty((capacity, AXES, 2), dtype=np.int32)
    edges = np.empty(2 * AXES + capacity * most_edges, dtype=np.int32)
    of_entry = np.empty(walks.n_entries + 1, dtype=np.int32)
    path = np.zeros(layout.max_depth + 2, dtype=np.intp)
    count = _divide(layout.nodes, walks, grid, path, spans, edges, of_entry)
    starts = np.empty(count + 1, dtype=np.intp)
    most = _most_corners(spans[:count], len(axes))
    cells, signs = np.empty(most, dtype=np.intp), np.empty(most)
    _corners(spans[:count], edges, grid.shape, starts, cells, signs)
    return Regions(of_entry[:-1], starts, cells[: starts[-1]], signs[: starts[-1]])


def _most_corners(spans: Int32s, n_axes: int) -> int:
    counts = (spans[:, 0, 1] - spans[:, 0, 0]).astype(np.intp)
    for axis in range(1, n_axes):
        counts = counts * (spans[:, axis, 1] - spans[:, axis, 0])
    return int(counts.sum())


@kernel
def _append_run(edges: Int32s, first: int, used: int, low: int, high: int) -> int:
    """Add the positions from `low` up to `high` after the runs in `edges[first:used]`."""
    if low >= high:
        return used
    if used == first or edges[used - 1] < low:
        edges[used] = low
        used += 2
    edges[used - 1] = high
    return used


@kernel
def _divide(
    nodes: Int32s,
    walks: Walks,
    grid: _Grid,
    path: Ints,
    spans: Int32s,
    edges: Int32s,
    of_entry: Int32s,
) -> int:
    """Start a region at every node below a split on a plotted feature; return how many.

    On each axis, region r covers `edges[e]` up to `edges[e + 1]` for every second e in
    `range(*spans[r, axis])`. `path[d + 1]` is the region of the current node's ancestor at depth d.
    """
    for axis in range(AXES):
        edges[2 * axis], edges[2 * axis + 1] = 0, grid.shape[axis]
        spans[0, axis, 0], spans[0, axis, 1] = 2 * axis, 2 * axis + 2
    count, used, entry = 1, 2 * AXES, 0
    for walk in range(len(walks.first)):
        path[nodes[walks.first[walk], DEPTH]] = 0
        for node in range(np.uint64(walks.first[walk]), np.uint64(walks.stop[walk])):
            test, side, depth = nodes[node, TEST], nodes[node, SIDE], np.uint64(nodes[node, DEPTH])
            region, axis = path[depth], grid.axis_of[np.uint64(side >> 2)]
            if axis >= 0:
                right, first, known = side & RIGHT != 0, used, grid.known[axis]
                for e in range(spans[region, axis, 0], spans[region, axis, 1], 2):
                    low, high = edges[e], min(edges[e + 1], known)
                    if test >= 0:
                        low = max(low, grid.passing[test]) if right else low
                        high = high if right else min(high, grid.passing[test])
                        used = _append_run(edges, first, used, low, high)
                    else:  # each cut ends a stretch of positions; the last stretch goes right
                        start, last = 0, grid.list_starts[~test + 1]
                        for k in range(grid.list_starts[~test], last + 1):
                            stop = grid.passing[grid.listed[k]] if k < last else high
                            if ((last - k) % 2 == 0) == right:
                                used = _append_run(
                                    edges, first, used, max(start, low), min(stop, high)
                                )
                            start = stop
                    if edges[e + 1] > known and side & MISSING:
                        used = _append_run(edges, first, used, known, known + 1)
                for other in range(AXES):
                    spans[count, other, 0] = spans[region, other, 0]
                    spans[count, other, 1] = spans[region, other, 1]
                spans[count, axis, 0], spans[count, axis, 1] = first, used
                region = count
                count += 1
            path[depth + np.uint64(1)] = region
            # Written at every node and kept at a leaf, which spares a branch hard to guess.
            of_entry[np.uint64(entry)] = region
            entry += nodes[node, NEXT] < 0
    return count


@kernel
def _corners(
    spans: Int32s, edges: Int32s, shape: Ints, starts: Ints, cells: Ints, signs: Floats
) -> None:
    """Every combination of one edge from each axis. Edges at an axis's end affect no cell."""
    used = 0
    for region in range(len(spans)):
        starts[region] = used
        for a in range(spans[region, 0, 0], spans[region, 0, 1]):
            for b in range(spans[region, 1, 0], spans[region, 1, 1]):
                if edges[a] == shape[0] or edges[b] == shape[1]:
                    break
                for c in range(spans[region, 2, 0], spans[region, 2, 1]):
                    if edges[c] < shape[2]:
                        cells[used] = (edges[a] * shape[1] + edges[b]) * shape[2] + edges[c]
                        signs[used] = 1 - 2 * ((a + b + c) & 1)  # runs end at odd positions
                        used += 1
    starts[len(spans)] = used


def corner_values(layout: Layout, walks: Walks, regions: Regions, weights: Floats) -> Floats:
    """Corners by scores: what the leaves add there, with one of `weights` for each entry."""
    totals = np.zeros((len(regions.starts) - 1, len(layout.base)))
    _total_by_region(weights, layout.values, layout.places, walks, regions.of_entry, totals)
    return np.repeat(totals, np.diff(regions.starts), axis=0) * regions.signs[:, None]


@kernel
def _total_by_region(
    weights: Floats, values: Floats, places: Int32s, walks: Walks, of_entry: Int32s, totals: Floats
) -> None:
    sparse = len(places) > 0
    for walk in range(len(walks.first)):
        for k in range(values.shape[1]):
            for i in range(walks.n_leaves[walk]):
                entry, leaf = (
                    np.uint64(walks.entry[walk] + i),
                    np.uint64(walks.first_leaf[walk] + i),
                )
                score = np.uint64(places[leaf, k] if sparse else walks.slot[walk] + k)
                totals[np.uint64(of_entry[entry]), score] += weights[entry] * values[leaf, k]


def on_grid(cells: Ints, values: Floats, shape: Sequence[int]) -> Floats:
    """Cells by scores: in every cell, the sum of the corners at or before it."""
    sums = np.zeros((int(np.prod(shape)), values.shape[1]))
    _scatter(cells, values, sums)
    integrate(sums, shape)
    return sums


@kernel
def _scatter(cells: Ints, values: Floats, sums: Floats) -> None:
    for c in range(len(cells)):
        for k in range(values.shape[1]):
            sums[np.uint64(cells[c]), k] += values[c, k]


def at_cells(cells: Ints, values: Floats, shape: Sequence[int], wanted: Ints) -> Floats:
    """`on_grid` at some cells only, for two axes whose whole grid would be too large."""
    # One sweep along the first axis, with a Fenwick tree of partial sums along the second.
    small = np.min_scalar_type(shape[0])  # so that numpy sorts by radix
    orders = [
        np.argsort((each // shape[1]).astype(small), kind="stable") for each in (cells, wanted)
    ]
    sums = np.zeros((len(wanted), values.shape[1]))
    _sweep(
        cells, values, orders[0], wanted, orders[1], np.zeros((shape[1] + 1, values.shape[1])), sums
    )
    return sums


@kernel
def _sweep(
    cells: Ints,
    values: Floats,
    order: Ints,
    wanted: Ints,
    turns: Ints,
    partial: Floats,
    sums: Floats,
) -> None:
    width, done = len(partial) - 1, 0
    for row in turns:
        end = (wanted[row] // width + 1) * width
        while done < len(order) and cells[order[done]] < end:
            at = cells[order[done]] % width + 1
            while at <= width:
                for k in range(values.shape[1]):
                    partial[at, k] += values[order[done], k]
                at += at & -at
            done += 1
        at = wanted[row] % width + 1
        while at > 0:
            for k in range(values.shape[1]):
                sums[row, k] += partial[at, k]
            at -= at & -at


def integrate(differences: Floats, shape: Sequence[int]) -> None:
    """Turn a difference array, whose first axis is the cells, into its sums, in place."""
    before = 1
    for size in shape:
        _accumulate(differences.reshape(before, size, -1))
        before *= size


@kernel
def _accumulate(values: Floats) -> None:
    for i in range(values.shape[0]):
        for j in range(1, values.shape[1]):
            for k in range(values.shape[2]):
                values[i, j, k] += values[i, j - 1, k]

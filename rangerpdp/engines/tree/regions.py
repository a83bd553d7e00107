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
from rangerpdp.engines.tree.compiling import kernel
from rangerpdp.engines.tree.layout import DEPTH, NEXT, RIGHT, SIDE, TEST, Layout
from rangerpdp.trees.ensemble import Int32s

AXES = 3


class Regions(NamedTuple):
    """Region r adds `signs[c]` at `cells[c]`, for c from `starts[r]` up to `starts[r + 1]`."""

    of_leaf: Int32s
    starts: Ints
    cells: Ints
    signs: Floats


def whole_grid(layout: Layout) -> Regions:
    """The regions when nothing is plotted: one cell, which every leaf owns."""
    of_leaf = np.zeros(len(layout.values), dtype=np.int32)
    return Regions(of_leaf, np.arange(2), np.zeros(1, dtype=np.intp), np.ones(1))


def find_regions(layout: Layout, features: Sequence[int], grids: Sequence[Floats]) -> Regions:
    """The regions on ascending `grids`, which are in the model's own codes."""
    if not features:
        return whole_grid(layout)
    axis_of = np.full(layout.n_features + 1, -1, dtype=np.intp)
    shape = np.ones(AXES, dtype=np.intp)
    # How many of its feature's grid positions pass each test.
    passing = np.zeros(len(layout.thresholds) + 1, dtype=np.intp)
    most_edges = 2
    for axis, (j, grid) in enumerate(zip(features, grids, strict=True)):
        axis_of[j], shape[axis] = axis, len(grid)
        tests = slice(layout.offsets[j], layout.offsets[j + 1])
        passing[tests] = grid.searchsorted(layout.thresholds[tests], "right")
        if (cuts := int(layout.longest_list[j])) > 1:  # each can add a run at every depth
            most_edges = max(most_edges, min(len(grid) + 1, 2 + (cuts + 1) * layout.max_depth))
    capacity = 1 + int(layout.n_children[list(features)].sum())
    spans = np.empty((capacity, AXES, 2), dtype=np.int32)
    edges = np.empty(2 * AXES + capacity * most_edges + 2, dtype=np.int32)
    of_leaf = np.empty(len(layout.values), dtype=np.int32)
    path = np.zeros(layout.max_depth + 2, dtype=np.intp)
    lists = layout.list_starts, layout.listed
    count = _divide(layout.nodes, axis_of, shape, passing, *lists, path, spans, edges, of_leaf)
    starts = np.empty(count + 1, dtype=np.intp)
    most = _most_corners(spans[:count], len(features))
    cells, signs = np.empty(most, dtype=np.intp), np.empty(most)
    _corners(spans[:count], edges, shape, starts, cells, signs)
    return Regions(of_leaf, starts, cells, signs)


def _most_corners(spans: Int32s, n_axes: int) -> int:
    counts = (spans[:, 0, 1] - spans[:, 0, 0]).astype(np.intp)
    for axis in range(1, n_axes):
        counts = counts * (spans[:, axis, 1] - spans[:, axis, 0])
    return int(counts.sum())


@kernel
def _divide(
    nodes: Int32s,
    axis_of: Ints,
    shape: Ints,
    passing: Ints,
    list_starts: Ints,
    listed: Ints,
    path: Ints,
    spans: Int32s,
    edges: Int32s,
    of_leaf: Int32s,
) -> int:
    """Start a region at every node below a split on a plotted feature; return how many.

    On each axis, region r covers `edges[e]` up to `edges[e + 1]` for every second e in
    `range(*spans[r, axis])`. `path[d + 1]` is the region of the current node's ancestor at depth d.
    """
    for axis in range(AXES):
        edges[2 * axis], edges[2 * axis + 1] = 0, shape[axis]
        spans[0, axis, 0], spans[0, axis, 1] = 2 * axis, 2 * axis + 2
    count, used = 1, 2 * AXES
    leaf = 0
    for node in range(len(nodes)):
        test, side, depth = nodes[node, TEST], nodes[node, SIDE], nodes[node, DEPTH]
        region, axis = path[depth], axis_of[side >> 2]
        if axis >= 0:
            right, first = side & RIGHT != 0, used
            for e in range(spans[region, axis, 0], spans[region, axis, 1], 2):
                low, high = edges[e], edges[e + 1]
                if test >= 0:
                    low = max(low, passing[test]) if right else low
                    high = high if right else min(high, passing[test])
                    edges[used], edges[used + 1] = low, high
                    used += 2 if low < high else 0
                    continue
                # Each cut ends a stretch of positions; the last stretch goes right.
                start, last = 0, list_starts[~test + 1]
                for k in range(list_starts[~test], last + 1):
                    stop = passing[listed[k]] if k < last else high
                    if ((last - k) % 2 == 0) == right and max(start, low) < min(stop, high):
                        if used == first or edges[used - 1] < max(start, low):
                            edges[used] = max(start, low)
                            used += 2
                        edges[used - 1] = min(stop, high)
                    start = stop
            for other in range(AXES):
                spans[count, other, 0] = spans[region, other, 0]
                spans[count, other, 1] = spans[region, other, 1]
            spans[count, axis, 0], spans[count, axis, 1] = first, used
            region = count
            count += 1
        path[depth + 1] = region
        # Written at every node and kept at a leaf, which spares a branch that cannot be guessed.
        of_leaf[leaf] = region
        leaf += nodes[node, NEXT] < 0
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


@kernel
def spread(
    leaf_weights: Floats,
    values: Floats,
    leaf_starts: Ints,
    slot: Ints,
    regions: Regions,
    totals: Floats,
    differences: Floats,
) -> None:
    """Add each leaf's weighted vector over its region, in `differences` (cells by scores).

    `totals` (scores by regions) starts at zero.
    """
    for tree in range(len(slot)):
        for k in range(values.shape[1]):
            score = slot[tree] + k
            for leaf in range(leaf_starts[tree], leaf_starts[tree + 1]):
                totals[score, regions.of_leaf[leaf]] += leaf_weights[leaf] * values[leaf, k]
    for score in range(totals.shape[0]):
        for region in range(totals.shape[1]):
            for c in range(regions.starts[region], regions.starts[region + 1]):
                differences[regions.cells[c], score] += regions.signs[c] * totals[score, region]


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

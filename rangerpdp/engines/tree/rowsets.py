"""The rows' side of the walk: which rows reach each leaf.

Rows go down a tree `BLOCK` at a time, as bit sets. For each block, `_index` lists the set that
passes every test in the ensemble, so a node costs one AND whatever the number of rows in it. At
a split on a *free* feature, one that is being overwritten, all rows go both ways.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.engines.tree.compiling import (
    BLOCK,
    WORDS,
    copy_set,
    count_bits,
    kernel,
    lowest_bit,
    narrow,
)
from rangerpdp.engines.tree.layout import DEPTH, MISSING, NEXT, RIGHT, SIDE, TEST, Layout
from rangerpdp.engines.tree.regions import Regions
from rangerpdp.trees.ensemble import Int32s

Sets = NDArray[np.int64]

#: Sets for each feature: the empty one, one for each row at most, and a spare.
_SETS = BLOCK + 2
#: Smaller empty subtrees are walked all the same: that is cheaper than a wrong guess.
_SKIP = 20


class Blocks(NamedTuple):
    """Rows in blocks of `BLOCK`, the last one padded."""

    #: Blocks by features by rows, in the model's codes.
    x: Floats
    #: The same shape: the rows in ascending order of the feature, missing values last.
    ascending: Ints
    #: Blocks by trees: the rows that go down the tree. One tree may stand for all.
    entering: Sets

    @classmethod
    def of(cls, columns: list[Floats], oob: Flags | None) -> Blocks:
        """`oob` (rows by trees) limits the trees that each row enters."""
        n_rows, n_blocks = len(columns[0]), -(-len(columns[0]) // BLOCK)
        x = np.zeros((len(columns), n_blocks * BLOCK))
        x[:, :n_rows] = columns
        x = np.array(x.reshape(-1, n_blocks, BLOCK).swapaxes(0, 1), order="C")
        enters = np.zeros((1 if oob is None else oob.shape[1], n_blocks * BLOCK), dtype=bool)
        enters[:, :n_rows] = True if oob is None else oob.T
        words = np.packbits(enters, axis=1, bitorder="little").view("<i8")
        entering = np.array(words.reshape(-1, n_blocks, WORDS).swapaxes(0, 1), order="C")
        return cls(x, x.argsort(axis=-1), entering)


class Trees(NamedTuple):
    """The part of a layout that the kernels read."""

    nodes: Int32s
    starts: Ints
    thresholds: Floats
    offsets: Ints
    list_starts: Ints
    listed: Ints
    free: Flags

    @classmethod
    def of(cls, layout: Layout, free: Flags) -> Trees:
        """`free` has one flag for each feature."""
        return cls(
            layout.nodes,
            layout.starts,
            layout.thresholds,
            layout.offsets,
            layout.list_starts,
            layout.listed,
            np.append(free, True),
        )


class Scratch(NamedTuple):
    """One thread's working memory."""

    #: For each feature the distinct sets of rows that pass a test, and each test's among those.
    passing: Sets
    which: NDArray[np.uint16]
    #: By SIDE: what turns the rows that pass a test into the rows that the node takes.
    toggles: Sets
    #: The rows at each depth of the current path, after the rows that enter the tree.
    stack: Sets
    #: The leaves of the current tree that some row reached, and those rows.
    leaves: Ints
    reached: Sets
    ranks: Ints
    members: NDArray[np.uint32]

    @classmethod
    def of(cls, layout: Layout) -> Scratch:
        """Room for any tree of the layout."""
        n_features = layout.n_features + 1
        most_leaves = int(np.diff(layout.leaf_starts).max()) + 1
        return cls(
            _sets(_SETS * n_features),
            np.zeros(len(layout.thresholds) + 1, dtype=np.uint16),
            _sets(4 * n_features),
            _sets(layout.max_depth + 2),
            np.empty(most_leaves, dtype=np.intp),
            _sets(most_leaves),
            np.empty(BLOCK, dtype=np.intp),
            np.empty(BLOCK + 4, dtype=np.uint32),
        )


def _sets(count: int) -> Sets:
    """Uninitialised sets, each within one cache line."""
    memory = np.empty((count + 1) * WORDS, dtype=np.int64)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + count * WORDS].reshape(count, WORDS)


@kernel
def _index(trees: Trees, scratch: Scratch, x: Floats, ascending: Ints) -> None:
    """Fill `passing`, `which` and `toggles` for one block, given as features by rows.

    A node takes `passing ^ toggle` of its parent's rows. For a left child the toggle is empty.
    For a right child it is the known rows, which leaves those that fail the test. The child that
    takes missing values has those rows in its toggle too.
    """
    toggles = scratch.toggles
    for j in range(len(trees.free)):
        for w in range(WORDS):
            scratch.passing[j * _SETS, w] = toggles[4 * j, w] = 0
            toggles[4 * j + RIGHT, w] = toggles[4 * j + MISSING, w] = 0
            toggles[4 * j + RIGHT + MISSING, w] = -1
        if trees.free[j]:  # its `which` stays 0, the empty set, which toggles to all rows
            for side in range(3):
                copy_set(toggles, 4 * j + side, toggles, 4 * j + RIGHT + MISSING)
        else:
            _rank(trees.thresholds, trees.offsets[j], trees.offsets[j + 1], x[j], scratch.ranks)
            _collect(trees, scratch, j, x[j], ascending[j])


@kernel
def _rank(thresholds: Floats, first: int, stop: int, x: Floats, ranks: Ints) -> None:
    """Find the first test that each row passes; it passes all later ones too.

    Bisecting for all rows in step lets the processor overlap their memory reads.
    """
    for row in range(BLOCK):
        ranks[row] = first
    span = stop - first
    while span > 0:
        half = (span + 1) >> 1
        for row in range(BLOCK):
            ranks[row] += half * (thresholds[np.uint64(ranks[row] + half - 1)] < x[row])
        span -= half


@kernel
def _collect(trees: Trees, scratch: Scratch, j: int, x: Floats, ascending: Ints) -> None:
    """Build feature j's sets from the rows' ranks.

    In ascending order each row joins the newest set. A row of a higher rank first starts a new
    set as a copy of it, and the tests that this row fails keep the old one.
    """
    passing, which, toggles, ranks = scratch.passing, scratch.which, scratch.toggles, scratch.ranks
    first, test, count = j * _SETS, trees.offsets[j], 0
    for k in range(BLOCK):
        row = ascending[k]
        word, bit = row >> 6, 1 << (row & 63)
        if np.isnan(x[row]):
            toggles[4 * j + MISSING, word] |= bit
            continue
        toggles[4 * j + RIGHT, word] |= bit
        if ranks[row] > test or count == 0:
            for failed in range(test, ranks[row]):
                which[np.uint64(failed)] = count
            test, count = ranks[row], count + 1
            copy_set(passing, first + count, passing, first + count - 1)
        passing[first + count, word] |= bit
    for passed in range(test, trees.offsets[j + 1]):
        which[np.uint64(passed)] = count


@kernel
def _walk(trees: Trees, scratch: Scratch, tree: int) -> int:
    """Send the rows in `stack[0]` down a tree; return how many leaves they reach."""
    nodes, passing, which, stack = trees.nodes, scratch.passing, scratch.which, scratch.stack
    found = 0
    node, stop = trees.starts[tree], trees.starts[tree + 1]
    while node < stop:
        at = np.uint64(node)  # unsigned, so that numba does not test for a negative index
        test, side, depth = nodes[at, TEST], nodes[at, SIDE], nodes[at, DEPTH]
        after, first = nodes[at, NEXT], (side >> 2) * _SETS
        if test >= 0:
            chosen = first + which[np.uint64(test)]
        else:
            # The rows that pass an odd number of the list's tests, built in the spare set.
            chosen = first + _SETS - 1
            copy_set(passing, chosen, passing, first)
            for k in range(trees.list_starts[~test], trees.list_starts[~test + 1]):
                passed = first + which[trees.listed[k]]
                for w in range(WORDS):
                    passing[chosen, w] ^= passing[passed, w]
        filled = narrow(stack, depth, passing, chosen, scratch.toggles, side)
        node += 1
        if after - node > _SKIP and not filled:
            node = after
            continue
        # Written at every node and kept at a leaf, which spares a branch that cannot be guessed.
        copy_set(scratch.reached, found, stack, depth + 1)
        scratch.leaves[np.uint64(found)] = ~after
        found += filled & (after < 0)
    return found


@kernel
def _list_rows(reached: Sets, i: int, members: NDArray[np.uint32]) -> int:
    """Write out the rows of a set; return how many."""
    count = 0
    for w in range(WORDS):
        word = reached[i, w]
        stop = count + count_bits(word)
        # Two at a time whether or not they are there: most words hold at most two.
        while True:
            for _ in range(2):
                members[np.uint64(count)] = 64 * w + lowest_bit(word)
                word &= word - 1
                count += 1
            if word == 0:
                break
        count = stop
    return count


@kernel
def weigh_leaves(
    trees: Trees,
    scratch: Scratch,
    blocks: Blocks,
    weights: Floats,
    first_tree: int,
    stop_tree: int,
    totals: Floats,
) -> None:
    """Add to `totals` the weight of the rows that reach each leaf; no `weights` means 1 each."""
    entering = blocks.entering
    for block in range(len(entering)):
        first = block * BLOCK
        _index(trees, scratch, blocks.x[block], blocks.ascending[block])
        for tree in range(first_tree, stop_tree):
            copy_set(scratch.stack, 0, entering[block], min(tree, entering.shape[1] - 1))
            for i in range(_walk(trees, scratch, tree)):
                total = 0.0
                if len(weights):
                    for k in range(_list_rows(scratch.reached, i, scratch.members)):
                        total += weights[first + scratch.members[k]]
                else:
                    count = 0
                    for w in range(WORDS):
                        count += count_bits(scratch.reached[i, w])
                    total = count
                totals[np.uint64(scratch.leaves[i])] += total


@kernel
def add_leaves(
    trees: Trees,
    scratch: Scratch,
    blocks: Blocks,
    values: Floats,
    slot: Ints,
    regions: Regions,
    first_tree: int,
    stop_tree: int,
    differences: Floats,
) -> None:
    """For one block, add each leaf's vector to its rows in `differences` (cells, scores, rows)."""
    members, entering = scratch.members, blocks.entering
    _index(trees, scratch, blocks.x[0], blocks.ascending[0])
    for tree in range(first_tree, stop_tree):
        copy_set(scratch.stack, 0, entering[0], min(tree, entering.shape[1] - 1))
        for i in range(_walk(trees, scratch, tree)):
            leaf = scratch.leaves[i]
            region = regions.of_leaf[leaf]
            if regions.starts[region] == regions.starts[region + 1]:
                continue
            count = _list_rows(scratch.reached, i, members)
            for c in range(regions.starts[region], regions.starts[region + 1]):
                for k in range(values.shape[1]):
                    cell, score = np.uint64(regions.cells[c]), np.uint64(slot[tree] + k)
                    value = regions.signs[c] * values[leaf, k]
                    for m in range(count):
                        differences[cell, score, members[np.uint64(m)]] += value


def neighbours(layout: Layout, columns: Sequence[Floats], free: Flags) -> Ints:
    """An order of the rows in which each block is compact in the features that trees use most.

    Such a block leaves most of a deep tree empty, and the walk skips that part.
    """

    def halve(rows: Ints, pull: Floats) -> list[Ints]:
        if len(rows) <= BLOCK:
            return [rows]
        j, half = int(pull.argmax()), -(-len(rows) // BLOCK) // 2 * BLOCK
        rows = rows[np.argpartition(columns[j][rows], half)]
        pull = np.where(np.arange(len(pull)) == j, pull / 2, pull)
        return halve(rows[:half], pull) + halve(rows[half:], pull)

    return np.concatenate(halve(np.arange(len(columns[0])), layout.nodes_below * ~free))

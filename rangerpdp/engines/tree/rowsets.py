"""The rows' side of the walk: which rows reach each leaf.

Rows go down a tree `BLOCK` at a time, as bit sets. For each block, `index` lists the set that
passes every test in the ensemble, so a node costs one AND whatever the number of rows in it. At
a split on a *free* feature, one that is being overwritten, all rows go both ways.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.engines.tree.branches import Walks
from rangerpdp.engines.tree.compiling import (
    BLOCK,
    WORDS,
    copy_set,
    inlined,
    kernel,
    lowest_bit,
    narrow,
)
from rangerpdp.engines.tree.layout import DEPTH, MISSING, NEXT, RIGHT, SIDE, TEST, Layout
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
    #: Blocks by trees: the rows that go down the tree. One tree may stand for all.
    entering: Sets

    @classmethod
    def of(cls, columns: Sequence[Floats], oob: Flags | None) -> Blocks:
        """`oob` (rows by trees) limits the trees that each row enters."""
        n_rows, n_blocks = len(columns[0]), -(-len(columns[0]) // BLOCK)
        x = np.zeros((len(columns), n_blocks * BLOCK))
        x[:, :n_rows] = columns
        x = np.ascontiguousarray(x.reshape(-1, n_blocks, BLOCK).swapaxes(0, 1))
        enters = np.zeros((1 if oob is None else oob.shape[1], n_blocks * BLOCK), dtype=bool)
        enters[:, :n_rows] = True if oob is None else oob.T
        words = np.packbits(enters, axis=1, bitorder="little").view("<i8")
        return cls(x, np.array(words.reshape(-1, n_blocks, WORDS).swapaxes(0, 1), order="C"))


class Trees(NamedTuple):
    """The part of a layout that the kernels read."""

    nodes: Int32s
    thresholds: Floats
    offsets: Ints
    list_starts: Ints
    listed: Ints
    values: Floats
    places: Int32s

    @classmethod
    def of(cls, layout: Layout) -> Trees:
        return cls(*(getattr(layout, name) for name in cls._fields))


class Scratch(NamedTuple):
    """One thread's working memory."""

    #: For each feature the distinct sets of rows that pass a test, and each test's among those.
    passing: Sets
    which: NDArray[np.uint16]
    #: By SIDE: what turns the rows that pass a test into the rows that the node takes.
    toggles: Sets
    #: The rows at each depth of the current path, after the rows that enter the tree.
    stack: Sets
    #: The leaves of the current walk that some row reached, and those rows.
    leaves: Ints
    reached: Sets
    #: For one feature: the first test that each row passes, and a bit for each such test.
    ranks: Ints
    marks: NDArray[np.int64]
    members: NDArray[np.uint32]

    @classmethod
    def of(cls, layout: Layout) -> Scratch:
        """Room for any tree of the layout."""
        n_features = layout.n_features + 1
        most_leaves = int(np.diff(layout.leaf_starts).max()) + 1
        return cls(
            aligned_sets(_SETS * n_features),
            np.zeros(len(layout.thresholds) + 1, dtype=np.uint16),
            aligned_sets(4 * n_features),
            aligned_sets(layout.max_depth + 2),
            np.empty(most_leaves, dtype=np.intp),
            aligned_sets(most_leaves),
            np.empty(BLOCK, dtype=np.intp),
            np.zeros(int(np.diff(layout.offsets).max()) // 64 + 1, dtype=np.int64),
            np.empty(BLOCK + 4, dtype=np.uint32),
        )


def aligned_sets(count: int) -> Sets:
    """Uninitialised sets, each within one cache line."""
    memory = np.empty((count + 1) * WORDS, dtype=np.int64)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + count * WORDS].reshape(count, WORDS)


@kernel
def index(trees: Trees, scratch: Scratch, x: Floats, free: Flags) -> None:
    """Fill `passing`, `which` and `toggles` for one block, given as features by rows."""
    for j in range(len(x)):
        if free[j]:
            set_free(trees, scratch, j)
        else:
            index_feature(trees, scratch, j, x[j])
    _open_both_ways(scratch, len(x))  # the roots hang from one more feature


@kernel
def set_free(trees: Trees, scratch: Scratch, j: int) -> None:
    """Let all rows go both ways at the splits on a feature."""
    for test in range(np.uint64(trees.offsets[j]), np.uint64(trees.offsets[j + 1])):
        scratch.which[test] = 0
    _open_both_ways(scratch, j)


@kernel
def _open_both_ways(scratch: Scratch, j: int) -> None:
    """Set 0 is the empty one, and every side toggles it to all rows."""
    for w in range(WORDS):
        scratch.passing[j * _SETS, w] = 0
        for side in range(4):
            scratch.toggles[4 * j + side, w] = -1


@kernel
def index_feature(trees: Trees, scratch: Scratch, j: int, x: Floats) -> None:
    """Build one feature's sets from its values in a block.

    A node takes `passing ^ toggle` of its parent's rows. For a left child the toggle is empty.
    For a right child it is the known rows, which leaves those that fail the test. The child that
    takes missing values has those rows in its toggle too.
    """
    passing, which, toggles, ranks = scratch.passing, scratch.which, scratch.toggles, scratch.ranks
    first, start, stop = j * _SETS, trees.offsets[j], trees.offsets[j + 1]
    _rank(trees.thresholds, start, stop, x, ranks)
    count = _number_sets(scratch, start, stop)
    for w in range(WORDS):
        for k in range(count + 1):
            passing[first + k, w] = 0
        missing = 0
        for bit in range(64):
            row = np.uint64(64 * w + bit)
            absent = np.isnan(x[row])
            missing |= int(absent) << bit
            # A row that passes no test, or is missing, goes to the spare set.
            chosen = _SETS - 1 if absent or ranks[row] == stop else which[np.uint64(ranks[row])]
            passing[np.uint64(first + chosen), w] |= 1 << bit
        toggles[4 * j, w], toggles[4 * j + RIGHT, w] = 0, ~missing
        toggles[4 * j + MISSING, w], toggles[4 * j + RIGHT + MISSING, w] = missing, -1
    for k in range(1, count + 1):  # a row passes all later tests too
        for w in range(WORDS):
            passing[first + k, w] |= passing[first + k - 1, w]


@kernel
def _number_sets(scratch: Scratch, start: int, stop: int) -> int:
    """The set of passing rows grows only at a test that is some row's rank. Number the sets in
    `which`, going through those tests in order by way of a bit for each; return the last."""
    marks, which = scratch.marks, scratch.which
    for row in range(BLOCK):
        rank = scratch.ranks[row] - start
        marks[np.uint64(rank >> 6)] |= 1 << (rank & 63)
    test, count = start, 0
    for w in range(((stop - start) >> 6) + 1):
        word, marks[w] = marks[w], 0
        while word:
            rank = start + 64 * w + lowest_bit(word)
            for before in range(np.uint64(test), np.uint64(rank)):
                which[before] = count
            test, count, word = rank, count + 1, word & (word - 1)
    for rest in range(np.uint64(test), np.uint64(stop)):
        which[rest] = count
    return count


@kernel
def _rank(thresholds: Floats, first: int, stop: int, x: Floats, ranks: Ints) -> None:
    """Find the first test that each row passes.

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


@inlined
def _step(trees: Trees, scratch: Scratch, node: int) -> bool:
    """Put the rows that a node takes on the stack; return whether there are any."""
    passing, which, at = scratch.passing, scratch.which, np.uint64(node)  # unsigned: no sign test
    test, side = trees.nodes[at, TEST], trees.nodes[at, SIDE]
    first = (side >> 2) * _SETS
    if test >= 0:
        chosen = first + which[np.uint64(test)]
    else:  # the rows that pass an odd number of the list's tests, built in the spare set
        chosen = first + _SETS - 1
        copy_set(passing, chosen, passing, first)
        for k in range(trees.list_starts[~test], trees.list_starts[~test + 1]):
            passed = first + which[trees.listed[k]]
            for w in range(WORDS):
                passing[chosen, w] ^= passing[passed, w]
    filled: bool = narrow(
        scratch.stack, trees.nodes[at, DEPTH], passing, chosen, scratch.toggles, side
    )
    return filled


@kernel
def descend(trees: Trees, scratch: Scratch, node: int, stop: int, entering: Sets, i: int) -> int:
    """Send the rows `entering[i]` down the nodes up to `stop`; return the leaves reached."""
    nodes, count = trees.nodes, 0
    copy_set(scratch.stack, nodes[node, DEPTH], entering, i)
    while node < stop:
        filled = _step(trees, scratch, node)
        after, depth = nodes[np.uint64(node), NEXT], nodes[np.uint64(node), DEPTH]
        node += 1
        if after - node > _SKIP and not filled:
            node = after
            continue
        # Written at every node and kept at a leaf, which spares a branch that cannot be guessed.
        copy_set(scratch.reached, count, scratch.stack, depth + 1)
        scratch.leaves[np.uint64(count)] = ~after
        count += filled & (after < 0)
    return count


@kernel
def enter_branches(
    trees: Trees,
    scratch: Scratch,
    whole: Walks,
    entering: Sets,
    below: Int32s,
    sets: Sets,
    filled: Flags,
) -> None:
    """Keep the rows that reach each branch of the trees `whole` in `sets`, where it is `filled`."""
    nodes = trees.nodes
    for tree in range(len(whole.first)):
        copy_set(scratch.stack, 0, entering, min(tree, len(entering) - 1))
        node = whole.first[tree]
        while node < whole.stop[tree]:
            after, branch = nodes[node, NEXT], below[node]
            if after >= 0 and not _step(trees, scratch, node):
                node = after
                continue
            if branch >= 0:
                copy_set(sets, branch, scratch.stack, nodes[node, DEPTH] + 1)
                filled[branch] = True
            node += 1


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

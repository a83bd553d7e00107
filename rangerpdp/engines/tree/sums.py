"""Adding up what a walk finds: the weight that reaches each leaf, or each row's leaves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.engines.tree.branches import Walks
from rangerpdp.engines.tree.compiling import BLOCK, WORDS, count_bits, kernel, lowest_bit
from rangerpdp.engines.tree.regions import Regions
from rangerpdp.engines.tree.rowsets import (
    Blocks,
    Scratch,
    Sets,
    Trees,
    descend,
    enter_branches,
    index,
    index_feature,
    set_free,
)
from rangerpdp.trees.ensemble import Int32s


class Entering(NamedTuple):
    """The rows that enter each walk. One set may stand for all, and the others may be unset."""

    sets: Sets
    filled: Flags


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
def _weigh(
    trees: Trees,
    scratch: Scratch,
    walks: Walks,
    first: int,
    stop: int,
    entering: Entering,
    weights: Floats,
    totals: Floats,
) -> None:
    """For one block, add to each entry of `totals` the weight of its rows; no `weights` means 1."""
    sets = entering.sets
    for walk in range(first, stop):
        if not entering.filled[walk]:
            continue
        shift = walks.entry[walk] - walks.first_leaf[walk]
        for i in range(
            descend(
                trees, scratch, walks.first[walk], walks.stop[walk], sets, min(walk, len(sets) - 1)
            )
        ):
            total = 0.0
            if len(weights):
                for k in range(_list_rows(scratch.reached, i, scratch.members)):
                    total += weights[scratch.members[k]]
            else:
                count = 0
                for w in range(WORDS):
                    count += count_bits(scratch.reached[i, w])
                total = count
            totals[np.uint64(scratch.leaves[i] + shift)] += total


@kernel
def weigh_leaves(
    trees: Trees,
    scratch: Scratch,
    blocks: Blocks,
    free: Flags,
    whole: Walks,
    every: Flags,
    weights: Floats,
    totals: Floats,
) -> None:
    """Add to `totals` the weight of the rows that reach each leaf of the trees `whole`."""
    for block in range(len(blocks.x)):
        index(trees, scratch, blocks.x[block], free)
        entering, own = Entering(blocks.entering[block], every), weights[block * BLOCK :]
        _weigh(trees, scratch, whole, 0, len(every), entering, own, totals)


@kernel
def weigh_branches(
    trees: Trees,
    scratch: Scratch,
    blocks: Blocks,
    none: Flags,
    whole: Walks,
    every: Flags,
    weights: Floats,
    totals: Floats,
    branches: Walks,
    offsets: Ints,
    below: Int32s,
    features: Ints,
    entering: Entering,
    branch_totals: Floats,
) -> None:
    """`weigh_leaves` with nothing free, and the same for each feature's branches with it free."""
    for block in range(len(blocks.x)):
        x, at_roots, own = blocks.x[block], blocks.entering[block], weights[block * BLOCK :]
        index(trees, scratch, x, none)
        _weigh(trees, scratch, whole, 0, len(every), Entering(at_roots, every), own, totals)
        entering.filled[:] = False
        enter_branches(trees, scratch, whole, at_roots, below, entering.sets, entering.filled)
        for j in features:
            set_free(trees, scratch, j)
            _weigh(
                trees, scratch, branches, offsets[j], offsets[j + 1], entering, own, branch_totals
            )
            index_feature(trees, scratch, j, x[j])


@kernel
def add_leaves(
    trees: Trees,
    scratch: Scratch,
    walks: Walks,
    entering: Entering,
    regions: Regions,
    differences: Floats,
) -> None:
    """For one block, add each leaf's vector to its rows in `differences` (cells, scores, rows)."""
    members, sets, values = scratch.members, entering.sets, trees.values
    sparse = len(trees.places) > 0
    for walk in range(len(walks.first)):
        if not entering.filled[walk]:
            continue
        shift = walks.entry[walk] - walks.first_leaf[walk]
        for i in range(
            descend(
                trees, scratch, walks.first[walk], walks.stop[walk], sets, min(walk, len(sets) - 1)
            )
        ):
            leaf = scratch.leaves[i]
            region = regions.of_entry[leaf + shift]
            if regions.starts[region] == regions.starts[region + 1]:
                continue
            count = _list_rows(scratch.reached, i, members)
            for c in range(regions.starts[region], regions.starts[region + 1]):
                for k in range(values.shape[1]):
                    if sparse and values[leaf, k] == 0:
                        break
                    cell = np.uint64(regions.cells[c])
                    score = np.uint64(trees.places[leaf, k] if sparse else walks.slot[walk] + k)
                    value = regions.signs[c] * values[leaf, k]
                    for m in range(count):
                        differences[cell, score, members[np.uint64(m)]] += value

"""A tree ensemble as flat arrays, whichever library grew it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.errors import ModelError


class NoTreesError(ModelError):
    """The model's predictions cannot be read off its trees; the message says why."""


@dataclass(frozen=True)
class Ensemble:
    """The nodes of all trees, one tree after another, with each tree's root first.

    A row's scores are `base` plus the vectors of the leaves it reaches, summed or averaged
    over the trees. A tree's vectors start at score `slot[tree]`, which is how a tree of a
    multinomial gbm feeds one class only.
    """

    #: The first node of each tree, then the number of nodes.
    starts: Ints
    #: The feature that each node splits on; -1 at a leaf.
    feature: NDArray[np.int32]
    #: Where an ordered split cuts; for a split on a set of levels, the row of `level_sets`.
    threshold: Floats
    #: Nodes by 3: the left child, the right child and the child that takes missing values
    #: (which may be one of the two), counted from the tree's root.
    children: NDArray[np.int32]
    #: Leaves, in node order, by the length of a leaf's vector.
    values: Floats
    slot: Ints
    base: Floats
    averaged: bool
    #: `x < threshold` goes left; otherwise `x <= threshold` does.
    strict: bool
    #: For each feature, whether its splits are on sets of levels.
    by_set: Flags
    #: Sets by codes: whether the level with that code goes left.
    level_sets: Flags
    #: For each factor, the model's code for each level label; None for other features.
    codes: tuple[dict[str, int] | None, ...]
    #: The training weight that reached each node, where the model records it.
    cover: Floats | None = None

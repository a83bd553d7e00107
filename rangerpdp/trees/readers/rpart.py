"""rpart's tree.

A row that a split cannot place, because its value is missing or its level was not in the node,
goes on to the surrogate splits. Each of those becomes a node of its own here, above copies of the
two subtrees.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.trees.ensemble import Ensemble, NoTreesError, below, starts_of

_MOST_NODES = 200_000
_MISSING, _NUMBER = 0, -1
#: For each column, what a row can still have there: _MISSING, _NUMBER, or the codes of levels.
_Possible = dict[int, frozenset[int]]


@dataclass(frozen=True)
class RpartNodes:
    """The columns of `$frame`, `$splits` and `$csplit`."""

    #: Node k has the children 2k and 2k + 1.
    number: Floats
    leaf: Flags
    size: Ints
    n_competing: Ints
    n_surrogates: Ints
    values: Floats
    #: For each node in turn: its split, its competitors and its surrogates.
    column: Floats
    #: -1 if smaller values go left, 1 if they go right; for a factor, its number of levels.
    kind: Floats
    #: The threshold, or for a factor a row of `directions`, counted from 1.
    index: Floats
    #: For each level: -1 for left, 1 for right, 0 for neither.
    directions: Floats
    n_columns: int
    #: 0 stops an unplaced row at its node; 1 first tries surrogates; 2 then follows the majority.
    use_surrogates: int
    can_be_missing: tuple[int, ...] = ()


def read(nodes: RpartNodes) -> Ensemble:
    """A factor's codes start at 1."""
    tree = _Expansion(nodes)
    possible = {}
    for column, kind in zip(nodes.column.astype(int), nodes.kind.astype(int), strict=True):
        known = range(1, kind + 1) if kind > 1 else [_NUMBER]
        possible[column] = frozenset([*known, *[_MISSING] * (column in nodes.can_be_missing)])
    try:
        tree.enter(1, possible)
    except RecursionError:
        raise NoTreesError("its surrogate splits make too deep a tree") from None
    values = np.asarray(nodes.values, dtype=np.float64)[tree.stops]
    ensemble = Ensemble(
        n_features=nodes.n_columns,
        starts=starts_of([len(tree.feature)]),
        feature=np.array(tree.feature, dtype=np.int32),
        threshold=np.array(tree.threshold),
        children=np.array(tree.children, dtype=np.int32),
        values=values,
        slot=np.zeros(1, dtype=np.intp),
        base=np.zeros(values.shape[1]),
    )
    node, code = np.array(tree.levels_left, dtype=np.intp).reshape(-1, 2).T
    up_to = code.astype(np.float64)
    return ensemble.with_stretches(np.unique(node), node, up_to - 1, up_to, left=True)


@dataclass
class _Expansion:
    """The tree with its surrogates written out. Each method returns the node that it made."""

    nodes: RpartNodes
    feature: list[int] = field(default_factory=list)
    threshold: list[float] = field(default_factory=list)
    children: list[tuple[int, int, int]] = field(default_factory=list)
    #: Pairs of a node and a code that it sends left.
    levels_left: list[tuple[int, int]] = field(default_factory=list)
    #: For each leaf, the row of rpart's frame that gives its value.
    stops: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        nodes = self.nodes
        self._row = {int(number): row for row, number in enumerate(nodes.number)}
        self._first_split = starts_of(~nodes.leaf + nodes.n_competing + nodes.n_surrogates)

    def enter(self, number: int, possible: _Possible) -> int:
        nodes, row = self.nodes, self._row[number]
        if nodes.leaf[row]:
            return self._stop(row)
        first = int(self._first_split[row])
        start = first + 1 + nodes.n_competing[row]
        surrogates = range(start, start + nodes.n_surrogates[row] * (nodes.use_surrogates > 0))
        return self._try(number, [first, *surrogates], possible)

    def _try(self, number: int, splits: list[int], possible: _Possible) -> int:
        nodes = self.nodes
        if not splits:
            left, right = (nodes.size[self._row[2 * number + k]] for k in (0, 1))
            if nodes.use_surrogates < 2 or left == right:
                return self._stop(self._row[number])
            return self.enter(2 * number + (right > left), possible)
        column, kind = int(nodes.column[splits[0]]), nodes.kind[splits[0]]
        here, index = possible[column], nodes.index[splits[0]]

        def go(side: int | None, values: frozenset[int]) -> int:
            narrowed = {**possible, column: values}
            if side is None:
                return self._try(number, splits[1:], narrowed)
            return self.enter(2 * number + side, narrowed)

        if kind <= 1:
            if _NUMBER not in here:
                return go(None, here)
            node = self._add(column, float(below(index)))
            small, large = (go(side, here - {_MISSING}) for side in (int(kind > 0), int(kind < 0)))
            missing = go(None, here - {_NUMBER}) if _MISSING in here else small
            self.children[node] = (small, large, missing)
            return node
        directions = nodes.directions[int(index) - 1]
        sides = [frozenset(c for c in here if c > 0 and directions[c - 1] == d) for d in (-1, 1)]
        groups = [(0, sides[0]), (1, sides[1]), (None, here - sides[0] - sides[1])]

        def divide(groups: list[tuple[int | None, frozenset[int]]]) -> int:
            """The first group's levels go left, and all else, missing too, on to the others."""
            if len(groups) == 1:
                return go(*groups[0])
            node = self._add(column, 0)
            self.levels_left += [(node, code) for code in groups[0][1]]
            taken, rest = go(*groups[0]), divide(groups[1:])
            self.children[node] = (taken, rest, rest)
            return node

        return divide([group for group in groups if group[1]])

    def _stop(self, row: int) -> int:
        self.stops.append(row)
        return self._add(-1, 0)

    def _add(self, feature: int, threshold: float) -> int:
        if len(self.feature) == _MOST_NODES:
            raise NoTreesError("its surrogate splits make too large a tree")
        self.feature.append(feature)
        self.threshold.append(threshold)
        self.children.append((0, 0, 0))
        return len(self.feature) - 1

"""The terms by which a feature's effect is adjusted for the model's other features."""

from __future__ import annotations

import operator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.correction.basis import Basis, knots_for
from rangerpdp.effects.correction.regression import Outcome
from rangerpdp.effects.correction.selection import Leftovers, least_among
from rangerpdp.effects.correction.units import Units

#: Terms are sought, and a helper's tree is grown, on at most so many rows.
SEARCH_ROWS = 20_000
_MOST_LEVELS, _MOST_KNOTS = 50, 6
#: Products are sought among so many terms.
_MULTIPLIED = 16
_FOREST_TREES, _RULE_TREES, _RULE_DEPTH = 30, 16, 4


@dataclass(frozen=True)
class Terms:
    """One feature's terms, centred and scaled."""

    #: Its dummies, or itself; and a flag for missing values.
    plain: Floats
    #: What a spline has beyond those, in columns that are uncorrelated with them and each other.
    bent: Floats
    #: For a factor with more levels than dummies, each row's level.
    levels: Ints | None = None

    @classmethod
    def of(cls, column: Column, values: Floats, units: Units) -> Terms:
        missing = ~np.isfinite(values)
        if column.discrete or missing.all():
            levels = Basis.of_levels(values).points
            dummies = Basis(levels[: _MOST_LEVELS + 1], discrete=True)(values)
            plain, bent = scaled(np.column_stack([dummies, missing])), np.empty((len(values), 0))
            many = len(levels) > _MOST_LEVELS + 1
            return cls(plain, bent, np.unique(values, return_inverse=True)[1] if many else None)
        count = min(max(round(0.6 * knots_for(units.count_behind(values))), 2), _MOST_KNOTS)
        basis = Basis.of_numbers(values, count)
        filled = np.where(missing, np.median(values[~missing]), values)
        plain = scaled(np.column_stack([np.clip(filled, *basis.far), missing]))
        bent = Leftovers(np.c_[np.ones(len(plain)), plain], np.ones(len(plain)), units).of(
            scaled(basis(filled))
        )
        return cls(plain, principal(bent))


def scaled(columns: Floats) -> Floats:
    """Those of the columns that vary, with mean 0 and variance 1."""
    varying = columns[:, np.ptp(columns, axis=0) > 1e-13 * np.abs(columns).max(axis=0)]
    varying = varying - varying.mean(axis=0)
    return np.asarray(varying / varying.std(axis=0))


def principal(columns: Floats) -> Floats:
    """The columns' principal components, the largest last."""
    centred = columns - columns.mean(axis=0)
    sizes, directions = np.linalg.eigh(centred.T @ centred)
    return np.asarray(centred @ directions[:, sizes > 1e-6 * sizes.max(initial=0)])


class Controls:
    """The other features' terms for some rows, and a search for those that they lack."""

    def __init__(self, terms: list[Terms], outcome: Outcome, seed: int, threads: int) -> None:
        units, known, information = outcome.units, outcome.weights > 0, outcome.information
        self.units, self._known, self._seed, self._threads = units, known, seed, threads
        self._terms = terms
        self._levels = [each.levels for each in terms if each.levels is not None]
        nothing = [np.empty((len(units.codes), 0))]
        self.plain = np.hstack([each.plain for each in terms] or nothing)
        self._bent = np.hstack([each.bent for each in terms] or nothing)
        self._table = np.ascontiguousarray(self.plain, dtype=np.float32)
        #: The rows on which terms are sought, among those in which the feature is `known`.
        self.searched = self._some(np.flatnonzero(known), np.random.default_rng(seed))
        plain, bent = self.plain.shape[1], self._bent.shape[1]
        count = 0 if plain > information / 3 else 1 if plain + bent > information / 8 else 2
        #: The terms for which there are enough rows, and those that have to earn their place.
        self.kept, self._spare = [self.plain, self._bent][:count], [self.plain, self._bent][count:]
        self._n_kept = plain * (count > 0)

    def kept_bends(self) -> list[Ints]:
        """For each feature, where its bends are among the `kept` terms."""
        ends = np.cumsum([self.plain.shape[1], *(each.bent.shape[1] for each in self._terms)])
        return [np.arange(*span) for span in pairwise(ends)] if len(self.kept) > 1 else []

    def by_feature(self) -> list[Floats]:
        """The terms of each number together, and each dummy alone."""
        return [
            block
            for each in self._terms
            for block in (
                [np.hstack([each.plain, each.bent])] if each.bent.size else each.plain.T[..., None]
            )
        ]

    def projections(self, targets: Floats, kept: Floats, weights: Floats) -> Floats:
        """The targets' least squares fit on the `kept` columns, all plain terms and all levels.

        Adjusting for it does what adjusting for all of those would, in a few columns.
        """
        if not self._levels and self._n_kept == self.plain.shape[1]:
            return targets[:, :0]
        rows, root = np.arange(len(targets)), np.sqrt(weights / weights.sum())
        dummies = [
            sparse.csr_array((np.sqrt(len(c) / np.bincount(c))[c], (rows, c))) for c in self._levels
        ]
        blocks = [kept, self.plain[:, self._n_kept :], *dummies]
        ends = np.cumsum([block.shape[1] for block in blocks])

        def fitted(coefficients: Floats) -> Any:
            return sum(map(operator.matmul, blocks, np.split(coefficients, ends[:-1])))

        design = LinearOperator(
            (len(rows), ends[-1]),
            lambda coefficients: root * fitted(coefficients),
            lambda errors: np.concatenate([(root * errors) @ block for block in blocks]),
            dtype=np.float64,
        )
        return np.column_stack([fitted(lsqr(design, root * t, iter_lim=300)[0]) for t in targets.T])

    def predictions(self, targets: Floats) -> Floats:
        """A forest's predictions of the targets, each from trees grown without the row's unit."""
        if not self.plain.shape[1]:
            return np.zeros_like(targets)

        def pair(k: int) -> Floats:
            random, predicted = np.random.default_rng([self._seed, k]), np.empty_like(targets)
            sides = np.zeros(len(self.units), dtype=bool)
            sides[random.permutation(np.unique(self.units.codes[self._known]))[::2]] = True
            half = sides[self.units.codes]
            for bag in (half, ~half):
                rows = self._some(np.flatnonzero(bag & self._known), random)
                tree = self._tree(rows, targets[rows], random, min_samples_leaf=5)
                out = tree.predict(self._table[~bag], check_input=False)
                predicted[~bag] = out.reshape(len(out), -1)
            return predicted

        with ThreadPoolExecutor(self._threads) as pool:
            total = sum(pool.map(pair, range(_FOREST_TREES // 2)), np.zeros_like(targets))
        return total / (_FOREST_TREES // 2)

    def lacking(self, fit: Leftovers, targets: Floats) -> Floats:
        """The terms that help to predict the targets, given for the `searched` rows, beyond `fit`.

        They are chosen among the spare ones, products of two terms, and the nodes of small trees.
        """
        rows, count, spare = self.searched, len(self.searched), self._spare
        if not self.plain.shape[1]:
            return self.plain
        plain, errors = self.plain[rows], fit.of(targets)
        related = np.abs((targets - targets.mean(axis=0)).T @ plain).max(axis=0)
        leading = np.argsort(-related, kind="stable")[:_MULTIPLIED]
        first, second = (leading[side] for side in np.triu_indices(len(leading), 1))
        random, trees = np.random.default_rng(self._seed), []
        for k in range(_RULE_TREES):
            # The targets show where an effect sets in. Their errors show what the fit has missed.
            bag, sought = random.random(count) < 0.7, (targets, errors)[k % 2]
            small = {"max_depth": _RULE_DEPTH, "min_samples_leaf": 10}
            trees.append(self._tree(rows[bag], sought[bag], random, **small))

        def nodes(tree: Any, table: Any) -> Any:
            return tree.decision_path(table, check_input=False)

        blocks = [block[rows] for block in spare] + [plain[:, first] * plain[:, second]]
        n_plain = sum(block.shape[1] for block in blocks)
        blocks += [nodes(tree, self._table[rows]).toarray() for tree in trees]
        ends = np.cumsum([0, *(block.shape[1] for block in blocks)])
        # A node is the best of many already, and the deeper it is, the more so.
        depths = np.concatenate([tree.tree_.compute_node_depths() for tree in trees])
        least = np.r_[np.full(n_plain, least_among(n_plain)), depths * np.log(count)]
        found = []
        for position in fit.choose(targets, np.hstack(blocks), least):
            block = int(ends.searchsorted(position, "right")) - 1
            k = position - ends[block]
            if block < len(spare):
                found.append(spare[block][:, k])
            elif block == len(spare):
                found.append(self.plain[:, first[k]] * self.plain[:, second[k]])
            else:
                path = nodes(trees[block - len(spare) - 1], self._table)
                found.append(path[:, [k]].toarray()[:, 0].astype(np.float64))
        return scaled(np.column_stack(found)) if found else self.plain[:, :0]

    def _tree(self, rows: Ints, targets: Floats, random: np.random.Generator, **size: int) -> Any:
        features = min(0.6, 30 / self.plain.shape[1])
        seed = int(random.integers(2**31))
        tree = DecisionTreeRegressor(max_features=features, random_state=seed, **size)
        with config_context(skip_parameter_validation=True):
            return tree.fit(self._table[rows], targets, check_input=False)

    @staticmethod
    def _some(rows: Ints, random: np.random.Generator) -> Ints:
        if len(rows) <= SEARCH_ROWS:
            return rows
        return np.sort(random.choice(rows, SEARCH_ROWS, replace=False))

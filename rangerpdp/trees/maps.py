"""Feature maps: rewriting splits on a model's columns as splits on the raw features.

A recipe, a pipeline or a formula turns raw features into the columns that the trees split on.
Where each column is a function of one feature, a split on it is a split on that feature. No step
is reimplemented here: the functions are sampled from the model's own preprocessing.

Sampling cannot prove that a function hides nothing between its samples. So an adapter offers a
map only for steps that are known to be monotone, or to turn back once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.errors import RangerPDPError
from rangerpdp.trees.crossings import Brackets, crossed_cells, last_before_crossing
from rangerpdp.trees.ensemble import Domain, Ensemble, NoTreesError

#: Raw rows in, rows by the model's columns out, with NaN for what the trees take as missing.
Preprocess = Callable[[Rows], Floats]

_SAMPLES = 512
#: Samples far beyond the data, so that the trees also serve rows that come later.
_FAR = 2.0 ** np.arange(-40, 61, 4)
#: Numbers that one call of the preprocessing may take or return.
_BATCH = 4_000_000


@dataclass(frozen=True)
class InUse:
    """The values for which the trees are wanted: for each feature, any number of them."""

    schema: tuple[Column, ...]
    values: tuple[Floats, ...]


class FeatureMap:
    """The model's columns as sampled functions of the raw features."""

    def __init__(self, preprocess: Preprocess, in_use: InUse) -> None:
        self._preprocess, self._schema = preprocess, in_use.schema
        self._width = len(in_use.schema)
        self._missing = np.array([np.isnan(values).any() for values in in_use.values])
        self._known = [np.unique(values[np.isfinite(values)]) for values in in_use.values]
        #: For each feature a value that the preprocessing takes.
        self._usual = [known[len(known) // 2] if len(known) else np.nan for known in self._known]
        try:
            self._sample(far=True)
        except NoTreesError:
            raise
        except RangerPDPError:  # a step refuses values such as negative ones
            try:
                self._sample(far=False)
            except RangerPDPError as error:
                raise NoTreesError(f"its preprocessing refuses some values ({error})") from error

    def _sample(self, *, far: bool) -> None:
        #: For each feature ascending values, and then NaN if it can be missing.
        self._samples = [self._values_to_try(j, far) for j in range(len(self._schema))]
        #: For each column the feature that it depends on; -1 if on none, -2 if on several.
        self.sources = self._find_sources()
        self._table = self._columns(self._samples)
        # With the other features in another order, a column of one feature stays as it was.
        random, size = np.random.default_rng(0), len(self._table)
        orders = [random.permutation(size) for _ in self._samples]
        again = self._columns(
            [np.resize(s, size)[o] for s, o in zip(self._samples, orders, strict=True)]
        )
        for column in np.flatnonzero(self.sources > -2):
            expected = self._table[orders[self.sources[column]], column]
            if not np.array_equal(again[:, column], expected, equal_nan=True):
                self.sources[column] = -2

    def _values_to_try(self, j: int, far: bool) -> Floats:
        column, values = self._schema[j], self._known[j]
        if column.discrete:
            values = np.arange(float(len(column.level_values)))
        elif len(values) > _SAMPLES:
            values = values[np.linspace(0, len(values) - 1, _SAMPLES).astype(np.intp)]
        if not column.discrete and len(values):
            beyond = _FAR[(_FAR >= 1) & (_FAR < 2**31)] if column.whole else _FAR
            # Zero is where most functions turn or break, and keeps each search on one sign.
            beyond = np.r_[-beyond, 0, beyond]
            far = far and column.kind == "numeric"  # a timestamp's type cannot hold such values
            values = np.union1d(values, beyond if far else np.clip(0, values[0], values[-1]))
        return np.append(values, [np.nan] * bool(self._missing[j]))

    def _columns(self, values: Sequence[Floats]) -> Floats:
        """Preprocess rows in which each feature repeats its values as often as needed."""
        size = max(map(len, values))
        rows = Rows(self._schema, tuple(np.resize(column, size) for column in values))
        return np.concatenate([self._preprocess(batch) for batch in self._batches(rows)])

    def _batches(self, rows: Rows) -> list[Rows]:
        step = max(_BATCH // self._width, 1)
        return [rows.take(slice(start, start + step)) for start in range(0, len(rows), step)]

    def _find_sources(self) -> Ints:
        """Move one feature at a time, and see which columns follow."""
        moves = []
        for column, known, samples in zip(self._schema, self._known, self._samples, strict=True):
            ends = np.r_[samples[:1], samples[-2:], known[-1:]]
            moves.append(samples if column.discrete else np.r_[ends, known[:: 1 + len(known) // 4]])
        movers = np.repeat(np.arange(len(moves)), [len(move) for move in moves])
        values, firsts, lasts = np.concatenate(moves), [], []
        for part in np.array_split(np.arange(len(values)), 1 + len(values) * self._width // _BATCH):
            mover, moved = np.r_[-1, movers[part]], np.r_[0, values[part]]
            table = self._columns(
                [np.where(mover == j, moved, x) for j, x in enumerate(self._usual)]
            )
            follows = (table != table[0]) & ~(np.isnan(table) & np.isnan(table[0]))
            firsts.append(np.where(follows, mover[:, None], len(moves)).min(axis=0))
            lasts.append(np.where(follows, mover[:, None], -1).max(axis=0))
        first, last = np.min(firsts, axis=0), np.max(lasts, axis=0)
        self._width = max(self._width, len(last))
        return np.where(first >= last, last, -2)

    @property
    def can_be_missing(self) -> Ints:
        """The columns that are missing for some of the values in use."""
        return np.flatnonzero(np.isnan(self._table).any(axis=0))

    def rewrite(self, ensemble: Ensemble) -> Ensemble:
        """The same trees, with their splits on the raw features."""
        if ensemble.n_features != len(self.sources):
            raise ValueError("the trees have other columns than the preprocessing")
        splits = np.flatnonzero(ensemble.feature >= 0)
        used = np.unique(ensemble.feature[splits])
        if (self.sources[used] == -2).any():
            raise NoTreesError("a step mixes several features in one column")
        # A constant column is a function of any feature.
        sources = np.maximum(self.sources, 0)
        spans = [self._span(j, used[sources[used] == j]) for j in range(len(self._schema))]
        nodes, tests = ensemble.tests_of(splits)
        columns = ensemble.feature[nodes]
        order = np.argsort(columns, kind="stable")
        bounds = columns[order].searchsorted([used, used + 1]).T

        children = ensemble.children.copy()
        pieces = []
        for column, (first, stop) in zip(used, bounds, strict=True):
            own, j = order[first:stop], sources[column]
            raw, values = self._samples[j][spans[j]], self._table[spans[j], column]
            if_missing = (
                self._table[len(self._samples[j]) - 1, column] if self._missing[j] else np.nan
            )
            if not np.isnan(if_missing):  # it is filled in, and so takes a side
                node = splits[ensemble.feature[splits] == column]
                passed = np.bincount(
                    node.searchsorted(nodes[own]), if_missing <= tests[own], len(node)
                )
                children[node, 2] = np.where(passed % 2, children[node, 0], children[node, 1])
            if not np.array_equal(raw, values):
                pieces.append(_Piece(column, self._schema[j], raw, values, nodes[own], tests[own]))
        rewritten = replace(
            ensemble,
            n_features=len(self._schema),
            feature=np.where(ensemble.feature < 0, -1, sources[ensemble.feature]).astype(np.int32),
            children=children,
            codes={
                j: {level: k for k, level in enumerate(column.levels)}
                for j, column in enumerate(self._schema)
                if column.kind == "factor"
            },
            domain=self._domain(spans),
        )
        return self._move_cuts(rewritten, pieces, sources) if pieces else rewritten

    def _span(self, j: int, columns: Ints) -> slice:
        """The run of feature j's samples, around the values in use, at which it has columns."""
        count = len(self._samples[j]) - self._missing[j]
        if not len(self._known[j]) and not self._schema[j].discrete:
            raise NoTreesError(f"{self._schema[j].name!r} has no observed value")
        samples, table = self._samples[j][:count], self._table[:count, columns]
        first, last = 0, count - 1
        if not self._schema[j].discrete:
            first, last = samples.searchsorted(self._known[j][[0, -1]])
        if np.isnan(table[first : last + 1]).any():
            raise NoTreesError(f"a step turns values of {self._schema[j].name!r} into missing ones")
        # Beyond the data, a library may refuse what float32 cannot hold.
        gaps = np.flatnonzero(~(np.abs(table) < 1e38).all(axis=1))
        return slice(gaps[gaps < first].max(initial=-1) + 1, gaps[gaps > last].min(initial=count))

    def _domain(self, spans: list[slice]) -> Domain:
        low, high = np.array(
            [s[span][[0, -1]] for s, span in zip(self._samples, spans, strict=True)]
        ).T
        return Domain(low, high, self._missing)

    def _move_cuts(self, ensemble: Ensemble, pieces: list[_Piece], sources: Ints) -> Ensemble:
        def ask(columns: Ints, raw: Floats) -> Floats:
            # Each feature answers its own questions in the same rows.
            features, row = sources[columns], np.empty(len(raw), dtype=np.intp)
            values = [np.array([usual]) for usual in self._usual]
            for j in np.unique(features):
                own = np.flatnonzero(features == j)
                values[j], row[own] = raw[own], np.arange(len(own))
            size, answers, start = row.max() + 1, np.empty(len(raw)), 0
            rows = Rows(self._schema, tuple(np.resize(column, size) for column in values))
            for batch in self._batches(rows):
                here = np.flatnonzero((row >= start) & (row < start + len(batch)))
                answers[here] = self._preprocess(batch)[row[here] - start, columns[here]]
                start += len(batch)
            return answers

        brackets = [piece.brackets for piece in pieces]
        crossings = last_before_crossing(Brackets.joined(brackets), ask)
        each = np.split(crossings, np.cumsum([len(part.low) for part in brackets])[:-1])
        cuts = [piece.cuts(own) for piece, own in zip(pieces, each, strict=True)]
        nodes = np.unique(np.concatenate([piece.nodes for piece in pieces]))
        return ensemble.with_cuts(nodes, *map(np.concatenate, zip(*cuts, strict=True)))


class _Piece:
    """The tests on one column, on their way to becoming cuts of its raw feature."""

    def __init__(
        self, column: int, feature: Column, raw: Floats, values: Floats, nodes: Ints, tests: Floats
    ) -> None:
        self.nodes = nodes
        thresholds, self._threshold_of = np.unique(tests, return_inverse=True)
        self._ends_left = values[-1] <= thresholds
        if feature.discrete:
            goes_left = values <= thresholds[:, None]
            which, cells = np.nonzero(goes_left[:, 1:] != goes_left[:, :-1])
        else:
            which, cells = crossed_cells(values, thresholds)
        order = np.argsort(which, kind="stable")
        self._which, cells = which[order], cells[order]
        self.brackets = Brackets(
            np.full(len(cells), column),
            thresholds[self._which],
            np.full(len(cells), feature.discrete or feature.whole),
            *(raw[cells], raw[cells + 1], values[cells], values[cells + 1]),
        )

    def cuts(self, crossings: Floats) -> tuple[Ints, Floats]:
        """Each test's node, once for every crossing of its threshold, and those crossings."""
        bounds = self._which.searchsorted(np.arange(len(self._ends_left) + 1))
        counts = np.diff(bounds)[self._threshold_of]
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        values = crossings[np.repeat(bounds[self._threshold_of], counts) + within]
        # Values past the last crossing go right, unless a cut at infinity swaps the sides.
        swapped = self.nodes[self._ends_left[self._threshold_of]]
        nodes = np.r_[np.repeat(self.nodes, counts), swapped]
        return nodes, np.r_[values, np.full(len(swapped), np.inf)]

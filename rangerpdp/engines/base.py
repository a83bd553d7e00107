"""What an engine computes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from rangerpdp.data.frames import Floats, Selection
from rangerpdp.data.grids import Axis, shape_of
from rangerpdp.data.rows import Rows
from rangerpdp.io.progress import Tick, part, silent
from rangerpdp.models.outputs import Output


class Engine(ABC):
    """Evaluates one output of one model. Every array's last axis is the output's labels."""

    name: ClassVar[str]
    output: Output
    threads: int | None

    @abstractmethod
    def blocks(
        self, rows: Rows, axes: Sequence[Axis], tick: Tick
    ) -> Iterator[tuple[Selection, slice, Floats]]:
        """The predictions for every row in every grid cell, a block at a time.

        Yields the block's rows, its cells, and an array of rows by cells by labels.
        """

    def curves(self, rows: Rows, axes: Sequence[Axis], tick: Tick = silent) -> Floats:
        """Rows by cells by labels."""
        values = np.empty((len(rows), math.prod(shape_of(axes)), len(self.output.labels)))
        for some_rows, some_cells, block in self.blocks(rows, axes, tick):
            values[some_rows, some_cells] = block
        return values

    def predict(self, rows: Rows, tick: Tick = silent) -> Floats:
        """Rows by labels, with nothing overwritten."""
        return self.curves(rows, (), tick)[:, 0]

    def mean(
        self, rows: Rows, axes: Sequence[Axis], weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        """Cells by labels: the weighted mean over the rows."""
        weights = np.ones(len(rows)) if weights is None else weights
        total = np.zeros((math.prod(shape_of(axes)), len(self.output.labels)))
        for some_rows, some_cells, block in self.blocks(rows, axes, tick):
            total[some_cells] += np.einsum("r,rck->ck", weights[some_rows], block)
        return total / weights.sum()

    def means(
        self, rows: Rows, grids: Sequence[Sequence[Axis]], weights: Floats | None, tick: Tick
    ) -> list[Floats]:
        """The `mean` on each of several grids."""
        return [self.mean(rows, axes, weights, part(tick, 1 / len(grids))) for axes in grids]

    def predict_replaced(
        self, rows: Rows, columns: Mapping[int, Floats], tick: Tick
    ) -> list[Floats]:
        """For each feature, rows by turns by labels: the predictions with that feature alone
        replaced by each of its `columns` (turns by rows)."""
        each = part(tick, 1 / sum(map(len, columns.values())))
        return [
            np.stack([self.predict(rows.overwrite({j: values}), each) for values in turns], axis=1)
            for j, turns in columns.items()
        ]

    @property
    def linear_time(self) -> bool:
        """Whether `mean_at_rows` takes time in proportion to the rows, not to their square."""
        return False

    def mean_at_rows(
        self, rows: Rows, features: Sequence[int], weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        """Rows by labels: the dependence on one or two `features`, at each row's own values."""
        own = np.column_stack([rows.columns[j] for j in features])
        # Bit patterns, so that missing values equal each other.
        bits = np.ascontiguousarray(own).view(np.int64)
        _, first, back = np.unique(bits, axis=0, return_index=True, return_inverse=True)
        n, step = len(rows), max(1, 200_000 // len(rows))
        means = []
        for start in range(0, len(first), step):
            points = own[first[start : start + step]]
            stacked = rows.take(np.tile(np.arange(n), len(points))).overwrite(
                {j: np.repeat(points[:, k], n) for k, j in enumerate(features)}
            )
            values = self.predict(stacked, part(tick, len(points) / len(first)))
            means.append(np.average(values.reshape(len(points), n, -1), axis=1, weights=weights))
        return np.concatenate(means)[back.ravel()]

    def mean_without(
        self, rows: Rows, feature: int, weights: Floats | None, tick: Tick = silent
    ) -> Floats:
        """The same for all features but one: each row's mean over that feature's values."""
        values, back = np.unique(rows.columns[feature], return_inverse=True)
        mass = np.bincount(back, weights) / (len(rows) if weights is None else weights.sum())
        means, axis = (
            np.zeros((len(rows), len(self.output.labels))),
            Axis(feature, rows.schema[feature], values),
        )
        for some_rows, some_cells, block in self.blocks(rows, [axis], tick):
            means[some_rows] += block.swapaxes(1, 2) @ mass[some_cells]
        return means

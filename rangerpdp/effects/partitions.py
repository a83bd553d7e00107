"""Reference rows in a Dask DataFrame. A mean over rows is a weighted mean of partitions' means."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, column_of, read_weights, require_some_weight
from rangerpdp.data.grids import Axis, require_room, shape_of
from rangerpdp.data.rows import Rows
from rangerpdp.effects.groups import N_GROUPS, Grouping, group_means, require_group_weights
from rangerpdp.effects.options import Options
from rangerpdp.effects.request import Request
from rangerpdp.engines.base import Engine
from rangerpdp.errors import InputError, Option, whole_number
from rangerpdp.estimates.table import Groups
from rangerpdp.models.model import Model

#: Grids, group boundaries and ticks come from this many rows at most.
SKETCH_ROWS = 200_000


class Partitions:
    """A Dask DataFrame, and a request of as many of its rows as are needed to lay out a grid."""

    def __init__(self, model: Model, options: Options, by: str | None) -> None:
        data, self.weights, self.by = options["data"], options.get("weights"), by
        if not isinstance(self.weights, str | None):
            raise InputError(
                "With a Dask DataFrame, ", Option("weights"), " must name one of its columns."
            )
        for role, name in (("by", by), ("weights", self.weights)):
            if name is not None:
                column_of(data, name, role)
        wanted = {*model.features, by, self.weights}
        self.data = data[[name for name in data.columns if name in wanted]]
        self.n_rows = len(self.data)
        sketch = self.data
        if self.n_rows > SKETCH_ROWS:
            sketch = sketch.sample(
                frac=SKETCH_ROWS / self.n_rows, random_state=options.get("seed") or 0
            )
        self.request = request = Request.prepare(model, {**options, "data": sketch.compute()})
        if self.n_rows > SKETCH_ROWS:
            request.drew = True
            used = replace(request.chosen.used, count=self.n_rows, total=self.n_rows)
            request.chosen = replace(request.chosen, used=used)
            sampled = "Ticks and counts" if model.has_rows else "Grid, ticks and counts"
            request.notes.append(f"{sampled}: from a sample of {len(request.rows):,} rows.")

    def means(
        self, grids: list[list[Axis]], n_groups: int | None
    ) -> tuple[Groups | None, list[Floats]]:
        """The groups, and for each grid the means of groups by cells by labels, in one pass."""
        import dask

        request, grouping = self.request, None
        if self.by is not None:
            series = request.frame[self.by]
            few = N_GROUPS if n_groups is None else whole_number("n_groups", n_groups, least=2)
            if Column.infer(series).discrete or series.nunique() <= few:
                series = self.data[self.by].drop_duplicates().compute()  # a sample can miss a level
            grouping = Grouping.define(series, n_groups)
            cells = sum(math.prod(shape_of(axes)) for axes in grids)
            require_room(cells * len(grouping.labels) * len(request.output.labels))
        engine = copy.copy(request.engine)
        engine.threads = 1  # Dask runs the partitions side by side
        job = dask.delayed(
            _Job(engine, request.rows.schema, grids, self.weights, grouping), traverse=False
        )
        parts = [dask.delayed(_Job.sums)(job, part) for part in self.data.to_delayed()]
        while len(parts) > 1:
            parts = [dask.delayed(_add)(parts[k : k + 8]) for k in range(0, len(parts), 8)]
        counts, totals, *sums = parts[0].compute()
        require_some_weight(totals.sum())
        used, groups = np.flatnonzero(counts), None
        if grouping and self.by is not None:
            groups = grouping.groups(grouping.assign(request.frame[self.by]), used)
            require_group_weights(groups, totals[used])
        return groups, [values[used] / totals[used, None, None] for values in sums]


@dataclass(frozen=True)
class _Job:
    """What a worker gets. With the tree engine that is plain arrays, and it needs no R."""

    engine: Engine
    schema: tuple[Column, ...]
    grids: list[list[Axis]]
    weights: str | None
    grouping: Grouping | None

    def sums(self, frame: pd.DataFrame) -> list[Any]:
        """By group: the rows, their weight, and for each grid the weighted sum of their curves."""
        size = len(self.grouping.labels) + 1 if self.grouping else 1
        labels = len(self.engine.output.labels)
        sums = [np.zeros((size, math.prod(shape_of(axes)), labels)) for axes in self.grids]
        if len(frame) == 0:
            return [np.zeros(size), np.zeros(size), *sums]
        codes = np.zeros(len(frame), dtype=np.intp)
        if self.grouping:
            codes = self.grouping.assign(frame[self.grouping.column.name])
        weights = None if self.weights is None else read_weights(self.weights, frame)
        totals = np.bincount(codes, weights, size)
        kept = np.flatnonzero(totals[codes] > 0)
        if len(kept):
            rows, own = (
                Rows.encode(self.schema, frame).take(kept),
                None if weights is None else weights[kept],
            )
            by_grid = group_means(self.engine, rows, self.grids, own, codes[kept])
            for means, values in zip(by_grid, sums, strict=True):
                values[totals > 0] = means * totals[totals > 0, None, None]
        return [np.bincount(codes, minlength=size), totals, *sums]


def _add(parts: list[list[Any]]) -> list[Any]:
    return [sum(arrays) for arrays in zip(*parts, strict=True)]

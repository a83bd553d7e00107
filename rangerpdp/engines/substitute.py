"""The engine that follows the definition: overwrite the feature and ask the model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis, shape_of
from rangerpdp.data.rows import Rows
from rangerpdp.engines.base import Engine
from rangerpdp.errors import ModelError
from rangerpdp.io.progress import Tick
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output


class SubstituteEngine(Engine):
    """Predicts stacked copies of the rows in batches of bounded memory."""

    name = "substitute"

    def __init__(self, model: Model, output: Output, threads: int | None) -> None:
        self.model, self.output, self.threads = model, output, threads

    def blocks(
        self, rows: Rows, axes: Sequence[Axis], tick: Tick
    ) -> Iterator[tuple[slice, slice, Floats]]:
        shape = shape_of(axes)
        n_rows, n_cells = len(rows), math.prod(shape)
        batch = self.model.batch_rows(self.output, rows.oob is not None)
        cell_step = min(n_cells, batch)
        row_step = batch // cell_step
        for row in range(0, n_rows, row_step):
            some_rows = np.arange(row, min(row + row_step, n_rows))
            for cell in range(0, n_cells, cell_step):
                cells = np.arange(cell, min(cell + cell_step, n_cells))
                positions = np.unravel_index(cells, shape) if axes else ()
                # A row's copies stand together: they take nearly the same path through a tree.
                stacked = rows.take(np.repeat(some_rows, len(cells))).overwrite(
                    {
                        axis.index: np.tile(axis.values[position], len(some_rows))
                        for axis, position in zip(axes, positions, strict=True)
                    }
                )
                values = self.output.finish(self.model.scores(stacked, self.output, self.threads))
                _require_numbers(values, stacked)
                tick(len(stacked) / (n_rows * n_cells))
                block = values.reshape(len(some_rows), len(cells), -1)
                yield slice(row, row + row_step), slice(cell, cell + cell_step), block


def _require_numbers(values: Floats, rows: Rows) -> None:
    """A mean over the rows that happen to have a prediction would be a different curve."""
    failed = ~np.isfinite(values).all(axis=1)
    if failed.any():
        pairs = zip(rows.schema, rows.columns, strict=True)
        gaps = [repr(column.name) for column, values in pairs if np.isnan(values[failed]).any()]
        fix = (
            f"Those rows have missing values in {', '.join(gaps)}: fill them or drop the rows."
            if gaps
            else "Check that the grid stays within the values that the model can take."
        )
        raise ModelError(f"The model's prediction is missing or infinite for some rows. {fix}")

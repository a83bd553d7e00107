"""Choosing the rows to average: all the reference rows, those out of bag, or a sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints, read_weights
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, Phrase
from rangerpdp.estimates.provenance import RowsUsed
from rangerpdp.models.capabilities import HasBags
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output


@dataclass(frozen=True)
class ChosenRows:
    """Some of the reference rows, as a table and encoded."""

    frame: pd.DataFrame
    rows: Rows
    #: Their positions among all the reference rows.
    positions: Ints
    weights: Floats | None
    used: RowsUsed

    @classmethod
    def every(cls, model: Model, data: Any, weights: Any) -> ChosenRows:
        """All the given rows, or else the model's own."""
        frame, rows = model.table_and_rows(data)
        weighted = weights if isinstance(weights, str) else weights is not None
        used = RowsUsed("all", len(rows), len(rows), weights=weighted)
        values = None if weights is None else read_weights(weights, frame)
        if weighted is True and values is not None and _only_chooses(values):
            used = RowsUsed("kept", int(values.sum()), len(rows))
        return cls(frame, rows, np.arange(len(rows)), values, used)

    def take(self, kept: Ints, **how: Any) -> ChosenRows:
        """Some of these rows. `how` are the fields of `RowsUsed` that this changes."""
        return ChosenRows(
            self.frame.iloc[kept],
            self.rows.take(kept),
            self.positions[kept],
            None if self.weights is None else self.weights[kept],
            replace(self.used, **how),
        )

    def out_of_bag(self, model: Model, output: Output) -> ChosenRows:
        """The rows that some tree was grown without, each tied to those trees."""
        if output.kind == "quantile":
            raise InputError(
                Option("oob", True),
                " has no meaning for quantiles: ranger fills each leaf with the responses of "
                "out-of-bag rows too.",
            )
        if not isinstance(model, HasBags):
            problem = f" needs a ranger forest, not a {model.description}."
            raise ModelError(Option("oob", True), problem)
        oob = model.out_of_bag(self.rows)[:, : output.n_trees]
        tied = replace(self, rows=replace(self.rows, oob=oob))
        usable = np.flatnonzero(oob.any(axis=1))
        if len(usable) == 0:
            raise ModelError(
                "No row is out of bag in any tree. Refit with a smaller ",
                Phrase("sample_fraction.", "sample.fraction."),
            )
        if len(usable) == len(oob):
            return tied
        return tied.take(usable, choice="out of bag", count=len(usable))


def _only_chooses(weights: Floats) -> bool:
    """Whether some weights are 0, and all the others 1."""
    return bool(0 < np.count_nonzero(weights == 1) == np.count_nonzero(weights) < len(weights))

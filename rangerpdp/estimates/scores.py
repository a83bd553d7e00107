"""A number for each feature or pair, as arrays of those by labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.estimates.table import output_column, stack, with_quantity


@dataclass(frozen=True)
class Measure:
    """What a ranking measures."""

    #: The value of `measure=`, or "H²".
    name: str
    scaling: str = "raw"
    #: For what a fit recorded, the model's own name for it and its sentence for the caption.
    recorded: tuple[str, str] | None = None
    #: For permutation on data: what rises, over how many shuffles, and in whose rows.
    loss: str | None = None
    repeats: int = 0
    own_rows: bool = False


@dataclass(frozen=True, eq=False)
class Scores:
    """Importance or interaction strength, of one model."""

    measure: Measure
    provenance: Provenance
    #: `feature`, and for interactions `feature2`, which is missing for one feature with all.
    keys: pd.DataFrame
    #: One array for each numeric column of the table. Its rows follow `keys`. It has a column
    #: for each class, time or quantile if those are `apart`, and else one.
    values: Mapping[str, Floats]
    apart: bool
    #: The values are the mean of ones that were apart.
    averaged: bool = False
    #: Lines have been dropped from its table, and their values are NaN.
    has_gaps: bool = False

    @property
    def parts(self) -> dict[str, Scores]:
        """Itself alone, so that it can be treated as a comparison is."""
        return {"": self}

    @cached_property
    def table(self) -> pd.DataFrame:
        """Sorted by `estimate` within each label, with pairs before single features."""
        order = np.argsort(-self.values["estimate"], axis=0, kind="stable")
        table = self.keys.iloc[order.T.ravel()].reset_index(drop=True)
        if self.apart and self.provenance.output.kind != "value":
            table["output"] = output_column(self.provenance.output).repeat(len(self.keys))
        for name, array in self.values.items():
            table[name] = np.take_along_axis(array, order, 0).T.ravel()
        if self.has_gaps:
            table = table.dropna(subset="estimate", ignore_index=True)
        if "feature2" in table and not self.averaged:
            table = table.sort_values(
                "feature2", key=pd.Series.isna, kind="stable", ignore_index=True
            )
        return table if self.measure.recorded else with_quantity(table, self.provenance)

    def pooled(self) -> Scores:
        """The mean over the labels."""
        if self.values["estimate"].shape[1] == 1:
            return self
        if self.has_gaps:
            raise InputError("Pool the whole ranking first, and then drop lines from it.")
        means = {name: array.mean(axis=1, keepdims=True) for name, array in self.values.items()}
        return replace(self, values=means, apart=False, averaged=True)


@dataclass(frozen=True, eq=False)
class ComparedScores:
    """Several rankings, by name."""

    parts: Mapping[str, Scores]

    @property
    def provenance(self) -> Provenance:
        every = [part.provenance for part in self.parts.values()]
        return every[0].among(every)

    @cached_property
    def table(self) -> pd.DataFrame:
        tables = {name: part.table for name, part in self.parts.items()}
        return stack(tables, ["feature", "feature2", "unnormalized"])

    def pooled(self) -> ComparedScores:
        """Each one's mean over the labels."""
        return ComparedScores({name: part.pooled() for name, part in self.parts.items()})

"""Mean curves of several models, populations or methods, on common axes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import label_of
from rangerpdp.errors import InputError
from rangerpdp.estimates.means import ON_MEAN, Means
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.estimates.table import Feature, grid_column, stack


@dataclass(frozen=True, eq=False)
class ComparedMeans:
    """Curves of one quantity, by name. Each keeps its own grid and rows."""

    parts: Mapping[str, Means]
    #: The parts need not have the same rows, so a group has no one set of members.
    groups = None

    @property
    def leader(self) -> Means:
        """The part that names the quantity: the first whose model knows its target's name."""
        every = list(self.parts.values())
        return next((part for part in every if part.provenance.output.target.named), every[0])

    @property
    def by(self) -> str | None:
        return self.leader.by

    @cached_property
    def provenance(self) -> Provenance:
        return self.leader.provenance.among([part.provenance for part in self.parts.values()])

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        each = zip(*(part.features for part in self.parts.values()), strict=True)
        return tuple(_merged(list(alike)) for alike in each)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._stacked({name: part.table for name, part in self.parts.items()})

    @cached_property
    def observed(self) -> pd.DataFrame | None:
        tables = {name: p.observed for name, p in self.parts.items() if p.observed is not None}
        return self._stacked(tables) if tables else None

    @cached_property
    def tests(self) -> pd.DataFrame | None:
        tables = {name: p.tests for name, p in self.parts.items() if p.tests is not None}
        return stack(tables, ["feature"]) if tables else None

    def refit_table(self, key: str) -> None:
        """The refits stay with the parts."""

    def centered(self) -> ComparedMeans:
        if self.leader.centring != ON_MEAN:
            raise InputError("Centre plain results first, then compare them.")
        return self

    def _stacked(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        keys = [feature.key for feature in self.features]
        return stack({name: self._aligned(table) for name, table in tables.items()}, keys)

    def _aligned(self, table: pd.DataFrame) -> pd.DataFrame:
        """A part's table with the merged levels, and its classes spelled as the leader's."""
        table, output = table.copy(), self.provenance.output
        for feature in self.features:
            if feature.axis.column.kind == "factor":
                codes = feature.axis.column.encode(table[feature.key])
                table[feature.key] = grid_column(feature.axis, codes)
        if output.kind == "class":
            spelled = {label_of(label): label for label in output.labels}
            labels = [spelled[label_of(label)] for label in table["output"]]
            table["output"] = pd.Categorical(labels, list(spelled.values()))
        return table


#: What an `Effect` holds.
AnyMeans = Means | ComparedMeans


def _merged(features: list[Feature]) -> Feature:
    """One axis for all the grids. Rows that several results share count once in the ticks."""
    first, column = features[0], features[0].axis.column
    if column.kind == "factor":
        levels = dict.fromkeys(level for f in features for level in f.axis.column.levels)
        alike = len({f.axis.column.level_type for f in features}) == 1
        column = replace(
            column, levels=tuple(levels), level_type=column.level_type if alike else "str"
        )
    column = replace(column, no_missing=None)

    def recoded(feature: Feature, values: Any) -> Any:
        return column.encode(pd.Series(feature.axis.column.decode(values)))

    samples: list[Any] = []
    for feature in features:
        weights = np.ones(len(feature.values)) if feature.weights is None else feature.weights
        sample = np.array([recoded(feature, feature.values), weights])
        if not any(np.array_equal(sample, other, equal_nan=True) for other in samples):
            samples.append(sample)
    axis = replace(
        first.axis,
        column=column,
        values=pd.unique(np.concatenate([recoded(f, f.axis.values) for f in features])),
        trimmed=all(feature.axis.trimmed for feature in features),
        step=first.axis.step if len({feature.axis.step for feature in features}) == 1 else None,
    )
    values, weights = np.hstack(samples)
    weighted = any(feature.weights is not None for feature in features)
    starts = tuple(accumulate(sample.shape[1] for sample in samples[:-1]))
    return Feature(first.key, axis, values, weights if weighted else None, starts=starts)

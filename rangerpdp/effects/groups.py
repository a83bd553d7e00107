"""Dividing the reference rows by a column, and averaging within each part."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, Ints, column_of
from rangerpdp.data.grids import Axis, observed_values
from rangerpdp.data.rows import Rows
from rangerpdp.effects.request import Request
from rangerpdp.engines.base import Engine
from rangerpdp.errors import InputError, LimitError, Option, whole_number
from rangerpdp.estimates.table import Groups
from rangerpdp.io.progress import Tick, part, silent

N_GROUPS, MAX_GROUPS = 4, 100


@dataclass(frozen=True)
class Grouping:
    """A rule that puts any row in a group. The last group is for missing values."""

    column: Column
    labels: tuple[Any, ...]
    #: For a numeric column, the upper end of each group but the last.
    cuts: Floats | None = None

    @classmethod
    def define(cls, series: pd.Series, n_groups: int | None) -> Grouping:
        """A group for each level; for numbers, quantile groups unless there are few values."""
        column = Column.infer(series)
        if column.discrete and n_groups is not None:
            problem = f" cuts numbers into groups, and {column.name!r} has levels. Leave it out."
            raise InputError(Option("n_groups"), problem)
        n_groups = N_GROUPS if n_groups is None else whole_number("n_groups", n_groups, least=2)
        if (len(column.levels) if column.discrete else n_groups) > MAX_GROUPS:
            raise LimitError(
                Option("by", column.name),
                f" gives more than {MAX_GROUPS} groups. Merge some of its levels.",
            )
        if column.discrete:
            return cls(column, tuple(column.level_values))
        ranked = observed_values(column, column.encode(series))
        if len(distinct := np.unique(ranked)) <= n_groups:
            return cls(column, tuple(column.show_apart(distinct)), distinct[:-1])
        cuts = np.unique(np.quantile(ranked, np.arange(1, n_groups) / n_groups))
        cuts = np.unique(np.minimum(cuts, distinct[-2]))
        ends = column.show_apart(cuts)
        inner = [f"{low} to {high}" for low, high in pairwise(ends)]
        if column.kind == "numeric" and np.all(distinct == np.round(distinct)):
            cuts = np.unique(np.floor(cuts))
            ends = [f"{cut:.0f}" for cut in cuts]
            inner = [
                f"{b:.0f}" if a + 1 == b else f"{a + 1:.0f} to {b:.0f}" for a, b in pairwise(cuts)
            ]
        return cls(column, (f"≤ {ends[0]}", *inner, f"> {ends[-1]}"), cuts)

    def assign(self, series: pd.Series) -> Ints:
        """Each row's group."""
        values = self.column.encode(series)
        codes = values if self.cuts is None else self.cuts.searchsorted(values)
        return np.where(np.isnan(values), len(self.labels), codes).astype(np.intp)

    def groups(self, codes: Ints, used: Ints | None = None) -> Groups:
        """Name the groups that are `used`, by default those that have rows."""
        used = np.unique(codes) if used is None else used
        labels = list(self.labels)
        if used[-1] == len(labels):
            labels = [*map(str, labels), "(missing)"]
        ordered = self.cuts is not None or self.column.ordered
        dtype = pd.CategoricalDtype([labels[k] for k in used], ordered=ordered)
        return Groups(self.column.name, dtype, used.searchsorted(codes))


def require_group_weights(groups: Groups, totals: Floats) -> None:
    """Refuse a group that has rows but no weight."""
    if (totals <= 0).any():
        label = groups.labels.categories[int(np.argmax(totals <= 0))]
        raise InputError(
            f"The weights are all zero where {groups.name} is {label}. Drop those rows."
        )


def group_means(
    engine: Engine,
    rows: Rows,
    grids: Sequence[Sequence[Axis]],
    weights: Floats | None,
    codes: Ints | None,
    tick: Tick = silent,
) -> list[Floats]:
    """For each grid, groups by cells by labels, for the groups that occur in `codes`."""
    if codes is None:
        return [mean[None] for mean in engine.means(rows, grids, weights, tick)]
    means = []
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        share = part(tick, len(members) / len(rows))
        own = None if weights is None else weights[members]
        means.append(engine.means(rows.take(members), grids, own, share))
    return [np.array(one_grid) for one_grid in zip(*means, strict=True)]


def require_by(by: str | None, n_groups: int | None) -> None:
    """Refuse a number of groups with nothing to cut."""
    if by is None and n_groups is not None:
        raise InputError(Option("n_groups"), " needs a numeric column in ", Option("by"), ".")


def groups_of(request: Request, by: str | None, n_groups: int | None) -> Groups | None:
    """The groups of a request's rows."""
    require_by(by, n_groups)
    if by is None:
        return None
    series = column_of(request.frame, by, "by")
    request.grouped_by.append(by)
    grouping = Grouping.define(series, n_groups)
    groups = grouping.groups(grouping.assign(series))
    require_group_weights(groups, np.bincount(groups.codes, request.weights).astype(np.float64))
    return groups

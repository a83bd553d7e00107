"""The columns that tell curves apart: which becomes the colour, and which become panels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.errors import InputError, LimitError, unknown
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.text import wrapped
from rangerpdp.plots.theme import OKABE_ITO

MAX_PANELS = 100
#: How many values of a numeric feature get a colour or a panel of their own.
_SLICES = 6


@dataclass(frozen=True)
class Split:
    """A column of the table that tells curves apart, by colour or by panel."""

    key: str
    title: str
    #: The label of each of the column's values, in the order to show them.
    labels: dict[object, str]
    ordered: bool = False

    def of(self, table: pd.DataFrame, *, titled: bool = False) -> pd.Categorical[str]:
        """Each row's label."""
        prefix = f"{self.title}: " if titled and self.title else ""
        codes = pd.Index(list(self.labels), dtype=object).get_indexer(
            pd.Index(table[self.key], dtype=object)
        )
        return pd.Categorical.from_codes(
            codes, pd.Index([prefix + s for s in self.labels.values()])
        )


def split_on(table: pd.DataFrame, key: str, title: str, *, ordered: bool = False) -> list[Split]:
    """A split on a column of the table, or none if the table lacks that column."""
    if key not in table:
        return []
    column = table[key]
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.remove_unused_categories().cat.categories
        return [
            Split(key, title, {level: str(level) for level in levels}, bool(column.cat.ordered))
        ]
    values = column.unique()
    labels = {value: show_number(value, 4) for value in values}
    if len(set(labels.values())) < len(labels):
        labels = {value: f"{value:.15g}" for value in values}
    return [Split(key, title, labels, ordered)]


def output_split(table: pd.DataFrame, provenance: Provenance) -> list[Split]:
    """The split by class, time or quantile, if there are several."""
    output = provenance.output
    title = "quantile" if output.kind == "quantile" else output.target.name
    return split_on(table, "output", title, ordered=True) if len(output.labels) > 1 else []


def splits_of(means: AnyMeans) -> list[Split]:
    """The splits by model, by group and by label."""
    table = means.table
    by_group = split_on(table, "group", means.by or "")
    if means.groups:
        sizes = pd.Series(means.groups.column(means.groups.codes)).value_counts().to_dict()
        labels = {key: f"{text} (n={sizes[key]:,})" for key, text in by_group[0].labels.items()}
        by_group = [replace(by_group[0], labels=labels)]
    return [*split_on(table, "model", ""), *by_group, *output_split(table, means.provenance)]


def feature_split(feature: Feature) -> Split:
    """A feature as a split: all its levels, or a few evenly ranked values."""
    column, values = feature.axis.column, feature.axis.values
    if not feature.discrete:
        ranks = np.unique(np.linspace(0, len(values) - 1, _SLICES).round()).astype(int)
        values = np.sort(values)[ranks]
    labels = dict(zip(pd.Series(column.decode(values)), column.show_apart(values), strict=True))
    return Split(feature.key, feature.name, labels, column.ordered or not feature.discrete)


def sliced(table: pd.DataFrame, splits: Sequence[Split]) -> pd.DataFrame:
    """The rows that have a label in every split."""
    for split in splits:
        table = table[table[split.key].isin(list(split.labels))]
    return table


def arrange(
    splits: Sequence[Split], facet: str | None, *, colored: bool = True
) -> tuple[Split | None, list[Split]]:
    """The split to colour by, if any, and those to make panels of."""
    if facet is not None and not any(facet in (split.key, split.title) for split in splits):
        raise InputError(unknown("facet", facet, [split.key for split in splits]))
    free = [split for split in splits if facet not in (split.key, split.title) and colored]
    # Past the palette, a panel each reads better, until the panels get too small.
    suits = (s for s in free if s.ordered or not len(OKABE_ITO) < len(s.labels) <= 25)
    color = next(suits, None)
    return color, [split for split in splits if split is not color]


def panel_labels(
    table: pd.DataFrame, splits: Sequence[Split], first: str = ""
) -> pd.Categorical[str]:
    """Each row's panel, named by `first` and the splits' labels."""
    codes, names = np.zeros(len(table), dtype=np.intp), [wrapped(first, 28, 2)]
    for split in splits:
        labels = split.of(table, titled=True)
        codes = codes * len(labels.categories) + labels.codes
        names = [f"{a}\n{wrapped(b, 30)}".strip() for a in names for b in labels.categories]
        if len(names) > MAX_PANELS:
            raise LimitError(
                f"This plot needs more than {MAX_PANELS} panels. Ask for fewer classes, times, "
                "groups or levels."
            )
    return pd.Categorical.from_codes(codes, pd.Index(names))

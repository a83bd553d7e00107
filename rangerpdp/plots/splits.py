"""The columns that tell curves apart: which becomes the colour, and which become panels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.errors import InputError, LimitError, unknown
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.plots.dimensions import Dimension, total_texts
from rangerpdp.plots.look import Names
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
    #: The column's name in the user's data, where the title may be another.
    name: str = ""
    #: Shorter labels, for a legend that has no room for the others.
    brief: list[str] | None = None

    def named(self, names: Names) -> Split:
        """With the user's labels."""
        texts = names.levels(self.title or self.key, self.labels, self.labels.values())
        title = names.of(self.title or self.key, self.title)
        labels = dict(zip(self.labels, texts, strict=True))
        return replace(self, title=title, labels=labels, name=self.title)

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


def splits_of(means: AnyMeans, names: Names) -> list[Split]:
    """The splits by model, by group and by label."""
    table = means.table
    splits = [*split_on(table, "model", ""), *split_on(table, "group", means.by or "")]
    if rules := next(iter(means.parts.values())).rules:
        k = len(splits) - 1
        splits[k] = replace(splits[k], labels=dict(zip(splits[k].labels, rules, strict=True)))
    splits = [split.named(names) for split in (*splits, *output_split(table, means.provenance))]
    if isinstance(means, Means) and means.groups:
        texts = total_texts(means.groups.codes, means.weights, len(means.groups))
        sizes = dict(zip(means.groups.labels.categories, texts, strict=True))
        labels = {key: f"{text} ({sizes[key]})" for key, text in splits[0].labels.items()}
        splits[0] = replace(splits[0], labels=labels, brief=list(splits[0].labels.values()))
    return splits


def feature_split(feature: Dimension) -> Split:
    """A feature as a split: all its levels, or a few evenly ranked values."""
    column, values = feature.axis.column, feature.axis.values
    shown = np.arange(len(values))
    if not feature.discrete:
        ranks = np.unique(np.linspace(0, len(values) - 1, _SLICES).round()).astype(int)
        shown = np.argsort(values)[ranks]
    texts = [feature.names[k] for k in shown] if feature.names else column.show_apart(values[shown])
    labels = dict(zip(pd.Series(column.decode(values[shown])), texts, strict=True))
    ordered = column.ordered or not feature.discrete
    return Split(feature.key, feature.title, labels, ordered, feature.name)


def sliced(table: pd.DataFrame, splits: Sequence[Split]) -> pd.DataFrame:
    """The rows that have a label in every split."""
    for split in splits:
        table = table[table[split.key].isin(list(split.labels))]
    return table


def arrange(
    splits: Sequence[Split], facet: str | None, *, colored: bool = True
) -> tuple[Split | None, list[Split]]:
    """The split to colour by, if any, and those to make panels of."""
    if facet is not None and not any(facet in (split.key, split.name) for split in splits):
        raise InputError(unknown("facet", facet, [split.key for split in splits]))
    free = [split for split in splits if facet not in (split.key, split.name) and colored]
    # Past the palette, a panel each reads better, until the panels get too small.
    suits = (s for s in free if s.ordered or not len(OKABE_ITO) < len(s.labels) <= 25)
    hue = next(suits, None)
    return hue, [split for split in splits if split is not hue]


def panel_labels(
    table: pd.DataFrame, splits: Sequence[Split], first: str = ""
) -> pd.Categorical[str]:
    """Each row's panel, named by `first` and the splits' labels."""
    codes, names = np.zeros(len(table), dtype=np.intp), [first]
    for split in splits:
        labels = split.of(table, titled=True)
        codes = codes * len(labels.categories) + labels.codes
        names = [f"{a}\n{b}".strip() for a in names for b in labels.categories]
        require_few_panels(len(names))
    return pd.Categorical.from_codes(codes, pd.Index(names))


def require_few_panels(count: int) -> None:
    """Refuse a figure with more panels than can be read."""
    if count > MAX_PANELS:
        raise LimitError(
            f"This plot needs more than {MAX_PANELS} panels. Ask for fewer features, classes, "
            "times, groups or levels."
        )


def headings(panels: Sequence[str], inches: float) -> dict[str, str]:
    """Each panel's name, in lines no wider than the panel."""
    width = max(int(inches * 10), 6)
    return {
        name: "\n".join(wrapped(part, width, 3) for part in name.split("\n")) for name in panels
    }

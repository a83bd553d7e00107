"""A number for each feature, or pair of features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.errors import whole_number
from rangerpdp.estimates.table import output_column
from rangerpdp.models.outputs import Output
from rangerpdp.plots.content import Split, Words
from rangerpdp.results.base import Result, output_split, split_on

if TYPE_CHECKING:
    from plotnine import ggplot

_KINDS: dict[object, str] = {"one": "Feature with all others", "pair": "Pair"}


def ranking_table(keys: pd.DataFrame, output: Output | None, **values: Floats) -> pd.DataFrame:
    """A long table from arrays of keys by labels, sorted by `estimate` within each label."""
    order = np.argsort(-values["estimate"], axis=0, kind="stable")
    table = keys.iloc[order.T.ravel()].reset_index(drop=True)
    if output is not None and output.kind != "value":
        table["output"] = output_column(output).repeat(len(keys))
    return table.assign(
        **{name: np.take_along_axis(array, order, 0).T.ravel() for name, array in values.items()}
    )


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """The result of `importance` or `interactions`, the largest first.

    Attributes
    ----------
    measure, scaling : str
    """

    measure: str
    scaling: str
    #: What the estimates are, for the axis.
    label: str
    caption: str

    @property
    def title(self) -> str:
        return self.label

    def pooled(self) -> Ranking:
        """One ranking for all classes, times or quantiles: the mean of their values."""
        if "output" not in self.data or len(self.provenance.output.labels) == 1:
            return self
        keys = [key for key in ("feature", "feature2", "model") if key in self.data]
        means = self.data.drop(columns="output").groupby(keys, dropna=False, observed=True).mean()
        table = means.reset_index().sort_values("estimate", ascending=False, ignore_index=True)
        note = f" Mean over the {self.provenance.output.keyword}."
        return replace(self, data=table, caption=self.caption + note)

    def plot(self, *, top: int | None = 20, theme: str = "slide") -> ggplot:
        """Draw bars, as a plotnine `ggplot` that you can add to.

        Parameters
        ----------
        top : int or None
            How many features, and how many pairs, to show; None for all.
        theme : {"slide", "book"}
            Colour, or black and white.
        """
        from rangerpdp.plots.rankings import draw_ranking

        table = self.data.assign(_name=self.data["feature"].astype(str), _kind="one")
        splits = split_on(table, "model", "")
        if "output" in table:
            splits += output_split(table, self.provenance.output)
        if "feature2" in table:
            pair = table["feature2"].notna()
            table["_kind"] = np.where(pair, "pair", "one")
            table.loc[pair, "_name"] += " × " + table.loc[pair, "feature2"].astype(str)
            splits.append(Split("_kind", "", _KINDS))
        means = table.groupby(["_kind", "_name"], sort=False)["estimate"].transform("mean")
        first = table.assign(_mean=means).drop_duplicates("_name")
        ranked = first.sort_values("_mean", ascending=False, kind="stable").groupby("_kind")
        shown = ranked.head(len(first) if top is None else whole_number("top", top))["_name"]
        cut = f" The largest {top} are shown." if len(shown) < len(first) else ""
        words = Words(self.label, self.caption + cut)
        table = table[table["_name"].isin(shown)]
        return draw_ranking(table, splits, words, theme=theme)

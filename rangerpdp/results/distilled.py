"""A model as a base value and tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from rangerpdp.data.frames import as_frame
from rangerpdp.estimates import tariff_views
from rangerpdp.estimates.table import free_name
from rangerpdp.estimates.tariff import Tariff
from rangerpdp.results.base import Result

if TYPE_CHECKING:
    from plotnine import ggplot
    from plotnine import theme as Theme  # noqa: N812

_HOW_TO_READ = (
    "Each table has a sheet. The sheet estimates has the base and all of them, with dates as days "
    "or seconds since 1970.",
    "A line applies to a row whose feature has its level, or is at least its start and less than "
    "its end. An empty start or end is no bound.",
    "The line where missing is TRUE is for missing values, and for those alone.",
    "In the table of a pair, the columns that end in 2 say the same of the second feature.",
)


@dataclass(frozen=True, repr=False, eq=False)
class Distilled(Result):
    """The result of `distill`.

    Attributes
    ----------
    data : DataFrame
        A line for each range or level of each table: its `feature` and `band`; its `start`, which
        it holds, and `end`, which it does not, or else its `level`; whether it is that of `missing`
        values; its `estimate`, and its `share` of the rows' weight. A pair's second feature has
        the same columns, ending in 2. Dates are days since 1970, and date-times seconds.
    base : float
        The value at the base of every table. For a probability it is the odds.
    link : {"identity", "log", "logit"}
        With the first the estimates add up, and with the others they multiply.
    explained : float
        The share of the variance of the model's predictions, or under a link of their deviance,
        that the tables keep on rows that did not choose the bands.
    stages : DataFrame
        That share for the unbanded `curves`, for the single `tables`, and with each pair in turn;
        with what the pair `adds`, and the `cells` so far.
    """

    estimates: Tariff

    @property
    def title(self) -> str:
        return tariff_views.title(self.estimates)

    @property
    def base(self) -> float:
        return float(self.estimates.shown(self.estimates.intercept))

    @property
    def link(self) -> str:
        return self.estimates.link

    @property
    def explained(self) -> float:
        return self.estimates.explained[-1]

    @property
    def stages(self) -> pd.DataFrame:
        return self.estimates.stages

    def summary(self) -> str:
        """What the tables are of, how to use them, and how much they keep."""
        pairs = self.stages.iloc[2:]
        said = [tariff_views.rule(self.estimates), tariff_views.kept(self.estimates)]
        said += [
            f"{name} adds {adds:.1%}." for name, adds in zip(pairs.stage, pairs.adds, strict=True)
        ]
        return "\n".join([super().summary(), *said])

    def predict(self, data: Any) -> pd.Series:
        """Apply the tables to some rows. With an exposure, the result is per unit of it.

        A level that the tables' own rows lacked is an error, and so is such a missing value.
        """
        frame = as_frame(data)
        return pd.Series(self.estimates.predict(frame), frame.index, name="estimate")

    def tables(self) -> dict[str, pd.DataFrame]:
        tariff, base = self.estimates, pd.DataFrame({"feature": ["(base)"], "estimate": self.base})
        about = [*self.heading().splitlines(), *_HOW_TO_READ]
        sheets = {
            "about": pd.DataFrame({"about": about}),
            "base": pd.DataFrame({"base": [self.base], "link": self.link}),
        }
        last = {
            "explained": self.stages,
            "estimates": pd.concat([base, self.data], ignore_index=True)[self.data.columns],
        }
        for table in tariff.tables:
            sheets[free_name(table.name, {*sheets, *last})] = tariff.lines(table, dates=True)
        return sheets | last

    def plot(
        self,
        *,
        features: str | Sequence[str] | None = None,
        pair: Sequence[str] | None = None,
        share_y: bool = True,
        labels: Mapping[Any, str] | None = None,
        log_x: bool | str | Sequence[str] = False,
        log_y: bool = False,
        color: str | None = None,
        caption: bool = True,
        theme: str | Theme | None = None,
    ) -> ggplot:
        """Draw each feature's steps over its rows' weight, with observed and modelled means.

        Parameters
        ----------
        features : str or list of str, optional
            The single tables to draw; by default all.
        pair : two names, optional
            Draw that pair's table instead, as a heat map.
        share_y, labels, log_x, log_y, color, caption, theme
            As for `Effect.plot`.
        """
        from rangerpdp.plots.plot import plot
        from rangerpdp.plots.tariffs import tariff_figure

        describe = partial(
            tariff_figure, self.estimates, features=features, pair=pair, share_y=share_y
        )
        looks = {
            "labels": labels,
            "log_x": log_x,
            "log_y": log_y,
            "color": color,
            "caption": caption,
        }
        return plot(describe, theme, **looks)

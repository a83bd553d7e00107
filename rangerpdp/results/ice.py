"""One curve for each row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from rangerpdp.estimates import wording
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.worked import worked_table
from rangerpdp.results.base import Result
from rangerpdp.results.effect import Effect

if TYPE_CHECKING:
    from plotnine import ggplot
    from plotnine import theme as Theme  # noqa: N812


@dataclass(frozen=True, repr=False, eq=False)
class Ice(Result):
    """The result of `ice`."""

    estimates: RowCurves

    @property
    def title(self) -> str:
        name = self.estimates.feature.name
        return f"ICE curves on {name}: {wording.curves_label(self.estimates)}"

    def mean(self) -> Effect:
        """The weighted mean of the curves in each group: the partial dependence."""
        return Effect(self.estimates.mean())

    def table(self, *, own: bool = False) -> pd.DataFrame:
        """The worked table: a line for each row, a column for each grid value, and their mean.

        Lines are named by the row's position, and the last is "mean". With `by`, each group has
        its own lines and mean; with several classes or times, each has its own columns.

        Parameters
        ----------
        own : bool
            Begin with each row's own value of the feature and, if it has one, its weight.

        Examples
        --------
        >>> import pandas as pd, rangerpdp as rp
        >>> model = rp.from_function(lambda d: d.x * d.z, pd.DataFrame({"x": [1, 2], "z": [1, 3]}))
        >>> rp.ice(model, "x").table().loc["mean"].tolist()
        [2.0, 4.0]
        """
        return worked_table(self.estimates, own=own)

    def derivative(self) -> Ice:
        """Each curve's slope, by central differences on the grid (one-sided at its ends).

        A tree model is a step function, so slopes depend on the grid's spacing. For dates
        they are per day, and for date-times per second.
        """
        return Ice(self.estimates.derivative())

    def plot(
        self,
        *,
        color: str | None = None,
        band: float | bool | None = None,
        max_lines: int | None = None,
        highlight: int | Iterable[int] | None = None,
        points: bool = False,
        share_y: bool = True,
        labels: Mapping[Any, str] | None = None,
        log_x: bool | str | Sequence[str] = False,
        log_y: bool = False,
        caption: bool = True,
        theme: str | Theme | None = None,
    ) -> ggplot:
        """Draw the curves under their mean, as a plotnine `ggplot` that you can add to.

        Parameters
        ----------
        color : str, optional
            A column of the reference data to colour the lines by.
        band : float, optional
            Shade this central share of the curves, such as 0.8 (which `True` means). It shows
            the spread among rows, not uncertainty.
        max_lines : int
            How many curves to draw; 200 by default. The mean and the band use all of them.
        highlight : int or list, optional
            Rows to pick out, by their position in the reference data: the column `row`. Up to
            six get a colour each, and `labels={"row:3": ...}` names one.
        points : bool
            Put a dot on each line at the row's own value of the feature.
        share_y, labels, log_x, log_y, caption, theme
            As for `Effect.plot`.
        """
        from rangerpdp.plots.effects import ice_figure
        from rangerpdp.plots.plot import plot

        describe = partial(
            ice_figure,
            self.estimates,
            color=color,
            band=band,
            max_lines=max_lines,
            share_y=share_y,
            highlight=list(highlight) if isinstance(highlight, Iterable) else highlight,
            points=points,
        )
        return plot(describe, theme, labels=labels, log_x=log_x, log_y=log_y, caption=caption)

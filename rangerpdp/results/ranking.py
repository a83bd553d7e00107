"""A number for each feature, or pair of features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from rangerpdp.estimates import wording
from rangerpdp.estimates.scores import ComparedScores, Scores
from rangerpdp.results.base import Result

if TYPE_CHECKING:
    from plotnine import ggplot
    from plotnine import theme as Theme  # noqa: N812


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """The result of `importance` or `interactions`, the largest first.

    Attributes
    ----------
    measure, scaling : str
    """

    estimates: Scores | ComparedScores

    @property
    def measure(self) -> str:
        names = (part.measure.name for part in self.estimates.parts.values())
        return " and ".join(dict.fromkeys(names))

    @property
    def scaling(self) -> str:
        return next(iter(self.estimates.parts.values())).measure.scaling

    @property
    def label(self) -> str:
        """What the estimates are."""
        return wording.scores_label(self.estimates)

    @property
    def title(self) -> str:
        return self.label

    def pooled(self) -> Ranking:
        """One ranking for all classes, times or quantiles: the mean of their values."""
        return Ranking(self.estimates.pooled())

    def plot(
        self,
        *,
        top: int | Literal["auto"] | None = "auto",
        labels: Mapping[Any, str] | None = None,
        color: str | None = None,
        caption: bool = True,
        theme: str | Theme | None = None,
    ) -> ggplot:
        """Draw bars, as a plotnine `ggplot` that you can add to.

        Parameters
        ----------
        top : int or None
            How many features, and how many pairs, to show; None for all. By default 20, or as
            many as a smaller page holds.
        labels, color, caption, theme
            As for `Effect.plot`.
        """
        from rangerpdp.plots.plot import plot
        from rangerpdp.plots.rankings import ranking_figure

        describe = partial(ranking_figure, self.estimates, top=top)
        return plot(describe, theme, labels=labels, color=color, caption=caption)

"""A mean curve or surface: partial dependence, ALE, or several of them compared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from rangerpdp.errors import InputError, Option, Phrase
from rangerpdp.estimates import wording
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import free_name
from rangerpdp.results.base import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from plotnine import ggplot
    from plotnine import theme as Theme  # noqa: N812


class HasRowCurves(Protocol):
    """An `Ice`, which cannot be named here because its mean is an `Effect`."""

    @property
    def estimates(self) -> RowCurves: ...


@dataclass(frozen=True, repr=False, eq=False)
class Effect(Result):
    """The result of `partial_dependence`, `ale`, `corrected` or `compare`.

    Attributes
    ----------
    observed : DataFrame or None
        With `observed=True`, the mean response in each bin of the feature, and the bin's `rows`
        and, if they are weighted, its `weight`.
    refits : DataFrame or None
        With `bootstrap=`, every refitted curve, numbered in `refit`.
    tests : DataFrame or None
        Of a corrected curve, its p-values: a line, or one for each class.
    n_repaired : int
        How many resamples lost a level or class and were given one of its rows back.
    """

    estimates: AnyMeans

    @property
    def features(self) -> list[str]:
        """The names of the features."""
        return [feature.name for feature in self.estimates.features]

    @property
    def label(self) -> str:
        """What the estimates are."""
        return wording.means_label(self.estimates)

    @property
    def title(self) -> str:
        return wording.means_title(self.estimates)

    @property
    def observed(self) -> pd.DataFrame | None:
        return self.estimates.observed

    @property
    def tests(self) -> pd.DataFrame | None:
        return self.estimates.tests

    @cached_property
    def refits(self) -> pd.DataFrame | None:
        return self.estimates.refit_table(free_name("refit", self.features))

    @property
    def n_repaired(self) -> int:
        band = self.estimates.band if isinstance(self.estimates, Means) else None
        return band.n_repaired if isinstance(band, Refits) else 0

    def _remarks(self) -> list[str]:
        basis = wording.basis(self.estimates)  # the summary has said it, if it is the same for all
        return [
            *(basis if len(basis) > 1 else []),
            *wording.remarks(self.estimates),
            *wording.bands(self.estimates),
        ]

    def _more_tables(self) -> dict[str, pd.DataFrame]:
        tables = {"observed": self.observed, "tests": self.tests}
        return {name: table for name, table in tables.items() if table is not None}

    def centered(self) -> Effect:
        """Subtract each curve's mean over the data, as *The Elements of Statistical Learning* does.

        The mean weights each grid cell by the reference rows that are nearest to it.
        """
        return Effect(self.estimates.centered())

    def plot(
        self,
        *,
        x: str | None = None,
        facet: str | None = None,
        kind: str | None = None,
        ice: HasRowCurves | None = None,
        ice_color: str | None = None,
        refits: bool = False,
        share_y: bool = True,
        labels: Mapping[Any, str] | None = None,
        log_x: bool | str | Sequence[str] = False,
        log_y: bool = False,
        color: str | None = None,
        caption: bool = True,
        theme: str | Theme | None = None,
    ) -> ggplot:
        """Draw the curve or surface, as a plotnine `ggplot` that you can add to.

        Parameters
        ----------
        x : str, optional
            The feature for the x axis; of two numeric features, the other then gives a few
            lines. For a survival forest, "time" draws whole survival curves.
        facet : str, optional
            A column of `data` to show as panels instead of colours, such as "output".
        kind : {"heatmap", "contour", "forest"}, optional
            How to draw two features. Two numeric ones, or two factors of more than five levels
            each, are by default a heat map. "forest" draws one feature's contrasts as a forest
            plot, with a line for each level or grid value and each group.
        ice : Ice, optional
            The ICE curves of the same feature, to draw beneath the mean.
        ice_color : str, optional
            A column of the rows by which to colour those curves.
        refits : bool
            Draw the refitted curves of a bootstrap instead of its band.
        share_y : bool
            Whether panels have the same y axis.
        labels : dict, optional
            Text to show for features, the response, levels, groups, classes, compared results and
            "estimate". "smoke:Yes" names the level of one column alone.
        log_x : bool, str or list
            A logarithmic axis for the numeric features along x, or for those that are named.
        log_y : bool
            A logarithmic axis for the estimates, as suits ratios.
        color : str, optional
            The colour of a single curve, or of contour lines.
        caption : bool
            Whether to say beneath the figure how it was computed.
        theme : {"slide", "book"} or plotnine theme
            Colour, black and white, or a theme of your own. By default the one given to
            plotnine's `theme_set`, or else "slide".
        """
        from rangerpdp.plots.effects import effect_figure
        from rangerpdp.plots.plot import plot

        curves = getattr(ice, "estimates", None)
        if ice is not None and not isinstance(curves, RowCurves):
            raise InputError(
                Option("ice"), " takes the result of ", Phrase("rangerpdp.ice.", "rp_ice.")
            )
        describe = partial(
            effect_figure,
            self.estimates,
            x=x,
            facet=facet,
            kind=kind,
            ice=curves,
            ice_color=ice_color,
            refits=refits,
            share_y=share_y,
        )
        return plot(
            describe, theme, labels=labels, log_x=log_x, log_y=log_y, color=color, caption=caption
        )

    def perspective(
        self,
        *,
        view: tuple[float, float] = (25, -125),
        labels: Mapping[str, str] | None = None,
        theme: str | Theme | None = None,
    ) -> Figure:
        """Draw one surface over two numeric features in three dimensions.

        Parameters
        ----------
        view : tuple
            The elevation and azimuth of the eye, in degrees.
        labels : dict, optional
            Text for the two features and "estimate".
        theme : {"slide", "book"} or plotnine theme
            Colour, a black mesh, or the background and text of a theme of your own.

        Returns
        -------
        matplotlib.figure.Figure
            Write it with `.savefig`.
        """
        from rangerpdp.plots.perspective import draw_perspective

        return draw_perspective(self.estimates, view=view, theme=theme, labels=labels)

"""A mean curve or surface: partial dependence, ALE, or several of them compared."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.errors import InputError, one_of
from rangerpdp.estimates.table import Feature, Groups, grid_column
from rangerpdp.plots.content import Curve, Split, Words
from rangerpdp.results.base import Result, output_split, split_on

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from plotnine import ggplot

    from rangerpdp.results.ice import Ice

#: How many values of a numeric feature get a colour or a panel of their own.
_SLICES = 6
CENTERED = "centred"


def central(curves: Floats, level: float) -> Floats:
    """The lower and upper ends of the central share of some curves."""
    return np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)


@dataclass(frozen=True, repr=False, eq=False)
class Effect(Result):
    """The result of `partial_dependence`, `ale` or `compare`.

    Attributes
    ----------
    observed : DataFrame or None
        With `observed=True`, the mean response in each bin of the feature, and the bin's `rows`.
    refits : DataFrame or None
        With `bootstrap=`, every refitted curve, numbered in `refit`.
    n_repaired : int
        How many resamples lost a level or class and were given one of its rows back.
    """

    plotted: tuple[Feature, ...]
    #: "Partial dependence", "Accumulated local effects", ...
    method: str
    #: What the estimates are, for the y axis.
    label: str
    #: How the rows went in, for the caption: "Mean over", ...
    basis: str = "Mean over"
    #: What has been done to the level of the curve, such as CENTERED. Compared results must agree.
    shift: str | None = None
    weights: Floats | None = None
    groups: Groups | None = None
    observed: pd.DataFrame | None = None
    refits: pd.DataFrame | None = None
    n_repaired: int = 0
    level: float = 0.95
    band: str = ""
    #: The grid runs to the extremes of the data, as ALE's does.
    to_extremes: bool = False

    @property
    def features(self) -> list[str]:
        """The names of the features."""
        return [feature.name for feature in self.plotted]

    @property
    def title(self) -> str:
        return f"{self.method} on {', '.join(self.features)}: {self.label}"

    def centered(self) -> Effect:
        """Subtract each curve's mean over the data, as *The Elements of Statistical Learning* does.

        The mean weights each grid cell by the reference rows that are nearest to it.
        """
        if self.shift == CENTERED:
            return self
        if "model" in self.data or self.shift:
            raise InputError("Centre plain results first, then compare them.")

        def center(table: pd.DataFrame) -> pd.DataFrame:
            keys = [table[key] for key in ("output", "group", "refit") if key in table]
            weights = pd.Series(self.cell_weights(table), table.index)
            sums = pd.DataFrame({"top": weights * table["estimate"], "bottom": weights})
            totals = sums.groupby(keys or np.zeros(len(table)), observed=True).transform("sum")
            return table.assign(estimate=table["estimate"] - totals["top"] / totals["bottom"])

        data, refits = center(self.data), None if self.refits is None else center(self.refits)
        if refits is not None:  # each refit is centred by its own mean, which narrows the band
            curves = refits["estimate"].to_numpy().reshape(-1, len(data))
            data["lower"], data["upper"] = central(curves, self.level)
        label = f"{self.label}, {'less its mean' if CENTERED in self.label else CENTERED}"
        return replace(self, data=data, refits=refits, label=label, shift=CENTERED, observed=None)

    def cell_weights(self, table: pd.DataFrame) -> Floats:
        """For each row of a table like `data`, the weight of the rows nearest to its cell."""
        rows = [feature.axis.nearest(feature.values) for feature in self.plotted]
        cells = [f.axis.nearest(f.axis.column.encode(table[f.key])) for f in self.plotted]
        shape = [len(feature.axis) for feature in self.plotted]
        if self.groups:
            rows, cells = (
                [*rows, self.groups.codes],
                [*cells, np.asarray(table["group"].cat.codes, np.intp)],
            )
            shape.append(len(self.groups))
        known = np.all(np.array(rows) >= 0, axis=0)
        totals = np.zeros(shape)
        weights = 1 if self.weights is None else self.weights[known]
        np.add.at(totals, tuple(positions[known] for positions in rows), weights)
        found: Floats = totals[tuple(cells)]
        return found + 1e-300  # with no row on the grid, all cells count alike

    def plot(
        self,
        *,
        x: str | None = None,
        facet: str | None = None,
        kind: str = "heatmap",
        ice: Ice | None = None,
        refits: bool = False,
        share_y: bool = True,
        theme: str = "slide",
    ) -> ggplot:
        """Draw the curve or surface, as a plotnine `ggplot` that you can add to.

        Parameters
        ----------
        x : str, optional
            The feature for the x axis; of two numeric features, the other then gives a few
            lines. For a survival forest, "time" draws whole survival curves.
        facet : str, optional
            A column of `data` to show as panels instead of colours, such as "output".
        kind : {"heatmap", "contour"}
            How to draw two numeric features.
        ice : Ice, optional
            The ICE curves of the same feature, to draw beneath the mean.
        refits : bool
            Draw the refitted curves of a bootstrap instead of its band.
        share_y : bool
            Whether panels have the same y axis.
        theme : {"slide", "book"}
            Colour, or black and white.
        """
        one_of("kind", kind, ("heatmap", "contour"))
        if ice is not None and (refits or not hasattr(ice, "lines_under")):
            raise InputError(
                "ice= takes the result of rangerpdp.ice, and does not go with refits=."
            )
        ranged = [feature for feature in self.plotted if not feature.discrete]
        if len(ranged) >= 2 and x is None:
            if ice is not None or refits:
                raise InputError("ice= and refits= are for curves. Choose the x axis with x=.")
            return self._surface(ranged[0], ranged[1], kind, theme)
        from rangerpdp.plots.curves import draw_curves

        curve, notes = self.curve(x)
        if refits:
            if self.refits is None:
                raise InputError("refits=True needs a result computed with bootstrap=.")
            lines = self.refits.rename(columns={"refit": "row"})
            curve = replace(
                curve,
                table=curve.table.drop(columns=["lower", "upper"]),
                lines=self.curve(x, lines)[0].table,
            )
            notes.append("Thin lines: refits on resampled rows.")
        elif ice is not None:
            lines, note = ice.lines_under(self)
            curve, notes = replace(curve, lines=lines), [*notes, note]
        words = self.words(*notes, band=not refits, curves=[curve])
        return draw_curves([curve], words, theme=theme, facet=facet, share_y=share_y)

    def perspective(
        self, *, view: tuple[float, float] = (25, -125), theme: str = "slide"
    ) -> Figure:
        """Draw one surface over two numeric features in three dimensions.

        Parameters
        ----------
        view : tuple
            The elevation and azimuth of the eye, in degrees.
        theme : {"slide", "book"}
            Colour, or a black mesh.

        Returns
        -------
        matplotlib.figure.Figure
            Write it with `.savefig`.
        """
        if [f.discrete for f in self.plotted] != [False, False] or self._splits(self.data):
            raise InputError(
                "A perspective view shows one surface over two numeric features. "
                "Use .plot() for factors, groups, or several classes."
            )
        from rangerpdp.plots.surfaces import draw_perspective

        x, y = self.plotted
        return draw_perspective(self.data, x, y, self.words(band=False), theme=theme, view=view)

    def curve(self, x: str | None = None, table: Any = None) -> tuple[Curve, list[str]]:
        """The content of a figure with `x` along the bottom, and notes on what it leaves out."""
        table, output = self.data if table is None else table, self.provenance.output
        notes: list[str] = []
        over_time = output.kind == "time" and x not in (None, *self.features)
        if x is not None:
            one_of("x axis", x, [*self.features, *(["time", output.target.name] * over_time)])
        if over_time:
            axis = Axis(0, Column(output.target.name), np.array(output.labels), step="right")
            feature = Feature("output", axis, np.empty(0))
        else:
            ranged = [f for f in self.plotted if (f.name == x if x else not f.discrete)]
            feature = (ranged or self.plotted)[0]
        table, splits = _slice(table, [f for f in self.plotted if f is not feature])
        splits += [split for split in self._splits(table) if split.key != feature.key]
        if self.to_extremes and not feature.discrete and len(feature.axis) > 20:
            table, notes = _without_far_ends(table, feature)
        if over_time:
            table = table.drop(columns="support", errors="ignore")
        observed = None if over_time else self.observed
        groups = (
            self.groups.column(self.groups.codes) if self.groups and self.groups.known else None
        )
        return Curve(feature, table, tuple(splits), observed=observed, groups=groups), notes

    def words(self, *notes: str, band: bool = True, curves: Any = ()) -> Words:
        """The axis label and the caption, for a figure of `curves` if it has any."""
        sentences = [
            f"{self.basis} {self.provenance.rows}." if self.basis else "",
            *self.provenance.notes,
        ]
        sentences.insert(1, "Each group's mean is over its own rows." if self.groups else "")
        shown = [curve.feature for curve in curves]
        if any(feature.axis.trimmed for feature in (*self.plotted, *shown)):
            sentences.append("Grid: 1st to 99th percentile.")
        if any(curve.observed is not None for curve in curves):
            sentences.append("×: observed response by bin. Bars: rows.")
        elif any(not feature.discrete and len(feature.values) for feature in shown):
            sentences.append("Ticks: deciles.")
        if "support" in self.data and any("support" in curve.table for curve in curves):
            sentences.append("Support: share of rows for which the value is plausible.")
        sentences += [self.band if band else "", *notes]
        return Words(self.label, " ".join(dict.fromkeys(filter(None, sentences))))

    def _splits(self, table: pd.DataFrame) -> list[Split]:
        by_group = split_on(table, "group", self.groups.name if self.groups else "group")
        if self.groups and self.groups.known:
            sizes = pd.Series(self.groups.column(self.groups.codes)).value_counts().to_dict()
            labels = {key: f"{text} (n={sizes[key]:,})" for key, text in by_group[0].labels.items()}
            by_group = [replace(by_group[0], labels=labels)]
        return [
            *split_on(table, "model", ""),
            *by_group,
            *output_split(table, self.provenance.output),
        ]

    def _surface(self, x: Feature, y: Feature, kind: str, theme: str) -> ggplot:
        from rangerpdp.plots.surfaces import draw_surface

        others = [feature for feature in self.plotted if feature is not x and feature is not y]
        table, splits = _slice(self.data, others)
        members = pd.DataFrame(index=range(len(x.values)))
        for feature in others:
            shown = replace(
                feature.axis, values=np.unique(feature.axis.column.encode(table[feature.key]))
            )
            nearest = shown.nearest(feature.values)
            members[feature.key] = grid_column(
                shown, np.where(nearest < 0, np.nan, shown.values[nearest])
            )
        if self.groups and self.groups.known:
            members["group"] = self.groups.column(self.groups.codes)
        splits += self._splits(table)
        words = self.words(band=False)
        return draw_surface(table, x, y, splits, members, words, kind=kind, theme=theme)


def _slice(table: pd.DataFrame, features: list[Feature]) -> tuple[pd.DataFrame, list[Split]]:
    """Turn features into splits, keeping a few evenly ranked values of a numeric one."""
    splits = []
    for feature in features:
        column, values = feature.axis.column, feature.axis.values
        if not feature.discrete:
            values = np.sort(values)[
                np.unique(np.linspace(0, len(values) - 1, _SLICES).round()).astype(int)
            ]
        labels = column.show_apart(values)
        shown = dict(zip(pd.Series(column.decode(values)), labels, strict=True))
        splits.append(
            Split(feature.key, feature.name, shown, column.ordered or not feature.discrete)
        )
        table = table[table[feature.key].isin(list(shown))]
    return table, splits


def _without_far_ends(table: pd.DataFrame, feature: Feature) -> tuple[pd.DataFrame, list[str]]:
    """Drop an end of the grid where one outlier would take much of the axis."""
    grid = np.sort(feature.axis.values)
    bulk = grid[-2] - grid[1]
    far = [end for end, inner in (grid[:2], grid[:-3:-1]) if abs(end - inner) > bulk / 2]
    if not far:
        return table, []
    ends = " or ".join(feature.axis.column.show(end) for end in far)
    kept = table[~np.isin(feature.coordinates(table), far)]
    return kept, [f"Not drawn: the outermost interval, to {feature.name} = {ends}."]

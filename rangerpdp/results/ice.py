"""One curve for each row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Floats, Ints, column_of, standardize
from rangerpdp.errors import InputError, whole_number
from rangerpdp.estimates.table import Feature, Groups, tidy
from rangerpdp.results.base import Provenance, Result
from rangerpdp.results.effect import Effect

if TYPE_CHECKING:
    from plotnine import ggplot

MAX_LINES = 200


@dataclass(frozen=True)
class Curves:
    """The numbers behind an `Ice`."""

    #: Rows by grid values by labels.
    values: Floats
    feature: Feature
    #: The rows themselves, and their positions in the reference data.
    frame: pd.DataFrame
    positions: Ints
    weights: Floats | None
    groups: Groups | None
    #: The value at which the curves are zero, in words.
    anchor: str | None = None
    slopes: bool = False

    def table(self, provenance: Provenance, rows: Ints | slice = slice(None)) -> pd.DataFrame:
        """The long table for some of the rows."""
        blocks = {"group": self.groups.column(self.groups.codes[rows])} if self.groups else {}
        columns = {**blocks, "row": self.positions[rows]}
        return tidy([self.feature], provenance.output, columns, estimate=self.values[rows])

    def members(self) -> list[Ints]:
        """The rows of each group."""
        if not self.groups:
            return [np.arange(len(self.values))]
        return [np.flatnonzero(self.groups.codes == k) for k in range(len(self.groups))]


@dataclass(frozen=True, repr=False, eq=False)
class Ice(Result):
    """The result of `ice`."""

    curves: Curves

    @classmethod
    def of(cls, curves: Curves, provenance: Provenance) -> Ice:
        """Build the result and its table."""
        return cls(curves.table(provenance), provenance, curves)

    @property
    def title(self) -> str:
        return f"ICE curves on {self.curves.feature.name}: {self._label()}"

    def _label(self, *, mean: bool = False) -> str:
        curves, output = self.curves, self.provenance.output
        if not (curves.slopes or curves.anchor):
            text = output.mean_quantity() if mean else output.quantity()
            return text[0].upper() + text[1:]
        if curves.slopes:
            units = {"date": " per day", "datetime": " per second"}
            change = f"slope of {output.quantity()}{units.get(curves.feature.axis.column.kind, '')}"
        else:
            change = f"change in {output.quantity()}"
        return f"Mean {change}" if mean else change[0].upper() + change[1:]

    def mean(self) -> Effect:
        """The weighted mean of the curves in each group: the partial dependence."""
        return self._summary(None)

    def _summary(self, band: float | None) -> Effect:
        curves = self.curves
        weights = np.ones(len(curves.values)) if curves.weights is None else curves.weights
        parts = [(curves.values[rows], weights[rows]) for rows in curves.members()]
        values = {"estimate": np.array([np.average(v, axis=0, weights=w) for v, w in parts])}
        if band is not None:
            tails = [(1 - band) / 2, (1 + band) / 2]
            ends = [
                np.quantile(v, tails, axis=0, weights=w, method="inverted_cdf") for v, w in parts
            ]
            values["lower"], values["upper"] = np.swapaxes(ends, 0, 1)
        blocks = {"group": curves.groups.column()} if curves.groups else {}
        anchored = f"Centred at {curves.anchor}." if curves.anchor else ""
        return Effect(
            tidy([curves.feature], self.provenance.output, blocks, **values),
            replace(self.provenance, notes=(*self.provenance.notes, anchored)),
            (curves.feature,),
            "Partial dependence",
            self._label(mean=True),
            shift="slopes" if curves.slopes else curves.anchor and f"centred at {curves.anchor}",
            weights=curves.weights,
            groups=curves.groups,
            band=f"Band: the central {band:.0%} of rows (spread, not uncertainty)." if band else "",
        )

    def derivative(self) -> Ice:
        """Each curve's slope, by central differences on the grid (one-sided at its ends).

        A tree model is a step function, so slopes depend on the grid's spacing. For dates
        they are per day, and for date-times per second.
        """
        axis = self.curves.feature.axis
        if axis.column.discrete or len(axis) < 2 or axis.step or self.curves.slopes:
            raise InputError(
                f"The curves on {axis.column.name!r} have no derivative: it needs a numeric or "
                "date feature on at least two grid values, and not grid='steps'. "
                "For a factor, center_at= gives the differences from one level."
            )
        order = np.argsort(axis.values)
        slopes = np.gradient(self.curves.values[:, order], axis.values[order], axis=1)
        curves = replace(self.curves, values=slopes[:, np.argsort(order)], slopes=True, anchor=None)
        return Ice.of(curves, self.provenance)

    def plot(
        self,
        *,
        color: str | None = None,
        band: float | bool | None = None,
        max_lines: int = MAX_LINES,
        share_y: bool = True,
        theme: str = "slide",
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
            How many curves to draw. The mean and the band use all of them.
        share_y, theme
            As for `Effect.plot`.
        """
        from rangerpdp.plots.curves import draw_curves

        band = 0.8 if band is True else band or None
        if band is not None and not (isinstance(band, int | float) and 0 < band <= 1):
            raise InputError(f"band must be a share between 0 and 1, not {band!r}.")
        summary = self._summary(band)
        lines, note = self._lines(whole_number("max_lines", max_lines, least=0), color)
        curve = replace(summary.curve()[0], lines=lines if len(lines) else None)
        words = replace(
            summary.words(note, curves=[curve]), quantity=self._label(), tint=color or ""
        )
        return draw_curves([curve], words, theme=theme, share_y=share_y)

    def lines_under(self, effect: Effect) -> tuple[pd.DataFrame, str]:
        """The lines to draw beneath another result's curve, and their caption."""
        mean = self.mean()
        mine, theirs = (
            (e.features, e.provenance.output, e.shift, e.groups and e.groups.name)
            for e in (mean, effect)
        )
        if mine != theirs or "model" in effect.data:
            raise InputError(
                "ice= must be uncentred ICE curves of the same model, feature, classes, scale "
                "and groups as this result."
            )
        return self._lines(MAX_LINES, None)

    def _lines(self, most: int, color: str | None) -> tuple[pd.DataFrame, str]:
        curves = self.curves
        rows = np.arange(len(curves.values))
        rows = rows if curves.weights is None else rows[curves.weights > 0]
        note = "Thin lines: one for each row."
        if len(rows) > most:
            note = f"Thin lines: {most:,} of the rows, at random." if most else ""
            rows = np.sort(np.random.default_rng(self.seed or 0).choice(rows, most, replace=False))
        lines = curves.table(self.provenance, rows)
        if color is not None:
            tint = _tint(column_of(curves.frame, color, "color").iloc[rows])
            lines["_tint"] = tint.array.repeat(len(lines) // max(len(rows), 1))
        return lines, note


def _tint(series: pd.Series) -> pd.Series:
    """A column as numbers for a colour bar, or as categories for a legend."""
    series = standardize(series)
    if series.dtype.kind == "M":
        return pd.Series(series.dt.year + (series.dt.dayofyear - 1) / 366)
    if series.dtype.kind == "f" and series.nunique() > 5:
        return series
    levels = series.astype("category").cat.remove_unused_categories()
    if (count := len(levels.cat.categories)) > 30 or count == 0:
        raise InputError(f"color={series.name!r} has {count} levels; it needs from 1 to 30.")
    return levels.cat.rename_categories(label_of)

"""A mean curve or surface, as arrays of groups by grid cells by labels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Flags, Floats
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.bands import Interval, Refits, Spread
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.estimates.table import Feature, Groups, free_name, tidy, with_quantity


@dataclass(frozen=True)
class Centring:
    """What a curve is taken against. Compared curves must agree in it."""

    on: Literal["mean", "value", "main effects", "base"]
    #: For "value", each feature with its reference value; and the same in words, rounded.
    value: Any = None
    shown: str = field(default="", compare=False)
    #: The curve is divided by its value there, not less it.
    ratio: bool = False

    @property
    def baseline(self) -> float | None:
        """The curve's value at the reference, if it has one."""
        return float(self.ratio) if self.on in ("value", "base") else None


ON_MEAN = Centring("mean")


@dataclass(frozen=True, eq=False)
class Means:
    """Partial dependence, corrected or not, ALE or mean predictions by bin, of one model."""

    method: Literal["dependence", "traversal", "ale", "binned", "corrected", "tables", "profile"]
    provenance: Provenance
    features: tuple[Feature, ...]
    #: Groups by cells by labels. Cells are numbered with the last feature changing fastest.
    estimate: Floats
    weights: Floats | None = None
    groups: Groups | None = None
    centring: Centring | None = None
    #: The estimates are the curve's slopes.
    slopes: bool = False
    band: Refits | Spread | Interval | None = None
    #: Groups by cells.
    support: Floats | None = None
    #: A table, since its bins are not the grid and differ between groups.
    observed: pd.DataFrame | None = None
    #: Lines have been dropped from its table, and their estimates are NaN.
    has_gaps: bool = False
    #: For a corrected curve: the model's own, and a line of p-values for each label.
    uncorrected: Floats | None = None
    tests: pd.DataFrame | None = None
    #: For one case's curve: the partial dependence; and groups by cells, where the case itself is.
    mean_curve: Floats | None = None
    is_own: Flags | None = None

    @property
    def by(self) -> str | None:
        """The column that divides the rows into groups."""
        return self.groups.name if self.groups else None

    @property
    def rules(self) -> tuple[str, ...]:
        """The condition behind each group, where the groups were found and not given."""
        return self.groups.rules if self.groups else ()

    @property
    def parts(self) -> dict[str, Means]:
        """Itself alone, so that it can be treated as a comparison is."""
        return {"": self}

    @cached_property
    def ends(self) -> Floats | None:
        """The lower and the upper end of the band."""
        if not isinstance(self.band, Refits) or self.band.ends is not None:
            return self.band.ends if self.band else None
        ratio = bool(self.centring and self.centring.ratio)
        ends = self.band.ends_around(self.estimate, ratio=ratio)
        if self.centring or self.band.of_quantiles:
            return np.maximum(ends, 0) if ratio else ends
        return np.clip(ends, *self.provenance.output.bounds)

    @cached_property
    def table(self) -> pd.DataFrame:
        values: dict[str, Any] = {"estimate": self.estimate}
        if self.ends is not None:
            values["lower"], values["upper"] = self.ends
        if self.uncorrected is not None:
            values["uncorrected"] = self.uncorrected
        if self.is_own is not None:
            values["mean_curve"] = self.mean_curve
            values["is_own"] = np.broadcast_to(self.is_own[..., None], self.estimate.shape)
        if self.support is not None:
            values["support"] = np.broadcast_to(self.support[..., None], self.estimate.shape)
        blocks = {"group": self.groups.column()} if self.groups else {}
        table = tidy(self.features, self.provenance.output, blocks, **values)
        if self.rules:
            rules = table["group"].cat.rename_categories(self.rules)
            table[free_name("rule", table.columns)] = rules
        return with_quantity(self._where_known(table), self.provenance)

    def _where_known(self, table: pd.DataFrame) -> pd.DataFrame:
        """A group's ALE ends where its rows do, and so does what is known of a bin."""
        partial = self.has_gaps or self.method == "binned" or (self.method == "ale" and self.groups)
        return table.dropna(subset="estimate").reset_index(drop=True) if partial else table

    def refit_table(self, key: str) -> pd.DataFrame | None:
        """Every refitted curve, numbered in the column `key`."""
        if not isinstance(self.band, Refits):
            return None
        count, n_groups, *shape = self.band.curves.shape
        blocks: dict[str, Any] = {}
        if self.groups:
            blocks["group"] = self.groups.column(np.tile(np.arange(n_groups), count))
        blocks[key] = np.arange(count).repeat(n_groups)
        curves = self.band.curves.reshape(-1, *shape)
        return self._where_known(
            tidy(self.features, self.provenance.output, blocks, estimate=curves)
        )

    def centered(self) -> Means:
        """Each curve less its mean over the data."""
        if self.centring == ON_MEAN:
            return self
        if self.centring or self.slopes:
            raise InputError(
                "This result is a contrast or a slope already, so it cannot be centred."
            )
        if self.is_own is not None:
            raise InputError("A profile shows a case's own predictions, so it cannot be centred.")
        if isinstance(self.band, Interval):
            problem = "A corrected curve would lose its interval. Compute it with a "
            raise InputError(problem, Option("reference"), ".")
        if self.has_gaps:
            raise InputError("Centre the whole result first, and then drop lines from it.")
        shares = self._cell_shares()[..., None]

        def less_mean(curves: Floats) -> Floats:
            return np.asarray(curves - (curves * shares).sum(axis=-2, keepdims=True))

        band = None
        if isinstance(self.band, Refits):  # each loses its own mean, which narrows the band
            band = self.band.with_curves(less_mean(self.band.curves))
        estimate = less_mean(self.estimate)
        return replace(self, estimate=estimate, centring=ON_MEAN, band=band, observed=None)

    def _cell_shares(self) -> Floats:
        """Groups by cells: the share of the group's weight that lies nearest to each cell."""
        places = [feature.axis.nearest(feature.values) for feature in self.features]
        group = self.groups.codes if self.groups else np.zeros_like(places[0])
        on_grid = np.all(np.array(places) >= 0, axis=0)
        totals = np.zeros([len(self.estimate), *(len(feature.axis) for feature in self.features)])
        weights = 1 if self.weights is None else self.weights[on_grid]
        np.add.at(totals, tuple(index[on_grid] for index in (group, *places)), weights)
        totals = totals.reshape(len(totals), -1)
        totals[~totals.any(axis=1)] = 1  # with no row on the grid, all cells count alike
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

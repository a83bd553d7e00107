"""A mean curve or surface, as arrays of groups by grid cells by labels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.estimates.table import Feature, Groups, tidy, with_quantity


@dataclass(frozen=True)
class Centring:
    """What has been subtracted from a curve. Compared curves must agree in it."""

    on: Literal["mean", "value", "main effects"]
    #: For "value", the feature's value at which the curve is zero, and that value rounded.
    value: Any = None
    shown: str = field(default="", compare=False)


ON_MEAN = Centring("mean")


def tails(share: float) -> list[float]:
    """The two quantile levels that enclose a central share."""
    return [(1 - share) / 2, (1 + share) / 2]


@dataclass(frozen=True, eq=False)
class Refits:
    """A band from a bootstrap."""

    #: Refits by groups by cells by labels.
    curves: Floats
    level: float
    n_repaired: int

    @property
    def ends(self) -> Floats:
        return np.quantile(self.curves, tails(self.level), axis=0)


@dataclass(frozen=True, eq=False)
class Spread:
    """A band that holds the central share of the rows' own curves."""

    level: float
    #: The lower and the upper end, each of the estimate's shape.
    ends: Floats


@dataclass(frozen=True, eq=False)
class Means:
    """Partial dependence or accumulated local effects, of one model."""

    method: Literal["dependence", "traversal", "ale"]
    provenance: Provenance
    features: tuple[Feature, ...]
    #: Groups by cells by labels. Cells are numbered with the last feature changing fastest.
    estimate: Floats
    weights: Floats | None = None
    groups: Groups | None = None
    centring: Centring | None = None
    #: The estimates are the curve's slopes.
    slopes: bool = False
    band: Refits | Spread | None = None
    #: Groups by cells.
    support: Floats | None = None
    #: A table, since its bins are not the grid and differ between groups.
    observed: pd.DataFrame | None = None

    @property
    def by(self) -> str | None:
        """The column that divides the rows into groups."""
        return self.groups.name if self.groups else None

    @property
    def parts(self) -> dict[str, Means]:
        """Itself alone, so that it can be treated as a comparison is."""
        return {"": self}

    @cached_property
    def table(self) -> pd.DataFrame:
        values = {"estimate": self.estimate}
        if self.band:
            values["lower"], values["upper"] = self.band.ends
        if self.support is not None:
            values["support"] = np.broadcast_to(self.support[..., None], self.estimate.shape)
        blocks = {"group": self.groups.column()} if self.groups else {}
        table = tidy(self.features, self.provenance.output, blocks, **values)
        return with_quantity(table, self.provenance)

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
        return tidy(self.features, self.provenance.output, blocks, estimate=curves)

    def centered(self) -> Means:
        """Each curve less its mean over the data."""
        if self.centring == ON_MEAN:
            return self
        if self.centring or self.slopes:
            raise InputError("This result is a difference already, so it cannot be centred.")
        shares = self._cell_shares()[..., None]

        def less_mean(curves: Floats) -> Floats:
            return np.asarray(curves - (curves * shares).sum(axis=-2, keepdims=True))

        band = None
        if isinstance(self.band, Refits):  # each loses its own mean, which narrows the band
            band = replace(self.band, curves=less_mean(self.band.curves))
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

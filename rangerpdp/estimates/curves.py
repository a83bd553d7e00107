"""A curve for each row, as an array of rows by grid values by labels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints, Selection
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.bands import Spread, tails
from rangerpdp.estimates.means import Centring, Means
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.estimates.table import Feature, Groups, tidy, with_quantity


@dataclass(frozen=True, eq=False)
class RowCurves:
    """ICE curves."""

    provenance: Provenance
    feature: Feature
    #: Rows by grid values by labels.
    values: Floats
    #: The rows themselves, and their positions in the reference data.
    frame: pd.DataFrame
    positions: Ints
    weights: Floats | None
    groups: Groups | None
    centring: Centring | None = None
    slopes: bool = False
    #: For ratios, each row's prediction at the reference: rows by 1 by labels.
    divisors: Floats | None = None

    @property
    def features(self) -> tuple[Feature]:
        return (self.feature,)

    @cached_property
    def table(self) -> pd.DataFrame:
        return with_quantity(self.table_of(slice(None)), self.provenance)

    def table_of(self, rows: Selection) -> pd.DataFrame:
        """The long table for some of the rows."""
        blocks = {"group": self.groups.column(self.groups.codes[rows])} if self.groups else {}
        columns = {**blocks, "row": self.positions[rows]}
        return tidy([self.feature], self.provenance.output, columns, estimate=self.values[rows])

    def mean(self, share: float | None = None) -> Means:
        """The weighted mean in each group, and around it the central `share` of the curves."""
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        members: list[Selection] = [slice(None)]
        if self.groups:
            members = [np.flatnonzero(self.groups.codes == k) for k in range(len(self.groups))]
        parts = [(self.values[rows], weights[rows]) for rows in members]
        if self.divisors is None:
            means = [np.average(v, axis=0, weights=w) for v, w in parts]
        else:  # the ratio of the means, which is what partial dependence gives
            shares = self.divisors * weights[:, None, None]
            means = [(self.values[r] * shares[r]).sum(0) / shares[r].sum(0) for r in members]
        spread = None
        if share is not None:
            ends = [
                np.quantile(v, tails(share), axis=0, weights=w, method="inverted_cdf")
                for v, w in parts
            ]
            spread = Spread(share, np.swapaxes(ends, 0, 1))
        return Means(
            "dependence",
            self.provenance,
            (self.feature,),
            np.array(means),
            weights=self.weights,
            groups=self.groups,
            centring=self.centring,
            slopes=self.slopes,
            band=spread,
        )

    def derivative(self) -> RowCurves:
        """Each curve's slope, by central differences on the grid."""
        axis = self.feature.axis
        if axis.column.discrete or len(axis) < 2 or axis.step or self.slopes:
            raise InputError(
                f"The curves on {axis.column.name!r} have no derivative: it needs a numeric or "
                "date feature on at least two grid values, and not ",
                Option("grid", "steps"),
                ". For a factor, ",
                Option("center_at"),
                " gives the differences from one level.",
            )
        if self.divisors is not None:
            raise InputError("Slopes are for predictions. Leave out ", Option("contrast"), ".")
        order = np.argsort(axis.values)
        slopes = np.gradient(self.values[:, order], axis.values[order], axis=1)
        return replace(self, values=slopes[:, np.argsort(order)], slopes=True, centring=None)

"""A curve for each of the parts into which a feature's effect divides the rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Ints
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import Groups
from rangerpdp.results.effect import Effect


@dataclass(frozen=True, repr=False, eq=False)
class Subgroups(Effect):
    """The result of `subgroups`: an `Effect` by group, with the groups' rules.

    Attributes
    ----------
    rules : DataFrame
        Each `group`, its `rule` and its `share` of the rows' weight. Where no split is real,
        there is one group, of "all rows".
    explained : float
        The share of the spread among centred ICE curves that the groups remove.
    members : Series
        The group of each row that was averaged, under the index of the reference data.
    """

    estimates: Means
    explained: float
    #: The rows that were averaged: their labels in the reference data, and their positions there.
    index: pd.Index
    positions: Ints | None = None

    @property
    def _groups(self) -> Groups:
        assert self.estimates.groups is not None
        return self.estimates.groups

    @property
    def rules(self) -> pd.DataFrame:
        groups = self._groups
        weight = np.bincount(groups.codes, self.estimates.weights)
        columns = {"group": groups.column(), "rule": groups.rules, "share": weight / weight.sum()}
        return pd.DataFrame(columns)

    @property
    def members(self) -> pd.Series:
        return pd.Series(self._groups.column(self._groups.codes), self.index, name="group")

    def summary(self) -> str:
        """What the result is, how it was computed, and a line for each group."""
        lines = [f"{group}: {rule} ({share:.0%})" for group, rule, share in self.rules.to_numpy()]
        return "\n".join([super().summary(), *lines])

    def _more_tables(self) -> dict[str, pd.DataFrame]:
        return {"rules": self.rules}

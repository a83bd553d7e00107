"""What a figure shows. Importing this module does not import plotnine."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis

#: Curves and cells fade once support falls below this.
FULL_SUPPORT = 0.5


@dataclass(frozen=True)
class Feature:
    """A plotted feature: its column in the table, its grid, and where the data lie."""

    key: str
    axis: Axis
    #: The feature's encoded value in each reference row.
    values: Floats

    @property
    def name(self) -> str:
        return self.axis.column.name

    @property
    def discrete(self) -> bool:
        return self.axis.column.discrete

    def place(self, values: Floats) -> Floats:
        """Encoded values as coordinates: levels stand at 1, 2, ... in the grid's order."""
        if not self.discrete:
            return values
        positions = self.axis.nearest(values)
        return np.where(positions < 0, np.nan, positions + 1.0)

    def coordinates(self, table: pd.DataFrame) -> Floats:
        """The coordinate of each row of a result's table."""
        return self.place(self.axis.column.encode(table[self.key]))


@dataclass(frozen=True)
class Split:
    """A column of the table that tells curves apart, by colour or by panel."""

    key: str
    title: str
    #: The label of each of the column's values, in the order to show them.
    labels: dict[object, str]
    ordered: bool = False

    def of(self, table: pd.DataFrame, *, titled: bool = False) -> pd.Categorical[str]:
        """Each row's label."""
        prefix = f"{self.title}: " if titled and self.title else ""
        codes = pd.Index(list(self.labels), dtype=object).get_indexer(
            pd.Index(table[self.key], dtype=object)
        )
        return pd.Categorical.from_codes(
            codes, pd.Index([prefix + s for s in self.labels.values()])
        )


@dataclass(frozen=True)
class Curve:
    """Estimates along one feature, and what is drawn with them."""

    feature: Feature
    #: Has `estimate`, and may have `lower`, `upper` and `support`.
    table: pd.DataFrame
    splits: tuple[Split, ...] = ()
    #: Thin lines, told apart by `row`, and coloured by `_tint` if that column is there.
    lines: pd.DataFrame | None = None
    observed: pd.DataFrame | None = None
    #: The group of each reference row.
    groups: pd.Categorical | None = None


@dataclass(frozen=True)
class Words:
    """The text around a figure."""

    quantity: str
    caption: str
    tint: str = ""

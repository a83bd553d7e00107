"""What a figure shows. Importing this module does not import plotnine."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from rangerpdp.estimates.table import Feature

#: Curves and cells fade once support falls below this.
FULL_SUPPORT = 0.5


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

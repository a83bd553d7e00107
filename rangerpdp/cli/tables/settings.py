"""What the user has said about a data file."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Reading:
    """The command line's flags for reading data. Whatever is None is worked out or refused."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()
    sheet: str | None = None
    date_format: str | None = None
    factors: tuple[str, ...] = ()
    no_header: bool = False

    @property
    def na_numbers(self) -> list[float]:
        """Those of `na` that are numbers, such as -99."""
        return pd.to_numeric(pd.Series(self.na), errors="coerce").dropna().tolist()

"""What every section of the page is made from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rangerpdp.reporting.figures import Figures
from rangerpdp.reporting.findings import Findings
from rangerpdp.reporting.words import Words

#: The variables of one part of the template.
Section = dict[str, Any]


@dataclass(frozen=True)
class Material:
    """The findings and their tables, with the words and figures to tell them in."""

    findings: Findings
    tables: Mapping[str, pd.DataFrame]
    words: Words
    figures: Figures

    def lines(self, name: str, **keys: Any) -> pd.DataFrame:
        """The lines of a table that have these values. With one model, there is no such column."""
        table = self.tables.get(name, pd.DataFrame())
        for key, value in keys.items():
            table = table[table[key] == value] if key in table else table
        return table

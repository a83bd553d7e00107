"""Deciding which of a table's splits becomes the colour, and which become panels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rangerpdp.errors import InputError, LimitError, unknown
from rangerpdp.plots.content import Split
from rangerpdp.plots.theme import OKABE_ITO, plain

MAX_PANELS = 100


def arrange(
    splits: Sequence[Split], facet: str | None, *, colored: bool = True
) -> tuple[Split | None, list[Split]]:
    """The split to colour by, if any, and those to make panels of."""
    if facet is not None and not any(facet in (split.key, split.title) for split in splits):
        raise InputError(unknown("facet", facet, [split.key for split in splits]))
    free = [split for split in splits if facet not in (split.key, split.title) and colored]
    # Past the palette, a panel each reads better, until the panels get too small.
    suits = (s for s in free if s.ordered or not len(OKABE_ITO) < len(s.labels) <= 25)
    color = next(suits, None)
    return color, [split for split in splits if split is not color]


def panel_labels(
    table: pd.DataFrame, splits: Sequence[Split], first: str = ""
) -> pd.Categorical[str]:
    """Each row's panel, named by `first` and the splits' labels."""
    codes, names = np.zeros(len(table), dtype=np.intp), [plain(first, 28, 2)]
    for split in splits:
        labels = split.of(table, titled=True)
        codes = codes * len(labels.categories) + labels.codes
        names = [f"{a}\n{plain(b, 30)}".strip() for a in names for b in labels.categories]
        if len(names) > MAX_PANELS:
            raise LimitError(
                f"This plot needs more than {MAX_PANELS} panels. Ask for fewer classes, times, "
                "groups or levels."
            )
    return pd.Categorical.from_codes(codes, pd.Index(names))

"""A feature's values, divided into bands."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats, Ints

MISSING = "(missing)"
#: A band's label names at most so many of its levels.
_NAMED = 5


@dataclass(frozen=True, eq=False)
class Banding:
    """Bands are numbered from 0. If missing values have one, it is the last."""

    column: Column
    #: For numbers and dates: where each band but the first starts, ascending.
    cuts: Floats
    #: For levels: each one's band, or -1 where no row had it.
    groups: Ints
    has_missing: bool

    @property
    def n_known(self) -> int:
        """How many bands hold values."""
        return int(self.groups.max(initial=-1) + 1 if self.column.discrete else len(self.cuts) + 1)

    def __len__(self) -> int:
        return self.n_known + self.has_missing

    def codes(self, values: Floats) -> Ints:
        """Each encoded value's band, or -1 if it has none."""
        missing = np.isnan(values)
        if self.column.discrete:
            codes = self.groups[np.where(missing, 0, values).astype(np.intp)]
        else:
            codes = self.cuts.searchsorted(values, "right")
        codes[missing] = self.n_known if self.has_missing else -1
        return codes

    def labels(self) -> list[str]:
        """Each band in words."""
        column = self.column
        if column.discrete:
            levels = np.array(list(map(str, column.level_values)), dtype=object)
            known = [_listed(levels[self.groups == band]) for band in range(self.n_known)]
        elif len(self.cuts):
            numeric = column.kind == "numeric"
            ends = list(map(label_of, self.cuts)) if numeric else column.show_apart(self.cuts)
            inner = [f"{start} to < {end}" for start, end in pairwise(ends)]
            known = [f"< {ends[0]}", *inner, f"≥ {ends[-1]}"]
        else:
            known = ["any value"]
        return known + [MISSING] * self.has_missing

    def lines(self) -> tuple[Ints, dict[str, Any]]:
        """A table's lines, one for each range or level: their bands, and what they hold."""
        last = [self.n_known] * self.has_missing
        if self.column.discrete:
            known = np.flatnonzero(self.groups >= 0)
            bands = np.array([*self.groups[known], *last], dtype=np.intp)
            levels = [label_of(self.column.level_values[k]) for k in known]
            held: dict[str, Any] = {"level": np.array([*levels, *[None] * len(last)], object)}
        else:
            bands, gap = np.arange(len(self)), [np.nan] * len(last)
            held = {"start": np.r_[np.nan, self.cuts, gap], "end": np.r_[self.cuts, np.nan, gap]}
        labels = np.array(self.labels(), dtype=object)[bands]
        return bands, {"band": labels, **held, "missing": bands == self.n_known}


def _listed(levels: Any) -> str:
    more = f" and {len(levels) - _NAMED:,} more" * (len(levels) > _NAMED)
    return ", ".join(levels[:_NAMED]) + more

"""A model as a base value and tables, which add up on a link scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, listing
from rangerpdp.estimates.banding import Banding
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.models.links import sigmoid

_HELD = ("band", "start", "end", "level", "missing")


def cells_of(bandings: Sequence[Banding], columns: Sequence[Floats]) -> Ints:
    """Each row's cell in a table of these features, or -1. The last feature changes fastest."""
    cells = np.zeros(len(columns[0]), dtype=np.intp)
    for banding, values in zip(bandings, columns, strict=True):
        codes = banding.codes(values)
        cells = np.where((cells < 0) | (codes < 0), -1, cells * len(banding) + codes)
    return cells


@dataclass(frozen=True, eq=False)
class Table:
    """The table of one feature or of two."""

    bandings: tuple[Banding, ...]
    #: For each cell, on the link scale. That of the cell `base` is 0.
    values: Floats
    base: int
    #: Each cell's share of the rows' weight.
    shares: Floats
    #: For a single feature, and each of its ranges or levels: the weighted mean of the response,
    #: which may be NaN, and that of the model's predictions.
    observed: Floats
    modelled: Floats
    #: For a single feature, its histogram: some encoded values, and the weight at or near each.
    tally: Floats

    @property
    def features(self) -> list[str]:
        return [banding.column.name for banding in self.bandings]

    @property
    def name(self) -> str:
        return " × ".join(self.features)


@dataclass(frozen=True, eq=False)
class Tariff:
    """The tables, and how much of the model they keep."""

    provenance: Provenance
    link: Literal["identity", "log", "logit"]
    intercept: float
    tables: tuple[Table, ...]
    #: On rows that did not choose the bands, the share that is explained by the unbanded curves,
    #: by the single features' tables, and then with each pair.
    explained: tuple[float, ...]

    def shown(self, values: Any) -> Any:
        """Values on the link scale as terms to add, or else as factors."""
        return values if self.link == "identity" else np.exp(values)

    def lines(self, table: Table, *, dates: bool = False) -> pd.DataFrame:
        """One table, with a line for each range or level; the bounds of `dates` as such."""
        each = [banding.lines() for banding in table.bandings]
        places = np.indices([len(bands) for bands, _ in each]).reshape(len(each), -1)
        columns, cells = {}, np.zeros(places.shape[1], dtype=np.intp)
        for banding, (bands, held), at, mark in zip(
            table.bandings, each, places, ("", "2"), strict=False
        ):
            columns[f"feature{mark}"] = np.full(len(at), banding.column.name, dtype=object)
            for key, values in held.items():
                decoded = dates and key in ("start", "end")
                columns[key + mark] = banding.column.decode(values[at]) if decoded else values[at]
            cells = cells * len(banding) + bands[at]
        shares = table.shares[cells] / np.bincount(cells)[cells]
        if len(each) == 1 and table.bandings[0].column.discrete:  # a band's levels have their own
            shares = table.tally[1] / table.tally[1].sum()
        return pd.DataFrame(
            {**columns, "estimate": self.shown(table.values[cells]), "share": shares}
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """All the tables in one."""
        marks = ("", "2") if any(table.bandings[1:] for table in self.tables) else ("",)
        keys = [key + mark for mark in marks for key in ("feature", *_HELD)]
        parts = [self.lines(table) for table in self.tables]
        whole = pd.concat(parts or [pd.DataFrame()], ignore_index=True)
        types = {"feature": "string", "band": "string", "level": "string", "missing": "boolean"}
        whole = whole.reindex(columns=[*keys, "estimate", "share"])
        return whole.astype({key + mark: kind for key, kind in types.items() for mark in marks})

    @cached_property
    def stages(self) -> pd.DataFrame:
        """What the curves explain, what their bands keep, and what each pair adds."""
        pairs = [table for table in self.tables if table.bandings[1:]]
        singles = sum(len(table.values) for table in self.tables if not table.bandings[1:])
        cells = np.cumsum([singles, *(len(pair.values) for pair in pairs)])
        return pd.DataFrame(
            {
                "stage": ["curves", "tables", *(pair.name for pair in pairs)],
                "cells": pd.array([None, *cells], dtype="Int64"),
                "explained": self.explained,
                "adds": np.r_[np.nan, np.nan, np.diff(self.explained[1:])],
            }
        )

    def predict(self, frame: pd.DataFrame) -> Floats:
        """The tables' value for each row, on the response's scale."""
        linear = np.full(len(frame), self.intercept)
        for table in self.tables:
            columns = Rows.encode([banding.column for banding in table.bandings], frame).columns
            cells = cells_of(table.bandings, columns)
            if (cells < 0).any():
                _refuse(table.bandings, columns)
            linear += table.values[cells]
        return sigmoid(linear) if self.link == "logit" else np.asarray(self.shown(linear))


def _refuse(bandings: Sequence[Banding], columns: Sequence[Floats]) -> None:
    for banding, values in zip(bandings, columns, strict=True):
        column, lacking = banding.column, np.unique(values[banding.codes(values) < 0])
        if len(lacking):
            known = [column.show(value) for value in lacking if not np.isnan(value)]
            what = f"the levels {listing(known)}" if known else "missing values"
            raise InputError(
                f"The table of {column.name!r} has no band for {what}, which its rows lacked. "
                "Recode those rows, or distill the model on rows that have them.",
                column=column.name,
            )

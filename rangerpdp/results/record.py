"""A result as one plain record: tidy tables and metadata, under a format number.

That is the form in which R holds and saves a result. A change to it needs a new `FORMAT`, a
migration in `hosted/storage.py`, and a stored sample for the tests.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Ints
from rangerpdp.errors import InputError
from rangerpdp.estimates import tariff_views
from rangerpdp.estimates.comparison import ComparedMeans
from rangerpdp.estimates.parts import Part, estimates_of, part_of
from rangerpdp.estimates.scores import ComparedScores
from rangerpdp.results.distilled import Distilled
from rangerpdp.results.effect import Effect
from rangerpdp.results.ice import Ice
from rangerpdp.results.main_effects import MainEffects
from rangerpdp.results.ranking import Ranking
from rangerpdp.results.subgroups import Subgroups

FORMAT = 1

Kind = Literal["subgroups", "effect", "ice", "main_effects", "ranking", "distilled"]
KINDS: dict[Kind, type] = {
    "subgroups": Subgroups,
    "effect": Effect,
    "ice": Ice,
    "main_effects": MainEffects,
    "ranking": Ranking,
    "distilled": Distilled,
}


@dataclass(frozen=True, eq=False)
class Record:
    """A part for each feature of main effects and each model of a comparison; else one."""

    kind: Kind
    #: In the order of the result's table. In a comparison, each says which `model` it is of.
    parts: list[Part]

    def subset(self, lines: Ints) -> Record:
        """The record with only the lines at these positions of the result's table."""
        if self.kind == "distilled":
            raise InputError("Tables were fitted together, so a part of them cannot be used alone.")
        parts, start, lines = [], 0, np.sort(lines)
        for part in self.parts:
            table = part.tables["estimates"]
            kept = lines[(lines >= start) & (lines < start + len(table))] - start
            start += len(table)
            if len(kept):
                parts.append(replace(part, tables={**part.tables, "estimates": table.iloc[kept]}))
        return Record(self.kind, parts)


def record_of(result: Any) -> Record:
    """The record of any result."""
    kind = next(name for name, own in KINDS.items() if isinstance(result, own))
    if isinstance(result, Distilled):
        return Record(kind, [tariff_views.part_of(result.estimates)])
    parts = []
    for each in result.values() if isinstance(result, MainEffects) else [result]:
        estimates = each.estimates
        if isinstance(estimates, ComparedMeans | ComparedScores):
            parts += [_with(part_of(own), model=name) for name, own in estimates.parts.items()]
        else:
            parts.append(part_of(estimates))
    if isinstance(result, Subgroups):
        (part,) = parts
        rows = part.tables["rows"].assign(member=result.index.to_numpy())
        parts = [
            _with(replace(part, tables={**part.tables, "rows": rows}), explained=result.explained)
        ]
    return Record(kind, parts)


def result_of(record: Record) -> Any:
    """The inverse of `record_of`."""
    if record.kind == "main_effects":
        by_feature: dict[str, list[Part]] = {}
        for part in record.parts:
            by_feature.setdefault(part.about["features"][0]["name"], []).append(part)
        return MainEffects({n: result_of(Record("effect", p)) for n, p in by_feature.items()})
    first = record.parts[0]
    if record.kind == "distilled":
        return Distilled(tariff_views.tariff_of(first))
    estimates: Any = {part.about.get("model"): estimates_of(part) for part in record.parts}
    if "model" in first.about:
        estimates = (ComparedScores if record.kind == "ranking" else ComparedMeans)(estimates)
    else:
        estimates = estimates[None]
    if record.kind != "subgroups":
        return KINDS[record.kind](estimates)
    rows = first.tables["rows"]
    members = rows.loc[rows["group"].isin(first.tables["estimates"]["group"].cat.codes), "member"]
    return Subgroups(estimates, first.about["explained"], pd.Index(members))


def _with(part: Part, **about: Any) -> Part:
    return replace(part, about=part.about | about)

"""Conditions on one feature, which pick rows and can be written as a rule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats


@dataclass(frozen=True)
class Condition:
    """The feature lies in (low, high], or has one of the `levels`; or is `missing`, if allowed."""

    column: Column
    low: float = -math.inf
    high: float = math.inf
    levels: frozenset[int] = frozenset()
    missing: bool = False

    def holds(self, values: Floats) -> Flags:
        if self.column.discrete:
            inside = np.isin(values, list(self.levels))
        else:
            inside = (values <= self.high) & ((values > self.low) | (self.low == -math.inf))
            inside &= self.low < self.high
        return np.asarray(inside | (np.isnan(values) & self.missing))

    def __and__(self, other: Condition) -> Condition:
        return Condition(
            self.column,
            max(self.low, other.low),
            min(self.high, other.high),
            self.levels & other.levels,
            self.missing and other.missing,
        )

    def __str__(self) -> str:
        name = self.column.name
        if not (self.levels if self.column.discrete else self.low < self.high):
            return f"{name} is missing"
        if self.column.discrete:
            shown = [self.column.show(code) for code in sorted(self.levels)]
            text = (
                f"{name} = {shown[0]}" if len(shown) == 1 else f"{name} in {{{', '.join(shown)}}}"
            )
        elif self.low == -math.inf:
            unbounded = self.high == math.inf
            text = f"{name} is not missing" if unbounded else f"{name} ≤ {self._exact(self.high)}"
        elif self.high == math.inf:
            text = f"{name} > {self._exact(self.low)}"
        else:
            text = f"{self._exact(self.low)} < {name} ≤ {self._exact(self.high)}"
        return f"({text} or missing)" if self.missing else text

    def _exact(self, value: float) -> str:
        """Never rounded, so that the rule as written picks the group's rows."""
        if self.column.kind == "numeric":
            return repr(float(value) + 0.0).removesuffix(".0")
        return str(self.column.decode(np.array([value]))[0]).removesuffix(" 00:00:00")


def rule_of(conditions: Sequence[Condition]) -> str:
    """All the conditions in words, with those on one feature merged."""
    merged: dict[str, Condition] = {}
    for condition in conditions:
        name = condition.column.name
        merged[name] = merged[name] & condition if name in merged else condition
    if len(merged) == 1:
        (only,) = merged.values()
        return str(only)[1:-1] if str(only).endswith(" or missing)") and only.missing else str(only)
    return " and ".join(map(str, merged.values())) or "all rows"

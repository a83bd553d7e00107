"""R's arguments as Python's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rangerpdp.bridge.dataframes import RColumn, RFrame, frame_from_r, series_from_r
from rangerpdp.bridge.records import as_record
from rangerpdp.bridge.session import call
from rangerpdp.bridge.values import RObject
from rangerpdp.data.frames import Floats


@dataclass(frozen=True)
class RFunction:
    """An R function of predictions. Two are equal if their code and its variables are."""

    fingerprint: str
    name: str = field(compare=False)
    function: RObject | None = field(default=None, compare=False)

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, values: Floats) -> Any:
        return call("apply_function", self.function, values)


def take(name: str) -> Any:
    """An item of the exchange."""
    return _converted(call("exchange_take", name))


def _converted(described: dict[str, Any]) -> Any:
    (kind,), value = described["kind"], described["value"]
    if kind == "plain":
        return value
    if kind == "frame":
        return frame_from_r(as_record(RFrame, value))
    if kind == "list" and isinstance(value, dict):
        return {name: _converted(item) for name, item in value.items()}
    if kind == "list":
        return [_converted(item) for item in value]
    items = value if isinstance(value, list) else _items(as_record(RColumn, value))
    return items[0] if kind == "scalar" else items


def _items(part: RColumn) -> list[Any]:
    if part.kind in ("double", "integer"):  # nobody writes 5L
        whole = (part.values % 1 == 0).all() if abs(part.values).max(initial=0) < 2**53 else False
        return list((part.values.astype(int) if whole else part.values).tolist())
    return [None if pd.isna(item) else item for item in series_from_r(part, "").tolist()]

"""Some of the rows, by conditions on their columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rangerpdp.data.frames import Flags
from rangerpdp.errors import InputError
from rangerpdp.exploring.calls import PYTHON, Given, R, written
from rangerpdp.exploring.setting import Setting

#: Where a condition holds, and the same in Python and in R.
Test = tuple[Flags, str, str]


@dataclass(frozen=True)
class Condition:
    """A column's levels, by position; or the two ends of its range as typed, either one empty."""

    column: str
    levels: tuple[int, ...] | None = None
    ends: tuple[str, str] = ("", "")


def segment_weights(setting: Setting, conditions: Sequence[Condition]) -> Given | None:
    """Weights that leave out all other rows, so that a segment keeps the grid and the numbering
    of the whole. None if nothing narrows the rows."""
    tests = [test for c in conditions for test in _tests(setting, c)]
    if not tests:
        return None
    flags, in_python, in_r = zip(*tests, strict=True)
    weights: Any = np.all(flags, axis=0).astype(np.float64)
    python = f"({' & '.join(f'({test})' for test in in_python)}).fillna(False).astype(float)"
    r = f"as.numeric(({' & '.join(in_r)}) %in% TRUE)"
    if (own := setting.request.all_weights) is not None:
        weights, named = weights * own, setting.request.options.get("weights")
        key = written(named, PYTHON) if isinstance(named, str) else None
        python += f" * rows[{key}]" if key else " * weights"
        r += f" * rows[[{key}]]" if key else " * weights"
    if not weights.any():
        raise InputError("No row meets these conditions. Widen one of them.")
    return Given(weights, python, r)


def _tests(setting: Setting, condition: Condition) -> list[Test]:
    (column, values), series = setting.columns[condition.column], setting.frame[condition.column]
    key = written(column.name, PYTHON)
    python, r = f"rows[{key}]", f"rows[[{key}]]"
    if condition.levels is not None:
        if len(condition.levels) == len(column.level_values):
            return []
        levels = [column.level_values[k] for k in condition.levels]
        if levels and isinstance(levels[0], str) and not series.isin(column.level_values).any():
            python += ".astype(str)"  # they are intervals or the like, which we hold as text
        python, r = f"{python}.isin({written(levels, PYTHON)})", f"{r} %in% {written(levels, R)}"
        return [(np.isin(values, condition.levels), python, r)]
    tests = []
    python += '.astype("datetime64[s]")' * (column.kind == "date" and series.dtype == object)
    for text, sign, holds in zip(
        condition.ends, (">=", "<="), (np.greater_equal, np.less_equal), strict=True
    ):
        if text.strip():
            end = replace(column, whole=False).encode_values([text])
            bound = written(column.decode(end)[0], PYTHON)
            if str(series.dtype).lower() == "float32":  # whose 0.7 is a little less than 0.7
                end = end.astype(np.float32).astype(np.float64)
            tests.append((holds(values, end), f"{python} {sign} {bound}", f"{r} {sign} {bound}"))
    return tests

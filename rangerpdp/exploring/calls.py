"""Calls that can be carried out, and also written in Python and in R.

What the page shows is the value of such a call, so the text that it offers gives the same numbers.
The text itself is never run.
"""

from __future__ import annotations

import json
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import rangerpdp

PYTHON, R = "Python", "R"
#: So many results are kept, so that the curve of all rows is not computed again for each segment.
_KEPT = 8


@dataclass(frozen=True)
class Given:
    """A value that the text only names, or spells out in its own way."""

    value: Any
    python: str
    r: str


@dataclass(frozen=True)
class Call:
    """One of the package's functions."""

    name: str
    arguments: tuple[Any, ...]
    options: Mapping[str, Any] = field(default_factory=dict)


def written(value: Any, language: str) -> str:
    """A value or a call, as code."""
    in_r = language == R
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case Given():
            return value.r if in_r else value.python
        case Call(name="compare") if in_r:
            return "rp_compare" + written(value.arguments[0], R).removeprefix("list")
        case Call():
            parts = [written(argument, language) for argument in value.arguments]
            parts += keywords(value.options, language)
            name = f"rp_{value.name.removeprefix('partial_')}" if in_r else f"rp.{value.name}"
            return f"{name}({', '.join(parts)})"
        case Mapping():
            between = " = " if in_r else ": "
            items = (
                written(k, language) + between + written(v, language) for k, v in value.items()
            )
            return ("list(%s)" if in_r else "{%s}") % ", ".join(items)
        case list() | tuple():
            return ("c(%s)" if in_r else "[%s]") % ", ".join(written(v, language) for v in value)
        case str() | pd.Timestamp():
            return json.dumps(str(value), ensure_ascii=False)  # both languages read JSON's escapes
        case None | bool() if in_r:
            return "NA" if value is None else str(value).upper()
    return repr(value)


def keywords(options: Mapping[str, Any], language: str) -> list[str]:
    between = " = " if language == R else "="
    return [name + between + written(value, language) for name, value in options.items()]


class Results:
    """Carries out calls, and remembers the last few."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, Any] = OrderedDict()

    def of(self, value: Any) -> Any:
        match value:
            case Given():
                return value.value
            case Mapping():
                return {key: self.of(item) for key, item in value.items()}
            case Call():
                return self._called(value)
        return value

    def _called(self, call: Call) -> Any:
        if (key := written(call, PYTHON)) not in self._kept:
            function: Callable[..., Any] = getattr(rangerpdp, call.name)
            quiet = {} if call.name == "compare" else {"progress": False}
            arguments = map(self.of, call.arguments)
            self._kept[key] = function(*arguments, **self.of(call.options), **quiet)
        self._kept.move_to_end(key)
        while len(self._kept) > _KEPT:
            self._kept.popitem(last=False)
        return self._kept[key]

"""R's answers as typed records. In R everything is a vector; the annotations say what is meant."""

from __future__ import annotations

import dataclasses
import types
from functools import cache
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
_SCALARS = (str, int, float, bool)


def as_record(kind: type[T], answer: Any) -> T:
    """Convert what `session.call` returned to a dataclass, a scalar, or a tuple or dict of them.

    A field that R left out or set to NULL takes its default. Arrays and handles pass as they are.
    """
    converted: T = _convert(kind, answer)
    return converted


def _convert(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        empty = value is None or (arguments[0] in _SCALARS and (len(value) == 0 or _is_na(value)))
        return None if empty else _convert(arguments[0], value)
    if kind in _SCALARS:
        return kind(value[0])
    if origin is Literal:
        return value[0]
    if origin is tuple:
        items = () if value is None else value.values() if isinstance(value, dict) else value
        # The elements of an R list are vectors; those of a vector are bare.
        return tuple(_convert(arguments[0], item if _is_vector(item) else [item]) for item in items)
    if origin is dict:
        return {name: _convert(arguments[1], item) for name, item in (value or {}).items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        given = {name: item for name, item in (value or {}).items() if item is not None}
        fields = _fields(kind)
        return kind(**{n: _convert(fields[n], item) for n, item in given.items() if n in fields})
    return value


def _is_na(vector: Any) -> bool:
    return bool(vector[0] is None or vector[0] != vector[0])


def _is_vector(item: Any) -> bool:
    return item is None or isinstance(item, list | dict) or getattr(item, "ndim", 0) > 0


@cache
def _fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)

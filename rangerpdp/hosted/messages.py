"""Errors in R's terms."""

from __future__ import annotations

import json
import re
from typing import Any

from rangerpdp.errors import Option, RangerPDPError


def condition(problem: RangerPDPError | OSError) -> dict[str, Any]:
    """The fields of the R condition that stands for an error."""
    if isinstance(problem, OSError):
        return {"message": str(problem), "class": "rangerpdp_file_error"}
    kinds = [kind.__name__ for kind in type(problem).__mro__ if issubclass(kind, RangerPDPError)]
    return {
        "message": problem.worded(_spelled, lambda phrase: phrase.r),
        "class": [f"rangerpdp_{kind.removesuffix('Error').lower()}_error" for kind in kinds[:-1]],
        "arguments": problem.options,
        "column": problem.column,
    }


def _spelled(option: Option) -> str:
    value = f" = {_literal(option.value)}" if option.has_value else ""
    return f"`{option.name}{value}`"


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return f"list({', '.join(f'{_name(k)} = {_literal(v)}' for k, v in value.items())})"
    if isinstance(value, list | tuple):
        return f"c({', '.join(map(_literal, value))})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, bool):
        return str(value).upper()
    return "..." if value is ... else "NULL" if value is None else str(value)


def _name(key: object) -> str:
    return str(key) if re.fullmatch(r"[A-Za-z][\w.]*", str(key)) else _literal(str(key))

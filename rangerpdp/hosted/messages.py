"""Errors and warnings in R's terms."""

from __future__ import annotations

import json
import re
from typing import Any

from rangerpdp.errors import Option, RangerPDPError

#: Advice that only makes sense in Python, and what an R user does instead.
_PHRASES = {
    r"Fit (the model|it) with fit_ranger(,| or) fit_gbm( or fit_r)?( to bootstrap it)?\.": (
        "Fit it with ranger or gbm and settings that are written out in the call, or through "
        "tidymodels or mlr3."
    ),
    r" on loading it, or fit it here with fit_ranger, fit_gbm or fit_r\.": ".",
    r" here, or on loading it\.": ".",
    r"keep_inbag=True": "keep.inbag = TRUE",
    r"quantreg=True": "quantreg = TRUE",
    r"smaller sample_fraction": "smaller sample.fraction",
    r"True or False": "TRUE or FALSE",
    r"takes True or": "takes TRUE or",
    r"call \.centered\(\) on": "call rp_centered() on",
    r"their \.mean\(\)": "their mean()",
    r"rangerpdp\.ice\b": "rp_ice",
    r"use main_effects\b": "use rp_main_effects",
    r"(?<=argument of )partial_dependence\b": "rp_dependence",
    r"(?<=argument of )(?=(ice|ale|main_effects|importance|interactions|subgroups|report):)": "rp_",
    r"^compare needs": "rp_compare needs",
}


def in_r_terms(text: str) -> str:
    """A message with R's names for functions and arguments."""
    for pattern, replacement in _PHRASES.items():
        text = re.sub(pattern, replacement, text)
    return text


def condition(problem: RangerPDPError | OSError) -> dict[str, Any]:
    """The fields of the R condition that stands for an error."""
    if isinstance(problem, OSError):
        return {"message": str(problem), "class": "rangerpdp_file_error"}
    kinds = [kind.__name__ for kind in type(problem).__mro__ if issubclass(kind, RangerPDPError)]
    return {
        "message": in_r_terms(problem.worded(_spelled)),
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

"""The Python half of `r/rangerpdp.R`, for when R is the host and calls in through reticulate.

rpy2 attaches to that same R. The model, the data and the result pass through an R environment
and the package's own conversions, so that factors and missing values arrive as they left.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import rangerpdp
from rangerpdp.bridge.dataframes import RFrame, frame_from_r, frame_to_r
from rangerpdp.bridge.session import call, call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.errors import RangerPDPError, RangerPDPWarning
from rangerpdp.io.files import whole_file

_FOR_THE_MODEL = ("levels", "target", "package", "predict", "timezone")


@dataclass(frozen=True)
class _Exchange:
    model: RObject
    data: RFrame | None = None


def run(
    verb: str, options: dict[str, Any], file: str | None, look: dict[str, Any]
) -> dict[str, Any]:
    """Call a public function on the model in the exchange; return its errors and warnings."""
    error = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RangerPDPWarning)
        try:
            _run(verb, dict(options or {}), file, dict(look or {}))
        except (RangerPDPError, OSError) as problem:
            error = str(problem)
    ours = [str(w.message) for w in caught if issubclass(w.category, RangerPDPWarning)]
    return {"error": error, "warnings": ours}


def _run(verb: str, options: dict[str, Any], file: str | None, look: dict[str, Any]) -> None:
    given = call_as(_Exchange, "exchange_take")
    stated = {name: options.pop(name) for name in _FOR_THE_MODEL if name in options}
    data = given.data and frame_from_r(given.data)
    model = rangerpdp.from_r(given.model.sexp, data, **stated)
    if verb == "report":
        rangerpdp.report(model, str(file), **options)
        return
    result = getattr(rangerpdp, verb)(model, **options)
    table = result.data
    if verb == "ice":
        table = table.assign(row=table["row"] + 1)  # R counts from 1
    call("exchange_give", frame_to_r(table, faithful=True))
    if file is not None:
        with whole_file(file) as draft:
            result.plot(**look).save(draft, verbose=False)

"""What R can ask for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import rangerpdp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import call
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import label_of
from rangerpdp.hosted.answers import answer
from rangerpdp.hosted.arguments import RFunction, take
from rangerpdp.hosted.figures import figure_of
from rangerpdp.hosted.storage import record_in, restored, with_rows
from rangerpdp.models.model import Model
from rangerpdp.results.files import check_file, inches
from rangerpdp.results.ice import Ice
from rangerpdp.results.record import result_of
from rangerpdp.results.subgroups import Subgroups

State = dict[str, Any] | bytes

#: The wrapped models, under the keys that R gives them. R decides when one is stale.
_MODELS: dict[str, Model] = {}


def _model(key: str, fit: RObject, stated: dict[str, Any]) -> Model:
    if key not in _MODELS:
        given = {k: v.sexp if isinstance(v, RObject) else v for k, v in (stated or {}).items()}
        given["weights"] = given.pop("case_weights", None)
        rows = call("exchange_handle", "data")
        _MODELS[key] = rangerpdp.from_r(fit.sexp, rows and rows.sexp, **given)
    return _MODELS[key]


def _compute(verb: str, models: Any, kept: list[str], options: dict[str, Any]) -> Any:
    """Call a public function on one model, or on several that have names."""
    for key in _MODELS.keys() - set(kept):
        del _MODELS[key]
    if isinstance(models, dict):
        model: Any = {name: _model(**one) for name, one in models.items()}
    else:
        model = _model(**models[0])
    options = dict(options or {})
    if isinstance(options.get("transform"), dict):
        options["transform"] = RFunction(**options["transform"])
        options["threads"] = 1  # a host R may be called from its own thread alone
    if verb == "importance" and options.get("measure") == "permutation":
        options["data"] = take("data")  # rows that are given are measured, as in Python
    if isinstance(options.get("case"), int):  # R counts from 1
        options["case"] -= 1
    if verb == "explore":
        options |= {"wait": True, "language": "R"}
    result = getattr(rangerpdp, verb)(model, **options)
    if verb in ("report", "explore"):
        return None
    if isinstance(result, Ice):  # R counts from 1
        curves = replace(result.estimates, positions=result.estimates.positions + 1)
        return answer(Ice(curves))
    if isinstance(result, Subgroups):  # by position, since row names may be private
        return answer(replace(result, index=pd.Index(np.asarray(result.positions))))
    return answer(result)


def _derive(state: State, method: str) -> Any:
    return answer(getattr(restored(state), method)())


def _subset(state: State, lines: list[int]) -> Any:
    return answer(result_of(record_in(state).subset(np.array(lines) - 1)))


def _compare(states: dict[str, State]) -> Any:
    return answer(rangerpdp.compare({name: restored(state) for name, state in states.items()}))


def _worked_table(state: State, own: bool) -> RObject:
    table = restored(state).table(own=own).reset_index()
    names = [" ".join(map(label_of, n if isinstance(n, tuple) else [n])).strip() for n in table]
    table = table.set_axis(names, axis=1)
    return frame_to_r(table.astype(dict.fromkeys(table.select_dtypes(object), str)), faithful=True)


def _predict(state: State) -> Any:
    return restored(state).predict(take("data")).to_numpy()


def _figure(state: State, options: dict[str, Any], page: dict[str, Any]) -> Any:
    result, options, page = restored(state), dict(options or {}), dict(page or {})
    if "ice" in options:
        lines = restored(options["ice"])
        options["ice"] = (
            with_rows(lines, take("data")) if "ice_color" in options else lines
        ).estimates
    if isinstance(result, Ice) and options.get("color") is not None:
        data: pd.DataFrame | None = take("data")
        result = with_rows(result, data)
    if size := page.get("size"):
        page["size"] = tuple(inches(k, size.get(k), size["units"]) for k in ("width", "height"))
    return figure_of(result, options, page)


def _save_table(state: State, path: str, options: list[str]) -> None:
    check_file(path, dict.fromkeys(options))
    restored(state).save(path)


ACTIONS: dict[str, Callable[..., Any]] = {
    "compute": _compute,
    "derive": _derive,
    "subset": _subset,
    "compare": _compare,
    "worked_table": _worked_table,
    "predict": _predict,
    "figure": _figure,
    "save_table": _save_table,
}

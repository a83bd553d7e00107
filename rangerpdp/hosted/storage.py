"""A result's record as the lists and data frames that R holds, so that it outlives the session."""

from __future__ import annotations

import json
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.parts import Part
from rangerpdp.results.ice import Ice
from rangerpdp.results.record import FORMAT, Record, record_of, result_of


def stored(result: Any, to_r: Callable[[pd.DataFrame], Any]) -> dict[str, Any]:
    """The record. Its metadata are JSON, since R cannot tell a number from a list of one."""
    record = record_of(result)
    parts = [
        {
            "about": json.dumps(part.about, default=lambda array: array.tolist()),
            "tables": {name: to_r(table) for name, table in part.tables.items()},
        }
        for part in record.parts
    ]
    return {"format": FORMAT, "kind": record.kind, "parts": parts}


def record_in(state: dict[str, Any] | bytes) -> Record:
    """The record that was `stored`, in any format so far."""
    if isinstance(state, bytes):
        return _from_pickle(state)
    if state["format"] > FORMAT:
        raise InputError(
            "This result was saved by a later rangerpdp. It still draws with no options; for "
            "more, upgrade."
        )
    parts = [Part(json.loads(part["about"]), part["tables"]) for part in state["parts"]]
    return Record(state["kind"], parts)


def restored(state: dict[str, Any] | bytes) -> Any:
    """The result that was `stored`."""
    return result_of(record_in(state))


def _from_pickle(state: bytes) -> Record:
    """Before formats had numbers, R held the pickled result."""
    try:
        return record_of(pickle.loads(state))
    except (pickle.UnpicklingError, AttributeError, ImportError, TypeError) as error:
        raise InputError(
            "This result was saved with another version of pandas. It still draws with no "
            "options; for more, compute it again."
        ) from error


def with_rows(ice: Ice, data: pd.DataFrame | None) -> Ice:
    """Restored curves with their rows, taken from the reference data."""
    curves, column = ice.estimates, ice.estimates.feature.axis.column
    if data is None:
        raise InputError(
            Option("color"),
            " needs the rows, which a saved result leaves out. Pass them as ",
            *(Option("data"), "."),
        )
    if column.name in data and len(data) >= curves.positions.max():
        rows = data.iloc[curves.positions - 1]
        own = column.encode(rows[column.name])
        if np.array_equal(own, curves.feature.values, equal_nan=True):
            return Ice(replace(curves, frame=rows))
    raise InputError(Option("data"), " must be the rows that gave these curves, in their order.")

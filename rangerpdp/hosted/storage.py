"""A result as the bytes that its R data frame carries, so that it outlives the session."""

from __future__ import annotations

import io
import pickle
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.errors import InputError, Option
from rangerpdp.hosted.arguments import RFunction
from rangerpdp.results.ice import Ice


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, RFunction):  # it has done its work, and its variables may be data
            return RFunction, (value.fingerprint, value.name)
        return NotImplemented


def stored(result: Any) -> bytes:
    """The result, without the reference rows that ICE curves keep for colouring them."""
    if isinstance(result, Ice):
        result = Ice(replace(result.estimates, frame=pd.DataFrame()))
    file = io.BytesIO()
    _Pickler(file).dump(result)
    return file.getvalue()


def restored(state: bytes) -> Any:
    """The result that was `stored`."""
    try:
        return pickle.loads(state)
    except (pickle.UnpicklingError, AttributeError, ImportError, TypeError) as error:
        raise InputError(
            "This result was saved with other versions of rangerpdp or pandas. It still draws "
            "with no options; for more, compute it again."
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

"""Users' tables: accept them, and bring their many dtypes down to a few."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from rangerpdp.errors import ArgumentError, InputError, listing, unknown

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
#: Some rows of an array.
Selection = Ints | slice

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}


def in_memory(data: Any) -> Any:
    """The data; of a Dask table, a few thousand rows from all through it, as it may be sorted."""
    if not is_dask(data):
        return data
    each = 1 + 4_000 // data.npartitions
    return data.map_partitions(lambda rows: rows.iloc[:: 1 + len(rows) // each]).compute()


def is_dask(data: object) -> bool:
    """Whether `data` is a Dask collection, without importing Dask."""
    return hasattr(data, "__dask_graph__")


def as_frame(data: Any) -> pd.DataFrame:
    """Return a pandas or polars table as a pandas one with rows and distinct names."""
    if is_dask(data):
        raise InputError(
            "A Dask DataFrame works as data= of partial_dependence and main_effects only. "
            "Here, pass rows that fit in memory, such as data.sample(frac=0.01).compute()."
        )
    if type(data).__module__.startswith("polars"):
        data = data.lazy().collect().to_pandas()
    if not isinstance(data, pd.DataFrame):
        raise ArgumentError(
            f"data must be a pandas or polars DataFrame, not {type(data).__name__}."
        )
    if not data.columns.is_unique:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise InputError(f"data has duplicate columns: {listing(repeated)}. Rename or drop them.")
    if odd := [name for name in data.columns if not isinstance(name, str)]:
        raise InputError(
            f"Column names must be text, not {listing(odd)}. Use data.rename(columns=str)."
        )
    if len(data) == 0:
        raise InputError("data has no rows. Check the filter or file that produced it.")
    return data


def column_of(frame: pd.DataFrame, name: object, role: str) -> pd.Series:
    """Return the column that an option names."""
    if not isinstance(name, str):
        raise InputError(f"{role} takes the name of one column, not {type(name).__name__}.")
    if name not in frame.columns:
        raise InputError(unknown(f"{role} column", name, frame.columns))
    return frame[name]


def standardize(series: pd.Series) -> pd.Series:
    """Return a column as float64, nullable boolean, datetime64 or categorical."""
    dtype = series.dtype
    if dtype == np.float64 or isinstance(dtype, pd.CategoricalDtype):
        return series
    if isinstance(dtype, pd.ArrowDtype):
        plain = series.array.__arrow_array__().to_pandas()
        return standardize(plain.set_axis(series.index).rename(series.name))
    content = types.infer_dtype(series, skipna=True)
    if content == "boolean":
        return series.astype("boolean")
    if content in _NUMBERS or (dtype == np.object_ and series.isna().all()):
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return pd.Series(values, index=series.index, name=series.name)
    if content in {"date", "datetime", "datetime64"}:
        return pd.to_datetime(series)
    if content == "string":
        return series.astype("category")
    raise InputError(
        f"Column {series.name!r} holds {content} values. Convert it to numbers, text, "
        "categories, booleans or dates, or drop it."
    )


def read_weights(weights: Any, frame: pd.DataFrame) -> Floats:
    """Return row weights given as a column name or a vector."""
    if isinstance(weights, str):
        weights = column_of(frame, weights, "weights")
    if np.ndim(weights) != 1 or len(weights) != len(frame):
        raise InputError(
            f"weights must be a column name or {len(frame):,} numbers, one for each row; "
            f"got shape {np.shape(weights)}."
        )
    if (
        isinstance(weights, pd.Series)
        and not weights.index.equals(frame.index)
        and frame.index.isin(weights.index).all()
    ):
        raise InputError(
            "The weights have the data's index in another order. Pass weights.loc[data.index] "
            "to match them by label, or weights.to_numpy() to match them by position."
        )
    series = standardize(pd.Series(weights, name="weights"))
    if not types.is_numeric_dtype(series):
        raise InputError("weights must be numbers. Convert them with pandas.to_numeric.")
    values: Floats = series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    if bad := int((~np.isfinite(values)).sum()):
        raise InputError(f"{bad:,} weights are missing or infinite. Fill them or drop the rows.")
    if bad := int((values < 0).sum()):
        raise InputError(f"{bad:,} weights are negative. Give every row a weight of 0 or more.")
    return values


def require_some_weight(total: float) -> None:
    """Refuse weights that add up to nothing."""
    if not total > 0:
        raise InputError("The weights are all zero. Give at least one row a positive weight.")

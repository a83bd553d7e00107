"""Tables that are not pandas': arrays, sparse matrices and polars frames, in and out."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import as_frame
from rangerpdp.errors import LimitError

#: The engines hold a sparse matrix as a dense one.
_MOST_CELLS = 200_000_000


def is_sparse(table: Any) -> bool:
    """Whether it is one of SciPy's sparse matrices."""
    return hasattr(table, "toarray")


def named_frame(estimator: Any, data: Any) -> pd.DataFrame:
    """Any table as a pandas one. An array's columns take the estimator's names, or x0, x1..."""
    if is_sparse(data):
        if (cells := math.prod(data.shape)) > _MOST_CELLS:
            raise LimitError(
                f"This sparse matrix has {cells:,} cells; the limit is {_MOST_CELLS:,}. "
                "Pass a sample of its rows."
            )
        data = data.toarray()
    if isinstance(data, np.ndarray) and data.ndim == 2:
        names = getattr(estimator, "feature_names_in_", ())
        names = names if len(names) == data.shape[1] else [f"x{j}" for j in range(data.shape[1])]
        data = pd.DataFrame(data, columns=names).infer_objects()
    return as_frame(data)


def container_of(data: Any) -> Any:
    """A polars frame or a sparse matrix without its rows; None for any other table."""
    if is_sparse(data):
        return data.tocsr()[:0]
    return data.lazy().collect().clear() if type(data).__module__.startswith("polars") else None


def in_container(table: pd.DataFrame, container: Any) -> Any:
    """A pandas table as one of the container's kind."""
    if container is None:
        return table
    if is_sparse(container):
        return type(container)(table.to_numpy(np.result_type(container.dtype, *table.dtypes)))
    polars, columns = import_module("polars"), []
    for name in table.columns:
        column, dtype = polars.from_pandas(table[name]), container.schema.get(name)
        fractions = column.dtype.is_float() and not (column.round() == column).all()
        fits = dtype is not None and not (fractions and dtype.is_integer())
        columns.append(column.cast(dtype) if fits else column)
    return polars.DataFrame(columns)

"""The columns that a Python estimator takes."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import as_frame
from rangerpdp.errors import InputError, Option
from rangerpdp.models.checks import (
    by_position,
)
from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.models.python.pipelines import unwrap


def input_names(
    estimator: Any, library: TreeLibrary | None, frame: pd.DataFrame | None, target: str | None
) -> tuple[list[str], bool]:
    """The names of all the columns that the estimator takes, and whether it knows them."""
    steps = unwrap(estimator)[0]
    first = steps[0] if steps else estimator
    names, count = (
        getattr(first, "feature_names_in_", None),
        getattr(first, "n_features_in_", None),
    )
    if library and not steps:
        names, count = library.inputs()
    if names is not None:
        # LightGBM writes a space in a name as an underscore.
        spelled = (
            {} if frame is None else {re.sub(r"\s", "_", name): name for name in frame.columns}
        )
        present = () if frame is None else frame.columns
        return [name if name in present else spelled.get(name, name) for name in names], True
    if frame is None:
        raise InputError("This model stored no column names. Pass ", Option("data"), ".")
    return by_position(frame, [target] if target else [], count), count is None


def input_column(
    name: str, inferred: Column | None, levels: list[Any] | None, fillers: set[Any]
) -> Column:
    """From the data's column and the `levels` that were stored. An imputer made the `fillers`."""
    known = [level for level in levels or () if not pd.isna(level)]
    if not known or (inferred and inferred.kind == "logical"):
        return inferred or Column(name, open_as="any", takes_labels=True)
    if inferred and inferred.level_type in ("int", "bool") and isinstance(known[0], float):
        known = np.array(known).astype(inferred.level_type).tolist()  # it stored them as floats
    column = Column.infer(pd.Series(pd.Categorical(known, known), name=name))
    filled = tuple(level for level in column.levels if level in fillers)
    ordered = bool(inferred and inferred.ordered)
    return replace(
        column,
        ordered=ordered,
        resorted=True,
        doubtful=filled,
        from_numbers=column.level_type != "str",
    )


def named_frame(estimator: Any, data: Any) -> pd.DataFrame:
    """An array, which is how a model without names is usually fitted, as a table."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        names = getattr(estimator, "feature_names_in_", ())
        names = names if len(names) == data.shape[1] else [f"x{j}" for j in range(data.shape[1])]
        data = pd.DataFrame(data, columns=names).infer_objects()
    return as_frame(data)

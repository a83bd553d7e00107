"""The columns that a Python estimator takes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.errors import InputError, Option
from rangerpdp.models.checks import by_position
from rangerpdp.models.python.libraries import library_of
from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.models.python.pipelines import Preprocessing, members, unwrap


def input_names(
    estimator: Any, library: TreeLibrary | None, frame: pd.DataFrame | None, spare: Sequence[Any]
) -> tuple[list[str], bool]:
    """The names of all the columns that the estimator takes, and whether it knows them.

    `spare` are the columns that the user has named for other purposes, such as the response.
    """
    names, count = _stored_inputs(estimator, library)
    if names is not None:
        # LightGBM writes a space in a name as an underscore.
        spelled = (
            {} if frame is None else {re.sub(r"\s", "_", name): name for name in frame.columns}
        )
        present = () if frame is None else frame.columns
        return [name if name in present else spelled.get(name, name) for name in names], True
    if frame is None:
        raise InputError("This model stored no column names. Pass ", Option("data"), ".")
    return by_position(
        frame, [name if isinstance(name, str) else "" for name in spare], count
    ), not count


def _stored_inputs(estimator: Any, library: TreeLibrary | None) -> tuple[Any, int | None]:
    steps, final = unwrap(estimator)
    if not steps and (library := library or library_of(final)):
        return library.inputs()
    first = steps[0] if steps else final
    names, count = getattr(first, "feature_names_in_", None), getattr(first, "n_features_in_", None)
    if names is None and not count and not steps and members(final):
        return _stored_inputs(members(final)[0], None)
    return names, count or None


def input_column(
    name: str, inferred: Column | None, levels: list[Any] | None, steps: Preprocessing
) -> Column:
    """From the data's column and the `levels` that were stored."""
    known = [level for level in levels or () if not pd.isna(level)]
    if not known and name in steps.labelled and not (inferred and inferred.kind == "logical"):
        return Column(name, open_as="any", takes_labels=True, from_numbers=inferred is not None)
    if not known or (inferred and inferred.kind == "logical"):
        return inferred or Column(name, open_as="any", takes_labels=True)
    if inferred and inferred.level_type in ("int", "bool") and isinstance(known[0], float):
        known = np.array(known).astype(inferred.level_type).tolist()  # it stored them as floats
    column = Column.infer(pd.Series(pd.Categorical(known, known), name=name))
    filled = tuple(level for level in column.levels if level in steps.filled)
    ordered = bool(inferred and inferred.ordered)
    return replace(
        column,
        ordered=ordered,
        resorted=True,
        doubtful=filled,
        from_numbers=column.level_type != "str",
    )

"""Asking a Python estimator about encoded rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError, RangerPDPError
from rangerpdp.models import links
from rangerpdp.models.outputs import Output
from rangerpdp.models.python.containers import in_container, is_sparse
from rangerpdp.models.python.dtypes import Dtypes
from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.models.python.pipelines import unwrap


@dataclass(frozen=True)
class Tables:
    """How rows become what an estimator takes."""

    dtypes: Dtypes
    #: All its columns, in order, and whether it knows their names.
    names: list[str]
    by_name: bool
    #: A polars frame or a sparse matrix without rows, if it has to get one of those.
    container: Any = None

    def of(self, rows: Rows) -> Any:
        return self.arranged(self.dtypes.frame(rows))

    def arranged(self, table: pd.DataFrame) -> Any:
        if list(table.columns) != self.names:
            table = table.reindex(columns=self.names)
        if self.container is None and not self.by_name:
            return table.to_numpy()
        return in_container(table, self.container)


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Turn a library's error into ours. polars and CatBoost have classes of their own for them."""
    try:
        yield
    except (RangerPDPError, Warning, MemoryError):
        raise
    except Exception as error:
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise ModelError(f"{failure}: {reason}") from error


def transformed(estimator: Any, table: Any) -> Any:
    """A table as the final estimator of a pipeline gets it."""
    for step in unwrap(estimator)[0]:
        table = step.transform(table)
    return table


def scores_of(estimator: Any, library: TreeLibrary | None, table: Any, output: Output) -> Floats:
    """`library` is that of the final estimator."""
    if library:
        return by_row(library.scores(transformed(estimator, table), output.n_trees))
    if output.target.classes is None:
        return by_row(estimator.predict(table))
    if output.rule.asks == "labels" or output.target.link is links.LABELS_ONLY:
        return by_row(np.reshape(estimator.predict(table), (-1, 1)) == estimator.classes_)
    return by_row(estimator.predict_proba(table))


def by_row(values: Any) -> Floats:
    """Rows by outputs."""
    values = values.toarray() if is_sparse(values) else values
    return np.asarray(values, dtype=np.float64).reshape(len(values), -1)

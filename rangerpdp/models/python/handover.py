"""Finding how rows have to reach our copy of an estimator, for it to predict as the user's own
object does on the user's own table."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError
from rangerpdp.models.checks import gives_predictions, same_scores
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output
from rangerpdp.models.python.asking import Tables, by_row, explained, scores_of, transformed
from rangerpdp.models.python.containers import container_of, is_sparse
from rangerpdp.models.python.libraries.base import TreeLibrary
from rangerpdp.models.python.pipelines import unwrap
from rangerpdp.models.python.targets import several_outputs


@dataclass(frozen=True)
class Handover:
    """One way to hand rows over."""

    #: As a polars frame or a sparse matrix, if the user's table was one.
    in_container: bool = False
    #: It tells the user's columns from the numbers that stand for them, so its trees cannot serve.
    untouched: bool = False
    #: About what it predicts on average, if that was learnt on the way.
    mean: float | None = None


@dataclass(frozen=True)
class Pair:
    """The user's estimator and the one that `model` asks, which may be the same object."""

    model: Model
    theirs: Any
    ours: Any
    #: That of our final estimator.
    library: TreeLibrary | None
    tables: Tables

    def handover(self, rows: Rows, data: Any) -> Handover | None:
        """The first way that gives the user's predictions for `rows` of their `data`, if any."""
        rebuilt, container = replace(rows, origin=None), container_of(data)
        bare = self.library and self.library.plain and not unwrap(self.ours)[0]
        if self.library and bare and container is None and self.tables.dtypes.keep_all(rows):
            return Handover(mean=self.library.training_mean())  # the same trees get the same table
        own, ways = None, [Handover(), Handover(untouched=True)]
        if container is not None:
            natives = [replace(way, in_container=True) for way in ways]
            ways = natives if is_sparse(container) else ways + natives
            with suppress(ModelError):  # it may take them only as we convert them
                own = self._their_predictions(self._native(data, rows))
        table = self.tables.of(rows) if own is None else self._native(data, rows)
        own = self._their_predictions(table) if own is None else own
        self._require_one_output(table, own)
        for way in ways:
            tables = replace(self.tables, container=container if way.in_container else None)
            with suppress(ModelError), explained(""):
                given = tables.of(rows if way.untouched else rebuilt)
                scores = scores_of(self.ours, self.library, given, choose_output(self.model.target))
                if gives_predictions(self.model.target, scores, own):
                    return replace(way, mean=float(own.mean()))
        at_random = not same_scores(self.model, self._their_predictions(table), own)
        return ways[0] if at_random else None

    def _native(self, data: Any, rows: Rows) -> Any:
        """Some rows of the user's polars frame or sparse matrix."""
        assert rows.origin is not None
        if is_sparse(data):
            return data.tocsr()[rows.origin.positions]
        return data.lazy().collect()[rows.origin.positions].select(self.tables.names)

    def _their_predictions(self, table: Any) -> Floats:
        """What the user gets from `predict`, or from `predict_proba` where that is what we show."""
        with explained(f"The {self.model.description} refuses these rows"):
            if self.library is None:
                return scores_of(self.theirs, None, table, choose_output(self.model.target))
            final = unwrap(self.theirs)[1]
            library = self.library if self.theirs is self.ours else type(self.library)(final)
            return by_row(library.predictions(transformed(self.theirs, table)))

    def _require_one_output(self, table: Any, own: Floats) -> None:
        """A model of several labels at once has `classes_` and `predict_proba` like any other."""
        if self.library is None:
            with explained(f"The {self.model.description} refuses these rows"):
                labels = self.theirs.predict(table) if self.model.target.classes else own
            if np.prod(np.shape(labels)[1:]) > 1:
                raise several_outputs()

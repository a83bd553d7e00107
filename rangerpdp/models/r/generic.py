"""The adapter for any other R model, which is predicted through its own `predict`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import rows_to_r
from rangerpdp.bridge.session import call, one
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, RError
from rangerpdp.models import links
from rangerpdp.models.outputs import Output, Target, choose_output
from rangerpdp.models.r.base import RModel, class_column
from rangerpdp.models.r.notes import Notes, Response

_TYPES: dict[str, dict[str, Any]] = {
    "numeric": {},
    "integer": {},
    "logical": {"kind": "logical"},
    "Date": {"kind": "date"},
}


class GenericModel(RModel):
    """A parsnip, workflows or caret object, an `lm`, a `glm` or the like."""

    def __init__(self, fit: RObject, notes: Notes, data: pd.DataFrame | None) -> None:
        found = call("generic_describe", fit, notes.package)
        notes = replace(notes, response=notes.response or Response.from_r(found["response"]))
        description = f"fitted {one(found['class'])} object"
        if found["columns"]:
            schema = tuple(_column(column, notes) for column in found["columns"])
        elif data is None:
            raise InputError(
                f"This {description} does not list its predictors. Pass ", Option("data"), "."
            )
        else:
            spare = notes.response.columns if notes.response else ()
            names = [name for name in data.columns if name not in spare]
            schema = tuple(_column({"name": [name]}, notes) for name in names)
        #: The factors whose training levels are known.
        self.coding = {column.name: column.levels for column in schema if column.levels}
        self._checked = False
        self._binomial = found["classes"] is not None

        if data is None:
            probe = Rows(schema, tuple(np.full(2, 0.0 if c.discrete else 1.0) for c in schema))
        else:
            probe = _complete(Rows.encode(schema, data))
        try:
            first = call("generic_scores", fit, rows_to_r(probe, self.coding), notes.package, False)
        except RError as error:
            if data is not None:
                raise
            raise InputError(
                f"This {description} needs ", Option("data"), f" to be read. {error}"
            ) from error
        super().__init__(fit, notes, schema, _target(found, first, notes), description, data)

    def numbers_per_row(self, output: Output, oob: bool) -> int:
        return 4 * super().numbers_per_row(output, oob) + 500  # room for a forest inside

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        return self._scores(rows, output, self.coding)

    def _scores(self, rows: Rows, output: Output, coding: Any) -> Floats:
        link = output.rule.asks == "link"
        found = self.ask("generic_scores", rows_to_r(rows, coding), self.notes.package, link)
        values: Floats = found["values"]
        if self._binomial and not link:
            return np.hstack([1 - values, values])
        if self.target.classes is None or link:
            return values
        table = pd.DataFrame(values, columns=found["classes"])
        return table.reindex(columns=self.target.classes.levels, fill_value=0.0).to_numpy()

    def encode(self, frame: pd.DataFrame) -> Rows:
        rows = super().encode(frame)
        if not self._checked:
            self._check(_complete(rows))
            self._checked = len(rows) > 10
        return rows

    def _check(self, rows: Rows) -> None:
        """Refuse a model whose predictions depend on the batch, or on levels we had to guess."""
        # Ties between classes may be broken at random.
        leeway = 0.1 if self.target.link is links.LABELS_ONLY else 0.0
        output = choose_output(self.target)
        whole = self.scores(rows, output, None)

        def agrees(found: Floats, expected: Floats) -> bool:
            same = np.isclose(found, expected, rtol=1e-8, atol=1e-12, equal_nan=True)
            return bool(1 - same.mean() <= leeway)

        some = np.arange(0, len(rows), 3)
        if not agrees(self.scores(rows.take(some), output, None), whole[some]):
            raise ModelError(
                "This model predicts a row differently depending on the rows around it, as with "
                "a term like I(x - mean(x)). Compute such terms as columns, and refit on those."
            )
        for column in rows.schema:
            if column.kind == "factor" and column.name not in self.coding:
                others = column.levels[1:] or (f"not {column.levels[0]}",)
                recoded = {**self.coding, column.name: (*others, column.levels[0])}
                try:
                    safe = agrees(self._scores(rows, output, recoded), whole)
                except RError:
                    safe = False
                if not safe:
                    raise InputError(
                        f"The model depends on the order of the levels of {column.name!r} but did "
                        f"not store it. State it: levels={{{column.name!r}: [...]}}."
                    )


def _complete(rows: Rows, most: int = 60) -> Rows:
    """A spread of rows to try the model on, without missing values if there are such rows."""
    whole = np.flatnonzero(~np.any([np.isnan(column) for column in rows.columns], axis=0))
    whole = whole if len(whole) else np.arange(len(rows))
    return rows.take(whole[:: 1 + len(whole) // most])


def _column(found: dict[str, Any], notes: Notes) -> Column:
    name, kind = one(found["name"]), one(found.get("type"))
    if found.get("levels"):
        return Column(name, "factor", tuple(found["levels"]), ordered=kind == "ordered")
    if name in notes.columns:
        return replace(notes.columns[name], ordered=kind == "ordered")
    if kind == "POSIXct":
        zone = one(found["timezone"])
        return Column(name, "datetime", timezone=zone) if zone else Column(name, open_as="datetime")
    return Column(name, **_TYPES.get(kind, {"open_as": "any", "takes_labels": True}))


def _target(found: dict[str, Any], first: dict[str, Any], notes: Notes) -> Target:
    name = notes.response.name if notes.response else "response"
    own, values, named = one(found["link"]), first["values"], bool(notes.response)
    if found["classes"]:
        link = links.with_own_link(links.shares(2), own, classes=True)
        return Target(name, link, class_column(name, found["classes"]), named=named)
    if values.shape[1] == 1:
        indirect = one(found["indirect"])
        link = links.with_own_link(links.IDENTITY, own, classes=False) if own else links.IDENTITY
        quantity = f"output of predict() for {name}" if indirect else None
        return Target(name, link, quantity=quantity, is_score=indirect, named=named)
    if not first["classes"] or not np.allclose(
        values[~np.isnan(values).any(axis=1)].sum(axis=1), 1
    ):
        raise ModelError(
            f"predict() returns {values.shape[1]} columns that are not class probabilities. "
            "Wrap a call that returns one of them with from_function."
        )
    link = links.shares(values.shape[1], votes=one(found["votes"]), cutoff=found["cutoff"])
    link = links.LABELS_ONLY if one(first["assigned"]) else link
    return Target(name, link, Column(name, "factor", tuple(first["classes"])), named=named)

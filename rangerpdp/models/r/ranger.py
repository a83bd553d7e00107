"""The adapter for ranger forests."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r, rows_to_r
from rangerpdp.bridge.records import as_record
from rangerpdp.bridge.session import call, call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, Phrase, RangerPDPError, listing
from rangerpdp.io.machine import memory
from rangerpdp.models import links
from rangerpdp.models.capabilities import StoredImportance
from rangerpdp.models.outputs import Output, Target, choose_output
from rangerpdp.models.r.base import RClasses, RMeasure, over_time, unrecorded_column, with_target
from rangerpdp.models.r.calling import run_fit, training_rows
from rangerpdp.models.r.fittable import FittableModel, Fitted
from rangerpdp.models.r.metadata import Expression, FitSettings, Metadata
from rangerpdp.trees.ensemble import Ensemble, NoTreesError
from rangerpdp.trees.maps import InUse
from rangerpdp.trees.readers import ranger

#: By ranger's name for the type of forest: ours, and the error that it records.
_KINDS = {
    "Regression": ("regression", "mean squared error"),
    "Probability estimation": ("probability", "Brier score"),
    "Classification": ("vote", "misclassification rate"),
    "Survival": ("survival", "error (1 − concordance)"),
}
#: Past so many times, a leaf keeps only those at which its hazard rises.
_MANY_TIMES = 32
#: ranger takes these in the order in which the classes appear, which each resample changes.
BY_APPEARANCE = ("min.node.size", "min.bucket")
#: Where the rows do not say, follow-up may have run this far past the last event.
_PAST_LAST_EVENT = 1.25
#: A factor's labels in the order of ranger's codes. Its NA level is None.
_Coding = tuple[str | None, ...]


@dataclass(frozen=True)
class _Description:
    type: str
    trees: int
    rows: int
    #: The trees' columns, with their levels and whether those are split as sets.
    names: tuple[str, ...]
    levels: tuple[_Coding, ...]
    by_set: Flags
    quantiles: bool
    #: The formula was in a variable, so `response` says y for log(y) too.
    formula_hidden: bool
    #: ranger may have sorted the levels by the response.
    resorted: bool
    takes_missing: bool
    reweighted: bool
    products: tuple[str, ...] = ()
    classes: RClasses | None = None
    times: Floats | None = None
    events: Floats | None = None
    response: Expression | None = None


@dataclass(frozen=True)
class _Accuracy:
    error: float | None = None
    r_squared: float | None = None


class RangerModel(FittableModel):
    """A ranger forest of any type."""

    family, strip = "ranger", "ranger_without_rows"

    def __init__(self, fit: RObject, metadata: Metadata, data: Any) -> None:
        described = call_as(_Description, "ranger_describe", fit)
        if len(set(described.names)) < len(described.names):
            raise ModelError("This forest has duplicate column names. Rename them and refit.")
        self.n_rows = self.n_grown = described.rows
        self._products, self._named = described.products, described.response
        stored = dict(zip(described.names, described.levels, strict=True))
        if stated := _stated_levels(stored, metadata):
            stored |= stated
            fit = call("ranger_with_levels", fit, [levels or None for levels in stored.values()])
        self.coding = {name: levels for name, levels in stored.items() if levels}
        metadata = with_target(metadata, _response(fit, described, metadata, data), data)
        schema = self._schema(fit, described, metadata, data)
        self._kind, self._error_name = _KINDS[described.type]
        description = f"ranger {'quantile' if described.quantiles else self._kind} forest"
        super().__init__(fit, metadata, schema, _target(described, metadata), description, data)

    @classmethod
    def adapt(cls, fit: RObject, metadata: Metadata, data: pd.DataFrame | None) -> Self:
        return cls(fit, metadata, data)

    @classmethod
    def fit_in_r(
        cls, frame: pd.DataFrame, response: Expression, metadata: Metadata, weights: Floats | None
    ) -> Fitted:
        settings = metadata.settings
        assert settings is not None
        data = frame_to_r(training_rows(frame, response, settings))
        arguments = data, response.source, settings.terms, settings.args, weights, settings.seed
        fitted = run_fit("ranger", "ranger_fit", *arguments, memory(), settings=settings)
        return as_record(Fitted, fitted)

    def _schema(
        self, fit: RObject, described: _Description, metadata: Metadata, data: Any
    ) -> tuple[Column, ...]:
        names = described.names
        parts = [name.split(":") if name in self._products else [name] for name in names]
        positions = {name: j for j, name in enumerate(names)}
        nodes = None
        if not metadata.settings:
            nodes = call_as(
                ranger.RangerNodes, "ranger_nodes", fit, described.trees, None, False, "nothing"
            )
        splits = nodes.splits_by_column() if nodes else []
        columns = []
        for name in dict.fromkeys(part for group in parts for part in group):
            j = positions.get(name)
            by_set = j is not None and bool(described.by_set[j])
            values = splits[j] if splits and j is not None else np.empty(0)
            if metadata.settings:
                column = metadata.columns[name]
            elif name in self.coding:
                column = self._stored_factor(name, values, by_set, described.resorted, data)
            elif by_set:
                raise ModelError(
                    f"This forest treats {name!r} as a factor but stored no levels for it. State "
                    "them in their training order: ",
                    Option("levels", {name: [...]}),
                    ".",
                    column=name,
                )
            else:
                column = unrecorded_column(name, values)
            if not described.takes_missing:
                column = replace(column, no_missing="ranger predicts these only from version 0.17")
            elif by_set:
                column = replace(column, no_missing="ranger's 'partition' mode cannot route them")
            columns.append(column)
        return tuple(columns)

    def _stored_factor(
        self, name: str, splits: Floats, by_set: bool, resorted: bool, data: Any
    ) -> Column:
        coding = self.coding[name]
        if (splits >= (2.0 ** len(coding) if by_set else len(coding))).any():
            raise InputError(
                f"The forest splits {name!r} on more levels than the {len(coding)} stated. "
                "List every level of the training factor, unused ones too.",
                column=name,
            )
        levels = tuple(level for level in coding if level is not None)
        # Data of the training size are taken as the training rows, which settle the matter.
        settled = data is not None and len(data) == self.n_rows
        doubtful = levels if settled else ranger.doubtful_levels(coding, splits, by_set)
        return Column(name, "factor", levels, doubtful=doubtful, resorted=resorted)

    def useful_columns(self) -> tuple[str, ...]:
        unconfirmed = self._named.columns if self._named and not self.metadata.response else ()
        return (*super().useful_columns(), *unconfirmed)

    def require_output(self, output: Output, frame: pd.DataFrame) -> None:
        if output.kind != "time" or (asked := max(output.labels)) <= self.target.times[-1]:
            return
        # The forest keeps the times of events only. Censored rows show how long it saw none.
        last = self.target.times[-1]
        end = last * _PAST_LAST_EVENT
        for rows in (*([self.table_and_rows(None)[0]] if self.has_rows else ()), frame):
            with suppress(RangerPDPError):
                times, events = self.observed(rows).T
                if len(rows) == self.n_rows and last in times:
                    end = np.nanmax(times)
                    break
                if not (times[events == 1] > end).any():
                    end = max(end, np.nanmax(times))
        if asked > end:
            raise InputError(
                Option("times"),
                f" has {asked:g}, but the forest's follow-up ends at about {max(last, end):g}, and "
                f"its last event is at {last:g}. Give times in the units of {self.target.name}.",
            )

    def _steps(self, output: Output) -> Ints | None:
        if output.kind != "time":
            return None
        return np.searchsorted(self.target.times, output.score_times, side="right")

    def numbers_per_row(self, output: Output, oob: bool) -> int:
        # ranger holds every row's leaf in every tree, and every class or time it could return.
        width = len(self.target.times or self.classes or [0])
        by_tree = oob or output.kind == "quantile" or self._kind == "vote"
        per_tree = 1 + (5 * width if oob else 5 if by_tree else 0)
        return super().numbers_per_row(output, oob) + 4 * width + per_tree * (output.n_trees or 0)

    def _to_r(self, rows: Rows) -> RObject:
        return rows_to_r(rows, self.coding, numbers_only=True)

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        quantiles = output.labels if output.kind == "quantile" else None
        wanted = output.n_trees, self._steps(output), quantiles, rows.oob, threads
        return self.ask(
            np.ndarray, "ranger_scores", self.fit, self._to_r(rows), self._products, *wanted
        )

    def ensemble(self, output: Output, in_use: InUse | None = None) -> Ensemble:
        if self._products:
            raise NoTreesError(f"the formula has the product terms {listing(self._products)}")
        if any(None in levels for levels in self.coding.values()):
            raise NoTreesError("a factor has NA as a level")
        steps, nodes = self._steps(output), partial(self.ask, ranger.RangerNodes, "ranger_nodes")
        if steps is not None and len(steps) > _MANY_TIMES:
            ascending, order = np.unique(steps, return_inverse=True)
            rises = nodes(self.fit, output.n_trees, ascending, False, "rises")
            ensemble = ranger.read_rises(rises, order)
        else:
            ensemble = ranger.read(
                nodes(self.fit, output.n_trees, steps, output.kind == "quantile")
            )
        return replace(ensemble, codes=self.codes(self.coding, first=1))

    def out_of_bag(self, rows: Rows) -> Flags:
        oob: Flags | None = call("ranger_out_of_bag", self.fit)
        if oob is None:
            raise ModelError(
                "This forest did not keep its in-bag counts. Refit it with ",
                Phrase("keep_inbag=True.", "keep.inbag = TRUE."),
            )
        own = (
            self.metadata.trained_on_data and self.has_rows and rows is self.table_and_rows(None)[1]
        )
        if len(rows) != len(oob) or not (own or self._reproduces_oob(rows, oob)):
            raise InputError(
                Option("oob", True),
                f" needs the {len(oob):,} rows that the forest was grown on, in their "
                "order, and its stored out-of-bag predictions to confirm them. These rows do "
                "not give those predictions; pass the training rows.",
            )
        return oob

    def _reproduces_oob(self, rows: Rows, oob: Flags) -> bool:
        usable = np.flatnonzero(oob.any(axis=1))
        probe = usable[:: 1 + len(usable) // (50 if self.target.times else 1000)]
        stored = call("ranger_stored_oob", self.fit, probe + 1)
        if stored is None or len(probe) == 0:
            return False
        output = choose_output(self.target, times=self.target.times[-1:] or None)
        ours = self.scores(replace(rows, oob=oob).take(probe), output, None)
        if self._kind == "vote":
            won = ours[np.arange(len(probe)), stored.astype(np.intp)]
            return bool(np.allclose(won, ours.max(axis=1)))
        return bool(np.allclose(ours[:, 0], stored, rtol=1e-9, atol=1e-12))

    def stored_importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        measures = self.ask(dict[str, RMeasure], "ranger_importance", self.fit)
        all_trees = n_trees == self.target.max_trees
        return {name: measure.stored() for name, measure in measures.items() if all_trees}

    def accuracy(self) -> dict[str, float]:
        recorded = self.ask(_Accuracy, "ranger_accuracy", self.fit)
        measures = {self._error_name: recorded.error, "R²": recorded.r_squared}
        return {
            f"Out-of-bag {name}": value
            for name, value in measures.items()
            if value is not None and np.isfinite(value)
        }

    def refit_settings(self, n_trees: int | None) -> FitSettings:
        if self.ask(bool, "ranger_is_shrunk", self.fit):
            raise ModelError(
                "This forest cannot be refitted: hshrink() changed it, and its lambda is not "
                "recorded. Use the forest as it was before."
            )
        settings = self.recorded_settings()
        lean: dict[str, Any] = dict.fromkeys(("keep.inbag", "oob.error", "verbose"), False)
        # For its corrected importance, ranger grows another kind of forest.
        corrected = settings.args.get("importance") in ("impurity_corrected", "impurity_unbiased")
        lean |= {"importance": "impurity_corrected" if corrected else "none"}
        args = {**settings.args, **lean, "num.threads": 1, "local.importance": False}
        return self.growing(replace(settings, args=args), n_trees)

    def growing(self, settings: FitSettings, n_trees: int | None) -> FitSettings:
        # Each tree has a seed of its own, so these are the first trees of the whole forest.
        args = {**settings.args, "num.trees": n_trees}
        for name in BY_APPEARANCE:
            if isinstance(sizes := args.get(name), list) and len(sizes) > 1:
                classes = self.ask(tuple[str, ...], "ranger_classes_as_met", self.fit)
                args[name] = dict(zip(classes, sizes, strict=True))
        return replace(settings, args=args)


def _stated_levels(stored: dict[str, _Coding], metadata: Metadata) -> dict[str, _Coding]:
    """The levels that are known from elsewhere for factors whose levels the forest lacks."""
    stated = {name: c.levels for name, c in metadata.columns.items() if c.levels and name in stored}
    for name, levels in stated.items():
        if stored[name] and set(stored[name]) != set(levels) and not metadata.settings:
            known = f"The forest stored the levels {listing(stored[name])} for {name!r}. "
            raise InputError(
                known + "Leave that column out of ", Option("levels"), ".", column=name
            )
    return {name: levels for name, levels in stated.items() if not stored[name]}


def _response(
    fit: RObject, described: _Description, metadata: Metadata, data: Any
) -> Expression | None:
    """What the forest predicts. A name that may hide a transform counts if the data confirm it."""
    named, target = described.response, metadata.target
    if metadata.response or not described.formula_hidden:
        return named
    columns = [target] if target else list(named.columns if named else ())
    if data is None or not columns or not set(columns) <= set(data.columns):
        return None
    source = named.source if named else None
    answer = call("ranger_confirmed_response", fit, source, target, frame_to_r(data[columns]))
    return answer and as_record(Expression, answer)


def _target(described: _Description, metadata: Metadata) -> Target:
    response = metadata.response
    name, kind = response.name if response else "response", _KINDS[described.type][0]
    trees = described.trees
    target = Target(
        name,
        named=bool(response),
        has_quantiles=described.quantiles,
        max_trees=trees,
        default_trees=trees,
    )
    if described.classes:
        classes = replace(metadata.classes or described.classes.column(name), name=name)
        link = links.shares(len(classes.levels), votes=kind == "vote")
        return replace(target, link=link, classes=classes, reweighted=described.reweighted)
    if described.times is None or described.events is None:
        return target
    return over_time(target, response, described.times, described.events)

"""The adapter for any R model that is asked through its own `predict`.

Five things are established first, from the model and its family's entry in R: which columns are
features, their levels, which output is which class, its scale, and the response.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import RFrame, frame_from_r, frame_to_r, rows_to_r
from rangerpdp.bridge.records import as_record
from rangerpdp.bridge.session import call, call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column, as_numbers
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, Option, RangerPDPError, RError
from rangerpdp.models import links
from rangerpdp.models.capabilities import Refit, StoredImportance
from rangerpdp.models.checks import require_rowwise, same_scores, trial_rows, witness_rows
from rangerpdp.models.evidence.response import require_response_scale
from rangerpdp.models.model import Model
from rangerpdp.models.objectives import objective_of
from rangerpdp.models.outputs import OVER_TIME, Output, Target, choose_output
from rangerpdp.models.r.base import RClasses, RModel, over_time, with_target
from rangerpdp.models.r.inputs import RInputs, schema_of
from rangerpdp.models.r.metadata import Expression, FitSettings, Metadata
from rangerpdp.models.r.unwrapping import InnerTrees
from rangerpdp.models.refits import Draw, lost_weights, not_the_training_rows
from rangerpdp.trees.ensemble import Ensemble, NoTreesError
from rangerpdp.trees.maps import InUse


@dataclass(frozen=True)
class Answer:
    """What `predict` returned: rows by outputs."""

    values: Floats
    #: They are 1 for the class that the model assigned, and 0 for the others.
    assigned: bool
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class About:
    """What a family's entry says of those numbers."""

    link: str | None = None
    quantity: str | None = None
    score: bool = False
    #: One number is the probability of the second of these.
    classes: RClasses | None = None
    votes: bool = False
    cutoff: Floats | None = None
    own_labels: bool = False
    #: The classes are not in the order of the training factor.
    reordered: bool = False
    reweighted: bool = False
    # For a booster, bare or wrapped.
    reader: str | None = None
    objective: str | None = None
    alpha: float | None = None
    class_labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Named:
    response: Expression | None = None


@dataclass(frozen=True)
class _Recipe:
    """What R's `refit_recipe` has made of a fit."""

    recipe: RObject
    weights: Floats | None = None
    lost_weights: bool = False


@dataclass(frozen=True)
class _Baseline:
    """A Cox model with its training rows, the time of each event, and the end of follow-up."""

    model: RObject
    events: Floats
    end: float


class GenericModel(RModel):
    """A parsnip, workflows, caret or mlr3 object, a `glm`, a `randomForest` or the like."""

    def __init__(self, fit: RObject, metadata: Metadata, data: pd.DataFrame | None) -> None:
        self.fit, self._warned, self._checked = fit, set(), False
        columns = [] if data is None else list(data.columns)
        self.inputs = call_as(
            RInputs, "generic_open", fit, metadata.package, metadata.predict, columns
        )
        self.offsets = self.inputs.offsets
        if data is None and not metadata.predict and (data := self._kept) is not None:
            metadata = replace(metadata, trained_on_data=metadata.settings is None)
        metadata = self._with_response(metadata, data)
        description = f"fitted {self.inputs.kind} object"
        schema = schema_of(self.inputs, metadata, data, description)
        if data is not None and self.inputs.count and not self.inputs.columns:
            given = rows_to_r(Rows.encode(schema, data), {})
            order: Ints = self.ask(np.ndarray, "generic_order", self.inputs.model, given)
            schema = tuple(schema[k - 1] for k in order)
        #: The factors whose training levels are known.
        self.coding = {column.name: column.levels for column in schema if column.levels}
        if data is None:
            self._trial = Rows(
                schema, tuple(np.full(2, 0.0 if c.discrete else 1.0) for c in schema)
            )
        else:
            zoned = [replace(c, timezone=metadata.timezone) if c.open_as else c for c in schema]
            self._trial = trial_rows(Rows.encode(zoned, data))
        try:
            target = self._target(metadata, data)
        except RError as error:
            if data is None:
                raise InputError(
                    f"This {description} needs ", Option("data"), f" to be read. {error}"
                ) from error
            raise ModelError(
                f"predict() fails for this {description}. {str(error).rstrip('.')}. If it has to "
                "be called in a special way, give an R function as ",
                Option("predict"),
                ".",
            ) from error
        omits = target.omits_offset or (self.inputs.omits_offset and not metadata.predict)
        reweighted = bool(target.classes) and self._about.reweighted
        target = replace(target, omits_offset=omits, reweighted=reweighted)
        self.by_position = not self.inputs.columns
        super().__init__(fit, metadata, schema, target, description, data)
        if data is not None and metadata.target and (metadata.predict or not self.inputs.response):
            require_response_scale(self, *self.table_and_rows(None))

    @cached_property
    def _kept(self) -> pd.DataFrame | None:
        """The training rows, if the R object holds them."""
        kept = call("kept_rows", self.inputs.model)
        return frame_from_r(as_record(RFrame, kept)) if kept else None

    def training_values(self) -> Rows | None:
        if self.trained_on_own_rows or self.metadata.predict or self._kept is None:
            return super().training_values()
        try:
            return Rows.encode(self.schema, self._kept)
        except RangerPDPError:
            return None

    @classmethod
    def adapt(cls, fit: RObject, metadata: Metadata, data: pd.DataFrame | None) -> Self:
        return cls(fit, metadata, data)

    def _with_response(self, metadata: Metadata, data: pd.DataFrame | None) -> Metadata:
        name, recorded = metadata.target, self.inputs.response
        if name is not None and name == self.inputs.changed:
            raise InputError(
                f"The recipe transforms {name!r}, so the predictions are not on its scale. Add "
                "the transformed values to the data, and name that column with ",
                Option("target"),
                ".",
                column=name,
            )
        if recorded is None and data is not None and name in data.columns:
            given = frame_to_r(data[[name]])
            recorded = self.ask(_Named, "generic_response", self.inputs.model, name, given).response
        return with_target(metadata, recorded, data)

    def answer(
        self, rows: Rows, what: str, coding: dict[str, tuple[str, ...]] | None = None
    ) -> Answer:
        """Ask for "predict", "link" or "labels"."""
        data = rows_to_r(rows, coding or self.coding)
        return self.ask(Answer, "generic_answer", self.inputs.model, data, what)

    @cached_property
    def _about(self) -> About:
        return self.ask(
            About, "generic_about", self.inputs.model, rows_to_r(self._trial, self.coding)
        )

    def _target(self, metadata: Metadata, data: pd.DataFrame | None) -> Target:
        response, first = metadata.response, self.answer(self._trial, "predict")
        about = self._about
        changed = self.inputs.changed and f"transformed {self.inputs.changed}"
        name, width = response.name if response else changed or "response", first.values.shape[1]
        target = Target(name, named=bool(response))
        if about.classes and width == 1:
            link = links.shares(2)
            link = links.with_own_link(link, about.link, classes=True) if about.link else link
            return replace(target, link=link, classes=about.classes.column(name))
        if width == 1 and not first.assigned:
            return _numeric(target, about, stated=bool(metadata.predict and metadata.target))
        complete = first.values[~np.isnan(first.values).any(axis=1)]
        if not (
            first.names
            and np.allclose(complete.sum(axis=1), 1, atol=1e-4)
            and (complete > -1e-6).all()
        ):
            raise ModelError(
                f"predict() returns {width} columns that are not class probabilities with their "
                "labels. Give a function that returns one column, or labelled ones, as ",
                Option("predict"),
                ".",
            )
        link = links.shares(width, votes=about.votes, cutoff=about.cutoff)
        link = link.with_scale("label", links.OWN_LABELS) if about.own_labels else link
        classes = Column(name, "factor", first.names, resorted=about.reordered)
        if metadata.classes and set(metadata.classes.levels) == set(first.names):
            classes = replace(classes, level_type=metadata.classes.level_type)
        if about.reordered and data is not None and name in data:
            classes = classes.resolve(data[name].astype("category"))
        return replace(target, link=links.LABELS_ONLY if first.assigned else link, classes=classes)

    def numbers_per_row(self, output: Output, oob: bool) -> int:
        return 4 * super().numbers_per_row(output, oob) + 500  # room for a forest inside

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        return self._scores(rows, output, self.coding)

    @cached_property
    def _baseline(self) -> _Baseline:
        """What a Cox model needs for its survival curves."""
        rows = None
        if self.has_rows:
            response = self.metadata.response.columns if self.metadata.response else ()
            rows = self.arguments_in(self.table_and_rows(None)[0], [*self.features, *response])
        return self.ask(_Baseline, "cox_baseline", self.inputs.model, rows)

    def asked_for(self, times: Any, scale: str | None) -> Model:
        asked = times is not None or scale in OVER_TIME
        cox = self.inputs.kind in ("coxph", "coxph.penal") and not self.metadata.predict
        if not (asked and cox) or self.target.times:
            return self
        events, plain = self._baseline.events, Target(self.target.name, named=self.target.named)
        return self.view(target=over_time(plain, self.metadata.response, np.unique(events), events))

    def require_output(self, output: Output, frame: pd.DataFrame) -> None:
        if output.kind == "time" and (asked := max(output.labels)) > (end := self._baseline.end):
            raise InputError(
                Option("times"),
                f" has {asked:g}, but the model's follow-up ends at {end:g}. Give times in the "
                f"units of {self.target.name}.",
            )

    def _scores(self, rows: Rows, output: Output, coding: dict[str, tuple[str, ...]]) -> Floats:
        if output.kind == "time":
            given = self._baseline.model, rows_to_r(rows, coding), np.array(output.score_times)
            return self.ask(np.ndarray, "cox_hazards", *given)
        asks, classes = output.rule.asks, self.target.classes
        answer = self.answer(rows, "predict" if asks == "scores" else asks, coding)
        if classes is None or asks == "link":
            return answer.values
        if answer.values.shape[1] == 1 and not answer.assigned:
            return np.hstack([1 - answer.values, answer.values])
        if not set(answer.names) <= set(classes.levels):
            raise ModelError("predict() returns other classes for some rows than for others.")
        table = pd.DataFrame(answer.values, columns=answer.names)
        return table.reindex(columns=classes.levels, fill_value=0.0).to_numpy()

    def encode(self, frame: pd.DataFrame) -> Rows:
        rows = super().encode(frame)
        if not self._checked:
            self._check(trial_rows(rows))
            self._checked = len(rows) > 10
        return rows

    def _check(self, rows: Rows) -> None:
        """Refuse a model whose predictions depend on the batch, or on levels we had to guess."""
        output = choose_output(self.target)
        whole = require_rowwise(self, rows)
        for column in rows.schema:
            if column.kind != "factor" or column.name in self.coding:
                continue
            others = column.levels[1:] or (f"not {column.levels[0]}",)
            recoded = {**self.coding, column.name: (*others, column.levels[0])}
            try:
                safe = same_scores(self, self._scores(rows, output, recoded), whole)
            except RError:
                safe = False
            if not safe:
                raise InputError(
                    f"The model depends on the order of the levels of {column.name!r} but did "
                    "not store it. State it: ",
                    Option("levels", {column.name: [...]}),
                    ".",
                    column=column.name,
                )

    def require_own_function(self, data: RObject) -> None:
        """Refuse a `predict` function that answers otherwise on the user's own R data frame."""
        rows = witness_rows(self.table_and_rows(None)[1])
        assert rows.origin is not None
        try:
            own = self.ask(Answer, "own_answer", self.inputs.model, data, rows.origin.positions + 1)
        except RError:  # it takes the rows only as we hand them over
            return
        ours, again = (self.answer(rows, "predict").values for _ in "12")
        if own.values.shape == ours.shape and same_scores(self, own.values, ours):
            return
        if same_scores(self, ours, again):
            raise ModelError(
                Option("predict"),
                " gives other numbers for the rows of your data frame than for the same values "
                "as rangerpdp hands them over. If it reads row names, attributes or a column "
                "that it does not name, have it read a plain column by its name.",
            )

    def inner_trees(self, in_use: InUse) -> InnerTrees:
        if self.metadata.predict:
            raise NoTreesError("it is predicted by your own function")
        return InnerTrees(
            self.fit, self.inputs.model, partial(rows_to_r, coding=self.coding), in_use
        )

    def ensemble(self, output: Output, in_use: InUse) -> Ensemble:
        if self.target.link is links.LABELS_ONLY:
            raise NoTreesError("it gives only labels, and breaks ties between them at random")
        classes = self.target.classes
        return self.inner_trees(in_use).responses(classes.levels if classes else ())

    def stored_importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        rows = self.table_and_rows(None)[1] if self.has_rows else self._trial
        try:
            return self.inner_trees(InUse(rows.schema, rows.columns)).importance(n_trees)
        except NoTreesError:
            return {}

    def refit(self, n_trees: int | None) -> Refit:
        if self.metadata.settings or not self.inputs.refits:
            return super().refit(n_trees)
        response = self.metadata.response
        columns = list(dict.fromkeys([*self.features, *(response.columns if response else ())]))
        stated, kept = self.metadata.weights is not None, self._kept
        # The rows that it holds are surely its training rows, whatever rows the curve is over.
        holds_all = kept is not None and not stated and set(columns) <= set(kept.columns)
        sources = [kept] * holds_all + [None] * self.has_rows
        if not sources:
            raise not_the_training_rows("it has none")
        for kept in sources:
            frame = self.table_and_rows(None)[0] if kept is None else kept
            self.observed(frame)
            data = self.arguments_in(frame, columns)
            try:
                made = self.ask(_Recipe, "refit_recipe", self.inputs.model, data, kept is not None)
            except ModelError:
                if kept is sources[-1]:
                    raise
                continue  # its call reads a column that only the reference rows have
            if not made.lost_weights:
                break
        if made.lost_weights and not stated and self.rate_of is None:
            raise lost_weights()
        settings = FitSettings(weights=None if made.weights is None else made.weights.tolist())
        columns += [name for part in self.offsets for name in part.columns if name in frame]
        metadata = replace(self.metadata, trained_on_data=True, weights=None)
        # To R, a column with value labels is its codes, unless it was made a factor for the fit.
        factors = [c.name for c in self.table_and_rows(kept)[1].schema if c.kind == "factor"]
        if (classes := self.target.classes) and classes.level_type == "str":
            factors.append(classes.name)
        coded = {name: name not in factors for name in columns}
        train = partial(_train_again, made.recipe, metadata, coded)
        package = self.inputs.package if self.inputs.refits == "call" else None
        return self.plan(package, train, settings, n_trees, frame=kept)


def _numeric(target: Target, about: About, *, stated: bool) -> Target:
    """The target of a model with one number for each row."""
    if stated:  # the user has said that their function predicts this column
        return replace(target, link=links.UNKNOWN)
    link = links.IDENTITY if about.link == "identity" else links.UNKNOWN
    quantity, is_score = about.quantity, about.score
    if about.reader and about.objective:
        objective = objective_of(about.reader, about.objective, about.alpha)
        link = objective.of_predictions().link
        quantity, is_score = quantity or objective.quantity, is_score or objective.is_score
    elif about.link not in (None, "identity"):
        link = links.with_own_link(links.IDENTITY, str(about.link), classes=False)
    quantity = quantity and quantity.replace("{}", target.name)
    return replace(target, link=link, quantity=quantity, is_score=is_score)


def _train_again(recipe: RObject, metadata: Metadata, coded: dict[str, bool], draw: Draw) -> Model:
    """`coded` has the columns that the fit reads, and whether it takes them as their codes."""
    assert metadata.response is not None
    columns = {n: as_numbers(draw.frame[n]) if coded[n] else draw.frame[n] for n in coded}
    data, source = frame_to_r(pd.DataFrame(columns), faithful=True), metadata.response.source
    by_row = draw.positions + 1, draw.weights
    again = call_as(RObject, "refit_by_recipe", recipe, data, source, *by_row, draw.seed)
    return GenericModel(again, metadata, draw.frame)

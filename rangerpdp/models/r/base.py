"""What every model that lives in R shares."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import Coding, RColumn, frame_to_r, series_from_r
from rangerpdp.bridge.isolation import survives_fork
from rangerpdp.bridge.session import call, call_as, expose
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column, LevelType, as_numbers
from rangerpdp.data.frames import Floats, column_of
from rangerpdp.errors import FIT_IT, InputError, ModelError, Option
from rangerpdp.io.files import PathLike, write_gzip
from rangerpdp.io.progress import waiting
from rangerpdp.models.capabilities import History, Refit, StoredImportance
from rangerpdp.models.links import CUMULATIVE_HAZARD
from rangerpdp.models.model import FORMAT, Model
from rangerpdp.models.outputs import Target
from rangerpdp.models.r.calling import fit_by_call, fitting_again, with_status_codes
from rangerpdp.models.r.metadata import Expression, FitSettings, Metadata, dump_metadata
from rangerpdp.models.refits import Draw, Train, not_the_training_rows, plan_refits

T = TypeVar("T")


@dataclass(frozen=True)
class RClasses:
    """Class labels, with the type that they had in the data."""

    levels: tuple[str, ...]
    type: LevelType

    def column(self, name: str) -> Column:
        return Column(name, "factor", self.levels, level_type=self.type)


@dataclass(frozen=True)
class RMeasure:
    """A stored importance: the trees' columns by classes."""

    label: str
    caption: str
    values: Floats
    names: tuple[str, ...] = ()

    def stored(self) -> StoredImportance:
        values = pd.DataFrame(self.values, index=list(self.names) or None)
        return StoredImportance(self.label, self.caption, values)


@dataclass(frozen=True)
class _Evaluated:
    column: RColumn | None = None
    #: Rows by time and status.
    survival: Floats | None = None


class RModel(Model):
    """An R object, with the metadata that go with it."""

    #: The R function that takes the training rows out of the object, if there is a sure way.
    strip: ClassVar[str | None] = None
    #: The terms of the fit's offset.
    offsets: tuple[Expression, ...] = ()

    def __init__(
        self,
        fit: RObject,
        metadata: Metadata,
        schema: tuple[Column, ...],
        target: Target,
        description: str,
        data: Any,
    ) -> None:
        self.fit, self.metadata = fit, metadata
        self._warned: set[str] = set()
        zoned = (replace(c, timezone=metadata.timezone) if c.open_as else c for c in schema)
        super().__init__(tuple(zoned), target, description, data)

    @classmethod
    @abstractmethod
    def adapt(cls, fit: RObject, metadata: Metadata, data: pd.DataFrame | None) -> Self:
        """Wrap a fitted R object."""

    def ask(self, kind: type[T], function: str, *args: Any) -> T:
        """Call an R function. Each of R's warnings is passed on once for this model."""
        return call_as(kind, function, *args, warned=self._warned)

    @property
    def trained_on_own_rows(self) -> bool:
        return self.metadata.trained_on_data and self.has_rows

    @property
    def records_response(self) -> bool:
        return self.metadata.response is not None and self.metadata.target is None

    @property
    def fitted_without_weights(self) -> bool:
        return self.metadata.settings is not None and self.metadata.settings.weights is None

    def to_r(self) -> Any:
        return expose(call("from_bytes", call("to_bytes", self.fit)))

    def save(self, path: PathLike, *, include_data: bool = False) -> None:
        metadata, frame = self.metadata, self.table_and_rows(None)[0] if include_data else None
        if frame is None:
            if self.strip is None:
                raise ModelError(
                    f"A {self.description} may hold its training rows, and there is no sure way "
                    "to remove them. Pass include_data=True to save it as it is."
                )
            metadata = replace(metadata, trained_on_data=False)
            if isinstance(metadata.weights, list):
                metadata = replace(metadata, weights=[])
            if metadata.settings and isinstance(metadata.settings.weights, list):
                metadata = replace(metadata, settings=replace(metadata.settings, weights=[]))
        with waiting("Saving the model"):
            write_gzip(
                path, self._serialized(metadata, frame, None if include_data else self.strip)
            )

    def _serialized(
        self, metadata: Metadata, frame: pd.DataFrame | None, strip: str | None
    ) -> bytes:
        types = [] if frame is None else [Column.infer(frame[c], keep_unused=True) for c in frame]
        text = dump_metadata(metadata, [column for column in types if _r_forgets(column)])
        data = None if frame is None else frame_to_r(frame, faithful=True)
        return self.ask(bytes, "model_bytes", self.fit, FORMAT, text, data, metadata.predict, strip)

    def saved_form(self) -> dict[str, Any]:
        # The rows stay in pandas, which keeps their index and the types that R lacks.
        return {"rds": self._serialized(self.metadata, None, None)}

    def history(self) -> History:
        versions = self.ask(dict[str, str], "model_versions", self.fit, self.metadata.package)
        if (settings := self.metadata.settings) is None:
            return History(versions=versions)
        quiet = ("verbose", "keep.inbag", "inbag")
        given = {
            name.replace(".", "_"): repr(v)
            for name, v in settings.args.items()
            if name not in quiet
        }
        if settings.weights is not None:
            given["weights"] = (
                repr(settings.weights) if isinstance(settings.weights, str) else "..."
            )
        given |= {} if settings.seed is None else {"seed": str(settings.seed)}
        text = ", ".join(f"{name}={value}" for name, value in given.items())
        return History(text or "the defaults", versions=versions)

    def codes(self, coding: Coding, *, first: int) -> dict[int, dict[str, int]]:
        """`Ensemble.codes` for trees that number each factor's levels from `first`."""
        levels = {j: coding[name] for j, name in enumerate(self.features) if name in coding}
        return {
            j: {str(label): first + k for k, label in enumerate(own)} for j, own in levels.items()
        }

    def useful_columns(self) -> tuple[str, ...]:
        settings, expressions = self.metadata.settings, (self.metadata.response, *self.offsets)
        weights = [settings and settings.weights, self.metadata.weights]
        read = [name for part in expressions if part for name in part.columns]
        return (*read, *(name for name in weights if isinstance(name, str)))

    def observed(self, frame: pd.DataFrame) -> Floats:
        response, classes = self.metadata.response, self.target.classes
        if response is None or response.is_column:
            if classes and classes.level_type != "str" and self.target.name in frame:
                frame = as_numbers(frame[self.target.name]).to_frame()
            return super().observed(frame)
        trained = self.metadata.trained_on_data and frame is self._frame
        values = _evaluate(response, with_status_codes(frame, response), "target", trained=trained)
        if values.column is None:
            return np.asarray(values.survival)
        return super().observed(series_from_r(values.column, self.target.name).to_frame())

    def arguments_in(self, frame: pd.DataFrame, also: Sequence[str] = ()) -> RObject:
        """As an R data frame, the columns that the fit's call may read."""
        named = {*self.ask(tuple[str, ...], "names_in_arguments", self.fit), *also}
        used = [name for name in frame.columns if name in named] or self.features[:1]
        return frame_to_r(frame[used], faithful=True)

    def offset(self, frame: pd.DataFrame) -> Floats | None:
        if self.target.omits_offset and not self.offsets:
            raise ModelError("This model's offset is not in a formula, so it cannot be computed.")
        terms = [_evaluate(term, frame, "offset").column for term in self.offsets]
        return np.sum([term.values for term in terms if term], axis=0) if terms else None

    def refit(self, n_trees: int | None) -> Refit:
        settings, response = self.metadata.settings, self.metadata.response
        if not (settings and settings.function):
            raise ModelError(f"A {self.description} cannot be refitted. ", FIT_IT, ".")
        if self.has_rows:
            settings = settings.for_resampling(len(self.table_and_rows(None)[0]))
        train = partial(_train_by_call, type(self), self.growing(settings, n_trees), response)
        package = str(settings.function).partition("::")[0]
        return self.plan(package, train, settings, n_trees)

    def growing(self, settings: FitSettings, n_trees: int | None) -> FitSettings:
        """The settings, without the trees past `n_trees` where leaving them out changes nothing."""
        return settings

    def plan(
        self,
        package: str | None,
        train: Train,
        settings: FitSettings,
        n_trees: int | None,
        **more: Any,
    ) -> Refit:
        """Refits by `train`, a call of `package`. `more` are options of `plan_refits`.

        They have the case weights that the user stated, or else those of `settings`.
        """
        frame = more.get("frame")
        if frame is None and not self.has_rows:
            raise not_the_training_rows("it has none")
        stated = self.metadata.weights if frame is None else None
        weights = settings.weights if stated is None else stated
        if weights == [] or "inbag" in settings.args:
            raise ModelError(
                "This model cannot be refitted: it was given inbag=, or was saved without its "
                "case weights. Fit it again without inbag=, or save it with include_data=True."
            )
        frame, rows = self.table_and_rows(frame)
        self.observed(frame)
        terms = "".join((*settings.terms, settings.formula or ""))
        plan = plan_refits(
            self,
            partial(_in_model_coding, train, self._coding(rows.schema)),
            weights=weights,
            known_to_match=bool(self.trained_on_own_rows and self.metadata.settings and not stated),
            n_trees=n_trees,
            as_levels=[name for name in self.features if f"factor({name}" in terms],
            **more,
        )
        return replace(plan, survives_fork=survives_fork(package))

    def _coding(self, schema: Sequence[Column]) -> list[Column]:
        response, classes = self.metadata.response, self.target.classes
        factors = [column for column in schema if column.kind == "factor"]
        labelled = classes and response and response.is_column
        # Outside our own fits, classes that are numbers or logicals have to stay those.
        if labelled and classes and (self.metadata.settings or classes.level_type == "str"):
            return [*factors, classes]
        return factors


def _in_model_coding(train: Train, columns: Collection[Column], draw: Draw) -> Model:
    """A forest that treats codes as numbers depends on the order of the levels."""
    frame = draw.frame
    for column in columns:
        frame[column.name] = column.decode(column.encode(frame[column.name].astype("category")))
    with fitting_again():
        return train(draw)


def _train_by_call(
    family: type[RModel], settings: FitSettings, response: Expression | None, draw: Draw
) -> Model:
    args = {
        name: [value[k] for k in draw.positions] if name in settings.by_row else value
        for name, value in settings.args.items()
    }
    settings = replace(settings, args=args, seed=draw.seed)
    fit, metadata = fit_by_call(settings, response, draw.frame, draw.weights)
    return family.adapt(fit, metadata, draw.frame)


def _evaluate(
    expression: Expression, frame: pd.DataFrame, role: str, *, trained: bool = False
) -> _Evaluated:
    inputs = pd.concat([column_of(frame, name, role) for name in expression.columns], axis=1)
    return call_as(_Evaluated, "observed_response", expression.source, frame_to_r(inputs), trained)


def _r_forgets(column: Column) -> bool:
    """Whether a column comes back from R as another type: factor levels are always text
    there, and date-times always have a zone."""
    return column.level_type != "str" or (column.kind == "datetime" and not column.timezone)


def unrecorded_column(name: str, values: Floats) -> Column:
    """A column that trees split as numbers, given some of the numbers.

    It may have been a Date or a POSIXct. Days since 1970 stay far below a million, and
    seconds pass it within a fortnight.
    """
    return Column(name, open_as="datetime" if (np.abs(values) > 1e6).any() else "date")


def with_target(
    metadata: Metadata, recorded: Expression | None, data: pd.DataFrame | None
) -> Metadata:
    """Settle the response between what the model records and the column that the user named.

    A model of log(y) stays one of log(y) when its target is named as y.
    """
    recorded, target = metadata.response or recorded, metadata.target
    if target is not None and not (recorded and target in recorded.columns):
        if recorded and recorded.is_column and data is not None and not metadata.predict:
            own, named = data.get(recorded.name), data.get(target)
            if own is not None and named is not None and _is_total_of(own, named, data):
                return replace(metadata, response=recorded)
            if own is not None and named is not None and not _in_same_order(own, named):
                raise InputError(
                    Option("target", target),
                    f" cannot apply: the model predicts {recorded.name!r}, which is another "
                    "column of the data. Leave it out.",
                    column=target,
                )
        recorded = call_as(Expression, "column_response", target)
    return replace(metadata, response=recorded)


def _is_total_of(rates: pd.Series, totals: pd.Series, data: pd.DataFrame) -> bool:
    """Whether one column is the other times an exposure among the data's columns."""
    numbers = data.select_dtypes("number").astype(np.float64)
    if rates.name not in numbers or totals.name not in numbers:
        return False
    products = numbers.mul(numbers[rates.name], axis=0).to_numpy().T
    return bool(np.isclose(products, numbers[totals.name], 1e-4, equal_nan=True).all(axis=1).any())


def _in_same_order(one: pd.Series, other: pd.Series) -> bool:
    """Whether one column is the other, or an increasing function of it such as its logarithm."""
    numeric = one.dtype.kind in "iuf" and other.dtype.kind in "iuf"
    return one.equals(other) or (numeric and one.rank().equals(other.rank()))


def over_time(target: Target, response: Expression | None, times: Floats, events: Floats) -> Target:
    """The target of a model whose scores are cumulative hazards, which rise at `times`."""
    quartiles = np.quantile(events, [0.25, 0.5, 0.75], method="inverted_cdf")
    return replace(
        target,
        # The name stands for the time, as in "at time = 365".
        name=call_as(str, "time_name", response.source) if response else "time",
        link=CUMULATIVE_HAZARD,
        times=tuple(times.tolist()),
        default_times=tuple(np.unique(quartiles).tolist()),
    )

"""What the engines need of a model."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

import rangerpdp
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, as_frame, column_of
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ON_LOADING, InputError, ModelError, Option, Phrase
from rangerpdp.io.files import PathLike
from rangerpdp.models.outputs import Output, Target, choose_output

#: The version of what `save` adds to an `.rds`, and of a pickle. Every earlier one must load.
FORMAT = 3
#: Memory that one batch of predictions may take, in Python and R together.
BATCH_BYTES = 256 * 2**20

T = TypeVar("T")


@dataclass(frozen=True)
class Start:
    """What a booster's first trees say of where the boosting began."""

    #: Whether the fit had a margin; None if the trees cannot tell.
    margin: bool | None = None
    #: The margins were at the level of the response already, as log(exposure × rate) is.
    at_level: bool = False


@dataclass
class Memory:
    """What has been worked out about a model, so that later calls do not pay for it again."""

    #: Its trees, laid out for the tree engine.
    trees: dict[Any, Any] = field(default_factory=dict)
    #: The results of checks, by what was checked.
    findings: dict[Any, Any] = field(default_factory=dict)

    def once(self, key: Any, find: Callable[[], T]) -> T:
        """The finding under `key`. A check that raises is made again the next time."""
        if key not in self.findings:
            self.findings[key] = find()
        found: T = self.findings[key]
        return found


class Model(ABC):
    """A fitted model. Get one from `fit_ranger`, `fit_gbm`, `fit_r`, `load_model`, `from_r`,
    `from_python` or `from_function`.

    Attributes
    ----------
    features : list of str
        The columns that it predicts from.
    classes : list or None
        The class labels of a classifier.
    data : DataFrame or None
        A copy of its default reference rows.
    """

    #: The column of exposures, where the model was fitted to a response per unit of it.
    rate_of: str | None = None
    #: It stored no names, so the columns of the data were taken in order.
    by_position = False
    #: About its mean prediction, if that is known without predicting.
    typical_prediction: float | None = None
    #: For a booster, what its first trees say of a margin.
    start = Start()

    def __init__(
        self,
        schema: tuple[Column, ...],
        target: Target,
        description: str,
        data: Any = None,
        memory: Memory | None = None,
    ) -> None:
        self.schema, self.target, self.description = schema, target, description
        self.memory, self.lock = memory or Memory(), threading.RLock()
        self._frame = None if data is None else as_frame(data).copy()
        self._rows = None if self._frame is None else self.encode(self._frame)

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.schema]

    @property
    def classes(self) -> list[Any] | None:
        return self.target.classes.level_values if self.target.classes else None

    @property
    def data(self) -> pd.DataFrame | None:
        return None if self._frame is None else self._frame.copy()

    def __repr__(self) -> str:
        rows = "no" if self._frame is None else f"{len(self._frame):,}"
        return (
            f"<{self.description} of {self.target.name}: "
            f"{len(self.schema)} feature{'s' * (len(self.schema) > 1)}, {rows} reference rows>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return rangerpdp.restore_model, (self.saved(),)

    def predict(
        self,
        data: Any = None,
        *,
        classes: Any = None,
        times: Any = None,
        quantiles: Any = None,
        scale: str = "response",
        n_trees: int | None = None,
    ) -> pd.Series | pd.DataFrame:
        """Predict with the model's own `predict`.

        Parameters
        ----------
        data : DataFrame, optional
            The rows to predict; by default the model's reference rows.
        classes, times, quantiles, scale, n_trees
            As for `partial_dependence`, except that all classes and times are the default.

        Returns
        -------
        Series or DataFrame
            A Series, or a DataFrame with a column for each class, time or quantile.
        """
        if (timed := self.asked_for(times, scale)) is not self:
            return timed.predict(data, classes=classes, times=times, scale=scale, n_trees=n_trees)
        target = self.target
        single = target.link.signed and classes is None and scale != "label"
        output = choose_output(
            target,
            classes=self.classes if classes is None and not single else classes,
            times=target.times or None if times is None else times,
            quantiles=quantiles,
            scale=scale,
            n_trees=n_trees,
        )
        frame, rows = self.table_and_rows(data)
        self.require_output(output, frame)
        values = np.concatenate(list(self.predict_batches(rows, output, None)))
        if output.kind == "value" or single:
            return pd.Series(values[:, 0], index=frame.index, name=target.name)
        return pd.DataFrame(values, index=frame.index, columns=list(output.labels))

    def save(self, path: PathLike, *, include_data: bool = False) -> None:
        """Write the model as an `.rds` file that plain R can `readRDS` and `predict` from.

        Parameters
        ----------
        path : str or Path
            The file to write. It appears whole or not at all.
        include_data : bool
            Also store the reference rows, so that `load_model` needs no `data`.
        """
        raise ModelError("Only models from R can be saved as .rds. Pickle this one.")

    def to_r(self) -> Any:
        """A copy of the fitted R object, as an rpy2 object."""
        raise ModelError(f"A {self.description} has no R object.")

    # The rest is for the engines and effects.

    @property
    def has_rows(self) -> bool:
        """Whether the model has reference rows of its own."""
        return self._frame is not None

    @property
    def trained_on_own_rows(self) -> bool:
        """Whether its reference rows are known to be its training rows."""
        return False

    @property
    def records_response(self) -> bool:
        """Whether the response is known to be what it was fitted to, and not only named so."""
        return False

    @property
    def fitted_without_weights(self) -> bool:
        """Whether the fit is known to have had no case weights."""
        return False

    @property
    def cache(self) -> dict[Any, Any]:
        """Its trees, as the tree engine has laid them out."""
        return self.memory.trees

    def remarks(self) -> list[str]:
        """Sentences for a caption, on how the model is read where that is not as by `predict`."""
        return []

    def require_output(self, output: Output, frame: pd.DataFrame) -> None:
        """Refuse a question that the model has no answer to, although its `predict` gives one."""
        return

    def asked_for(self, times: Any, scale: str | None) -> Model:
        """The model that answers for these options: a Cox model then gives survival curves."""
        return self

    def with_margin(self) -> Model | None:
        """For a booster that may have had a margin, the model that results if it had."""
        return None

    def training_values(self) -> Rows | None:
        """Its training rows, if they are known."""
        return self._rows if self.trained_on_own_rows else None

    def view(self, **changes: Any) -> Self:
        """The same model with some attributes changed. The two share their trees."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), **changes)
        return other

    def saved(self) -> dict[str, Any]:
        """What `restore_model` takes. It names no class of this package."""
        return {"format": FORMAT, "data": self._frame, **self.saved_form()}

    @abstractmethod
    def saved_form(self) -> dict[str, Any]:
        """The part of that which is particular to the family."""

    def useful_columns(self) -> tuple[str, ...]:
        """The columns beside the features that observed values, offsets or a refit would read."""
        return ()

    def encode(self, frame: pd.DataFrame) -> Rows:
        """Encode rows, refusing those that the model cannot predict."""
        return Rows.encode(self.schema, frame)

    def table_and_rows(self, data: Any) -> tuple[pd.DataFrame, Rows]:
        """The given rows, or else the model's own, as a table and encoded."""
        if data is not None:
            frame = as_frame(data)
            return frame, self.encode(frame)
        if self._frame is None or self._rows is None:
            raise InputError(
                "This model has no reference rows. Pass ",
                Option("data"),
                Phrase(" here, or on loading it.", "."),
            )
        return self._frame, self._rows

    def batch_rows(self, output: Output, oob: bool) -> int:
        """How many rows to predict at once."""
        return max(1, BATCH_BYTES // (8 * self.numbers_per_row(output, oob)))

    def numbers_per_row(self, output: Output, oob: bool) -> int:
        """How many numbers are alive for each row of a batch, copies included."""
        return 6 * (len(self.schema) + len(self.classes or output.score_times or output.labels))

    def predict_batches(self, rows: Rows, output: Output, threads: int | None) -> Iterator[Floats]:
        """Finished predictions, rows by labels, in batches of bounded memory."""
        size = self.batch_rows(output, rows.oob is not None)
        for start in range(0, len(rows), size):
            scores = self.scores(rows.take(slice(start, start + size)), output, threads)
            yield output.finish(scores)

    @abstractmethod
    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        """Rows by scores, from the model's own `predict`."""

    def observed(self, frame: pd.DataFrame) -> Floats:
        """The response: numbers, class positions, or for survival a time and a status column."""
        if not self.target.named:
            raise ModelError(
                "The model does not record exactly what it predicts. Name that column with ",
                Option("target"),
                ON_LOADING,
                ".",
            )
        series = column_of(frame, self.target.name, "target")
        if self.target.classes:
            return self.target.classes.encode(series.astype("category"))
        if Column.infer(series).kind == "logical":
            series = series.astype("Float64")
        return Column(self.target.name).encode(series)

"""What every model that lives in R shares."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r, series_from_r
from rangerpdp.bridge.session import call, expose, one
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, column_of
from rangerpdp.errors import ModelError
from rangerpdp.io.files import PathLike, whole_file
from rangerpdp.models.capabilities import History
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Target
from rangerpdp.models.r.notes import FORMAT, Notes, dump_notes


class RModel(Model):
    """An R object, with the notes that go with it."""

    #: The R function that takes the training rows out of the object, if there is a sure way.
    strip: ClassVar[str | None] = None

    def __init__(
        self,
        fit: RObject,
        notes: Notes,
        schema: tuple[Column, ...],
        target: Target,
        description: str,
        data: Any,
    ) -> None:
        self.fit, self.notes = fit, notes
        self._warned: set[str] = set()
        super().__init__(schema, target, description, data)

    def ask(self, function: str, *args: Any) -> Any:
        """Call an R function on the fit. Each of R's warnings is passed on once."""
        return call(function, self.fit, *args, warned=self._warned)

    def to_r(self) -> Any:
        return expose(call("from_bytes", self.ask("to_bytes")))

    def save(self, path: PathLike, *, include_data: bool = False) -> None:
        notes, frame = self.notes, self.reference(None)[0] if include_data else None
        if frame is None and self.strip is None:
            raise ModelError(
                f"A {self.description} may hold its training rows, and there is no sure way to "
                "remove them. Pass include_data=True to save it as it is."
            )
        if frame is None and notes.recipe and isinstance(notes.recipe.weights, list):
            notes = replace(notes, recipe=replace(notes.recipe, weights=[]))
        types = [] if frame is None else [Column.infer(frame[c], keep_unused=True) for c in frame]
        text = dump_notes(notes, [column for column in types if _r_forgets(column)])
        data = None if frame is None else frame_to_r(frame, faithful=True)
        with whole_file(path) as draft:
            strip = None if include_data else self.strip
            self.ask("write_model", str(draft), FORMAT, text, data, strip)

    def history(self) -> History:
        versions = self.ask("model_versions", self.notes.package)
        return History(versions={name: one(version) for name, version in versions.items()})

    def useful_columns(self, *, refit: bool) -> tuple[str, ...]:
        """The columns beside the features that the model, or a refit, would read."""
        return self.notes.response.columns if self.notes.response and refit else ()

    def observed(self, frame: pd.DataFrame) -> Floats:
        response = self.notes.response
        if response is None:
            raise ModelError(
                "The model does not record exactly what it predicts. "
                "Name it with target= in load_model or from_r."
            )
        inputs = pd.concat([column_of(frame, name, "target") for name in response.columns], axis=1)
        if response.columns == (response.name,):
            return super().observed(frame)
        found = call("observed_response", response.source, frame_to_r(inputs))
        if "survival" in found:
            return np.asarray(found["survival"])
        return super().observed(series_from_r(found, response.name).to_frame())


def _r_forgets(column: Column) -> bool:
    """Whether a column comes back from R as another type: factor levels are always text
    there, and date-times always have a zone."""
    return column.level_type != "str" or (column.kind == "datetime" and not column.timezone)


def class_column(name: str, found: dict[str, Any] | None) -> Column | None:
    """Read what R's `describe_classes` returned."""
    if found is None:
        return None
    return Column(name, "factor", tuple(found["levels"]), level_type=one(found["type"]))


def unrecorded_column(name: str, values: Floats) -> Column:
    """A column that trees split as numbers, given some of the numbers.

    It may have been a Date or a POSIXct. Days since 1970 stay far below a million, and
    seconds pass it within a fortnight.
    """
    return Column(name, open_as="datetime" if (np.abs(values) > 1e6).any() else "date")

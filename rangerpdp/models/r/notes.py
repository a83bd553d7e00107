"""What Python knows of a model that its R object does not record, and its stored form."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from rangerpdp.data.columns import Column
from rangerpdp.errors import ModelError

#: The version of what `model.save` adds to an `.rds`. Every earlier one must keep loading.
FORMAT = 1
_COLUMN_FIELDS = ("name", "kind", "levels", "ordered", "level_type", "timezone")


@dataclass(frozen=True)
class Response:
    """The left side of a formula."""

    #: As R source, which R itself deparsed.
    source: str
    name: str
    columns: tuple[str, ...]

    @classmethod
    def from_r(cls, found: dict[str, Any] | None) -> Response | None:
        """Read what R's `describe_response` returned."""
        if found is None:
            return None
        return cls(found["source"][0], found["name"][0], tuple(found["columns"]))


@dataclass(frozen=True)
class Recipe:
    """The right side of a formula and the settings: all that a refit needs but the rows."""

    terms: tuple[str, ...]
    offsets: tuple[str, ...]
    features: tuple[str, ...]
    offset_columns: tuple[str, ...]
    #: Under R's names.
    args: dict[str, Any]
    #: A column's name, or a number for each training row; empty if those were not saved.
    weights: str | list[float] | None = None
    seed: int | None = None


@dataclass(frozen=True)
class Notes:
    """Facts from the fit, or stated by the user, that take precedence over the R object."""

    columns: dict[str, Column] = field(default_factory=dict)
    classes: Column | None = None
    response: Response | None = None
    recipe: Recipe | None = None
    package: str | None = None


def dump_notes(notes: Notes, data_columns: list[Column]) -> str:
    """Write notes as JSON, with the types of the stored data's columns."""

    def column(value: Column) -> dict[str, Any]:
        return {name: getattr(value, name) for name in _COLUMN_FIELDS}

    return json.dumps(
        {
            "columns": [column(value) for value in notes.columns.values()],
            "classes": notes.classes and column(notes.classes),
            "response": notes.response and vars(notes.response),
            "recipe": notes.recipe and vars(notes.recipe),
            "package": notes.package,
            "data_columns": [column(value) for value in data_columns],
        }
    )


def load_notes(version: int | None, text: str | None) -> tuple[Notes, list[Column]]:
    """Read what `dump_notes` wrote; a model saved by plain R has none."""
    if version is None or text is None:
        return Notes(), []
    if version > FORMAT:
        raise ModelError(
            f"This model was saved in format {version}, and this rangerpdp reads up to format "
            f"{FORMAT}. Upgrade rangerpdp."
        )
    stored = json.loads(text)

    def build(kind: Any, fields: dict[str, Any] | None) -> Any:
        tuples = {k: tuple(v) for k, v in (fields or {}).items() if isinstance(v, list)}
        tuples.pop("weights", None)
        return fields and kind(**{**fields, **tuples})

    notes = Notes(
        {fields["name"]: build(Column, fields) for fields in stored["columns"]},
        build(Column, stored["classes"]),
        build(Response, stored["response"]),
        build(Recipe, stored["recipe"]),
        stored["package"],
    )
    return notes, [build(Column, fields) for fields in stored["data_columns"]]

"""What Python knows of a model that its R object does not record, and its stored form."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column

_COLUMN_FIELDS = ("name", "kind", "levels", "ordered", "level_type", "timezone")


@dataclass(frozen=True)
class Expression:
    """An R expression of columns, such as the left side of a formula."""

    #: As R source, which R itself deparsed.
    source: str
    name: str
    columns: tuple[str, ...] = ()

    @property
    def is_column(self) -> bool:
        return self.columns == (self.name,)


@dataclass(frozen=True)
class FitSettings:
    """The right side of a formula and the arguments: all that a refit needs but the rows."""

    terms: tuple[str, ...] = ()
    offsets: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    offset_columns: tuple[str, ...] = ()
    #: Under R's names.
    args: dict[str, Any] = field(default_factory=dict)
    #: A column's name, or a number for each training row; empty if those were not saved.
    weights: str | list[float] | None = None
    seed: int | None = None
    #: For `fit_r`: "package::name", and the formula as it was given.
    function: str | None = None
    formula: str | None = None


@dataclass(frozen=True)
class Metadata:
    """Facts from the fit, or stated by the user, that take precedence over the R object."""

    columns: dict[str, Column] = field(default_factory=dict)
    classes: Column | None = None
    response: Expression | None = None
    #: Present if the model was fitted here.
    settings: FitSettings | None = None
    package: str | None = None
    timezone: str | None = None
    #: The column that the user named as the response.
    target: str | None = None
    #: The user's own R function. It is stored beside the JSON, not in it.
    predict: RObject | None = None
    #: The reference rows are known to be the training rows.
    trained_on_data: bool = False


def dump_metadata(metadata: Metadata, data_columns: list[Column]) -> str:
    """Write metadata as JSON, with the types of the stored data's columns."""

    def column(value: Column) -> dict[str, Any]:
        return {name: getattr(value, name) for name in _COLUMN_FIELDS}

    return json.dumps(
        {
            "columns": [column(value) for value in metadata.columns.values()],
            "classes": metadata.classes and column(metadata.classes),
            "response": metadata.response and vars(metadata.response),
            "recipe": metadata.settings and vars(metadata.settings),
            "package": metadata.package,
            "timezone": metadata.timezone,
            "target": metadata.target,
            "trained_on_data": metadata.trained_on_data,
            "data_columns": [column(value) for value in data_columns],
        }
    )


def load_metadata(text: str) -> tuple[Metadata, list[Column]]:
    """Read what `dump_metadata` wrote. Format 1 lacks some fields, which take their defaults."""
    stored = json.loads(text)

    def build(kind: Any, fields: dict[str, Any] | None) -> Any:
        tuples = {k: tuple(v) for k, v in (fields or {}).items() if isinstance(v, list)}
        tuples.pop("weights", None)
        return fields and kind(**{**fields, **tuples})

    metadata = Metadata(
        {fields["name"]: build(Column, fields) for fields in stored["columns"]},
        build(Column, stored["classes"]),
        build(Expression, stored["response"]),
        build(FitSettings, stored["recipe"]),
        stored["package"],
        stored.get("timezone"),
        stored.get("target"),
        trained_on_data=stored.get("trained_on_data", False),
    )
    return metadata, [build(Column, fields) for fields in stored["data_columns"]]

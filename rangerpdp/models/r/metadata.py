"""What Python knows of a model that its R object does not record, and its stored form."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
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
    #: The arguments that have a value for each row, and so are resampled with the rows.
    by_row: tuple[str, ...] = ()

    def for_resampling(self, n_rows: int) -> FitSettings:
        """With `by_row` filled in, and a `subset` of row numbers as a flag for each row."""
        args, subset = dict(self.args), self.args.get("subset")
        if isinstance(subset, list) and not all(isinstance(item, bool) for item in subset):
            listed = {abs(int(number)) for number in subset}  # from 1; negative to leave out
            args["subset"] = [(row + 1 in listed) == (max(subset) > 0) for row in range(n_rows)]
        by_row = [
            k for k, value in args.items() if isinstance(value, list) and len(value) == n_rows
        ]
        return replace(self, args=args, by_row=tuple(by_row))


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
    #: The case weights that the user stated, as in `FitSettings`.
    weights: str | list[float] | None = None
    #: For a booster, as stated: whether it had a margin, and its marker of missing values.
    margin: bool | None = None
    missing: float | None = None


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
            "weights": metadata.weights,
            "margin": metadata.margin,
            "missing": None if metadata.missing is None else repr(metadata.missing),
            "data_columns": [column(value) for value in data_columns],
        }
    )


def load_metadata(text: str) -> tuple[Metadata, list[Column]]:
    """Read what `dump_metadata` wrote. Fields that an earlier format lacks take defaults."""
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
        weights=stored.get("weights"),
        margin=stored.get("margin"),
        missing=None if stored.get("missing") is None else float(stored["missing"]),
    )
    return metadata, [build(Column, fields) for fields in stored["data_columns"]]

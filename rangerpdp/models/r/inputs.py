"""The features of a model that is asked through its own `predict`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.errors import InputError, Option, listing
from rangerpdp.models.checks import by_position
from rangerpdp.models.r.base import unrecorded_column
from rangerpdp.models.r.metadata import Expression, Metadata


@dataclass(frozen=True)
class RInput:
    """One input, as far as the model recorded it."""

    name: str
    #: R's class for it, or "number" for anything that is not a factor.
    type: str | None = None
    levels: tuple[str, ...] = ()
    #: Those of `levels` that no training row had.
    unused: tuple[str, ...] = ()
    timezone: str | None = None
    whole: bool = False
    #: The size of the largest number that a tree splits it at.
    largest: float | None = None


@dataclass(frozen=True)
class RInputs:
    """What R's `generic_open` says of a model."""

    #: The handle that later calls take.
    model: RObject
    kind: str
    #: It takes a numeric matrix.
    matrix: bool
    #: In training order; empty if it stored no names. It may still know their `count`.
    columns: tuple[RInput, ...] = ()
    count: int | None = None
    #: The names of its model matrix's columns, where they are all that it kept of the levels.
    dummies: tuple[str, ...] = ()
    response: Expression | None = None
    #: The outcome of a recipe that transforms it in a way that has no short name.
    changed: str | None = None
    offsets: tuple[Expression, ...] = ()
    omits_offset: bool = False
    #: How it is refitted: by its "call", by its family's own "train", or not at all.
    refits: str | None = None
    package: str | None = None


def schema_of(
    inputs: RInputs, metadata: Metadata, data: pd.DataFrame | None, description: str
) -> tuple[Column, ...]:
    """The model's columns by their stored names; with none stored, the data's by position."""
    listed = inputs.columns
    if not listed:
        if data is None:
            raise InputError(
                f"This {description} does not list its predictors. Pass ", Option("data"), "."
            )
        spare = list(metadata.response.columns if metadata.response else [""])
        spare += [metadata.weights] if isinstance(metadata.weights, str) else []
        listed = tuple(RInput(name) for name in by_position(data, spare, inputs.count))
    schema = tuple(
        _column(_with_dummies(i, inputs.dummies, data), metadata, inputs.matrix) for i in listed
    )
    if inputs.matrix and data is not None:
        given = [c.name for c in schema if not c.levels and c.name in data]
        absent = {c.name for c in schema if c.name not in data}
        given += [name for name in data.columns if absent and _has_dummies(data[name], absent)]
        if text := [name for name in given if Column.infer(data[name]).kind == "factor"]:
            raise InputError(
                f"This {description} takes a matrix of numbers, and does not record how "
                f"{listing(text)} became numbers. Pass those numbers, or an R function that makes "
                "them as ",
                Option("predict"),
                ".",
                column=text[0],
            )
    if inputs.matrix and not metadata.settings and any(column.levels for column in schema):
        raise InputError(
            Option("levels"),
            f" cannot apply: this {description} takes a matrix of numbers. Give an R function "
            "that makes it as ",
            Option("predict"),
            ".",
        )
    return schema


def _has_dummies(series: pd.Series, names: set[str]) -> bool:
    """Whether any of `names` is the column's with one of its values, as in `model.matrix`."""
    return any(f"{series.name}{value}" in names for value in series.astype(str).unique())


def _with_dummies(given: RInput, dummies: tuple[str, ...], data: pd.DataFrame | None) -> RInput:
    """Read a factor's levels off its dummies. Only the data can name the one that has none."""
    if (
        not dummies
        or given.type not in ("factor", "character")
        or data is None
        or given.name not in data
    ):
        return given
    seen = Column.infer(data[given.name], keep_unused=True).levels
    listed = [name.removeprefix(given.name) for name in dummies if name.startswith(given.name)]
    listed = [level for level in listed if level in seen]
    first = [level for level in seen if level not in listed]
    return replace(given, levels=(*first, *listed)) if listed and len(first) < 2 else given


def _column(given: RInput, metadata: Metadata, matrix: bool) -> Column:
    name, ordered, known = given.name, given.type == "ordered", metadata.columns.get(given.name)
    if known and metadata.settings and (not given.levels or set(given.levels) == set(known.levels)):
        return replace(known, levels=given.levels or known.levels)
    if given.levels:
        if known and set(known.levels) != set(given.levels):
            stored = f"The model stored the levels {listing(given.levels)} for {name!r}. "
            raise InputError(
                stored + "Leave that column out of ", Option("levels"), ".", column=name
            )
        return Column(name, "factor", given.levels, ordered, doubtful=given.unused)
    if known:
        return replace(known, ordered=ordered)
    if given.type == "POSIXct" and given.timezone:
        return Column(name, "datetime", timezone=given.timezone)
    if given.type == "POSIXct":
        return Column(name, open_as="datetime")
    if given.type in ("numeric", "integer", "nmatrix.1"):
        return Column(name, whole=given.whole)
    if given.type in ("logical", "Date"):
        return Column(name, "logical" if given.type == "logical" else "date")
    column = Column(name, open_as="any")
    if given.largest is not None:
        column = unrecorded_column(name, np.array([given.largest]))
    return replace(column, takes_labels=not matrix and given.type != "number")

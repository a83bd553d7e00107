"""Rows of a model's features, encoded as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.errors import InputError, listing, unknown


@dataclass(frozen=True)
class Origin:
    """Where encoded rows stand in the user's table, so that Python code can get them untouched."""

    frame: pd.DataFrame
    positions: Ints
    #: The features whose values are no longer the table's.
    changed: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Rows:
    """Encoded rows of a model's features."""

    schema: tuple[Column, ...]
    columns: tuple[Floats, ...]
    #: Rows by trees: whether the tree counts for the row. None where all trees do.
    oob: Flags | None = None
    #: None for rows that were made up.
    origin: Origin | None = None

    @classmethod
    def encode(cls, schema: Sequence[Column], frame: pd.DataFrame) -> Rows:
        """Encode the columns of `frame` that `schema` names."""
        if absent := [column.name for column in schema if column.name not in frame.columns]:
            near = {name.strip().casefold(): name for name in frame.columns}
            alike = [near[name.casefold()] for name in absent if name.casefold() in near]
            raise InputError(
                f"data lacks predictors that the model needs: {listing(absent)}. "
                + (f"Rename {listing(alike)}." if alike else "Add those columns.")
            )
        series = [frame[column.name] for column in schema]
        resolved = tuple(column.resolve(s) for column, s in zip(schema, series, strict=True))
        columns = tuple(c.encode(s) for c, s in zip(resolved, series, strict=True))
        return cls(resolved, columns, origin=Origin(frame, np.arange(len(frame))))

    def __len__(self) -> int:
        return len(self.columns[0])

    def index(self, feature: object) -> int:
        """The position of a feature, by name."""
        if not isinstance(feature, str) or feature not in self._positions:
            raise InputError(unknown("feature", feature, self._positions))
        return self._positions[feature]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.name: j for j, column in enumerate(self.schema)}

    def take(self, rows: Ints | slice) -> Rows:
        """A subset of the rows, with repeats if `rows` has them."""
        oob = None if self.oob is None else self.oob[rows]
        origin = self.origin and replace(self.origin, positions=self.origin.positions[rows])
        return Rows(self.schema, tuple(column[rows] for column in self.columns), oob, origin)

    def overwrite(self, values: Mapping[int, Floats]) -> Rows:
        """The same rows with some features replaced."""
        columns = tuple(values.get(j, column) for j, column in enumerate(self.columns))
        names = {self.schema[j].name for j in values}
        origin = self.origin and replace(self.origin, changed=self.origin.changed | names)
        return Rows(self.schema, columns, self.oob, origin)

    def spread(self, most: int) -> Rows:
        """At most so many rows, evenly spaced among these."""
        return self.take(slice(None, None, -(-len(self) // most)))

    @cached_property
    def digest(self) -> int:
        """A number that is the same for the same rows, from a few of them."""
        step = 1 + len(self) // 64
        return hash((len(self), *(column[::step].tobytes() for column in self.columns)))

"""Rows of a model's features, encoded as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.errors import InputError, listing, unknown


@dataclass(frozen=True)
class Rows:
    """Encoded rows of a model's features."""

    schema: tuple[Column, ...]
    columns: tuple[Floats, ...]
    #: Rows by trees: whether the tree counts for the row. None where all trees do.
    oob: Flags | None = None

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
        return cls(resolved, tuple(c.encode(s) for c, s in zip(resolved, series, strict=True)))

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
        return Rows(self.schema, tuple(column[rows] for column in self.columns), oob)

    def overwrite(self, values: Mapping[int, Floats]) -> Rows:
        """The same rows with some features replaced."""
        columns = tuple(values.get(j, column) for j, column in enumerate(self.columns))
        return Rows(self.schema, columns, self.oob)

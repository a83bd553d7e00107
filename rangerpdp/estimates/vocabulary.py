"""The names that a model has, so that one dict of labels can serve all its figures."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rangerpdp.data.columns import Column
from rangerpdp.models.outputs import Target

_ANY_MODEL = re.compile(r"True|False|TRUE|FALSE|quantile|row|[-+]?[\d.]+(e[-+]?\d+)?")
#: A column with more levels than this holds identifiers, which nobody labels.
_MOST_LEVELS = 1_000


@dataclass(frozen=True)
class Vocabulary:
    """A model's columns, and its levels and classes."""

    columns: tuple[str, ...] = ()
    #: As checksums, since a saved result must not spell out the columns that it does not show.
    levels: tuple[int, ...] = ()
    #: Columns with the variable label that their file gave them.
    titles: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(
        cls, features: Sequence[Column], target: Target, labels: Mapping[str, Any]
    ) -> Vocabulary:
        classes = target.classes.levels if target.classes else ()
        columns = [*features, Column(target.name, levels=classes)]
        factors = (column for column in columns if len(column.levels) <= _MOST_LEVELS)
        levels = {_checksum(level) for column in factors for level in column.levels}
        given = {name: text.strip() for name, text in labels.items() if isinstance(text, str)}
        # Stata cuts labels short, which can make two alike. Those columns keep their names.
        counts = Counter([*given.values(), *(c.name for c in columns if c.name not in given)])
        titles = tuple((name, text) for name, text in given.items() if text and counts[text] == 1)
        return cls(tuple(column.name for column in columns), tuple(sorted(levels)), titles)

    def __or__(self, other: Vocabulary) -> Vocabulary:
        columns = tuple(dict.fromkeys(self.columns + other.columns))
        titles = tuple(dict(other.titles + self.titles).items())
        return Vocabulary(columns, tuple(sorted({*self.levels, *other.levels})), titles)

    def __contains__(self, name: str) -> bool:
        """Whether it is a column, a level, or "column:level"."""
        column, _, level = name.partition(":")
        return self._has(name) or (self._has(column) and self._has(level))

    def _has(self, name: str) -> bool:
        return (
            name in self.columns
            or _checksum(name) in self.levels
            or _ANY_MODEL.fullmatch(name) is not None
        )


def _checksum(level: str) -> int:
    return zlib.crc32(level.encode(errors="replace"))

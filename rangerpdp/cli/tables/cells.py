"""A column of text, held in Arrow so that a check on it is one call."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rangerpdp.cli.tables.spelling import tidy, trim
from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.errors import InputError


def flags(answer: pa.Array) -> Flags:
    """Arrow's booleans as NumPy's."""
    return np.asarray(answer.to_numpy(zero_copy_only=False), dtype=bool)


@dataclass(frozen=True)
class Cells:
    """Some cells of one column."""

    name: str
    text: pa.Array
    #: Each cell's row in the file.
    rows: Ints
    #: Cells that the file holds as numbers or dates. Their text is ours, so no flag bears on it.
    typed: Flags
    _plain: dict[str, Floats | None] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, name: str, series: pd.Series) -> Cells:
        """The values of a column, spelled as R would in a factor."""
        try:
            codes, values = pd.factorize(series)
        except TypeError as error:
            raise InputError(f"Column {name!r} holds lists or records, not labels.") from error
        is_text = values.inferred_type == "string"
        labels = values.to_numpy(object) if is_text else [label_of(value) for value in values]
        text = trim(pa.array(labels, pa.large_string())).take(codes[codes >= 0])
        return cls(name, text, series.index.to_numpy()[codes >= 0], np.full(len(text), not is_text))

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, chosen: Flags | slice) -> Cells:
        if isinstance(chosen, slice):
            return Cells(self.name, self.text[chosen], self.rows[chosen], self.typed[chosen])
        if chosen.all():
            return self
        kept = self.text.filter(pa.array(chosen))
        return Cells(self.name, kept, self.rows[chosen], self.typed[chosen])

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.text.dictionary_encode()

    @property
    def codes(self) -> Ints:
        """Each cell's position in `spellings` and `distinct`."""
        return np.asarray(self._encoded.indices)

    @property
    def spellings(self) -> pa.Array:
        """Each text once, as the file has it."""
        return self._encoded.dictionary

    @cached_property
    def distinct(self) -> pa.Array:
        """The `spellings`, tidied. Checks run on these, which are mostly far fewer than cells."""
        return tidy(self.spellings)

    def matches(self, pattern: str) -> Flags:
        """Which cells are, as a whole, of this form."""
        return flags(pc.match_substring_regex(self.distinct, f"^(?:{pattern})$"))[self.codes]

    def among(self, words: set[str]) -> Flags:
        """Which cells are one of these words."""
        # A length is far quicker to compare than a text to look up, and rules out most cells.
        found = np.asarray(pc.binary_length(self.text)) <= max(len(w.encode()) for w in words)
        known = pa.array(list(words), self.text.type)
        found[found] = flags(pc.is_in(self.text.filter(pa.array(found)), known))
        return found

    def holding(self, part: str) -> Flags:
        """Which cells contain this text."""
        return flags(pc.match_substring(self.text, part))

    def count_distinct(self, chosen: Flags) -> int:
        """How many different texts the chosen cells have."""
        return int(np.count_nonzero(np.bincount(self.codes[chosen])))

    def plain_numbers(self, mark: str) -> Floats | None:
        """The nearest doubles, if every cell is a number with this mark and no grouping."""
        if mark not in self._plain:
            try:
                # Arrow does not stop at the first failure, so text is told by its first cells.
                _cast(self.text[:8], mark)
                self._plain[mark] = _cast(self.text, mark)
            except pa.ArrowInvalid:
                self._plain[mark] = None
        return self._plain[mark]

    def series(self, values: Any) -> pd.Series:
        """One value for each cell, by row."""
        return pd.Series(values, index=self.rows, copy=False)

    @property
    def first(self) -> str:
        """The first cell's text."""
        return str(self.text[0].as_py())

    def where(self) -> str:
        """Point a reader to the first cell."""
        return f"column {self.name!r} has {self.first!r} in row {self.rows[0]}"

    def refuse(self, problem: str, remedy: str) -> NoReturn:
        """Stop at the first cell, which does not suit its column."""
        raise InputError(
            f"Column {self.name!r} {problem}, but has {self.first!r} in row {self.rows[0]}. Mend "
            f"it, or use {remedy} if that means missing, or --factor if the column holds labels."
        )


def _cast(text: pa.Array, mark: str) -> Floats:
    if mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            raise pa.ArrowInvalid
        text = pc.replace_substring(text, ",", ".")
    return np.asarray(text.cast(pa.float64()))

"""The independent units of a study: its rows, or clusters of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from rangerpdp.data.frames import Floats, Ints


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's unit."""

    #: From 0, with none left out.
    codes: Ints
    #: By code, the unit's number among those of the whole study.
    numbers: Ints

    @classmethod
    def of(cls, numbers: Ints) -> Units:
        distinct, codes = np.unique(numbers, return_inverse=True)
        return cls(codes, distinct)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def clustered(self) -> bool:
        return len(self) < len(self.codes)

    def take(self, rows: Ints) -> Units:
        return Units.of(self.numbers[self.codes[rows]])

    def sums(self, values: Floats) -> Floats:
        """The sum of each unit's rows."""
        return values if self._in_order else np.asarray(self._members @ values)

    def count_behind(self, values: Floats) -> int:
        """How many independent values a column has: fewer, if it is constant within clusters."""
        one = np.empty(len(self))
        one[self.codes] = values
        constant = np.array_equal(one[self.codes], values, equal_nan=True)
        return len(self) if constant else len(values)

    @cached_property
    def _in_order(self) -> bool:
        return bool((self.codes == np.arange(len(self.codes))).all())

    @cached_property
    def _members(self) -> Any:
        rows = np.arange(len(self.codes))
        return sparse.csr_array((np.ones(len(rows)), (self.codes, rows)))

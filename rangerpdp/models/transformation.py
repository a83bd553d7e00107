"""The option `transform`: a function of each row's prediction, applied before any averaging."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rangerpdp.data.columns import show_number
from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError, Option

_OPTION = Option("transform")


@dataclass(frozen=True)
class Transformation:
    """The user's function. Two results have the same one only if it is the same object."""

    function: Callable[[Any], Any]

    @classmethod
    def of(cls, given: Any) -> Transformation | None:
        if given is None:
            return None
        if isinstance(given, str) and given == "exp":
            return cls(np.exp)
        if not callable(given):
            raise InputError(_OPTION, f" takes 'exp' or, from code, a function; not {given!r}.")
        return cls(given)

    @property
    def name(self) -> str | None:
        """The function's name, if it has one that a reader could use."""
        name = str(getattr(self.function, "__name__", ""))
        return name if name.isidentifier() else None

    def __call__(self, values: Floats) -> Floats:
        """Transform an array of any shape. Missing values stay missing."""
        known = ~np.isnan(values)
        given, whole = values[known], np.full(values.shape, np.nan)
        if len(given) == 0:
            return whole
        changed = self._apply(given)
        if not np.isfinite(changed).all():
            value = show_number(given[~np.isfinite(changed)][0])
            raise InputError(
                _OPTION, f" gives no finite number for {value}. Use one that is defined there."
            )
        for k in (given.argmin(), given.argmax()):
            if not np.allclose(self._apply(given[[k]]), changed[k], rtol=1e-6, atol=1e-12):
                raise InputError(
                    _OPTION,
                    " gives a value a result that depends on the values beside it. Use a function "
                    "of one prediction, with constants in place of means or sums.",
                )
        whole[known] = changed
        return whole

    def _apply(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            try:
                changed = self.function(values.copy())
            except (TypeError, ValueError):  # it takes one number at a time, as math.exp does
                changed = [self.function(value) for value in values.tolist()]
        result = np.asarray(changed, dtype=np.float64)
        if result.size != len(values):
            raise InputError(_OPTION, " must return one number for each that it is given.")
        return result.ravel()

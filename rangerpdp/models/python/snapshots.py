"""Copies of an estimator that stay as they are when the user fits theirs again."""

from __future__ import annotations

import io
import pickle
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from rangerpdp.models.python.libraries import trees_within


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An estimator's state at one moment: its pickle, and what that refers to without copying.

    A pickle keeps more than `copy.deepcopy`, which forgets where a LightGBM booster stopped.
    """

    content: bytes
    shared: list[Any]

    @classmethod
    def of(cls, estimator: Any) -> Snapshot | None:
        """None for an estimator that cannot be pickled, such as one that holds a lock."""
        file = io.BytesIO()
        pickler = _Pickler(file)
        try:
            pickler.dump(estimator)
        except (pickle.PicklingError, TypeError, ValueError):
            return None
        return cls(file.getvalue(), pickler.shared)

    def copy(self) -> Any:
        """A new estimator in that state."""
        return _Unpickler(self).load()

    def matches(self, other: Snapshot) -> bool:
        """Whether the estimator has not changed between the two."""
        same_objects = list(map(id, self.shared)) == list(map(id, other.shared))
        return same_objects and self.content == other.content


class _Pickler(pickle.Pickler):
    """Shares code, and the trees of a forest: a fit makes new ones and never changes the old."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.shared: list[Any] = []
        self._trees: set[int] = set()

    def persistent_id(self, value: Any) -> int | None:
        if id(value) in self._trees or isinstance(value, type | FunctionType | ModuleType):
            self.shared.append(value)
            return len(self.shared) - 1
        return None

    def reducer_override(self, value: Any) -> Any:
        self._trees.update(map(id, trees_within(value)))
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(io.BytesIO(snapshot.content))
        self._shared = snapshot.shared

    def persistent_load(self, position: int) -> Any:
        return self._shared[position]

"""Pickles of format 1, which hold the model's attributes under the classes of that release."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from types import ModuleType
from typing import Any

from rangerpdp.bridge.session import call
from rangerpdp.data.columns import Column
from rangerpdp.models.r.metadata import Expression, FitSettings, Metadata, dump_metadata

_CLASSES = {
    "rangerpdp.bridge.gbm": ["GbmModel"],
    "rangerpdp.bridge.generic": ["GenericModel"],
    "rangerpdp.bridge.notes": ["Notes", "Recipe", "Response"],
    "rangerpdp.bridge.ranger": ["RangerModel"],
    "rangerpdp.function_model": ["FunctionModel"],
    "rangerpdp.outputs": ["Target"],
    "rangerpdp.schema": ["Column", "Rows"],
}
_LOCK = threading.RLock()


class _Attributes:
    """Stands in for a class of that release, and takes whatever attributes the pickle gives it."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)


class FirstFormat(_Attributes):
    """A model from such a pickle."""

    def saved(self) -> dict[str, Any]:
        """The model in the saved form that `restore_model` takes."""
        saved = {"format": 1, "data": self._frame}
        if hasattr(self, "_function"):
            name = self.target.name
            stand_in = name in ("response", "outcome") and name not in self._frame
            return {**saved, "function": self._function, "target": None if stand_in else name}
        notes = self.notes
        metadata = Metadata(
            {name: _rebuilt(Column, column) for name, column in notes.columns.items()},
            _rebuilt(Column, notes.classes),
            _rebuilt(Expression, notes.response),
            _rebuilt(FitSettings, notes.recipe),
            notes.package,
            # That release read timestamps without a zone as UTC.
            timezone="UTC" if any(c.open_as for c in self.schema) else None,
            trained_on_data=getattr(self, "trained_here", False),
        )
        text = dump_metadata(metadata, [])
        return {**saved, "rds": call("model_bytes", self.fit, 1, text, None, None, None)}


def _rebuilt(kind: Any, old: _Attributes | None) -> Any:
    names = {field.name for field in fields(kind)}
    return old and kind(**{name: value for name, value in vars(old).items() if name in names})


@contextmanager
def first_format_classes() -> Iterator[None]:
    """While this lasts, a pickle finds stand-ins under the names of that release's modules."""
    with _LOCK:
        for name, classes in _CLASSES.items():
            module = sys.modules[name] = ModuleType(name)
            for kind in classes:
                setattr(module, kind, FirstFormat if kind.endswith("Model") else _Attributes)
        try:
            yield
        finally:
            for name in _CLASSES:
                del sys.modules[name]

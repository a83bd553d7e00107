"""Estimators that are passed straight to an effect."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, replace
from typing import Any

from rangerpdp.data.frames import in_memory
from rangerpdp.errors import ArgumentError
from rangerpdp.models.model import Memory, Model
from rangerpdp.models.python.estimator import EstimatorModel, Stated
from rangerpdp.models.python.snapshots import Snapshot
from rangerpdp.models.python.wrapping import is_estimator, require_fitted


@dataclass(frozen=True)
class _Known:
    """What has been learnt of an estimator, for as long as it stays as in `state`."""

    state: Snapshot
    memories: dict[Any, Memory]


#: By the estimator's `id`, since not all of them can be hashed.
_KNOWN: dict[int, _Known] = {}


def as_model(thing: Any, data: Any, exposure: str | None = None) -> Model:
    """A model as it is, or an estimator wrapped with `data` as its reference rows."""
    stated = Stated()
    if isinstance(thing, EstimatorModel) and data is not None and not thing.has_rows:
        # Only rows can say in which types the estimator takes its columns.
        thing, stated = thing.estimator, thing.stated
    if isinstance(thing, Model):
        return thing
    if not is_estimator(thing):
        raise ArgumentError(
            f"Expected a rangerpdp model or a fitted estimator, not {type(thing).__name__}. Wrap "
            "an R object with from_r, a file with load_model, or a function with from_function."
        )
    require_fitted(thing)
    some = in_memory(data)
    # The model lasts for one call, so it asks the user's own object and needs no copy.
    return EstimatorModel(thing, some, replace(stated, exposure=exposure), _memories_of(thing))


def _memories_of(estimator: Any) -> dict[Any, Memory]:
    """The trees that were read and the checks that were passed, unless it has changed since."""
    key, state = id(estimator), Snapshot.of(estimator)
    if state is None:
        return {}
    if key not in _KNOWN:
        weakref.finalize(estimator, _KNOWN.pop, key, None)
    if key not in _KNOWN or not _KNOWN[key].state.matches(state):
        _KNOWN[key] = _Known(state, {})
    return _KNOWN[key].memories

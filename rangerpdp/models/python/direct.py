"""Estimators that are passed straight to an effect."""

from __future__ import annotations

import weakref
from collections.abc import Hashable
from typing import Any

from rangerpdp.data.frames import is_dask
from rangerpdp.errors import ArgumentError
from rangerpdp.models.model import Model
from rangerpdp.models.python.estimator import EstimatorModel, from_python, is_estimator
from rangerpdp.models.python.pipelines import unwrap

#: For each estimator: what it was made of when its trees were read, and those trees.
_READ: weakref.WeakKeyDictionary[Any, tuple[list[Any], Any, dict[Any, Any]]] = (
    weakref.WeakKeyDictionary()
)


def as_model(thing: Any, data: Any) -> Model:
    """A model as it is, or an estimator wrapped with `data` as its reference rows."""
    target = None
    if isinstance(thing, EstimatorModel) and data is not None and not thing.has_reference:
        # Only rows can say in which types the estimator takes its columns.
        thing, target = thing.saved_form()["estimator"], thing.saved_form()["target"]
    if isinstance(thing, Model):
        return thing
    if not is_estimator(thing):
        raise ArgumentError(
            f"Expected a rangerpdp model or a fitted estimator, not {type(thing).__name__}. Wrap "
            "an R object with from_r, a file with load_model, or a function with from_function."
        )
    some = data.head(1_000, npartitions=-1) if is_dask(data) else data
    model = from_python(thing, some, target=target)
    assert isinstance(model, EstimatorModel)
    if isinstance(thing, Hashable):
        parts, state = _parts(thing), model.fingerprint()
        known = _READ.get(thing)
        same = (
            known
            and len(known[0]) == len(parts)
            and all(a is b for a, b in zip(known[0], parts, strict=True))
        )
        if known and same and known[1] == state:
            model.cache = known[2]
        else:
            _READ[thing] = parts, state, model.cache
    return model


def _parts(estimator: Any) -> list[Any]:
    """The objects that a fit replaces. While they are the same objects, so are the trees."""
    steps, final = unwrap(estimator)
    values = [value for part in (*steps, final) for value in vars(part).values()]
    return [*values, *(item for value in values if isinstance(value, list) for item in value)]

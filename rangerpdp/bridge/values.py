"""Plain values to and from R. Call these only while holding the session's lock."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

#: R treats this NaN as NA and every other as NaN, which gbm sends down another branch.
_NA_REAL = np.array([0x7FF00000000007A2], dtype=np.uint64).view(np.float64)[0]
_NA_INTEGER = np.iinfo(np.int32).min
_PACKAGES = "R_SCRIPT_DEFAULT_PACKAGES"
released_objects: list[Any] = []


class RObject:
    """A handle to a value that lives in R."""

    def __init__(self, sexp: Any) -> None:
        self.sexp = sexp

    def __del__(self, released: list[Any] = released_objects) -> None:
        # Freeing touches R's memory, so it waits until a thread holds the lock.
        released.append(self.sexp)


@cache
def rinterface() -> Any:
    """rpy2's low-level interface, which loads R's library on import."""
    # The import asks an Rscript for one variable, which without its packages answers at once.
    bare = _PACKAGES not in os.environ
    os.environ.setdefault(_PACKAGES, "base")
    try:
        from rpy2 import rinterface
    finally:
        if bare:
            del os.environ[_PACKAGES]
    return rinterface


def to_r(value: Any) -> Any:
    """Copy a value into R: numbers as doubles, NaN as NA, dicts as named lists."""
    r = rinterface()
    if value is None:
        return r.NULL
    if isinstance(value, RObject):
        return value.sexp
    if isinstance(value, r.Sexp):
        return value
    if isinstance(value, bytes):
        return r.ByteSexpVector.from_memoryview(memoryview(value))
    if isinstance(value, Mapping):
        items = r.ListSexpVector([to_r(item) for item in value.values()])
        if value:
            items.names = r.StrSexpVector(list(value))
        return items
    if isinstance(value, str):
        return r.StrSexpVector([value])
    if isinstance(value, list | tuple):
        if all(isinstance(item, str) for item in value):
            return r.StrSexpVector(value)
        if not all(isinstance(item, int | float | np.number) for item in value):
            return r.ListSexpVector([to_r(item) for item in value])
    array = np.asarray(value)
    flat = array.ravel(order="F")
    if array.dtype == np.bool_:
        vector = r.BoolSexpVector.from_memoryview(flat.astype(np.int32).data)
    else:
        numbers = flat.astype(np.float64)
        numbers[np.isnan(numbers)] = _NA_REAL
        vector = r.FloatSexpVector.from_memoryview(numbers.data)
    if array.ndim > 1:
        vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
    return vector


def from_r(value: Any) -> Any:
    """Copy a value out of R: vectors as arrays or lists of text, named lists as dicts."""
    r = rinterface()
    kind = value.typeof
    if kind == r.RTYPES.NILSXP:
        return None
    if kind == r.RTYPES.STRSXP:
        return [None if item is r.NA_Character else item for item in value]
    if kind == r.RTYPES.RAWSXP:
        return _view(value, np.uint8).tobytes()
    attributes = list(value.list_attrs())
    if kind == r.RTYPES.VECSXP:
        if "rangerpdp_keep" in value.rclass:
            return RObject(value[0])
        items = [from_r(item) for item in value]
        return dict(zip(value.names, items, strict=True)) if "names" in attributes else items
    if kind not in (r.RTYPES.REALSXP, r.RTYPES.INTSXP, r.RTYPES.LGLSXP):
        return RObject(value)
    array = _view(value, np.float64 if kind == r.RTYPES.REALSXP else np.int32)
    if kind == r.RTYPES.REALSXP:
        array = array.copy()
        array[np.isnan(array)] = np.nan  # NA is a signalling NaN
    elif (missing := array == _NA_INTEGER).any():
        array = np.where(missing, np.nan, array)
    else:
        array = array.astype(bool if kind == r.RTYPES.LGLSXP else np.int32)
    return array.reshape(tuple(value.do_slot("dim")), order="F") if "dim" in attributes else array


def _view(vector: Any, dtype: Any) -> Any:
    """R's own memory, flat. rpy2 has no such view of raw vectors or empty matrices."""
    start, size = vector._R_GET_PTR(vector.__sexp__._cdata), len(vector) * np.dtype(dtype).itemsize
    return np.frombuffer(rinterface().openrlib.ffi.buffer(start, size), dtype)

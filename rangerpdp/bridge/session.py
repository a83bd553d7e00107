"""The embedded R session: started on first use, entered by one thread at a time."""

from __future__ import annotations

import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from rangerpdp.bridge.install import INSTALL_R, install_command, prefer_own_r, r_sources
from rangerpdp.errors import (
    ArgumentError,
    InputError,
    ModelError,
    RError,
    RWarning,
    SetupError,
    warn,
    whole_number,
)

LOCK = threading.RLock()
MAX_SEED = 2**31 - 1

#: R treats this NaN as NA and every other as NaN, which gbm sends down another branch.
_NA_REAL = np.array([0x7FF00000000007A2], dtype=np.uint64).view(np.float64)[0]
_NA_INTEGER = np.iinfo(np.int32).min
_released: list[Any] = []


class RObject:
    """A handle to a value that lives in R."""

    def __init__(self, sexp: Any) -> None:
        self.sexp = sexp

    def __del__(self, released: list[Any] = _released) -> None:
        # Freeing touches R's memory, so it waits until a thread holds the lock.
        released.append(self.sexp)

    def __reduce__(self) -> tuple[Any, ...]:
        return call, ("from_bytes", call("to_bytes", self))


def call(
    function: str,
    *args: Any,
    draws: bool = False,
    quiet: bool = True,
    warned: set[str] | None = None,
) -> Any:
    """Call a function from the package's R files, with plain values in and out.

    R's random stream is put back unless the call `draws` from it, and what R prints is dropped
    if `quiet`. Warnings that are in `warned` are skipped, and new ones added to it.
    """
    with LOCK:
        _released.clear()
        scope = _scope()
        with _interruptible():
            outcome = _enter(scope, function, args, draws, quiet)
    seen = set() if warned is None else warned
    for message in outcome["warnings"]:
        if message not in seen:
            seen.add(message)
            warn(message, RWarning)
    if "error" in outcome:
        raise _translate(outcome)
    return outcome["value"]


def one(values: Any) -> Any:
    """The only element of an R vector as a Python scalar, or None for NULL."""
    if values is None or len(values) == 0:
        return None
    return values[0].item() if isinstance(values, np.ndarray) else values[0]


def check_seed(seed: Any) -> int:
    """Return `seed` if R takes it."""
    checked = whole_number("seed", seed, least=0)
    if checked > MAX_SEED:
        raise InputError(f"seed must be at most {MAX_SEED}, R's largest integer; got {seed}.")
    return checked


def set_seed(seed: int) -> None:
    """Call R's `set.seed`. Fits without a `seed` of their own draw from this stream.

    Parameters
    ----------
    seed : int
        From 0 to 2**31 - 1.
    """
    call("set_seed", check_seed(seed), draws=True)


def adopt(value: Any) -> RObject:
    """Take a handle to a user's rpy2 object."""
    with LOCK:
        _scope()
        if not isinstance(value, _rinterface().Sexp):
            raise ArgumentError(
                f"from_r needs an rpy2 object, not {type(value).__name__}. Fetch the model "
                "outside any pandas2ri or numpy2ri converter; for a file, use load_model."
            )
        return RObject(value)


def expose(handle: RObject) -> Any:
    """Give the user an `rpy2.robjects` object."""
    with LOCK:
        from rpy2 import robjects

        with robjects.default_converter.context():
            return robjects.default_converter.rpy2py(handle.sexp)


@cache
def _rinterface() -> Any:
    from rpy2 import rinterface

    return rinterface


@cache
def _scope() -> Any:
    """Start R, and load the package's R files into an environment of their own."""
    prefer_own_r()
    logger, handler = logging.getLogger("rpy2"), signal.getsignal(signal.SIGINT)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            r = _rinterface()
            r.initr()
    except (ImportError, OSError, RuntimeError, ValueError, AttributeError) as error:
        raise SetupError(f"Could not start R ({error}). {INSTALL_R}") from error
    finally:
        logger.setLevel(level)
        if callable(handler) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # rpy2 replaces it
    # gbm looks for model.frame from its caller. Under stats, the user's workspace masks nothing.
    scope = r.baseenv["new.env"](parent=r.baseenv["asNamespace"]("stats"))
    for path in sorted(r_sources().glob("*.R")):
        if path.name != "rangerpdp.R":  # that one is for R users to source
            r.baseenv["sys.source"](str(path), envir=scope)
    scope["use_utf8"]()
    return scope


@contextmanager
def _interruptible() -> Iterator[None]:
    """Pass Ctrl-C on to R, which otherwise swallows it, and act on it once R has stopped."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return
    library = _rinterface().openrlib.rlib
    pressed = []

    def on_interrupt(number: int, frame: Any) -> None:
        pressed.append(number)
        library.R_interrupts_pending = 1

    signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if pressed:
            library.R_interrupts_pending = 0
            previous(signal.SIGINT, None)


def _enter(scope: Any, function: str, args: tuple[Any, ...], draws: bool, quiet: bool) -> Any:
    r = _rinterface()
    arguments = r.ListSexpVector([_to_r(arg) for arg in args])
    try:
        return _from_r(scope["guarded"](scope[function], arguments, draws, quiet))
    except r.embedded.RRuntimeError as error:
        return {"error": [str(error)], "kind": ["error"], "warnings": []}


def _translate(outcome: dict[str, Any]) -> Exception:
    message, kind = " ".join(outcome["error"]).strip(), one(outcome["kind"])
    if kind == "packageNotFoundError":
        package = one(outcome["package"])
        return SetupError(
            f"The R package {package} is not installed. Install it with: {install_command(package)}"
        )
    ours = {"bad_input": InputError, "bad_model": ModelError}.get(kind)
    return ours(message) if ours else RError(f"R says: {message.removeprefix('Error: ')}")


def _to_r(value: Any) -> Any:
    r = _rinterface()
    if value is None:
        return r.NULL
    if isinstance(value, RObject):
        return value.sexp
    if isinstance(value, r.Sexp):
        return value
    if isinstance(value, bytes):
        return r.ByteSexpVector.from_memoryview(memoryview(value))
    if isinstance(value, Mapping):
        items = r.ListSexpVector([_to_r(item) for item in value.values()])
        if value:
            items.names = r.StrSexpVector(list(value))
        return items
    if isinstance(value, str):
        return r.StrSexpVector([value])
    if isinstance(value, list | tuple):
        if all(isinstance(item, str) for item in value):
            return r.StrSexpVector(value)
        if not all(isinstance(item, int | float | np.number) for item in value):
            return r.ListSexpVector([_to_r(item) for item in value])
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


def _from_r(value: Any) -> Any:
    """Copy a value out of R: vectors as arrays or lists of text, named lists as dicts."""
    r = _rinterface()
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
        items = [_from_r(item) for item in value]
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
    return np.frombuffer(_rinterface().openrlib.ffi.buffer(start, size), dtype)

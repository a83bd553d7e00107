"""The embedded R session: started on first use, entered by one thread at a time."""

from __future__ import annotations

import copyreg
import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from rangerpdp.bridge.host import signal_to_host
from rangerpdp.bridge.install import INSTALL_R, install_command, prefer_own_r, r_sources
from rangerpdp.bridge.records import as_record
from rangerpdp.bridge.values import RObject, from_r, released_objects, rinterface, to_r
from rangerpdp.errors import (
    ArgumentError,
    InputError,
    ModelError,
    Option,
    RError,
    RWarning,
    SetupError,
    warn,
)

T = TypeVar("T")
LOCK = threading.RLock()
#: From its usual small heap, R spends a quarter of ranger's loading on collecting garbage.
_HEAP = "--min-nsize=2M"


@dataclass(frozen=True)
class _MessagePart:
    text: str
    option: bool


@dataclass(frozen=True)
class _Outcome:
    """What R's `guarded` returns: a value, or an error with its condition's class as `kind`."""

    value: Any = None
    warnings: tuple[str, ...] = ()
    kind: str = ""
    error: str = ""
    parts: tuple[_MessagePart, ...] = ()
    package: str | None = None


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
        released_objects.clear()
        scope = _scope()
        with _interruptible():
            outcome = _enter(scope, function, args, draws, quiet)
    seen = set() if warned is None else warned
    for message in outcome.warnings:
        if message not in seen:
            seen.add(message)
            warn(message, RWarning)
    if outcome.kind:
        raise _translate(outcome)
    return outcome.value


def call_as(kind: type[T], function: str, *args: Any, **options: Any) -> T:
    """`call`, with the answer converted to `kind`."""
    return as_record(kind, call(function, *args, **options))


def stop_compiling() -> None:
    """Turn R's compiler off, if R has started. It does not pay in a process that is short-lived."""
    if _scope.cache_info().currsize:
        call("stop_compiling")


def adopt(value: Any) -> RObject:
    """Take a handle to a user's rpy2 object."""
    with LOCK:
        _scope()
        if not isinstance(value, rinterface().Sexp):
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
def _scope() -> Any:
    """Start R, and load the package's R files into an environment of their own."""
    prefer_own_r()
    logger, handler = logging.getLogger("rpy2"), signal.getsignal(signal.SIGINT)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            r = rinterface()
            if not r.embedded.isinitialized():
                r.embedded.set_initoptions((*r.embedded.get_initoptions(), _HEAP))
            r.initr()
    except (ImportError, OSError, RuntimeError, ValueError, AttributeError) as error:
        raise SetupError(f"Could not start R ({error}). {INSTALL_R}") from error
    finally:
        logger.setLevel(level)
        if callable(handler) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # rpy2 replaces it
    # gbm looks for model.frame from its caller. Under stats, the user's workspace masks nothing.
    scope = r.baseenv["new.env"](parent=r.baseenv["asNamespace"]("stats"))
    for path in sorted((r_sources() / "inst" / "bridge").glob("*.R")):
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
    library = rinterface().openrlib.rlib
    pressed = []

    def on_interrupt(number: int, frame: Any) -> None:
        pressed.append(number)
        library.R_interrupts_pending = 1

    signal.signal(signal.SIGINT, on_interrupt)
    signal_to_host()
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if pressed:
            library.R_interrupts_pending = 0
            previous(signal.SIGINT, None)


def _enter(scope: Any, function: str, args: tuple[Any, ...], draws: bool, quiet: bool) -> _Outcome:
    r = rinterface()
    arguments = r.ListSexpVector([to_r(arg) for arg in args])
    try:
        answer = from_r(scope["guarded"](scope[function], arguments, draws, quiet))
    except r.embedded.RRuntimeError as error:
        return _Outcome(kind="error", error=str(error))
    return as_record(_Outcome, answer)


def _translate(outcome: _Outcome) -> BaseException:
    if outcome.kind == "interrupt":
        return KeyboardInterrupt()
    if outcome.kind == "packageNotFoundError" and (package := outcome.package):
        return SetupError(
            f"The R package {package} is not installed. Install it with: {install_command(package)}"
        )
    if ours := {"bad_input": InputError, "bad_model": ModelError}.get(outcome.kind):
        return ours(*(Option(part.text) if part.option else part.text for part in outcome.parts))
    return RError(f"R says: {outcome.error.strip().removeprefix('Error: ')}")


# A handle travels to another process as R's own serialisation of the value.
copyreg.pickle(RObject, lambda handle: (call, ("from_bytes", call("to_bytes", handle))))

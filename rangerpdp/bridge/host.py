"""Python as the guest of a running R. Ctrl-C belongs to whichever language is running."""

from __future__ import annotations

import ctypes
import signal
from collections.abc import Iterator
from contextlib import contextmanager

# `signal.signal` knows only Python's handlers, and R's is a C function.
_HANDLER, _NUMBER = ctypes.c_void_p, ctypes.c_int
_read = ctypes.PYFUNCTYPE(_HANDLER, _NUMBER)(("PyOS_getsig", ctypes.pythonapi))
_write = ctypes.PYFUNCTYPE(_HANDLER, _NUMBER, _HANDLER)(("PyOS_setsig", ctypes.pythonapi))
_of_host: list[int | None] = []


@contextmanager
def as_guest() -> Iterator[None]:
    """Let Ctrl-C raise KeyboardInterrupt, and afterwards give the signal back to R."""
    _of_host.append(_read(signal.SIGINT))
    of_python = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        if of_python is not None:
            signal.signal(signal.SIGINT, of_python)
        _write(signal.SIGINT, _of_host.pop())


def is_guest() -> bool:
    """Whether R has called Python. It may then be called back from its own thread alone."""
    return bool(_of_host)


def signal_to_host() -> None:
    """Before a call into a host R, which never stops to let a handler of Python's run."""
    if _of_host:
        _write(signal.SIGINT, _of_host[0])

"""The one function that R calls. Errors, warnings and interrupts go back as values."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rangerpdp.bridge.session import call
from rangerpdp.errors import RangerPDPError, RangerPDPWarning
from rangerpdp.hosted.actions import ACTIONS
from rangerpdp.hosted.arguments import take
from rangerpdp.hosted.messages import condition, in_r_terms


def run(action: str, libraries: str) -> None:
    """Act on the request in the exchange, and leave the answer there."""
    os.environ["R_LIBS"] = libraries  # a worker's R has to find the packages that the host does
    answer: dict[str, Any]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RangerPDPWarning)
        try:
            with _own_interrupts():
                answer = {"value": ACTIONS[action](**take("request"))}
        except (RangerPDPError, OSError) as problem:
            answer = {"error": condition(problem)}
        except KeyboardInterrupt:
            answer = {"interrupted": True}
        finally:
            _end_workers()
    ours = [in_r_terms(str(w.message)) for w in caught if issubclass(w.category, RangerPDPWarning)]
    with _own_interrupts():
        call("exchange_give", answer | {"warnings": list(dict.fromkeys(ours))})


def _end_workers() -> None:
    """joblib keeps its workers until Python exits, which under R it never does.

    They would outlive R by five minutes, and hold up whatever reads its output.
    """
    pools = sys.modules.get("joblib.externals.loky.reusable_executor")
    if pools and hasattr(pool := pools._executor, "terminate"):
        pool.terminate(kill_workers=True)
        vars(pools)["_executor"] = None


@contextmanager
def _own_interrupts() -> Iterator[None]:
    """Let Ctrl-C raise KeyboardInterrupt, and then give the signal back to R.

    `signal.signal` can only put back a handler of Python's, which would leave R deaf to Ctrl-C.
    """
    handler, number = ctypes.c_void_p, ctypes.c_int
    read = ctypes.PYFUNCTYPE(handler, number)(("PyOS_getsig", ctypes.pythonapi))
    write = ctypes.PYFUNCTYPE(handler, number, handler)(("PyOS_setsig", ctypes.pythonapi))
    of_r = read(signal.SIGINT)
    of_python = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        if of_python is not None:
            signal.signal(signal.SIGINT, of_python)
        write(signal.SIGINT, of_r)

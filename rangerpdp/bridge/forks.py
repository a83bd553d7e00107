"""Work done by copies of this process, which start in milliseconds with R and all data loaded."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any, TypeVar

from rangerpdp.bridge.orphans import end_with
from rangerpdp.bridge.session import LOCK, stop_compiling
from rangerpdp.errors import RangerPDPError, RError, warn
from rangerpdp.io.machine import cores

T = TypeVar("T")
R = TypeVar("R")

#: Modules whose threads only display and relay, and those in which any thread only waits.
_RELAYS = ("rangerpdp.io.", "rich.", "tqdm.", "ipykernel.", "IPython.", "zmq.", "execnet.")
_WAITS = ("threading", "queue", "selectors")
#: In a copy, what it does.
_work: Callable[[], None] | None = None


class CrashError(RError):
    """The other process died."""


def safe_to_fork(*, for_python: bool = False) -> bool:
    """Whether a copy can be made now. On macOS it could run R's libraries, but not Python's.

    No other thread may be at work: OpenBLAS hangs in the fork itself if one is using it.
    """
    if not hasattr(os, "fork") or (for_python and sys.platform != "linux"):
        return False
    if multiprocessing.current_process().daemon:  # it may have no children
        return False
    others = sys._current_frames()
    del others[threading.get_ident()]
    return all(map(_harmless, others.values()))


def _harmless(innermost: FrameType) -> bool:
    modules = [str(f.f_globals.get("__name__")) for f, _ in traceback.walk_stack(innermost)]
    foreign = [name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names]
    return modules[0] in _WAITS or not foreign or foreign[-1].startswith(_RELAYS)


def in_copy() -> bool:
    """Whether this process is such a copy, and so may crash without harm."""
    return _work is not None


def on_all_cores(
    work: Callable[[T], R], items: Sequence[T], threads: int | None
) -> Generator[R, None, None]:
    """Map work that holds the interpreter's lock: on copies, where they can share it out."""
    count = min(threads or cores(), len(items))
    if count > 1 and safe_to_fork(for_python=True):
        yield from in_forks(work, items, count)
    else:
        yield from map(work, items)


def in_forks(work: Callable[[T], R], items: Sequence[T], count: int) -> Generator[R, None, None]:
    """Map on `count` copies, in order. Only results, errors and warnings are pickled.

    However it ends, every process that it started has ended too.
    """
    context, others = multiprocessing.get_context("fork"), set(multiprocessing.active_children())
    # Answers have a pipe of their own. On the pool's, half an answer from a copy that was killed
    # would be waited for for ever. This one ends when the pool, broken, ends the other copies.
    answers, sink = context.Pipe(duplex=False)
    # Copies take the next item themselves. Ctrl-C amid a submission for each item could leave a
    # lock of the pool's held, and the pool would then never shut down.
    turn, taken, count = context.Lock(), context.Value("q", 0), min(count, len(items))
    done: dict[int, Any] = {}

    def take() -> int:
        with taken.get_lock():
            taken.value += 1
            return int(taken.value) - 1

    def answer() -> None:
        while (position := take()) < len(items):
            message = _outcome(position, lambda: work(items[position]))
            with turn:
                sink.send_bytes(message)

    def started() -> set[BaseProcess]:
        return set(multiprocessing.active_children()) - others

    copies: set[BaseProcess] = set()
    with answers, sink, tempfile.TemporaryDirectory() as scratch:
        setting = answer, scratch, os.getpid(), list(warnings.filters)
        pool = ProcessPoolExecutor(count, context, _prepare, setting)
        try:
            with LOCK, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                for _ in range(count):
                    pool.submit(_work_through)
            copies = started()  # one that crashes may leave processes of its own
            sink.close()
            for position in range(len(items)):
                while position not in done:
                    done.update(_received(answers))
                value, error, warned = done.pop(position)
                for message, category in warned:
                    warn(message, category)
                if error is not None:
                    raise error
                yield value
        except BrokenExecutor:
            raise CrashError("The process died.") from None
        finally:
            for copy in copies | started():
                with contextlib.suppress(ProcessLookupError):  # it may not have its group yet
                    os.killpg(copy.pid, signal.SIGKILL)  # type: ignore[arg-type]
                copy.kill()
            pool.shutdown()


def _received(answers: Connection) -> dict[int, Any]:
    try:
        message = answers.recv_bytes()
    except (EOFError, OSError):
        raise BrokenExecutor from None
    return dict(pickle.loads(message))


def _prepare(work: Callable[[], None], scratch: str, parent: int, filters: list[Any]) -> None:
    """Set a new copy apart from the process that it was made of."""
    import resource

    global _work
    _work = work
    gc.freeze()  # a collection would copy every page, and could finalise the parent's objects
    os.setsid()  # one group with any cluster that R starts, out of the terminal's reach
    end_with(parent)
    os.environ["TMPDIR"] = scratch
    warnings.filters = filters  # as they were before the fork's own warning was set aside
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # R's handler deletes the shared tempdir()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (a progress bar may hold the old one's lock)
    os.dup2(sys.stderr.fileno(), 2)
    stop_compiling()


def _work_through() -> None:
    assert _work is not None
    try:
        _work()
    except BaseException:  # no answer will come, as after sys.exit, so this has to count as a crash
        os._exit(1)


def _outcome(position: int, work: Callable[[], Any]) -> bytes:
    """Under the position: the work's value, its error and its warnings."""
    value = error = None
    with warnings.catch_warnings(record=True) as caught:
        try:
            value = work()
        except Exception as raised:
            error = raised
            if not isinstance(error, RangerPDPError):
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
    if sys.stdout and not sys.stdout.closed:
        sys.stdout.flush()
    warned = [(str(warning.message), warning.category) for warning in caught]
    return pickle.dumps({position: (value, error, warned)}, pickle.HIGHEST_PROTOCOL)

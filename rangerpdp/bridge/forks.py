"""Work done by copies of this process, which start in milliseconds with R and all data loaded."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import os
import pickle
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import wait
from types import FrameType
from typing import Any, BinaryIO, NoReturn, TypeVar

from rangerpdp.bridge.orphans import end_with
from rangerpdp.bridge.session import LOCK, stop_compiling
from rangerpdp.errors import RangerPDPError, RError, warn
from rangerpdp.io.machine import cores

T = TypeVar("T")
R = TypeVar("R")

#: Modules whose threads only display and relay, and those in which any thread only waits.
_RELAYS = ("rangerpdp.io.", "rich.", "tqdm.", "ipykernel.", "IPython.", "zmq.", "execnet.")
_WAITS = ("threading", "queue", "selectors")
_in_copy = False


class CrashError(RError):
    """The other process died."""


def safe_to_fork(*, for_python: bool = False) -> bool:
    """Whether a copy can be made now. On macOS it could run R's libraries, but not Python's.

    No other thread may be at work: OpenBLAS hangs in the fork itself if one is using it.
    """
    if not hasattr(os, "fork") or (for_python and sys.platform != "linux"):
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
    return _in_copy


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
    with contextlib.ExitStack() as copies:
        asking = dict(copies.enter_context(_copy(work, items)) for _ in items[:count])
        waiting = iter(range(len(items)))
        busy: dict[Any, int] = {}
        done: dict[int, Any] = {}

        def ask(answers: BinaryIO) -> None:
            if (position := next(waiting, None)) is not None:
                busy[answers] = position
                pickle.dump(position, asking[answers])

        for position in range(len(items)):
            try:
                for answers in asking if position == 0 else ():
                    ask(answers)
                while position not in done:
                    ready: Any = wait(list(busy))[0]
                    done[busy.pop(ready)] = pickle.load(ready)
                    ask(ready)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                raise CrashError("The process died.") from None
            value, error, warned = done.pop(position)
            for message, category in warned:
                warn(message, category)
            if error is not None:
                raise error
            yield value


@contextlib.contextmanager
def _copy(work: Callable[[T], Any], items: Sequence[T]) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Yield the file on which a new copy answers, and the one on which it is asked."""
    _flush()  # or the copy would print it again
    # R's own workers inherit neither: Python's pipes close when a program is started.
    down, up, parent = os.pipe(), os.pipe(), os.getpid()
    with (
        open(down[0], "rb") as asked,
        open(down[1], "wb", buffering=0) as asking,
        open(up[0], "rb") as answers,
        open(up[1], "wb") as answering,
        tempfile.TemporaryDirectory() as scratch,
    ):
        with LOCK, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            asking.close()  # so that it ends if this process is killed
            answers.close()
            _serve(lambda position: work(items[position]), asked, answering, scratch, parent)
        try:
            asked.close()
            answering.close()
            yield answers, asking
        finally:
            for kill in (os.killpg, os.kill):  # it may not have its own group yet
                with contextlib.suppress(ProcessLookupError):
                    kill(child, signal.SIGKILL)
            with contextlib.suppress(ChildProcessError):  # where SIGCHLD is ignored
                os.waitpid(child, 0)


def _flush() -> None:
    with contextlib.suppress(AttributeError, ValueError):  # there may be no output, or a closed one
        sys.stdout.flush()


def _serve(
    work: Callable[[int], Any], asked: BinaryIO, sink: BinaryIO, scratch: str, parent: int
) -> NoReturn:
    global _in_copy
    try:
        import resource

        _in_copy = True
        gc.freeze()  # a collection would copy every page, and could finalise the parent's objects
        os.setsid()  # one group with any cluster that R starts, out of the terminal's reach
        end_with(parent)
        os.environ["TMPDIR"] = scratch
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.disable()
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # R's handler deletes the shared tempdir()
        with open(os.devnull, "w") as sys.stderr:  # a progress bar may hold the old one's lock
            os.dup2(sys.stderr.fileno(), 2)
            stop_compiling()
            while True:
                answer = _attempt(work, pickle.load(asked))
                _flush()
                pickle.dump(answer, sink, pickle.HIGHEST_PROTOCOL)
                sink.flush()
    finally:
        os._exit(0)


def _attempt(work: Callable[[int], Any], position: int) -> tuple[Any, Exception | None, list[Any]]:
    value = error = None
    with warnings.catch_warnings(record=True) as caught:
        try:
            value = work(position)
        except Exception as raised:
            error = raised
            if not isinstance(error, RangerPDPError):
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
    return value, error, [(str(warning.message), warning.category) for warning in caught]

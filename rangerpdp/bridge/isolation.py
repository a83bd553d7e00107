"""Calling R in a process of its own, so that a crash in compiled code ends only that one."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import signal
import sys
import tempfile
from typing import Any, BinaryIO, NoReturn

from rangerpdp.bridge.session import LOCK, call
from rangerpdp.bridge.values import RObject
from rangerpdp.errors import RError

#: A forked copy of a process that has used OpenMP hangs when it uses OpenMP again. These
#: packages do not; all others get a fresh process, which takes a second or two to start.
_SAFE_TO_FORK = {"ranger", "gbm", "randomForest", "rpart", "stats", "MASS", "nnet", "e1071"}
#: Follows a whole answer.
_END = b"\0end"


class CrashError(RError):
    """The other process died."""


def can_fork(package: str) -> bool:
    """Whether the other process can be a copy of this one, which takes milliseconds."""
    return package in _SAFE_TO_FORK and hasattr(os, "fork")


def call_apart(package: str, function: str, *args: Any, draws: bool, quiet: bool) -> Any:
    """`session.call` for a function that runs the compiled code of `package`.

    However the call ends, every process that it started has ended too.
    """
    with LOCK:
        job = call("prepare_job", package, function, quiet, *args)
        answer = _in_fork(job) if can_fork(package) else _in_fresh_process(job)
        return call("finish_job", answer, draws=draws)


def _in_fork(job: RObject) -> bytes:
    sys.stdout.flush()  # or the copy would print it again
    reading, writing = os.pipe()
    with (
        open(reading, "rb") as source,
        open(writing, "wb") as sink,
        tempfile.TemporaryDirectory() as scratch,
    ):
        if (child := os.fork()) == 0:
            _work_and_exit(job, sink, scratch)
        try:
            sink.close()
            # R's own workers inherit nothing: Python's pipes close when a program is started.
            answer = source.read()
        finally:
            for kill in (os.killpg, os.kill):  # it may not have its own group yet
                with contextlib.suppress(ProcessLookupError):
                    kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    if not answer.endswith(_END):
        raise CrashError("The process died.")
    return answer  # R reads no further than the end of its object


def _work_and_exit(job: RObject, sink: BinaryIO, scratch: str) -> NoReturn:
    try:
        import resource

        os.setsid()  # one group with any cluster that R starts, out of the terminal's reach
        os.environ["TMPDIR"] = scratch
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.disable()
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # R's handler deletes the shared tempdir()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        sink.write(call("run_job", job, quiet=False))
        sys.stdout.flush()
        sink.write(_END)
        sink.flush()
    finally:
        os._exit(0)


def _in_fresh_process(job: RObject) -> bytes:
    from joblib.externals import loky

    worker = loky.ProcessPoolExecutor(1)
    try:
        answer: bytes = worker.submit(_run, call("to_bytes", job)).result()
        return answer
    except loky.BrokenProcessPool:
        raise CrashError("The process died.") from None
    finally:
        worker.shutdown(kill_workers=True)


def _run(job: bytes) -> bytes:
    answer: bytes = call("run_job", call("from_bytes", job), quiet=False)
    return answer

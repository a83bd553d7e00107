"""Calling R in a process of its own, so that a crash in compiled code ends only that one."""

from __future__ import annotations

import multiprocessing
import os
from typing import Any

from rangerpdp.bridge.forks import CrashError, in_forks, safe_to_fork
from rangerpdp.bridge.orphans import end_with
from rangerpdp.bridge.session import LOCK, call
from rangerpdp.bridge.values import RObject

#: A forked copy of a process that has used OpenMP hangs when it uses OpenMP again. These
#: packages do not; all others get a fresh process, which takes a second or two to start.
_SAFE_TO_FORK = {"ranger", "gbm", "randomForest", "rpart", "stats", "MASS", "nnet", "e1071"}


def survives_fork(package: str | None) -> bool:
    """Whether a package works in a copy of this process."""
    return package in _SAFE_TO_FORK


def can_fork(package: str) -> bool:
    """Whether the other process can be such a copy, which takes milliseconds."""
    return survives_fork(package) and safe_to_fork()


def call_apart(package: str, function: str, *args: Any, draws: bool, quiet: bool) -> Any:
    """`session.call` for a function that runs the compiled code of `package`.

    However the call ends, every process that it started has ended too.
    """
    with LOCK:
        job = call("prepare_job", package, function, quiet, *args)
        # A daemon, such as a worker of Dask's, may spawn nothing. Nor is it the user's session.
        without_fork = _run if multiprocessing.current_process().daemon else _in_fresh_process
        answer = _in_fork(job) if can_fork(package) else without_fork(job)
        return call("finish_job", answer, draws=draws)


def _in_fork(job: RObject) -> bytes:
    (answer,) = in_forks(_run, [job], 1)
    return answer


def _in_fresh_process(job: RObject) -> bytes:
    from joblib.externals import loky

    worker = loky.ProcessPoolExecutor(1, initializer=end_with, initargs=(os.getpid(),))
    try:
        answer: bytes = worker.submit(_run_sent, call("to_bytes", job)).result()
        return answer
    except loky.BrokenProcessPool:
        raise CrashError("The process died.") from None
    finally:
        worker.shutdown(kill_workers=True)


def _run_sent(job: bytes) -> bytes:
    return _run(call("from_bytes", job))


def _run(job: RObject) -> bytes:
    answer: bytes = call("run_job", job, quiet=False)
    return answer

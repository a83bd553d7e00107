"""Where refits run: on copies of this process, or through joblib."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor
from typing import Any

from rangerpdp.bridge.forks import CrashError, in_forks, safe_to_fork
from rangerpdp.bridge.host import is_guest
from rangerpdp.bridge.orphans import end_with
from rangerpdp.errors import Option, RangerPDPError

Work = Callable[[int], Any]


def in_parallel(
    work: Work, seeds: list[int], threads: int | None, *, survives_fork: bool
) -> Generator[Any, None, None]:
    """The results in order. Closing the generator stops the workers."""
    import joblib

    backend = joblib.parallel.get_active_backend()[0]
    # A backend that the user has configured is the answer whatever is preferred.
    configured = type(backend) is type(joblib.parallel.get_active_backend(prefer="threads")[0])
    try:
        if survives_fork and not configured and safe_to_fork(for_python=True):
            yield from in_forks(work, seeds, threads or joblib.cpu_count())
            return
        # The multiprocessing backend cannot stream results, and its forks would share one R.
        name = None if backend.supports_return_generator else "loky"
        if threads != 1 and is_guest():
            work = _Pickled(work)
        # Only loky's processes run an initializer. One that the user has configured stays.
        start = {"initializer": end_with, "initargs": (os.getpid(),)}
        if "initializer" in getattr(backend, "backend_kwargs", ()):
            start = {}
        parallel = joblib.Parallel(threads or -1, name, return_as="generator", **start)
        yield from parallel(joblib.delayed(work)(seed) for seed in seeds)
    except (BrokenExecutor, CrashError) as error:
        raise RangerPDPError(
            "A process that refits the model was killed, perhaps for lack of memory. Lower ",
            Option("threads"),
            " to run fewer at once.",
        ) from error


class _Pickled:
    """Work that is pickled at once: joblib would do it in a thread, which a host R forbids."""

    def __init__(self, work: Work) -> None:
        from joblib.externals.loky.backend.reduction import dumps

        self.work, self.pickled = work, bytes(dumps(work))

    def __call__(self, seed: int) -> Any:
        return self.work(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self.pickled,)

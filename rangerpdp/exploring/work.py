"""One thread does all the computing, because R can be called from one alone."""

from __future__ import annotations

import queue
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any


class Work:
    """Jobs in their order. One that is cancelled before its turn is skipped."""

    def __init__(self) -> None:
        self._jobs: queue.Queue[tuple[Future[Any], Callable[[], Any]]] = queue.Queue()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((future, job))
        return future

    def run(self, goes_on: Callable[[], bool]) -> None:
        """Do jobs on this thread, for as long as the server `goes_on`."""
        while goes_on():
            with suppress(queue.Empty):
                self._do(*self._jobs.get(timeout=0.2))

    @staticmethod
    def _do(future: Future[Any], job: Callable[[], Any]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

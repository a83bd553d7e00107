"""Ending a worker whose parent was killed, and so could not stop it."""

from __future__ import annotations

import os
import threading

#: Seconds between two looks at the parent.
_PAUSE = 0.25


def end_with(parent: int) -> None:
    """Call in a new worker, with the id of the process that started it."""

    def watch() -> None:
        never = threading.Event()  # `safe_to_fork` knows that a thread which waits on one is idle
        while os.getppid() == parent:  # an orphan gets another parent
            never.wait(_PAUSE)
        os._exit(1)

    threading.Thread(target=watch, name="rangerpdp-parent", daemon=True).start()

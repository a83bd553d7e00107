"""A progress bar that appears only on long work, and only where someone is watching."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

#: Reports that a further share (0 to 1) of the work is done.
Tick = Callable[[float], None]

DELAY = 2.0


def silent(share: float) -> None:
    """A `Tick` that shows nothing."""


def part(tick: Tick, share: float) -> Tick:
    """A `Tick` for a step that makes up `share` of the work."""
    return lambda done: tick(done * share)


@contextmanager
def progress_bar(title: str, show: bool | None) -> Iterator[Tick]:
    """Show a bar at once (True), never (False), or after `DELAY` seconds (None)."""
    ipython = sys.modules.get("IPython")
    notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    if show is False or not (show or notebook or (sys.stderr and sys.stderr.isatty())):
        yield silent
        return
    bar = _NotebookBar(title) if notebook else _TerminalBar(title)
    timer = threading.Timer(0 if show else DELAY, bar.open)
    timer.start()
    try:
        yield bar.advance
    finally:
        timer.cancel()
        timer.join()
        bar.close()


class _TerminalBar:
    def __init__(self, title: str) -> None:
        from rich.console import Console
        from rich.markup import escape as plain
        from rich.progress import Progress

        self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task(plain(title), total=1)

    def open(self) -> None:
        self._bar.start()

    def advance(self, share: float) -> None:
        self._bar.advance(self._task, share)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


class _NotebookBar:
    """Plain HTML, because rich's live display needs ipywidgets."""

    def __init__(self, title: str) -> None:
        self._title, self._done, self._shown = escape(title), 0.0, 0.0
        self._handle: Any = None

    def _bundle(self) -> dict[str, str]:
        bar = f'<progress value="{self._done:.3f}"></progress>'
        return {"text/html": f"{self._title} {bar} {self._done:.0%}"}

    def open(self) -> None:
        display = sys.modules["IPython.display"].display
        self._handle = display(self._bundle(), raw=True, display_id=True)

    def advance(self, share: float) -> None:
        self._done += share
        if self._handle and self._done - self._shown >= 0.01:
            self._shown = self._done
            self._handle.update(self._bundle(), raw=True)

    def close(self) -> None:
        if self._handle:
            self._handle.update({"text/html": ""}, raw=True)

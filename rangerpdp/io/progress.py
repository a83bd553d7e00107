"""A progress bar that appears only on long work, and only where someone is watching."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from html import escape
from typing import Any, cast

#: Reports that a further share (0 to 1) of the work is done.
Tick = Callable[[float], None]

DELAY = 2.0


def silent(share: float) -> None:
    """A `Tick` that shows nothing."""


def part(tick: Tick, share: float) -> Tick:
    """A `Tick` for a step that makes up `share` of the work."""
    return lambda done: tick(done * share)


#: An outer step has a bar, or was told to have none.
_COVERED = ContextVar("covered", default=False)


@contextmanager
def progress_bar(title: str, show: bool | None, *, measured: bool = True) -> Iterator[Tick]:
    """Show a bar at once (True), never (False), or after `DELAY` seconds (None).

    The steps within it show none of their own.
    """
    ipython = sys.modules.get("IPython")
    notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    watched = show or notebook or (sys.stderr and sys.stderr.isatty())
    hidden = show is False or _COVERED.get() or not watched
    with ExitStack() as ending:
        ending.callback(_COVERED.reset, _COVERED.set(True))
        if hidden:
            yield silent
            return
        bar = (_NotebookBar if notebook else _TerminalBar)(title, measured)
        timer = threading.Timer(0 if show else DELAY, bar.open)
        timer.start()
        for step in (bar.close, timer.join, timer.cancel):
            ending.callback(step)
        yield bar.advance


def waiting(title: str, show: bool | None = None) -> AbstractContextManager[object]:
    """A bar for a step that cannot tell how far it has come."""
    return progress_bar(title, show, measured=False)


class _TerminalBar:
    def __init__(self, title: str, measured: bool) -> None:
        self._title, self._measured, self._done = title, measured, 0.0
        self._bar: Any = None

    def open(self) -> None:
        from rich import progress
        from rich.console import Console
        from rich.markup import escape as plain

        timed = "{task.description}", progress.BarColumn(), progress.TimeElapsedColumn()
        bar = progress.Progress(
            *(() if self._measured else timed),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        total = 1 if self._measured else None
        self._task = bar.add_task(plain(self._title), total=total, completed=cast(int, self._done))
        bar.start()
        self._bar = bar

    def advance(self, share: float) -> None:
        self._done += share
        if self._bar:
            self._bar.update(self._task, completed=self._done)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


class _NotebookBar:
    """Plain HTML, because rich's live display needs ipywidgets."""

    def __init__(self, title: str, measured: bool) -> None:
        self._title, self._measured, self._done, self._shown = escape(title), measured, 0.0, 0.0
        self._handle: Any = None

    def _bundle(self) -> dict[str, str]:
        bar = f'<progress value="{self._done:.3f}"></progress> {self._done:.0%}'
        return {"text/html": f"{self._title} {bar if self._measured else '<progress></progress>'}"}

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

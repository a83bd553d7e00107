"""The function `explore`, which starts the page's server and stops it."""

from __future__ import annotations

import html
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rangerpdp.errors import InputError, Option, SetupError, one_of, whole_number
from rangerpdp.exploring import setting
from rangerpdp.exploring.calls import PYTHON, R
from rangerpdp.exploring.work import Work
from rangerpdp.models.model import Model

_LOOPBACK = "127.0.0.1"


def explore(
    model: Model | Mapping[str, Model],
    data: Any = None,
    *,
    labels: Mapping[Any, str] | None = None,
    port: int | None = None,
    browser: bool = True,
    wait: bool | None = None,
    language: str = PYTHON,
    **options: Any,
) -> Explorer:
    """Open a local page that recomputes curves as you choose features, segments and cases.

    The page shows rows of the data. It can be reached from this machine alone, and only with the
    random token in its address. It needs the extra `explore`.

    Parameters
    ----------
    model : Model or dict
        Or several models by name, which share the rows of `data`, or else the first model's own.
    data : DataFrame, optional
        The reference rows; by default the model's own.
    labels : dict, optional
        Text for features, levels and "estimate", as in a figure.
    port : int, optional
        By default a free one.
    browser : bool
        Open the page in a browser. A notebook shows it inline instead.
    wait : bool, optional
        Return only after Ctrl-C. That is the default, except in a notebook.
    language : {"Python", "R"}
        That of the calls which the page offers at first.
    **options
        The common options, but for the grid.

    Returns
    -------
    Explorer
        It has the page's `url`, and `stop()`.
    """
    if not (find_spec("shiny") and find_spec("vl_convert")):
        raise SetupError(
            "The explorer needs Shiny and Vega. Install them with: "
            f"{sys.executable} -m pip install shiny vl-convert-python"
        )
    one_of("language", language, (PYTHON, R))
    port = 0 if port is None else whole_number("port", port)
    explorer = Explorer(setting.explore(model, labels or {}, data=data, **options), port, language)
    inline = "ipykernel" in sys.modules and not wait
    if not inline:
        print(f"The explorer is at {explorer.url}", file=sys.stderr, flush=True)
    explorer.serve(wait=not inline if wait is None else wait, browser=browser and not inline)
    return explorer


class Explorer:
    """A running page. A notebook shows it inline."""

    def __init__(self, subject: setting.Setting, port: int, language: str) -> None:
        import uvicorn

        from rangerpdp.exploring.app import application
        from rangerpdp.exploring.guard import Guard

        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except (OSError, OverflowError):
            raise InputError(Option("port", port), " cannot be used. Leave it out.") from None
        token, port = secrets.token_urlsafe(24), self._socket.getsockname()[1]
        self.url, self._work = f"http://{_LOOPBACK}:{port}/{token}/", Work()
        app = Guard(application(subject, self._work, token, language), token, port)
        quiet: dict[str, Any] = {"log_config": None, "log_level": "critical", "lifespan": "off"}
        config = uvicorn.Config(
            app, timeout_graceful_shutdown=1, ws_per_message_deflate=False, **quiet
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), daemon=True
        )
        self._folder = tempfile.TemporaryDirectory()

    def serve(self, *, wait: bool, browser: bool) -> None:
        self._thread.start()
        if browser:
            # Other users can read a program's arguments, so the token goes by a private file.
            page = Path(self._folder.name, "explorer.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={self.url}">')
            threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        if not wait:
            threading.Thread(
                target=self._work.run, args=(self._thread.is_alive,), daemon=True
            ).start()
            return
        try:
            with suppress(KeyboardInterrupt):
                print("Press Ctrl-C to stop it.", file=sys.stderr, flush=True)
                self._work.run(self._thread.is_alive)
        finally:
            self.stop()

    def stop(self) -> None:
        """Close the page's connections and its port."""
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()
        self._folder.cleanup()

    def __repr__(self) -> str:
        return f"<Explorer at {self.url}>" if self._thread.is_alive() else "<Stopped explorer>"

    def _repr_html_(self) -> str:
        frame = (
            'title="Explorer" width="100%" height="900" style="border: 0" allow="clipboard-write"'
        )
        return f'<iframe src="{html.escape(self.url)}" {frame}></iframe>'

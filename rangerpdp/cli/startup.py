"""Starting R and reading its models while Python imports. Each takes about a second."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from rangerpdp.bridge.session import call
from rangerpdp.errors import InputError, ModelError, RError
from rangerpdp.io.files import destination
from rangerpdp.io.progress import waiting

_DRAWN = (".png", ".svg", ".pdf", ".tif", ".tiff")


def started(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments, with what R has made of each `.rds` under "read_by_r"."""
    if arguments.get("output"):
        destination(arguments["output"])
    paths = [Path(path) for path in arguments["model"] or ()]
    of_r = [path for path in paths if path.suffix.lower() == ".rds" and path.is_file()]
    package = arguments["fit"] or ("gbm" if arguments["exposure"] else "ranger")
    fits = not paths and arguments["target"] is not None and package in ("ranger", "gbm")
    read = {}
    if of_r or fits:
        # A fault in a file is met again in its turn, after those of the flags.
        with (
            waiting("Reading"),
            _importing(_needed(arguments)),
            suppress(InputError, ModelError, RError),
        ):
            if fits:
                call("package_version_of", package)
            for path in of_r:
                read[path] = call("read_model", str(path.resolve()))
                call("load_package_of", read[path]["fit"], arguments["package"])
    return {**arguments, "read_by_r": read}


def _needed(arguments: Mapping[str, Any]) -> list[str]:
    """The slow modules that this command will import."""
    suffix = Path(arguments.get("output") or "").suffix.lower()
    modules = ["rangerpdp.cli.actions", "rangerpdp.effects.dependence"]
    modules += ["rangerpdp.plots.plot", "rangerpdp.plots.effects"] * (suffix in _DRAWN)
    modules += ["rangerpdp.reporting.sections"] * (suffix == ".html")
    # The commands that have --top always grow the helper forests.
    return modules + ["sklearn.tree"] * any(map(arguments.get, ("top", "support", "corrected")))


@contextmanager
def _importing(modules: list[str]) -> Iterator[None]:
    """Import on a thread, which has ended before anything forks or imports the same."""
    gc.disable()
    try:
        # Two threads that each set the warning filters aside may put back each other's.
        with warnings.catch_warnings(), ThreadPoolExecutor(1) as thread:
            imported = thread.submit(_import, modules)
            yield
        imported.result()
    finally:
        gc.freeze()  # modules live to the end, and no collection need visit them, even at exit
        gc.enable()


def _import(modules: list[str]) -> None:
    for name in ("rangerpdp.engines.tree.check", *modules):
        import_module(name)
    import_module("rangerpdp.engines.tree.compiling").prepare_numba()

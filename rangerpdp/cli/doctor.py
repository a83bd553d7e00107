"""The `doctor` command: what is installed, and how to mend what is not."""

from __future__ import annotations

import platform
import subprocess
import sys
from importlib import metadata

from rangerpdp import __version__
from rangerpdp.bridge.install import INSTALL_R, has_r, install_command, r_sources

_NEEDED = ("ranger", "gbm", "MASS")
_OPTIONAL = {"survival": "survival forests", "reticulate": "calling the package from R"}
_PYTHON = (
    "rpy2",
    "rpy2-rinterface",
    "numpy",
    "pandas",
    "numba",
    "plotnine",
    "pyarrow",
    "scikit-learn",
)
_TRY_R = "from rangerpdp.bridge.session import call; call('r_details')"
#: As much of rpy2 as loads without R.
_TRY_RPY2 = "import rpy2.situation"
_REBUILD = "--force-reinstall --no-cache-dir --no-deps 'rpy2-rinterface<3.6.6'"


def examine() -> bool:
    """Print the findings; return whether all that is needed is there."""
    pip, healthy = f"{sys.executable} -m pip install", True
    _show("rangerpdp", __version__)
    _show("Python", f"{platform.python_version()} at {sys.executable}")
    for name in _PYTHON:
        try:
            _show(name, metadata.version(name))
        except metadata.PackageNotFoundError:
            healthy = False
            _show(name, f"missing. Mend with: {pip} {name}")
    if not has_r():
        return _examine_without_r(pip, healthy)
    if reason := _failure(_TRY_R):
        _show("R", f"does not start: {reason.removeprefix('rangerpdp.errors.SetupError: ')}")
        if INSTALL_R not in reason:
            _show("", INSTALL_R)
        _show("", f"If R is there but has changed, rebuild rpy2 with: {pip} {_REBUILD}")
        return False
    return _examine_r() and healthy


def _failure(code: str) -> str | None:
    """Why this code fails. It runs in a child: an rpy2 built for another R can end the process."""
    trial = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    return (trial.stderr.strip().splitlines() or ["it crashed"])[-1] if trial.returncode else None


def _examine_without_r(pip: str, healthy: bool) -> bool:
    if reason := _failure(_TRY_RPY2):
        mend = f"RPY2_CFFI_MODE=ABI {pip} {_REBUILD}"
        _show("rpy2", f"does not load: {reason}. Mend with: {mend}")
    works = "Python models work" if healthy else "Python models need the packages above"
    _show("R", f"not found. {works}; R models, and fits from the command line, do not work.")
    _show("", INSTALL_R)
    return healthy and not reason


def _examine_r() -> bool:
    from rangerpdp.bridge.session import call_as
    from rangerpdp.errors import RangerPDPError

    details, healthy = call_as(dict[str, str], "r_details"), True
    _show("R", f"{details['version']} at {details['home']}")
    for name in (*_NEEDED, *_OPTIONAL):
        try:
            _show(name, call_as(str, "package_version_of", name))
        except RangerPDPError:
            healthy = healthy and name in _OPTIONAL
            use = f" (only for {_OPTIONAL[name]})" if name in _OPTIONAL else ""
            _show(name, f"missing{use}. Mend with: {install_command(name)}")
    _show("R package", f"install it with: R CMD INSTALL {r_sources()}")
    return healthy


def _show(name: str, finding: str) -> None:
    print(f"{name:<17}{finding}")

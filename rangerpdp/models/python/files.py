"""Reading the files of Python models."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

from rangerpdp.errors import InputError, RangerPDPError, SetupError
from rangerpdp.models.migration import first_format_classes


def _xgboost(path: Path) -> Any:
    return import_module("xgboost").Booster(model_file=bytearray(path.read_bytes()))


def _lightgbm(path: Path) -> Any:
    text = path.read_text("utf-8")
    # LightGBM prints its own errors, and can crash on a file that is cut short.
    if not text.startswith("tree") or "end of trees" not in text:
        raise ValueError("it does not hold a whole set of trees")
    return import_module("lightgbm").Booster(model_str=text)


def _pickle(path: Path) -> Any:
    import joblib

    with first_format_classes():
        return joblib.load(path)


_READERS = {
    **dict.fromkeys([".json", ".ubj"], (_xgboost, "an xgboost model")),
    ".txt": (_lightgbm, "a LightGBM model"),
    **dict.fromkeys([".pkl", ".pickle", ".joblib"], (_pickle, "a pickle")),
}
PYTHON_SUFFIXES = tuple(_READERS)


def read_python_model(path: Path) -> Any:
    """Whatever the file holds, by its extension."""
    read, kind = _READERS[path.suffix.lower()]
    try:
        if path.stat().st_size == 0:
            raise ValueError("it is empty")
        return read(path)
    except RangerPDPError:
        raise
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0].replace("sklearn", "scikit-learn")
        raise SetupError(
            f"Reading {path.name} needs the Python package {package}. Install it."
        ) from error
    except Exception as error:  # a damaged pickle can raise anything
        reason = (str(error).splitlines() or [""])[0].rpartition(": ")[2][:120]
        raise InputError(
            f"Cannot read {path.name} as {kind} ({reason or type(error).__name__}). "
            "It is truncated or of another format."
        ) from error
